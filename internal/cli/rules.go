package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

const maxRuleFileBytes = 1 << 20

func rulesCommand(c *cli) *cobra.Command {
	return group("rules", "Put the rules of an AGENTS.md or the like to the test", importRulesCommand(c), reportRulesCommand(c), trialRulesCommand(c), restoreRulesCommand(c))
}

// ruleFile is a file of rules on this machine.
type ruleFile struct {
	// path is where it lies, and name what the server knows it as.
	path, name string
	content    string
	// mark is the byte order mark that came before the content, if any.
	mark string
	// isUTF8 is set if the content is the file's own bytes, and so can be written back.
	isUTF8 bool
}

func readRuleFile(path string) (*ruleFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	raw, err := io.ReadAll(io.LimitReader(file, maxRuleFileBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", path, err)
	case len(raw) > maxRuleFileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes for a file of rules", path, maxRuleFileBytes)
	}

	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &ruleFile{path: path, name: gitrepo.Within(absolute), content: text.Decode(raw), isUTF8: utf8.Valid(raw)}
	f.mark, _, _ = text.CutMark(string(raw))
	if strings.ContainsRune(f.content, 0) {
		return nil, fmt.Errorf("%s is not a text file; save it as UTF-8", path)
	}
	return f, nil
}

func (f *ruleFile) send(ctx context.Context, api *client.Client) (client.RulesImported, error) {
	return api.ImportRules(ctx, rule.ImportOf(f.name, f.content))
}

func (f *ruleFile) write() error { return atomicfile.Write(f.path, 0o644, []byte(f.mark+f.content)) }

func importRulesCommand(c *cli) *cobra.Command {
	cmd := c.remote("import FILE", "Make each rule of a file a lesson; the file is left alone", cobra.ExactArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			file, err := readRuleFile(args[0])
			if err != nil {
				return err
			}

			return show(c, func(p *page, result client.RulesImported) {
				p.linef("%s: %d new, %d edited, %d unchanged, %d removed", file.name, result.New, result.Edited, result.Unchanged, result.Removed)
				if result.Forgotten > 0 {
					p.linef("%d left out for holding a text that the project has forgotten.", result.Forgotten)
				}
				viewRuleList(p, result.Patterns)
				p.linef("")
				p.wrap("", "A rule that stays in its file cannot be withheld, since your agent loads the file by itself. To find out whether one helps, "+
					"move it under trial with `nightlearn rules trial "+args[0]+" ID`. `nightlearn rules restore "+args[0]+"` puts it back.")
			})(file.send(ctx, api))
		})
	cmd.Example = "  nightlearn rules import AGENTS.md\n  nightlearn rules import .cursor/rules/style.mdc"
	return cmd
}

func viewRuleList(p *page, patterns []client.Pattern) {
	for _, pattern := range patterns {
		place := fmt.Sprint("line ", pattern.File.Line)
		if pattern.File.Moved {
			place = "moved"
		}
		p.linef("  %s  %-8s  %s", pattern.ID, place, model.Shorten(pattern.Description, 68))
	}
}

func trialRulesCommand(c *cli) *cobra.Command {
	var dryRun bool
	cmd := c.remote("trial FILE ID...", "Take rules out of their file, and have recall serve them on trial", cobra.MinimumNArgs(2),
		func(ctx context.Context, api *client.Client, args []string) error {
			if err := c.checkAgentsAreServed(ctx, api); err != nil {
				return err
			}

			file, err := readRuleFile(args[0])
			if err != nil {
				return err
			}
			imported, err := file.send(ctx, api)
			if err != nil {
				return err
			}

			// The server serves a rule before the file loses it, so no task goes without it by accident.
			var moved []client.Pattern
			for _, id := range args[1:] {
				pattern, err := file.takeOut(imported.Patterns, id)
				if err == nil && !dryRun {
					pattern, err = file.commitMove(ctx, api, id)
				}
				if err != nil {
					return fmt.Errorf("stopped after moving %s: %w", model.Count(len(moved), "rule"), err)
				}
				moved = append(moved, pattern)
			}

			return c.print(client.Page[client.Pattern]{Items: moved}, func(p *page) {
				if dryRun {
					p.linef("Dry run: nothing was moved.")
				}
				p.linef("Out of %s, and on trial:", file.name)
				viewRuleList(p, moved)
				p.wrap("", "Only agents that are connected to Nightlearn get these now. `nightlearn rules restore "+args[0]+"` puts them back.")
			})
		})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be moved, and move nothing")
	return cmd
}

