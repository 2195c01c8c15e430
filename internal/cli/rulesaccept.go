package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

func acceptRulesCommand(c *cli) *cobra.Command {
	level := choice{value: string(client.Enforced), options: []string{string(client.Enforced), string(client.Strict), string(client.Counted)}}
	cmd := c.remote("accept [ID...]", "Show each derived check with its backtest, and enforce it with one key", cobra.ArbitraryArgs,
		func(ctx context.Context, api *client.Client, ids []string) error {
			reports, err := checkedRules(ctx, api, ids)
			if err != nil {
				return err
			}
			if len(ids) == 0 {
				reports = model.Filter(reports, onlyCounts)
			}

			changed, err := decideOnChecks(ctx, c, api, reports, client.Enforcement(level.value), len(ids) == 0)
			return errors.Join(err, c.print(client.Page[client.Pattern]{Items: model.NotNil(changed)}, func(p *page) {
				for _, pattern := range changed {
					p.linef("%s is %s from your agent's next prompt on.", pattern.ID, pattern.Enforcement)
				}
				if len(reports) == 0 {
					p.linef("No check of project %s waits to be accepted.", api.Project)
				}
			}))
		})

	cmd.Flags().Var(&level, "as", "strict stops a repeated call too, and counted stops nothing")
	cmd.Example = "  nightlearn rules accept\n  nightlearn rules accept 9c1f0a7e52d4b836 --as strict"
	return cmd
}

func decideOnChecks(ctx context.Context, c *cli, api *client.Client, reports []client.RuleReport, level client.Enforcement, asks bool) (changed []client.Pattern, err error) {
	for _, r := range reports {
		var p page
		viewCheckedRule(&p, r, len(r.Backtest.Examples))
		fmt.Fprintln(c.notice, p.String())

		key := 'y'
		if asks {
			if key, err = askForKey(c, "Enforce it? [y]es, [s]trictly, [n]ot now, [q]uit: "); err != nil || key == 'q' {
				return changed, err
			}
		}

		wanted, isAccepted := map[rune]client.Enforcement{'y': level, 's': client.Strict}[key]
		if !isAccepted {
			continue
		}
		pattern, err := api.Enforce(ctx, r.Pattern.ID, client.EnforceRequest{Enforcement: wanted, IfVersion: r.Pattern.Version})
		if err != nil {
			return changed, err
		}
		changed = append(changed, pattern)
	}
	return changed, nil
}

// askForKey needs no Enter at a terminal, and elsewhere takes the start of a line. The end of the input and Ctrl-C are a q.
func askForKey(c *cli, question string) (key rune, err error) {
	const interrupt, endOfInput = 3, 4
	fmt.Fprint(c.notice, question)
	defer fmt.Fprint(c.notice, "\n\n")

	file, isFile := c.in.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd()))
	if isTerminal {
		before, errRaw := term.MakeRaw(int(file.Fd()))
		if errRaw != nil {
			return 0, fmt.Errorf("read the answer: %w", errRaw)
		}
		defer func() { err = errors.Join(err, term.Restore(int(file.Fd()), before)) }()
	}

	for typed := make([]byte, 1); key == 0 || !isTerminal && typed[0] != '\n'; {
		_, err := io.ReadFull(c.in, typed)
		switch {
		case errors.Is(err, io.EOF), typed[0] == interrupt, typed[0] == endOfInput:
			return cmp.Or(key, 'q'), nil
		case err != nil:
			return 0, fmt.Errorf("read the answer: %w", err)
		}
		key = cmp.Or(key, unicode.ToLower(rune(typed[0])))
	}
	return key, nil
}
