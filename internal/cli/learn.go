package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

func learnCommand(c *cli) *cobra.Command {
	return group("learn", "Run and inspect learning",
		trainCommand(c), replayCommand(c), statusCommand(c), historyCommand(c), metricsCommand(c), trendsCommand(c), baselinesCommand(c), alertsCommand(c),
		enableCommand(c, "enable", true), enableCommand(c, "disable", false), exportCommand(c), resetCommand(c))
}

func agentFlag(cmd *cobra.Command, agent *string) *cobra.Command {
	cmd.Flags().StringVar(agent, "agent", "", "only this agent type")
	return cmd
}

func limitFlag(cmd *cobra.Command, limit *int) *cobra.Command {
	cmd.Flags().IntVar(limit, "limit", 20, "how many at most; 0 for all")
	return cmd
}

func trainCommand(c *cli) *cobra.Command {
	var request client.CycleRequest
	var all bool
	train := func(ctx context.Context, api *client.Client) (client.Cycle, error) {
		cycle, err := api.Sleep(ctx, request)
		if err != nil {
			return cycle, err
		}
		return c.follow(ctx, api, cycle)
	}

	cmd := c.remote("train", "Run a cycle now, and show its progress", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if !all {
			cycle, err := train(ctx, api)
			if err != nil {
				return err
			}
			return cmp.Or(c.showTrained(ctx, api, cycle), cycleError(cycle))
		}

		cycles := []client.Cycle{}
		failures := error(nil)
		for project, err := range api.Projects(ctx) {
			if err != nil {
				return err
			}
			if project.Due && project.Enabled {
				cycle, err := train(ctx, api.In(project.Name))
				if err != nil {
					return err
				}
				if err := c.noteNearMisses(ctx, api.In(project.Name), cycle); err != nil {
					return err
				}
				cycles = append(cycles, cycle)
				failures = errors.Join(failures, cycleError(cycle))
			}
		}

		return errors.Join(failures, c.print(client.Page[client.Cycle]{Items: cycles}, func(p *page) { viewCycles("No project has new runs.")(p, cycles) }))
	})
	cmd.Flags().BoolVar(&all, "all", false, "every project that has new runs")
	return agentFlag(cmd, &request.AgentType)
}

// showTrained prints a cycle, and what came close to being a lesson in it.
func (c *cli) showTrained(ctx context.Context, api *client.Client, cycle client.Cycle) error {
	misses, err := client.Collect(api.NearMisses(ctx), render.ShownNearMisses)
	if err != nil {
		return err
	}

	trained := struct {
		client.Cycle
		NearMisses []client.NearMiss `json:"nearMisses"`
	}{cycle, misses}

	return c.print(trained, func(p *page) {
		viewCycle(p, cycle)
		viewNearMisses(p, misses)
	})
}

// noteNearMisses says, with a cycle's progress, what came close when it admitted nothing.
func (c *cli) noteNearMisses(ctx context.Context, api *client.Client, cycle client.Cycle) error {
	if render.ChangesOf(cycle).New > 0 {
		return nil
	}

	misses, err := client.Collect(api.NearMisses(ctx), render.ShownNearMisses)
	for _, miss := range misses {
		c.notef("  Came close: %s", miss.Message)
	}
	return err
}

func viewNearMisses(p *page, misses []client.NearMiss) {
	if len(misses) > 0 {
		p.linef("")
		p.linef("What came close")
	}
	for _, miss := range misses {
		p.wrap("  ", miss.Message)
		if miss.Remedy != "" {
			p.linef("    Add a fix with: %s", miss.Remedy)
		}
	}
}

// follow reports a cycle's progress until it ends.
func (c *cli) follow(ctx context.Context, api *client.Client, cycle client.Cycle) (client.Cycle, error) {
	c.notef("Cycle %s of project %s", cycle.ID, cycle.Project)
	for shown, lastWord, lastProgress := 0, time.Now(), ""; ; {
		for ; shown < len(cycle.Phases) && cycle.Phases[shown].Status != client.Running; shown++ {
			c.notef("  %s", phaseLine(cycle.Phases[shown]))
			lastWord = time.Now()
		}

		if cycle.Status != client.Running {
			return cycle, nil
		}
		if time.Since(lastWord) > 2*2*time.Second {
			if progress := progressLine(ctx, api, cycle.Phases[shown:]); progress != lastProgress {
				c.notef("  %s", progress)
				lastProgress = progress
			}
			lastWord = time.Now()
		}

		if throttle.Sleep(ctx, 100*time.Millisecond) != nil {
			return cycle, errors.New("the cycle goes on; `nightlearn wake` ends it")
		}
		var err error
		if cycle, err = api.Cycle(ctx, cycle.ID); err != nil {
			return cycle, err
		}
	}
}

