package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

func serviceCommand(c *cli) *cobra.Command {
	var dryRun bool
	action := func(name, summary string, run func(context.Context, *app.Daemon) error) *cobra.Command {
		return command(name, summary, cobra.NoArgs, func(ctx context.Context, _ []string) error {
			setup, err := c.setup()
			if err != nil {
				return err
			}

			daemon, err := c.daemon(ctx, setup)
			if err != nil {
				return err
			}
			return run(ctx, daemon)
		})
	}

	cmd := group("service", "Keep `up` running, under systemd or launchd",
		action("install", "Start it now, and at each login", func(ctx context.Context, d *app.Daemon) error {
			if dryRun {
				_, err := fmt.Fprintf(c.out, "It would %s\n\n%s", d.InstallPlan(), printable(d.Definition(), "\n"))
				return err
			}
			return c.installService(ctx, d)
		}),
		action("uninstall", "Stop it, and start it no more; the data stays", func(ctx context.Context, d *app.Daemon) error {
			if dryRun {
				_, err := fmt.Fprintln(c.out, "It would", d.UninstallPlan())
				return err
			}
			return c.uninstallService(ctx, d)
		}),
		action("status", "Say whether it is installed and running; exit 1 if it is not running", c.showServiceStatus))

	cmd.PersistentFlags().BoolVar(&dryRun, "dry-run", false, "show what would be done, and do nothing")
	cmd.PersistentFlags().StringVar(&c.home, "home", "", homeHelp)
	return cmd
}

func (c *cli) daemon(ctx context.Context, setup agent.Setup) (*app.Daemon, error) {
	api, errClient := c.client()
	settings, errSettings := c.settings()
	configFile, errFile := c.absoluteConfigFile()
	if err := errors.Join(errClient, errSettings, errFile); err != nil {
		return nil, err
	}

	d := &app.Daemon{Program: setup.Program, Home: setup.Home, ConfigFile: configFile, Settings: settings, Progress: c.notice}
	if api.URL != client.DefaultURL {
		d.URL = api.URL
	}
	return d, d.Prepare(ctx, setup.UserHome)
}

func (c *cli) installService(ctx context.Context, d *app.Daemon) error {
	if err := checkLasting(d.Program); err != nil {
		return err
	}

	outcome, err := d.Install(ctx)
	if err == nil {
		fmt.Fprintln(c.out, printable(outcome, "\n"))
	}
	return err
}

func (c *cli) uninstallService(ctx context.Context, d *app.Daemon) error {
	outcome, err := d.Uninstall(ctx)
	if err == nil {
		fmt.Fprintln(c.out, printable(outcome, "\n"))
	}
	return err
}

func (c *cli) showServiceStatus(ctx context.Context, d *app.Daemon) error {
	status := d.Status(ctx)
	err := c.print(status, func(p *page) {
		if status.Installed {
			p.linef("The service is installed under %s, in %s.", status.Manager, status.File)
		} else {
			p.linef("No service is installed, so Nightlearn will not start after a reboot.")
		}

		if status.Ready {
			p.linef("It is running at %s.", status.URL)
		}
		p.linef("Its log is in %s.", status.Logs)
	})

	if err == nil && !status.Ready {
		err = errors.New("nothing is ready at " + status.URL + "; `nightlearn service install` starts it")
	}
	return err
}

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
