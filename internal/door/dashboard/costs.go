package dashboard

import (
	"context"
	"net/http"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// costedRuns is how many runs a page has the time to add up.
const costedRuns = 5000

// boundedCosts are those of the latest costedRuns. IsPartial is set if earlier ones may count too.
type boundedCosts struct {
	wire.Costs
	IsPartial bool
}

func costsFrom(ctx context.Context, p *scope, from time.Time) (c boundedCosts, err error) {
	c.Costs, c.IsPartial, err = p.Costs.OfLatest(ctx, p.Project, from, costedRuns)
	return c, err
}

// LatestWeek returns nil if no run has counted its tokens.
func (c boundedCosts) LatestWeek() *wire.CostRow {
	if len(c.ByWeek) == 0 {
		return nil
	}
	return &c.ByWeek[len(c.ByWeek)-1]
}

func loadCosts(ctx context.Context, p *scope, r *http.Request) (data, error) {
	var from time.Time
	if period := r.Form.Get("period"); period != "" {
		length, err := monitor.ParsePeriod(period)
		if err != nil {
			return nil, err
		}
		from = time.Now().Add(-length)
	}

	costs, err := costsFrom(ctx, p, from)
	return data{"Costs": costs, "Periods": periods}, err
}

// costBar is a row of costs, with its length beside the longest.
type costBar struct {
	wire.CostRow
	Label  string
	Length place
}

func plotCosts(rows []wire.CostRow) (bars []costBar) {
	var most int64
	for _, row := range rows {
		most = max(most, row.Tokens.Total())
	}

	for _, row := range rows {
		bars = append(bars, costBar{row, render.RowName(row), shareOf(row.Tokens.Total(), most)})
	}
	return bars
}

func shareOf(part, whole int64) place { return place(float64(part) / float64(max(1, whole))) }

// plotSpending has a column for each week, also for those without runs.
func plotSpending(rows []wire.CostRow) (histogram, error) {
	var weeks []weekColumn
	for _, row := range rows {
		monday, err := time.Parse(time.DateOnly, row.Name)
		if err != nil {
			return histogram{}, err
		}
		weeks = append(weeks, weekColumn{monday: monday, all: float64(row.Tokens.Total()), text: render.Spending(row.Spending)})
	}
	return plotWeeks("Tokens by week", weeks), nil
}
