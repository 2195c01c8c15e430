package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/model"
)

func proposeRulesCommand(c *cli) *cobra.Command {
	var writes, failsIfAny bool
	cmd := c.remote("propose", "Show a small diff of the instruction files: what to add, mend and cut", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		proposal, err := proposeChanges(ctx, api)
		if err != nil {
			return err
		}

		for _, d := range proposal.Drafts {
			if writes {
				err = errors.Join(err, d.Write())
			}
		}
		if err != nil {
			return err
		}

		result := struct {
			Items []instruction.Change `json:"items"`
			Diff  string               `json:"diff"`
		}{proposal.Changes, proposal.Diff()}

		err = c.print(result, func(p *page) { viewChanges(p, proposal.Changes, proposal.Diff(), writes) })
		if err == nil && failsIfAny && len(proposal.Changes) > 0 {
			return fmt.Errorf("the instruction files lack %s", model.Count(len(proposal.Changes), "change"))
		}
		return err
	})

	cmd.Flags().BoolVar(&writes, "write", false, "apply the diff")
	cmd.Flags().BoolVar(&failsIfAny, "exit-code", false, "exit with 1 if there is any change, as a goal's sensor needs")
	return cmd
}

func proposeChanges(ctx context.Context, api *client.Client) (*instruction.Proposal, error) {
	repository, err := openRepository(ctx)
	if err != nil {
		return nil, err
	}

	files, errFiles := instruction.Find(repository.Tree, repository.Files, nil)
	reports, errRules := client.Collect(api.Rules(ctx), 0)
	lessons, errLessons := client.Collect(api.Patterns(ctx, client.PatternFilter{}), 0)
	if err := errors.Join(errFiles, errRules, errLessons); err != nil {
		return nil, err
	}

	return repository.Propose(files, reports, lessons), nil
}

func viewChanges(p *page, changes []instruction.Change, diff string, isWritten bool) {
	if len(changes) == 0 {
		p.linef("Nothing to add, mend or cut.")
		return
	}

	for _, change := range changes {
		p.linef("%-5s  %s: %s", change.Action, change.Path, model.Shorten(change.Text, 70))
		p.wrap("       ", "Why: "+change.Evidence+".")
	}
	p.linef("")
	p.WriteString(printable(strings.ReplaceAll(diff, "\r\n", "\n"), "\n\t"))

	p.linef("")
	if isWritten {
		p.linef("Written. Read it before you commit it.")
	} else {
		p.linef("`nightlearn rules propose --write` applies this.")
	}
}