func progressLine(ctx context.Context, api *client.Client, running []client.Phase) string {
	if len(running) > 0 {
		return phaseLine(running[0]) + " ..."
	}
	return fmt.Sprintf("waiting: %v", cmp.Or(api.Ready(ctx), errors.New("for a worker, or for an earlier cycle")))
}

func cycleError(cycle client.Cycle) error {
	if cycle.Status != client.Failed {
		return nil
	}
	return fmt.Errorf("the cycle of %s failed: %s", cycle.Project, cycle.Error)
}

func phaseLine(phase client.Phase) string {
	summary := phase.Summary
	if phase.Status != client.Completed {
		summary = strings.TrimSuffix(string(phase.Status)+"; "+summary, "; ")
	}
	return fmt.Sprintf("%-13s  %s", phase.Name, summary)
}

func viewPhases(p *page, phases []client.Phase) {
	for _, phase := range phases {
		p.linef("  %s", phaseLine(phase))
	}
}

func viewCycle(p *page, cycle client.Cycle) {
	p.linef("The cycle %s. Lessons: %s.", strings.Replace(render.Ending(cycle), "woken", "was woken", 1), render.ChangesOf(cycle))
}

func viewCycles(empty string) func(*page, []client.Cycle) {
	return tabulate(empty, "STARTED PROJECT TRIGGER RUNS NEW PROVEN RETIRED RESULT", func(cycle client.Cycle) []any {
		h := render.ChangesOf(cycle)
		return row(when(&cycle.CreatedAt), cycle.Project, cycle.Trigger, h.Runs, h.New, h.Proven, h.Retired, render.Ending(cycle))
	})
}

func historyCommand(c *cli) *cobra.Command {
	var agent string
	var limit int
	return limitFlag(agentFlag(c.remote("history", "List cycles", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Cycles(ctx, agent), limit, viewCycles("No cycle has run yet. Start one with `nightlearn learn train`."))
	}), &agent), &limit)
}

func statusCommand(c *cli) *cobra.Command {
	var agent string
	return agentFlag(c.remote("status", "Say where learning stands", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return show(c, viewStatus)(api.Status(ctx, agent))
	}), &agent)
}

func enableCommand(c *cli, name string, enabled bool) *cobra.Command {
	request := client.Switch{Enabled: enabled}
	return agentFlag(c.remote(name, "Turn learning "+onOff(enabled), cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return show(c, viewStatus)(api.Switch(ctx, request))
	}), &request.AgentType)
}

func onOff(on bool) string { return map[bool]string{true: "on", false: "off"}[on] }

func viewStatus(p *page, s client.LearningStatus) {
	last := "none yet"
	if s.LastCycle != nil {
		last = when(&s.LastCycle.CreatedAt) + ", " + render.Ending(*s.LastCycle)
	}

	n := s.Patterns
	p.table(row("Project", s.Project), row("Learning", onOff(s.Enabled)),
		row("Runs", fmt.Sprintf("%d stored, %d waiting for a cycle, %d set aside", s.Runs, s.Backlog, s.SetAside)),
		row("Lessons", fmt.Sprintf("%d proven, %d on trial, %d held, %d candidates, %d retired",
			n[client.Proven], n[client.Trial], n[client.Held], n[client.Candidate], n[client.Retired])),
		row("Embedder", cmp.Or(s.Embedder, "none yet")), row("Last cycle", last))

	p.linef("")
	tabulate("No runs yet. Send some with `nightlearn import`.", "AGENT LEARNING RUNS WAITING",
		func(a client.AgentStatus) []any { return row(a.AgentType, onOff(a.Enabled), a.Runs, a.Backlog) })(p, s.Agents)
	for _, run := range s.SetAsideRuns {
		p.linef("Set aside: %s: %s", run.ID, run.Error)
	}

	for _, warning := range s.Warnings {
		p.linef("Warning: %s", warning)
	}
}

func replayCommand(c *cli) *cobra.Command {
	return c.remote("replay", "Say how many of your history's repeated mistakes would have had a lesson by then", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			return show(c, viewReplay)(api.Replay(ctx))
		})
}

func viewReplay(p *page, r client.Replay) {
	switch {
	case r.SoundSteps+r.Repeats == 0:
		p.linef("There are no steps to replay. Run `nightlearn import` and `nightlearn learn train` first.")
		return
	case r.Repeats == 0:
		p.linef("No mistake came round a third time.")
	default:
		share := func(n int) string { return fmt.Sprintf("%d (%s)", n, percent(float64(n)/float64(r.Repeats))) }
		p.linef("Mistakes came round again %s.", model.Count(r.Repeats, "time"))
		p.table(row("  had a fix by then", share(r.Fixed)), row("  had only a warning", share(r.Warned)), row("  told before the call", share(r.Beforehand)))
	}
	p.linef("The hooks would have stopped %s that failed. Of %s that worked, %d would have been interrupted.",
		model.Count(r.Caught, "call"), model.Count(r.SoundSteps, "step"), r.Interrupted)
}
