package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

func metricsCommand(c *cli) *cobra.Command {
	var period string
	cmd := c.remote("metrics", "Show a period's figures, and what to do next", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return show(c, func(p *page, m client.Metrics) {
			p.wrap("", render.Headline(m.Impact[0]))
			var rows [][]any
			for _, group := range m.Groups() {
				rows = append(rows, row("", "", ""), row(group.Name, "", ""))
				for _, f := range group.Figures {
					rows = append(rows, row("  "+f.Label, render.Figure(f), f.Note))
				}
			}

			p.table(rows...)
			for _, advice := range m.Recommendations {
				p.linef("")
				p.wrap("", advice)
			}
		})(api.Metrics(ctx, period))
	})
	cmd.Flags().StringVar(&period, "period", "7d", "such as 12h, 7d or 4w")
	return cmd
}

func viewTrends(header string) func(*page, []client.Trend) {
	return tabulate("No runs in this period.", header+" DAYS LATEST TREND PER-DAY IN-30-DAYS", func(t client.Trend) []any {
		var latest *float64
		if len(t.Points) > 0 {
			latest = &t.Points[len(t.Points)-1].Value
		}

		projection := render.Figure(t.Projection)
		if t.Projection.Value == nil {
			projection = t.Projection.Note
		}
		return row(cmp.Or(t.AgentType, t.Metric), len(t.Points), render.Amount(t.Unit, latest), t.Direction, render.Figure(t.PerDay), projection)
	})
}

func trendsCommand(c *cli) *cobra.Command {
	var period, metric string
	cmd := c.remote("trends", "Show trends, projections and agents' rates of learning", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return show(c, func(p *page, t client.Trends) {
			viewTrends("METRIC")(p, t.Trends)
			p.linef("")
			viewTrends("AGENT'S-SUCCESS")(p, t.Agents)
			p.linef("")
			p.linef("These are before and after, with 95%% ranges. `learn metrics` has the randomised lift.")
		})(api.Trends(ctx, period, metric))
	})

	cmd.Example = `  nightlearn learn trends --period 90d --metric proven`
	cmd.Flags().StringVar(&period, "period", "30d", "such as 14d or 12w")
	cmd.Flags().StringVar(&metric, "metric", "", "success, duration, cost, or the name of a figure or group of learn metrics")
	return cmd
}

func baselinesCommand(c *cli) *cobra.Command {
	cell := func(a *client.Averages) string {
		if a == nil {
			return "too few runs"
		}
		return fmt.Sprintf("%s; %s; %s", render.Success(*a), render.Amount(client.Milliseconds, a.Duration), render.Amount(client.Dollars, a.CostUSD))
	}
	return c.remote("baselines", "Compare agents' first success, time and cost with their latest", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Baselines(ctx), 0, tabulate("No cycle has taken in runs yet.", "AGENT TASK-TYPE BEFORE AFTER", func(b client.Baseline) []any {
			return row(b.AgentType, cmp.Or(b.TaskType, "-"), cell(&b.First), cell(b.Latest))
		}))
	})
}

func viewAlerts(p *page, alerts []client.Alert) {
	for _, a := range alerts {
		p.linef("%s  %s  %s  since %s", a.ID, a.Kind, a.Status, when(&a.OpenedAt))
		p.wrap("  ", a.Message+" "+a.Remedy)
	}
	if len(alerts) == 0 {
		p.linef("No alerts.")
	}
}

func alertsCommand(c *cli) *cobra.Command {
	var ack string
	var all bool
	cmd := c.remote("alerts", "List or acknowledge alerts", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if ack != "" {
			return show(c, func(p *page, a client.Alert) { viewAlerts(p, []client.Alert{a}) })(api.Acknowledge(ctx, ack))
		}
		return showList(c, api.Alerts(ctx, all), 0, viewAlerts)
	})

	cmd.Flags().StringVar(&ack, "ack", "", "acknowledge the alert with this id")
	cmd.Flags().BoolVar(&all, "all", false, "also those that have cleared")
	return cmd
}

func viewLinks(p *page, links []client.Link) {
	for _, l := range links {
		p.linef("%-14s %-8s %s", l.Name, l.State, l.Detail)
		if l.Remedy != "" {
			p.wrap(strings.Repeat(" ", 24), l.Remedy)
		}
	}
}

// brokenLinks names the links that are broken, if any are.
func brokenLinks(what string, links []client.Link) error {
	var names []string
	for _, l := range links {
		if l.State == health.Broken {
			names = append(names, l.Name)
		}
	}

	if len(names) == 0 {
		return nil
	}
	return errors.New(what + ": " + strings.Join(names, ", "))
}

func learningCommand(c *cli) *cobra.Command {
	return group("learning", "Check the learning loop", c.remote("loop-health", "Check each link of the loop; exit 1 if it is not closing", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			loop, err := api.LoopHealth(ctx)
			return cmp.Or(show(c, func(p *page, h client.LoopHealth) {
				p.linef("The loop is %s.", render.LoopState(h))
				viewLinks(p, h.Links)
				p.linef("")
				p.linef("Routing in the last 7 days")
				for _, line := range render.Routing(h.Routing) {
					p.linef("  %-31s %s", line[0], line[1])
				}
			})(loop, err), brokenLinks("the loop is not closing; broken", loop.Links))
		}))
}

func viewSummaries(p *page, summaries []client.Summary) {
	for _, s := range summaries {
		p.WriteString(printable(render.Markdown(s), "\n") + "\n")
	}
	if len(summaries) == 0 {
		p.linef("No report is stored yet. The schedule weekly-report stores one each Monday.")
	}
}

func reportCommand(c *cli) *cobra.Command {
	var stored int
	format := choice{value: "markdown", options: []string{"markdown", "json", "table"}}
	cmd := c.remote("report [morning|weekly|monthly|quarterly]", "Say what was learned, proven and retired, and why", cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		func(ctx context.Context, api *client.Client, args []string) error {
			c.format = format
			if stored > 0 {
				return showList(c, api.StoredSummaries(ctx), stored, viewSummaries)
			}
			return show(c, func(p *page, s client.Summary) { viewSummaries(p, []client.Summary{s}) })(api.Summary(ctx, strings.Join(args, "")))
		})

	cmd.ValidArgs = []string{"morning", "weekly", "monthly", "quarterly"}
	cmd.Example = "  nightlearn report weekly > week.md"
	cmd.Flags().Var(&format, "format", "table is the same as markdown")
	cmd.Flags().IntVar(&stored, "stored", 0, "print this many of the stored weekly reports instead")
	return cmd
}
