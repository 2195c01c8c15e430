package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// A plot of weeks shows at most the last mostWeeks. It has room for leastWeeks, so that one week does not fill it.
const mostWeeks, leastWeeks = 52, 6

// weekColumn is an amount in one week, of which a part may be bad.
type weekColumn struct {
	monday   time.Time
	all, bad float64
	text     string
}

// plotWeeks takes weeks in their order, and leaves a gap for each that is missing.
func plotWeeks(title string, weeks []weekColumn) histogram {
	const filled, leastHeight = 0.8, 0.02
	if len(weeks) == 0 {
		return histogram{Text: title}
	}

	last := weeks[len(weeks)-1].monday
	weeks = model.Filter(weeks, func(w weekColumn) bool { return last.Sub(w.monday) < mostWeeks*monitor.Week })
	slots := max(leastWeeks, int(last.Sub(weeks[0].monday)/monitor.Week)+1)

	top := slices.MaxFunc(weeks, func(a, b weekColumn) int { return cmp.Compare(a.all, b.all) }).all
	h := histogram{Text: title, Top: brief(top), First: last.Add(time.Duration(1-slots) * monitor.Week), Last: last}

	width := 1 / place(slots)
	for _, w := range weeks {
		x := (place(w.monday.Sub(h.First)/monitor.Week) + (1-filled)/2) * width
		text := w.monday.Format("Week of 2 Jan 2006: ") + w.text

		for i, amount := range []float64{w.all, w.bad} {
			if height := place(max(leastHeight, amount/max(1, top))); amount > 0 {
				h.Columns = append(h.Columns, column{X: x, Y: 1 - height, Width: filled * width, Height: height, IsBad: i == 1, Text: text})
			}
		}
	}
	return h
}

// plotBreaches shows, for each week, the occasions and those of them on which a rule was broken.
func plotBreaches(counts []wire.BreachWeek) histogram {
	var weeks []weekColumn
	for _, w := range counts {
		text := fmt.Sprintf("broken on %d of %s", w.Broken, count(w.Occasions, "occasion"))
		weeks = append(weeks, weekColumn{w.Monday, float64(w.Occasions), float64(w.Broken), text})
	}
	return plotWeeks("Occasions and breaches by week", weeks)
}

// weeksOf adds up the weeks of some rules.
func weeksOf(rules []wire.RuleReport) (sums []wire.BreachWeek) {
	for _, rule := range rules {
		if rule.Backtest == nil {
			continue
		}

		for _, w := range rule.Backtest.Weeks {
			at, isKnown := slices.BinarySearchFunc(sums, w.Monday, func(sum wire.BreachWeek, t time.Time) int { return sum.Monday.Compare(t) })
			if !isKnown {
				sums = slices.Insert(sums, at, wire.BreachWeek{Monday: w.Monday})
			}
			sums[at].Occasions += w.Occasions
			sums[at].Broken += w.Broken
		}
	}
	return sums
}