// checkAgentsAreServed keeps a rule from leaving its file for a project that the agents in this folder are not served from.
func (c *cli) checkAgentsAreServed(ctx context.Context, api *client.Client) error {
	if c.namedProject() != "" {
		return nil
	}

	here, err := c.placeHere(ctx, api)
	if err != nil || here.Folder == "" {
		return err
	}
	return fmt.Errorf("the coding agents that work in this folder would not get a rule of project %s; "+
		"add --project %s for them, or --project %s for other agents", api.Project, here.Project(), api.Project)
}

// takeOut replaces a rule with its placeholder in the file's content, which is not yet written.
func (f *ruleFile) takeOut(patterns []client.Pattern, id string) (client.Pattern, error) {
	at := slices.IndexFunc(patterns, func(p client.Pattern) bool { return p.ID == id && !p.File.Moved })
	switch {
	case at < 0:
		return client.Pattern{}, fmt.Errorf("%s has no rule %s; `nightlearn rules import %s` lists them", f.name, id, f.path)
	case !f.isUTF8:
		return client.Pattern{}, fmt.Errorf("%s is not UTF-8, and could not be written back as it is", f.path)
	}

	for _, r := range rule.Parse(f.content) {
		if r.Markdown == patterns[at].File.Markdown && r.Text == patterns[at].Description {
			f.content = f.content[:r.Start] + rule.Placeholder(id) + f.content[r.End:]
			return patterns[at], nil
		}
	}
	return client.Pattern{}, fmt.Errorf("rule %s seems to hold a secret, which the server does not keep, so it could not be put back", id)
}

func (f *ruleFile) commitMove(ctx context.Context, api *client.Client, id string) (client.Pattern, error) {
	pattern, err := api.MoveRule(ctx, id)
	if err != nil {
		return pattern, err
	}
	if err := f.write(); err != nil {
		return pattern, fmt.Errorf("rule %s is still in its file; `nightlearn rules import %s` ends its trial: %w", id, f.path, err)
	}
	return pattern, nil
}

func restoreRulesCommand(c *cli) *cobra.Command {
	return c.remote("restore FILE [ID...]", "Put moved rules back where they stood; all of them if none is named", cobra.MinimumNArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			file, err := readRuleFile(args[0])
			if err != nil {
				return err
			}

			ids := args[1:]
			if len(ids) == 0 {
				ids = rule.ImportOf(file.name, file.content).Moved
			}

			for _, id := range ids {
				if err := file.putBack(ctx, api, id); err != nil {
					return err
				}
			}

			if len(ids) > 0 {
				if err := file.write(); err != nil {
					return err
				}
			}
			return show(c, func(p *page, _ client.RulesImported) {
				p.linef("Put %s back into %s.", model.Count(len(ids), "rule"), file.name)
			})(file.send(ctx, api))
		})
}

func (f *ruleFile) putBack(ctx context.Context, api *client.Client, id string) error {
	if !f.isUTF8 || !strings.Contains(f.content, rule.Placeholder(id)) {
		return fmt.Errorf("%s holds no place for rule %s in UTF-8", f.path, id)
	}

	pattern, err := api.Pattern(ctx, id)
	if err != nil {
		return fmt.Errorf("rule %s: %w", id, err)
	}
	if pattern.File == nil {
		return fmt.Errorf("lesson %s is not a rule from a file", id)
	}

	f.content = strings.Replace(f.content, rule.Placeholder(id), pattern.File.Markdown, 1)
	return nil
}

func reportRulesCommand(c *cli) *cobra.Command {
	return c.remote("report", "Say of each rule whether it earns its place", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Rules(ctx), 0, func(p *page, reports []client.RuleReport) {
			tokens := 0
			for _, report := range reports {
				viewRuleReport(p, report)
				if report.Pattern.Status != client.Retired {
					tokens += report.Tokens
				}
			}

			if len(reports) == 0 {
				p.linef("Project %s has no rules. `nightlearn rules import AGENTS.md` reads a file of them.", api.Project)
			} else {
				p.linef("Together the rules that stand add about %d tokens to a conversation.", tokens)
			}
		})
	})
}

func viewRuleReport(p *page, report client.RuleReport) {
	pattern := report.Pattern
	p.linef("%s  %s  about %d tokens", pattern.ID, render.Verdict(report.Verdict), report.Tokens)
	p.wrap("  ", model.Shorten(pattern.Description, 300))

	if file := pattern.File; file != nil && !file.Moved {
		p.linef("  In %s, line %d, so it cannot be withheld.", file.Path, file.Line)
	}
	viewEvidence(p, pattern)
	if report.Stale != "" {
		p.wrap("  ", "Stale: "+report.Stale)
	}
	if report.Ignored != "" {
		p.wrap("  ", "Ignored: "+report.Ignored)
	}
	p.linef("")
}
