package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

func routeCommand(c *cli) *cobra.Command {
	var request client.RouteRequest
	var attributes map[string]string
	var costWeight float64
	var cmd *cobra.Command
	cmd = c.remote("route [TASK TEXT]", "Choose an agent type for a task", cobra.ArbitraryArgs, func(ctx context.Context, api *client.Client, words []string) error {
		request.Input = taskInput(words, attributes)
		if cmd.Flags().Changed("cost-weight") {
			request.CostWeight = &costWeight
		}
		return show(c, viewRoute)(api.Route(ctx, request))
	})

	cmd.Example = `  nightlearn route --task-type unit-test --candidates test-generator,coverage-analyzer`
	cmd.Flags().StringVar(&request.TaskType, "task-type", "", "the task type")
	cmd.Flags().StringSliceVar(&request.Candidates, "candidates", nil, "agent types (default: those that registered or were routed to)")
	cmd.Flags().StringToStringVar(&attributes, "input", nil, "attributes of the task, as key=value")
	cmd.Flags().Float64Var(&costWeight, "cost-weight", 0, "the chance of success that one dollar is worth (default: routing.costWeight)")
	return cmd
}

func viewRoute(p *page, r client.Route) {
	how := "has the best score"
	if r.Explored {
		how = "was drawn at random, to explore"
	}

	p.linef("%s %s. Quote routeId %s in the run.", r.AgentType, how, r.RouteID)
	tabulate("", "AGENT SCORE STATIC LEARNED WEIGHT Q-VALUE VISITS HISTORY TASKS EXPECTED OPTIMISM COST", func(s client.RouteScore) []any {
		return row(s.AgentType, render.Decimal(&s.Score), render.Decimal(&s.Static), render.Decimal(&s.Learned), render.Decimal(&s.Weight), render.Decimal(s.QValue), s.Visits,
			render.Decimal(s.History), s.HistoryTasks, render.Decimal(&s.Expected), render.Decimal(&s.Optimism), render.Decimal(&s.CostPenalty))
	})(p, r.Scores)
}

var viewQValues = tabulate("No such Q-values.", "ALGORITHM AGENT STATE ACTION VALUE VISITS LAST-REWARD", func(v client.QValue) []any {
	return row(v.Algorithm, cmp.Or(v.Agent, "-"), v.State, cmp.Or(v.Action, "-"), render.Decimal(&v.Value), v.Visits, render.Decimal(&v.LastReward))
})

func qValuesCommand(c *cli) *cobra.Command {
	var filter client.QFilter
	var limit int
	list := c.remote("list", "List Q-values", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.QValues(ctx, filter), limit, viewQValues)
	})
	top := c.remote("top", "List the highest Q-values", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.TopActions(ctx, filter), limit, viewQValues)
	})
	export := c.remote("export", "Write Q-values as JSON Lines, which `import` reads", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		lines := json.NewEncoder(c.out)
		for value, err := range api.QValues(ctx, filter) {
			if err != nil {
				return err
			} else if err := lines.Encode(value); err != nil {
				return err
			}
		}
		return nil
	})

	var visits int
	set := c.remote("set VALUE", "Set one Q-value", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		value, err := strconv.ParseFloat(args[0], 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || filter.Algorithm == "" || filter.Action == "" {
			return usage{fmt.Errorf("set needs --algorithm, --action and a number, and got %q", args[0])}
		}

		v := client.QValue{Algorithm: filter.Algorithm, Agent: filter.Agent, State: filter.State, Action: filter.Action, Value: value, Visits: visits}
		if _, err := api.SetQValues(ctx, v); err != nil {
			return err
		}
		return c.print(v, func(p *page) { viewQValues(p, []client.QValue{v}) })
	})

	set.Flags().IntVar(&visits, "visits", 1, "how many outcomes the value stands for")
	cmd := group("q-values", "Inspect, set and export Q-values", limitFlag(list, &limit), limitFlag(top, &limit), set, export)
	cmd.Example = `  nightlearn q-values top --algorithm routing --state unit-test`
	cmd.PersistentFlags().StringVar(&filter.Algorithm, "algorithm", "", "such as routing, sarsa or q-learning")
	cmd.PersistentFlags().StringVar(&filter.Agent, "agent", "", "the agent type")
	cmd.PersistentFlags().StringVar(&filter.State, "state", "", "the state; for routing, a task type")
	cmd.PersistentFlags().StringVar(&filter.Action, "action", "", "the action; for routing, an agent type")
	return cmd
}

var viewNextSteps = tabulate("No command was run twice from there in the runs that cycles have taken in.", "COMMAND VALUE VISITS ALGORITHM",
	func(v client.QValue) []any { return row(v.Action, render.Decimal(&v.Value), v.Visits, v.Algorithm) })

func nextStepsCommand(c *cli) *cobra.Command {
	var request client.NextStepRequest
	var attributes map[string]string
	var commands []string
	var failure, file string

	cmd := c.remote("next-steps [TASK TEXT]", "Rank what earlier runs did from the same place", cobra.ArbitraryArgs, func(ctx context.Context, api *client.Client, words []string) error {
		request.Input = taskInput(words, attributes)
		for _, command := range commands {
			request.Steps = append(request.Steps, client.Step{Action: "shell", Input: command})
		}

		if failure != "" {
			if len(commands) == 0 {
				return usage{errors.New("--error needs the --step that failed")}
			}
			request.Steps[len(commands)-1].Error = failure
		}

		if file != "" {
			if len(words) > 0 {
				return usage{errors.New("--run has its own task")}
			}
			run, err := c.readOneRun(file)
			if err != nil {
				return err
			}

			request.AgentType = run.Agent()
			request.TaskType = run.TaskType
			request.Input = run.Execution.Input
			request.Steps = run.Steps
		}

		return show(c, func(p *page, found client.Page[client.QValue]) { viewNextSteps(p, found.Items) })(api.NextSteps(ctx, request))
	})

	cmd.Example = `  nightlearn next-steps --task-type web --step "npm test" --error "Missing script: test"
  nightlearn next-steps --run so-far.json`
	cmd.Flags().StringVar(&request.AgentType, "agent", "", "the agent type")
	cmd.Flags().StringVar(&request.TaskType, "task-type", "", "the task type")
	cmd.Flags().StringToStringVar(&attributes, "input", nil, "attributes of the task, as key=value")
	cmd.Flags().StringArrayVar(&commands, "step", nil, "a shell command that has been run; repeat it for each, in order")
	cmd.Flags().StringVar(&failure, "error", "", "the output of the last step, if it failed")
	cmd.Flags().StringVar(&file, "run", "", "a file with the run so far, or -, in place of those flags")
	cmd.Flags().StringVar(&request.Algorithm, "algorithm", "", "q-learning (the default), sarsa, actor-critic, policy-gradient, dqn or a2c")
	cmd.Flags().IntVarP(&request.K, "limit", "k", 5, "how many at most")
	for _, flag := range []string{"agent", "task-type", "input", "step"} {
		cmd.MarkFlagsMutuallyExclusive("run", flag)
	}

	return cmd
}
