package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

func dreamCommand(c *cli) *cobra.Command {
	var note, only string
	var insightLimit, dreamLimit int
	insights := c.remote("insights", "List insights", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Insights(ctx, client.InsightType(only)), insightLimit, viewInsights)
	})
	insights.Flags().StringVar(&only, "type", "", "new_pattern, optimization, warning or connection")
	history := c.remote("history", "List dreams", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Dreams(ctx), dreamLimit, tabulate("No dreams yet.", "WHEN SEED AGENTS CONCEPTS INSIGHTS HELD/TESTED ABOUT", dreamRow))
	})
	apply := c.remote("apply ID", "Keep an insight for good, and put an untested one on trial", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return show(c, viewInsight)(api.ApplyInsight(ctx, args[0], note))
	})
	apply.Flags().StringVar(&note, "feedback", "", "kept with the insight")
	reject := c.remote("reject ID", "Reject an insight, and retire its lesson", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return show(c, viewInsight)(api.RejectInsight(ctx, args[0], note))
	})
	reject.Flags().StringVar(&note, "reason", "", "kept with the insight")
	graph := c.remote("graph CONCEPT", "Show a concept's neighbourhood", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return show(c, viewNeighbourhood)(api.Neighbourhood(ctx, args[0]))
	})
	return group("dream", "Hypotheses from the concept graph", runDreamCommand(c), limitFlag(insights, &insightLimit), limitFlag(history, &dreamLimit), apply, reject, graph, exportGraphCommand(c))
}

func runDreamCommand(c *cli) *cobra.Command {
	var request client.DreamRequest
	cmd := c.remote("run", "Run a cycle that dreams, also without new runs", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		cycle, err := api.Dream(ctx, request)
		if err == nil {
			cycle, err = c.follow(ctx, api, cycle)
		}
		if err := cmp.Or(err, cycleError(cycle)); err != nil {
			return err
		}

		return showList(c, func(yield func(client.Insight, error) bool) {
			for insight, err := range api.Insights(ctx, "") {
				if (err != nil || insight.DreamID == cycle.ID) && !yield(insight, err) {
					return
				}
			}
		}, 0, viewInsights)
	})

	cmd.Flags().StringVar(&request.About, "about", "", "start from the concepts nearest to this text")
	cmd.Flags().Int64Var(&request.Seed, "seed", 0, "the random seed of an earlier dream")
	cmd.Flags().Float64Var(&request.Minutes, "duration", 0, "a limit in minutes, at most 20")
	return cmd
}

func dreamRow(d client.Dream) []any {
	var kinds []string
	for _, kind := range model.SortedKeys(d.Hypotheses) {
		kinds = append(kinds, fmt.Sprintf("%s %d/%d", kind, d.Hypotheses[kind].Held, d.Hypotheses[kind].Tested))
	}
	return row(when(&d.CreatedAt), d.Seed, d.Agents, d.Concepts, d.Insights, cmp.Or(strings.Join(kinds, ", "), "-"), model.Shorten(d.About, 40))
}

func viewInsights(p *page, insights []client.Insight) {
	if len(insights) == 0 {
		p.linef("No insights. A dream keeps only what the runs bear out.")
	}
	for i, insight := range insights {
		if i > 0 {
			p.linef("")
		}
		viewInsight(p, insight)
	}
}

func viewInsight(p *page, i client.Insight) {
	p.linef("%s  %s  %s  %s", i.ID, i.Status, i.Type, i.Title)
	p.wrap("  ", i.Description)
	if i.Emergent {
		p.linef("  Emergent: no single agent's runs show it.")
	}
	if i.Tested && !i.Consensus {
		p.linef("  No consensus: some agent's own runs contradict it.")
	}
	if i.PatternID != "" {
		p.linef("  Lesson: %s", i.PatternID)
	}
}

func viewNeighbourhood(p *page, n client.Neighbourhood) {
	p.linef("%s (activation %.2f)", n.Concept.ID, n.Concept.Activation)
	tabulate("It has no edges.", "WEIGHT EDGE RUNS TYPE CONCEPT", func(e client.Neighbour) []any {
		return row(fmt.Sprintf("%.2f", e.Weight), e.Edge, e.Evidence, e.Concept.Type, model.Shorten(e.Concept.Content, 80))
	})(p, n.Neighbours)
}

func exportGraphCommand(c *cli) *cobra.Command {
	var withTables bool
	format := choice{value: "cypher", options: []string{"cypher", "graphml", "json"}}

	cmd := c.remote("export", "Write the concept graph as Cypher or GraphML", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if c.aiOutput {
			format.value = "json"
		}
		if withTables && format.value != "cypher" {
			return usage{errors.New("--tables goes only with --format cypher")}
		}

		graph, err := api.Graph(ctx)
		if err != nil {
			return err
		}
		if len(graph.Nodes) == 0 {
			c.notef("The graph of project %s is empty. A cycle builds it from the runs.", api.Project)
		}

		switch {
		case format.value == "json":
			return json.NewEncoder(c.out).Encode(graph)
		case format.value == "graphml":
			return render.GraphML(c.out, graph)
		case withTables:
			if _, err := io.WriteString(c.out, render.GraphTables); err != nil {
				return err
			}
		}

		return render.Cypher(c.out, graph)
	})

	cmd.Example = `  nightlearn dream export --tables > graph.cypher
  nightlearn dream export --format graphml > graph.graphml`
	cmd.Flags().Var(&format, "format", "cypher, graphml or json")
	cmd.Flags().BoolVar(&withTables, "tables", false, "declare the tables first, as Ladybug and Kùzu need")
	return cmd
}
