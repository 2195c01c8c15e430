package cli

import (
	"cmp"
	"context"
	"encoding/json"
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
