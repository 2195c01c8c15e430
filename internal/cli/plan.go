package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/sys/document"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

func planCommand(c *cli) *cobra.Command {
	plan := group("plan", "Plan for goals, and carry plans out", solveCommand(c), planSetupCommand(c), pursueCommand(c), planWorkCommand(c), suggestCommand(c),
		planStatusCommand(c), listPursuitsCommand(c), listBranchesCommand(c), listActionsCommand(c), listGoalsCommand(c))

	for control, summary := range map[client.Control]string{
		client.Pause: "Hold a pursuit after its present step", client.Resume: "Let a paused pursuit go on",
		client.StepOnce: "Let a paused pursuit take one step", client.Cancel: "End a pursuit, and kill its running command",
	} {
		plan.AddCommand(c.remote(string(control)+" ID", summary, cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
			return show(c, viewPursuit)(api.Steer(ctx, args[0], control))
		}))
	}
	return plan
}

func planStatusCommand(c *cli) *cobra.Command {
	summary := "Show a pursuit or, without one, the state that was last measured"
	return c.remote("status [ID]", summary, cobra.MaximumNArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		if len(args) == 0 {
			return show(c, viewWorld)(api.World(ctx))
		}
		return show(c, viewPursuit)(api.Pursuit(ctx, args[0]))
	})
}

func listPursuitsCommand(c *cli) *cobra.Command {
	var limit int
	view := tabulate("No goal has been pursued yet.", "ID STARTED GOAL PLANS STEPS STATUS", func(p client.Pursuit) []any {
		return row(p.ID, when(&p.CreatedAt), cmp.Or(p.Request.GoalName, "-"), len(p.Plans), len(p.Steps), p.Status)
	})

	return limitFlag(c.remote("history", "List pursuits", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Pursuits(ctx), limit, view)
	}), &limit)
}

func listBranchesCommand(c *cli) *cobra.Command {
	var limit int
	return limitFlag(c.remote("branches", "List the branches that goals have left for review", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Branches(ctx), limit, viewBranches)
	}), &limit)
}

func listActionsCommand(c *cli) *cobra.Command {
	view := tabulate("", "ACTION CATEGORY COST SUCCEEDED DESCRIPTION", func(a client.Action) []any {
		record := "-"
		if a.Record != nil {
			record = fmt.Sprintf("%d of %d", a.Record.Successes, a.Record.Runs)
		}
		return row(a.ID, a.Category, *cmp.Or(a.Cost, new(1.0)), record, a.Description)
	})

	return c.remote("actions", "List actions, at their learned costs", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		library, err := api.Library(ctx)
		return show(c, view)(library.Actions, err)
	})
}

func listGoalsCommand(c *cli) *cobra.Command {
	view := tabulate("", "GOAL DESCRIPTION", func(g client.Goal) []any { return row(g.Name, g.Description) })

	return c.remote("goals", "List goals", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		library, err := api.Library(ctx)
		return show(c, view)(library.Goals, err)
	})
}

func suggestCommand(c *cli) *cobra.Command {
	var all bool
	cmd := c.remote("suggest", "List the goals that the worker can reach from the last measured state", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if all {
			return show(c, viewSuggestions)(api.SuggestAll(ctx))
		}
		return show(c, viewSuggestions)(api.Suggest(ctx, nil))
	})

	cmd.Flags().BoolVar(&all, "all", false, "also list the goals that cannot be run, with what they lack")
	return cmd
}

func solveCommand(c *cli) *cobra.Command {
	return command("solve FILE", "Find a cheapest plan for a JSON or YAML problem, with no server", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		task, err := c.readProblem(args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}

		plan := task.Solve(ctx)
		if err := c.print(plan, func(p *page) { viewPlan(p, plan) }); err != nil || plan.Solved {
			return err
		}
		return errors.New("no plan: " + plan.Reason)
	})
}

func (c *cli) readProblem(path string) (*goap.Task, error) {
	file, err := c.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	in, err := importer.Open(file)
	if err != nil {
		return nil, err
	}

	var problem client.Problem
	text, err := io.ReadAll(io.LimitReader(in, capture.MaxBodyBytes+1))
	if len(text) > capture.MaxBodyBytes {
		return nil, fmt.Errorf("a problem may have at most %d MiB", capture.MaxBodyBytes>>20)
	}
	if err := cmp.Or(err, document.Decode(text, &problem)); err != nil {
		return nil, err
	}
	if problem.Goal == nil {
		return nil, errors.New("it has no goal")
	}
	return goap.Compile(problem)
}

func pursueCommand(c *cli) *cobra.Command {
	var request client.PursuitRequest
	var detach bool
	cmd := c.remote("run GOAL", "Pursue a goal, given by name or as conditions, and follow it", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		if !strings.HasPrefix(args[0], "{") {
			request.GoalName = args[0]
		} else if err := document.Decode([]byte(args[0]), &request.Goal); err != nil {
			return usage{err}
		}

		pursuit, err := api.Pursue(ctx, request)
		if err != nil {
			return err
		}
		c.notef("Pursuit %s", pursuit.ID)

		if !detach && !request.Stepped {
			pursuit, err = c.followPursuit(ctx, api, pursuit)
		}
		if err := show(c, viewPursuit)(pursuit, err); err != nil || pursuit.Status != "failed" && pursuit.Status != "cancelled" {
			return err
		}
		return errors.New("the goal was not met")
	})

	cmd.Example = "  nightlearn plan run coverage-80\n  nightlearn plan run '{coverage.line: {min: 90}}' --dry-run"
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "measure and plan, and carry out nothing")
	cmd.Flags().BoolVar(&request.Stepped, "stepped", false, "start paused; `plan step` takes one step at a time")
	cmd.Flags().BoolVar(&detach, "detach", false, "do not follow it")
	cmd.Flags().StringSliceVar(&request.Constraints.ExcludedActions, "exclude", nil, "actions not to use")
	return cmd
}

func (c *cli) followPursuit(ctx context.Context, api *client.Client, pursuit client.Pursuit) (client.Pursuit, error) {
	shown := map[string]string{}
	tell := func(key, news string) {
		if shown[key] != news && news != "" {
			c.notef("  %s", news)
		}
		shown[key] = news
	}

	for !pursuit.Ended() {
		tell(pursuit.ID, pursuit.Reason)
		if throttle.Sleep(ctx, followEvery) != nil {
			return pursuit, errors.New("the pursuit goes on; `nightlearn plan cancel` ends it")
		}

		var err error
		pursuit, err = api.Pursuit(ctx, pursuit.ID)
		if err != nil {
			return pursuit, err
		}
		for _, step := range pursuit.Steps {
			tell(step.ID, step.Action+": "+render.StepStatus(&pursuit, step))
		}
	}

	return pursuit, nil
}

func viewWorld(p *page, world client.World) {
	if world.PursuitID == "" {
		p.linef("Nothing has been measured yet. `nightlearn plan run GOAL --dry-run` measures the state, and changes nothing.")
	} else {
		p.linef("As pursuit %s of %s last measured it:", world.PursuitID, when(world.StartedAt))
		for _, name := range model.SortedKeys(world.State) {
			p.linef("  %s = %v", name, world.State[name])
		}
		p.linef("Goals met: %s", cmp.Or(strings.Join(world.GoalsMet, ", "), "none"))
	}

	if len(world.OpenPursuits) > 0 {
		p.linef("Under way: %s", strings.Join(world.OpenPursuits, ", "))
	}
}
