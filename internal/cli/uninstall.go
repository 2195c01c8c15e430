package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

func uninstallCommand(c *cli) *cobra.Command {
	var dryRun, deleteData bool
	cmd := command("uninstall", "Undo init: disconnect the agents, and remove the service", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		setup, err := c.setup()
		if err != nil {
			return err
		}
		setup.Remove = true

		daemon, err := c.daemon(ctx, setup)
		if err != nil {
			return err
		}

		problems := c.disconnectAll(setup, dryRun)
		if dryRun {
			c.showUninstallPlan(daemon, deleteData)
			return problems
		}

		if err := c.uninstallService(ctx, daemon); err != nil {
			return errors.Join(problems, err)
		}
		if !deleteData {
			fmt.Fprintf(c.out, "Your data is still in %s; --delete-data deletes it.\n", printable(setup.Home, ""))
			return problems
		}
		return errors.Join(problems, c.deleteData(setup.Home))
	})

	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and do nothing")
	cmd.Flags().BoolVar(&deleteData, "delete-data", false, "also delete all runs and lessons; this cannot be undone")
	cmd.Flags().StringVar(&c.home, "home", "", homeHelp)
	return cmd
}

func (c *cli) disconnectAll(setup agent.Setup, dryRun bool) (problems error) {
	for _, agent := range agents.All {
		changes, err := agent.Plan(setup)
		switch {
		case err != nil || len(changes) == 0:
		case dryRun:
			fmt.Fprintf(c.out, "It would disconnect %s.\n", agent.Title)
		default:
			err = c.connectAgent(agent, setup)
		}
		problems = errors.Join(problems, err)
	}
	return problems
}

func (c *cli) showUninstallPlan(daemon *app.Daemon, deleteData bool) {
	fate := "keep"
	if deleteData {
		fate = "delete"
	}
	fmt.Fprintln(c.out, printable(fmt.Sprintf("It would %s\nIt would %s the data in %s.", daemon.UninstallPlan(), fate, daemon.Home), "\n"))
}

func (c *cli) deleteData(home string) error {
	others, err := localstack.DeleteHome(home)
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		fmt.Fprintln(c.out, printable(fmt.Sprintf("Deleted the data in %s, and left what is not Nightlearn's: %q.", home, others), ""))
	default:
		fmt.Fprintln(c.out, "Deleted", printable(home, ""))
	}

	return nil
}
