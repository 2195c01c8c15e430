package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/door/importing"
	"github.com/nightlearn/nightlearn/internal/model"
)

// initialising is one run of the init command.
type initialising struct {
	*cli
	api    *client.Client
	setup  agent.Setup
	daemon *app.Daemon

	asksNothing     bool
	usesOtherServer bool
	agents          []*agent.Agent
	history         []string
	// problems are reported at the end, since one agent's broken file is no reason to stop.
	problems error

	result struct {
		URL       string                 `json:"url"`
		Connected []string               `json:"connected"`
		Imported  int                    `json:"imported"`
		Apart     []importing.LostFolder `json:"apart"`
		Project   string                 `json:"project"`
		Patterns  []client.Pattern       `json:"patterns"`
	}
}

func initCommand(c *cli) *cobra.Command {
	var auto, dryRun bool
	cmd := command("init", "Start Nightlearn, connect your coding agents, and learn from their history", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		job := &initialising{cli: c, asksNothing: auto}
		if err := job.survey(ctx); err != nil {
			return err
		}

		if dryRun {
			_, err := io.WriteString(c.out, job.plan())
			return err
		}

		fmt.Fprintln(c.notice, job.plan())
		if !auto {
			if err := c.askToGoOn(); err != nil {
				return err
			}
		}
		return job.run(ctx)
	})

	cmd.Flags().BoolVar(&auto, "auto", false, "ask nothing")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and do nothing")
	cmd.Flags().StringVar(&c.home, "home", "", homeHelp)
	return cmd
}

func (c *cli) askToGoOn() error {
	isAgreed, err := c.agrees("Go on?")
	if err == nil && !isAgreed {
		return errors.New("nothing was done; --auto goes on without asking")
	}
	return err
}

// agrees asks a question, and takes no answer for a no.
func (c *cli) agrees(question string) (bool, error) {
	fmt.Fprint(c.notice, question, " [y/N] ")

	// It reads byte by byte, so that the next question gets the next line.
	var answer []byte
	for typed := make([]byte, 1); typed[0] != '\n'; answer = append(answer, typed[0]) {
		if _, err := io.ReadFull(c.in, typed); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, fmt.Errorf("read the answer: %w", err)
		}
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(string(answer)))), nil
}

func (job *initialising) survey(ctx context.Context) (err error) {
	if job.setup, err = job.cli.setup(); err != nil {
		return err
	}
	if job.api, err = job.client(); err != nil {
		return err
	}
	if job.daemon, err = job.cli.daemon(ctx, job.setup); err != nil {
		return err
	}

	// The settings may have moved the server from its usual address.
	if job.api.URL != job.daemon.URL {
		job.api.URL = job.daemon.URL
		job.setup.Flags = append(job.setup.Flags, "--url", job.api.URL)
	}
	job.usesOtherServer = job.daemon.IsElsewhere(ctx)

	for _, agent := range agents.All {
		if agent.IsInstalled(job.setup.UserHome) {
			job.agents = append(job.agents, agent)
			job.history = append(job.history, agent.Logs(job.setup.UserHome)...)
		}
	}
	return nil
}

func (job *initialising) plan() string {
	var p page
	p.linef("Nightlearn will:")

	if job.usesOtherServer {
		p.linef("  - use the server at %s, and send it your agents' work.", job.api.URL)
	} else {
		p.linef("  - %s", job.daemon.InstallPlan())
		p.linef("    Its data stays in %s. PostgreSQL, Temporal and a small model are downloaded if they are missing.", job.setup.Home)
	}

	for _, agent := range job.agents {
		job.planConnection(&p, agent)
	}
	if len(job.agents) == 0 {
		p.linef("  - connect no agent, since it finds none of Claude Code, Codex, Gemini CLI and opencode.")
	}

	if len(job.history) > 0 {
		p.linef("  - import their past conversations, with secrets redacted, and learn from them.")
	}
	p.linef("`nightlearn uninstall` undoes it.")
	return p.String()
}

func (job *initialising) planConnection(p *page, agent *agent.Agent) {
	changes, err := agent.Plan(job.setup)

	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}

	switch {
	case err != nil:
		p.linef("  - not connect %s: %v.", agent.Title, err)
	case len(changes) == 0:
		p.linef("  - leave %s as it is, since it is connected.", agent.Title)
	default:
		p.linef("  - add its hooks and MCP server to %s, in %s.", agent.Title, strings.Join(paths, " and "))
	}
}

func (job *initialising) run(ctx context.Context) error {
	if err := checkLasting(job.setup.Program); err != nil {
		return err
	}
	if err := job.startServer(ctx); err != nil {
		return err
	}

	job.connectAll()
	if err := job.importHistory(ctx); err != nil {
		return err
	}
	if err := job.learnHere(ctx); err != nil {
		return err
	}
	return errors.Join(job.problems, job.showLessons(ctx), job.offerReader(ctx))
}

func (job *initialising) startServer(ctx context.Context) error {
	job.result.URL = job.api.URL
	if job.usesOtherServer {
		return job.api.Ready(ctx)
	}

	outcome, err := job.daemon.Install(ctx)
	if err == nil {
		job.notef("%s", outcome)
	}
	return err
}

func (job *initialising) connectAll() {
	job.result.Connected = []string{}
	for _, agent := range job.agents {
		changes, err := agent.Plan(job.setup)
		for _, change := range changes {
			err = errors.Join(err, job.setup.Apply(change))
		}

		if err != nil {
			job.problems = errors.Join(job.problems, fmt.Errorf("connect %s: %w", agent.Title, err))
			continue
		}
		job.notef("%s is connected.", agent.Title)
		job.result.Connected = append(job.result.Connected, agent.Name)
	}
}

func (job *initialising) importHistory(ctx context.Context) error {
	history, err := job.newImport(job.api.In(cmp.Or(job.api.Project, model.DefaultProject)))
	if err != nil {
		return err
	}

	history.PlacesStored = true
	if err := history.Read(ctx, job.history); err != nil {
		return err
	}

	r := history.Result
	job.result.Imported = r.Accepted
	if r.Accepted > 0 {
		job.notef("Imported %s into %s.", model.Count(r.Accepted, "new turn"), model.Count(len(r.Projects), "project"))
	}
	if r.Moved > 0 {
		job.notef("Moved %s from where an earlier import had put them.", model.Count(r.Moved, "stored turn"))
	}
	job.result.Apart = r.Apart

	if len(r.Rejected) > 0 {
		first := r.Rejected[0]
		job.notef("%s could not be read; `nightlearn import` lists them. The first is %s:%d: %s", model.Count(len(r.Rejected), "record"), first.File, first.Line, first.Error)
	}
	return nil
}
