package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

func costsCommand(c *cli) *cobra.Command {
	var period string
	cmd := c.remote("costs", "Show where the tokens and the time went", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		var from time.Time
		if period != "" {
			length, err := monitor.ParsePeriod(period)
			if err != nil {
				return err
			}
			from = time.Now().Add(-length)
		}
		return show(c, viewCosts)(api.Costs(ctx, from))
	})
	cmd.Flags().StringVar(&period, "period", "", "only the latest runs, such as those of 7d or 4w")
	return cmd
}

func viewCosts(p *page, costs client.Costs) {
	const shownWeeks, shownRows = 6, 5

	if costs.Untyped > 0 {
		p.wrap("", "Runs that did not name their model used "+model.Amount(costs.Untyped, "token")+", which are left out below.")
	}
	if costs.Tokens.Total() == 0 {
		p.linef("No stored run says which model used how many tokens.")
		return
	}

	p.wrap("", model.Count(costs.Conversations, "conversation")+" used "+render.Spending(costs.Spending)+". "+render.TokenKinds(costs.Tokens))
	viewPart(p, "By model", costRows(costs.ByModel), shownRows)
	viewPart(p, "By agent", costRows(costs.ByAgent), shownRows)
	viewPart(p, "By week", costRows(costs.ByWeek[max(0, len(costs.ByWeek)-shownWeeks):]), shownWeeks)
	viewPart(p, "The dearest conversations", costRows(costs.ByConversation[:min(len(costs.ByConversation), shownRows)]), shownRows)

	if len(costs.Findings) > 0 {
		p.title("What could be saved, at most")
	}
	for _, f := range costs.Findings {
		p.hang(render.Saving(f, costs.Tokens.Total()), f.Message+" "+f.Advice)
	}

	p.linef("")
	p.wrap("", "Dollars are at the list prices of "+costs.PricesOf+", which a subscription does not pay. The setting monitor.prices adds your own.")
}

func costRows(rows []client.CostRow) (cells [][]any) {
	const shownTitle = 50

	for _, r := range rows {
		name := model.Shorten(render.RowName(r), shownTitle)
		if r.At != nil {
			name = r.At.Local().Format(time.DateOnly) + "  " + name
		}
		cells = append(cells, row(name, render.Spending(r.Spending)))
	}
	return cells
}
