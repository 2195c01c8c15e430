package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func importRulesCommand(c *cli) *cobra.Command {
	cmd := c.remote("import [FILE]", "Read the repository's instruction files, or one file; no file is changed", cobra.MaximumNArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			var sent []instruction.Sent
			var err error
			if len(args) == 0 {
				sent, err = importRepository(ctx, api)
			} else {
				sent, err = importWithReferences(ctx, api, args[0])
			}
			if len(sent) == 0 {
				return err
			}

			return errors.Join(err, c.print(sumOf(sent), func(p *page) { viewImported(p, sent, len(args) > 0) }))
		})
	cmd.Example = "  nightlearn rules import\n  nightlearn rules import docs/style.md"
	return cmd
}

// openRepository lists the files of the repository around the working folder.
func openRepository(ctx context.Context) (instruction.Repository, error) {
	dir, err := os.Getwd()
	if err != nil {
		return instruction.Repository{}, err
	}

	tree, _, found := gitrepo.Around(dir)
	if !found {
		return instruction.Repository{}, errors.New("run this inside a git repository")
	}
	return instruction.Open(ctx, tree)
}

func importRepository(ctx context.Context, api *client.Client) ([]instruction.Sent, error) {
	repository, err := openRepository(ctx)
	if err != nil {
		return nil, err
	}

	sent, err := repository.Follow(ctx, api, true)
	if len(sent) == 0 && err == nil {
		return nil, errors.New(repository.Tree + " has no CLAUDE.md, AGENTS.md or GEMINI.md, and nothing in .claude/rules or .cursor/rules")
	}
	return sent, err
}

func importWithReferences(ctx context.Context, api *client.Client, path string) (sent []instruction.Sent, err error) {
	named, err := instruction.Read(path)
	if err != nil {
		return nil, err
	}
	repository, err := instruction.Open(ctx, named.Tree)
	if err != nil {
		return nil, err
	}

	files, problems := instruction.WithReferences(named)
	for _, file := range files {
		result, err := repository.Send(ctx, api, file)
		if err != nil {
			return sent, errors.Join(problems, err)
		}
		sent = append(sent, result)
	}
	return sent, problems
}

func sumOf(sent []instruction.Sent) client.RulesImported {
	sum := client.RulesImported{Patterns: []client.Pattern{}}
	for _, file := range sent {
		sum.New += file.New
		sum.Edited += file.Edited
		sum.Unchanged += file.Unchanged
		sum.Removed += file.Removed
		sum.Forgotten += file.Forgotten
		sum.Patterns = append(sum.Patterns, file.Patterns...)
	}
	return sum
}

func viewImported(p *page, sent []instruction.Sent, listsRules bool) {
	for _, file := range sent {
		p.linef("%s: %d new, %d edited, %d unchanged, %d removed", file.Name, file.New, file.Edited, file.Unchanged, file.Removed)
		if file.Forgotten > 0 {
			p.linef("%d left out for holding a text that the project has forgotten.", file.Forgotten)
		}
		if listsRules {
			viewRuleList(p, file.Patterns)
		}
	}

	rules := sumOf(sent).Patterns
	checked := len(model.Filter(rules, func(rule client.Pattern) bool { return len(rule.Checks) > 0 }))
	p.linef("")
	if checked > 0 {
		p.linef("A program can check %d of the %s. `nightlearn rules check` shows how often they were broken.", checked, model.Count(len(rules), "rule"))
	} else {
		p.linef("No rule's words make a check. `nightlearn patterns edit ID --check JSON` writes one.")
	}
	if listsRules {
		p.wrap("", "A rule that stays in its file cannot be withheld. To find out whether one helps, move it under trial with `nightlearn rules trial FILE ID`.")
	}
}
