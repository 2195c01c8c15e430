package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

func connectCommand(c *cli) *cobra.Command {
	var dryRun, remove, allTools bool

	cmd := group("connect", "Connect a coding agent")
	cmd.PersistentFlags().BoolVar(&dryRun, "dry-run", false, "show the changes, and make none")
	cmd.PersistentFlags().BoolVar(&remove, "remove", false, "take Nightlearn out again")
	cmd.PersistentFlags().BoolVar(&allTools, "all-tools", false, "give the agent every MCP tool, and not only recall and feedback")

	for _, agent := range agents.All {
		summary := "Add the hooks and the MCP server to the user's settings of " + agent.Title
		cmd.AddCommand(command(agent.Name, summary, cobra.NoArgs, func(context.Context, []string) error {
			setup, err := c.setup()
			if err != nil {
				return err
			}

			setup.Remove = remove
			setup.AllTools = allTools
			if dryRun {
				return c.showChanges(agent, setup)
			}
			return c.connectAgent(agent, setup)
		}))
	}

	return cmd
}

// setup describes this program as an agent is to call it. An agent may not pass this shell's variables on, so they become flags.
func (c *cli) setup() (agent.Setup, error) {
	userHome, errUser := os.UserHomeDir()
	home, errHome := localstack.HomeDir(c.home)
	program, errProgram := ownPath()
	setup := agent.Setup{UserHome: userHome, Home: home, Program: program, UsesToken: os.Getenv("NIGHTLEARN_TOKEN") != ""}

	if url := cmp.Or(c.url, os.Getenv("NIGHTLEARN_URL")); url != "" && url != client.DefaultURL {
		setup.Flags = append(setup.Flags, "--url", url)
	}
	if c.project != "" {
		setup.Flags = append(setup.Flags, "--project", c.project)
	}

	configFile, errConfig := c.absoluteConfigFile()
	if configFile != "" {
		setup.Flags = append(setup.Flags, "--config", configFile)
	}
	if home != filepath.Join(userHome, ".nightlearn") {
		setup.Flags = append(setup.Flags, "--home", home)
	}
	return setup, errors.Join(errUser, errHome, errProgram, errConfig)
}

func (c *cli) absoluteConfigFile() (string, error) {
	named := cmp.Or(c.configFile, os.Getenv("NIGHTLEARN_CONFIG"))
	if named == "" {
		return "", nil
	}
	return filepath.Abs(named)
}

// ownPath prefers the link on PATH, which outlasts an upgrade that moves the program behind it.
func ownPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}

	link, errLook := exec.LookPath(filepath.Base(program))
	if target, err := filepath.EvalSymlinks(link); errLook == nil && err == nil && target == program && filepath.IsAbs(link) {
		return link, nil
	}
	return program, nil
}

// checkLasting refuses a program that `go run` has built, which will be gone by the time that it is called.
func checkLasting(program string) error {
	if strings.Contains(program, string(filepath.Separator)+"go-build") {
		return errors.New("this binary is a temporary one; install nightlearn with `go install ./...` and run that")
	}
	return nil
}

func (c *cli) showChanges(agent *agent.Agent, setup agent.Setup) error {
	changes, err := agent.Plan(setup)
	if err == nil && len(changes) == 0 {
		fmt.Fprintln(c.out, "Nothing to change.")
	}

	for _, change := range changes {
		// There are no lines of context, which could show another server's secrets.
		diff, err := udiff.ToUnified(change.Path, change.Path, change.Before, udiff.Lines(change.Before, change.After), 0)
		if err != nil {
			return err
		}
		fmt.Fprint(c.out, printable(redact.Text(diff), "\n\t"))
	}
	return err
}

func (c *cli) connectAgent(agent *agent.Agent, setup agent.Setup) error {
	if err := checkLasting(setup.Program); err != nil && !setup.Remove {
		return err
	}

	changes, err := agent.Plan(setup)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		fmt.Fprintln(c.out, "Nothing to change.")
		return nil
	}

	for _, change := range changes {
		if err := setup.Apply(change); err != nil {
			return err
		}

		verb := "Updated"
		if change.After == "" {
			verb = "Deleted"
		}
		fmt.Fprintln(c.out, verb, printable(change.Path, ""))
	}

	if agent.AfterConnect != "" && !setup.Remove {
		fmt.Fprintln(c.out, agent.AfterConnect)
	}
	return nil
}

// examineAgents gives the doctor a finding for each agent that the user has.
func (c *cli) examineAgents(ctx context.Context) ([]client.Link, error) {
	setup, err := c.setup()
	if err != nil {
		return nil, err
	}

	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	setup.Repository = gitcopy.RootOf(here)

	var links []client.Link
	for _, agent := range agents.All {
		if agent.IsInstalled(setup.UserHome) {
			standing, err := agent.Examine(ctx, setup)
			links = append(links, linkOf(agent, standing, err))
		}
	}
	return links, nil
}

func linkOf(agent *agent.Agent, s agent.Standing, err error) client.Link {
	fired := "They have never fired."
	if !s.At.IsZero() {
		fired = fmt.Sprintf("They last fired at %s, in project %s.", when(&s.At), s.Project)
	}

	link := client.Link{Name: agent.Name}
	switch {
	case err != nil && s.IsConnected:
		link.State = health.Waiting
		link.Detail = "It is not known whether its hooks are trusted. " + fired
		link.Remedy = err.Error()
	case err != nil:
		link.State = health.Waiting
		link.Detail = "Its settings cannot be read: " + err.Error()
	case !s.IsConnected:
		link.State = health.Off
		link.Detail = "It is not connected."
		link.Remedy = "Run `nightlearn connect " + agent.Name + "`."
	case s.Obstacle != "":
		link.State = health.Broken
		link.Detail = "Its hooks are not all trusted and in place. " + fired
		link.Remedy = s.Obstacle
	case s.At.IsZero():
		link.State = health.Waiting
		link.Detail = "Its hooks are trusted. " + fired
		link.Remedy = "Start a new conversation in " + agent.Title + "."
	default:
		link.State = health.OK
		link.Detail = "Its hooks are trusted. " + fired
	}

	return link
}
