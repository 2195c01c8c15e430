package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

func inboxCommand(c *cli) *cobra.Command {
	return c.remote("inbox", "Go through what waits for you, with one key each", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		inbox, err := api.Inbox(ctx)
		if err != nil || c.wantsJSON() {
			return show(c, func(*page, client.Inbox) {})(inbox, err)
		}
		if len(inbox.Items) == 0 {
			c.notef("Nothing waits in project %s.", api.Project)
		}

		for i, item := range inbox.Items {
			c.notef("%d of %d", i+1, len(inbox.Items))
			decide := decideOnOther
			if item.Pattern != nil {
				decide = decideOnLesson
			}

			outcome, err := decide(ctx, c, api, item)
			if err != nil || outcome == "" {
				return err
			}
			c.notef("%s\n", outcome)
		}
		return nil
	})
}

// decideOnLesson returns what it did, or "" if the person wants to stop.
func decideOnLesson(ctx context.Context, c *cli, api *client.Client, item client.InboxItem) (outcome string, err error) {
	l := *item.Pattern
	if err := showHeld(ctx, c, api, l); err != nil {
		return "", err
	}

	question := "Keep it? [y]es, [n]o, [s]kip, [q]uit: "
	if len(l.Said) > 0 {
		question = "Keep it? [y]es, in [a]ll my projects, [n]o, [s]kip, [q]uit: "
	}

	seen := client.Decision{IfVersion: l.Version}
	switch key, err := askForKey(c, question); {
	case err != nil || key == 'q':
		return "", err
	case key == 'y' && len(l.Checks) > 0:
		_, err := api.Enforce(ctx, l.ID, client.EnforceRequest{IfVersion: l.Version})
		return "Your agents are told it, and its checks are enforced.", err
	case key == 'y':
		_, err := api.Decide(ctx, l.ID, client.Approve, seen)
		return "Your agents are told it.", err
	case key == 'a' && len(l.Said) > 0:
		return holdEverywhere(ctx, api, l)
	case key == 'n':
		_, err := api.Decide(ctx, l.ID, client.Retire, seen)
		return "It will not be proposed again.", err
	default:
		return "It still waits.", nil
	}
}

func showHeld(ctx context.Context, c *cli, api *client.Client, l client.Pattern) error {
	var p page
	p.wrap("  ", l.Description)
	for _, action := range l.Actions {
		p.wrap("  ", "It advises: "+action)
	}
	viewSaid(&p, l)
	p.wrap("  ", "Why it is here: "+l.Reason+".")

	if len(l.Checks) > 0 {
		backtest, err := api.BacktestPattern(ctx, l.ID)
		if err != nil {
			return fmt.Errorf("backtest lesson %s: %w", l.ID, err)
		}
		viewBacktest(&p, l.Checks, backtest, 1)
	}
	_, err := fmt.Fprint(c.notice, p.String())
	return err
}

func viewSaid(p *page, l client.Pattern) {
	const shown = 2

	if len(l.Said) > shown {
		p.linef("  You said it in %s, lately:", model.Count(len(l.Said), "conversation"))
	}
	for _, q := range l.Said[max(0, len(l.Said)-shown):] {
		p.wrap("    ", render.Quotation(q))
	}
}

func decideOnOther(ctx context.Context, c *cli, api *client.Client, item client.InboxItem) (outcome string, err error) {
	var p page
	if miss := item.NearMiss; miss != nil {
		viewNearMisses(&p, []client.NearMiss{*miss})
	}
	if branch := item.Branch; branch != nil {
		p.wrap("  ", fmt.Sprintf("Branch %s in %s waits for review.", branch.Name, branch.Repository))
	}
	fmt.Fprint(c.notice, p.String())

	switch key, err := askForKey(c, "[d]ismiss, [s]kip, [q]uit: "); {
	case err != nil || key == 'q':
		return "", err
	case key == 'd':
		_, err := api.Dismiss(ctx, item.ID)
		return "Dismissed.", err
	default:
		return "It still waits.", nil
	}
}

func everywhereCommand(c *cli) *cobra.Command {
	return c.remote("everywhere ID", "Move a preference into your agents' own instruction files, for all your projects", cobra.ExactArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			l, err := api.Pattern(ctx, args[0])
			if err != nil {
				return err
			}

			outcome, err := holdEverywhere(ctx, api, l)
			return show(c, func(p *page, _ client.Pattern) { p.wrap("", outcome) })(l, err)
		})
}

// holdEverywhere writes a preference where each installed agent reads it in every repository. Here it is then no longer served, unless it is enforced.
func holdEverywhere(ctx context.Context, api *client.Client, l client.Pattern) (outcome string, err error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}

	var paths []string
	for _, a := range model.Filter(agents.All, func(a *agent.Agent) bool { return agent.Exists(a.Folder(home)) }) {
		path := filepath.Join(a.Folder(home), a.InstructionFiles[0])
		if err := instruction.AddRule(path, preference.AsRule(l.Description)); err != nil {
			return "", fmt.Errorf("add it to %s: %w", path, err)
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		return "", errors.New("no coding agent has a settings folder in " + home)
	}

	if !l.Enforcement.IsOn() && l.Status != client.Retired {
		_, err = api.Decide(ctx, l.ID, client.Retire, client.Decision{Reason: "it now stands in the user's own instruction files"})
	}
	return "It now stands in " + strings.Join(paths, " and ") + ".", err
}
