package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/door/instruction"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

func rulesCommand(c *cli) *cobra.Command {
	return group("rules", "Check and enforce the rules of a CLAUDE.md, an AGENTS.md or the like",
		importRulesCommand(c), checkRulesCommand(c), acceptRulesCommand(c), reportRulesCommand(c), proposeRulesCommand(c),
		trialRulesCommand(c), restoreRulesCommand(c))
}

// ruleFile is a file that rules are moved out of, or back into.
type ruleFile struct{ *instruction.File }

func readRuleFile(path string) (*ruleFile, error) {
	file, err := instruction.Read(path)
	return &ruleFile{file}, err
}

func (f *ruleFile) send(ctx context.Context, api *client.Client) (client.RulesImported, error) {
	repository, err := instruction.Open(ctx, f.Tree)
	if err != nil {
		return client.RulesImported{}, err
	}

	sent, err := repository.Send(ctx, api, f.File)
	return sent.RulesImported, err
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
				p.linef("Out of %s, and on trial:", file.Name)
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
		return client.Pattern{}, fmt.Errorf("%s has no rule %s; `nightlearn rules import %s` lists them", f.Name, id, f.Path)
	case !f.IsUTF8:
		return client.Pattern{}, fmt.Errorf("%s is not UTF-8, and could not be written back as it is", f.Path)
	}

	for _, r := range f.Rules() {
		if r.Markdown == patterns[at].File.Markdown && r.Text == patterns[at].Description {
			f.Content = f.Content[:r.Start] + rule.Placeholder(id) + f.Content[r.End:]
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
	if err := f.Write(); err != nil {
		return pattern, fmt.Errorf("rule %s is still in its file; `nightlearn rules import %s` ends its trial: %w", id, f.Path, err)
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
				ids = rule.ImportOf(file.Name, file.Content, file.Folder).Moved
			}

			for _, id := range ids {
				if err := file.putBack(ctx, api, id); err != nil {
					return err
				}
			}

			if len(ids) > 0 {
				if err := file.Write(); err != nil {
					return err
				}
			}
			return show(c, func(p *page, _ client.RulesImported) {
				p.linef("Put %s back into %s.", model.Count(len(ids), "rule"), file.Name)
			})(file.send(ctx, api))
		})
}

func (f *ruleFile) putBack(ctx context.Context, api *client.Client, id string) error {
	if !f.IsUTF8 || !strings.Contains(f.Content, rule.Placeholder(id)) {
		return fmt.Errorf("%s holds no place for rule %s in UTF-8", f.Path, id)
	}

	pattern, err := api.Pattern(ctx, id)
	if err != nil {
		return fmt.Errorf("rule %s: %w", id, err)
	}
	if pattern.File == nil {
		return fmt.Errorf("lesson %s is not a rule from a file", id)
	}

	f.Content = strings.Replace(f.Content, rule.Placeholder(id), pattern.File.Markdown, 1)
	return nil
}
