package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

// place is a position in a plot, as a share of its width or height. Plots then stretch while their text keeps its size.
type place float64

func (p place) String() string { return fmt.Sprintf("%.2f%%", 100*float64(p)) }

// scale maps values from low to high onto a plot, within a margin.
func scale(low, high, margin float64) func(float64) place {
	return func(value float64) place {
		if high == low {
			return 0.5
		}
		return place(margin + (1-2*margin)*(value-low)/(high-low))
	}
}

// interval is an effect with its range, on an axis that has 0.
type interval struct {
	Name, Text, Verdict  string
	Words                render.Wording
	Zero, Low, Mid, High place
}

// plotInterval draws an estimate on an axis that reaches at least from least to most.
func plotInterval(e wire.Estimate, least, most float64) interval {
	least = min(least, e.Low)
	most = max(most, e.High)
	x := scale(min(least, -most/5), max(most, -least/5), 0.03)
	i := interval{Text: render.Estimate("", &e), Words: render.Word("", &e), Zero: x(0), Low: x(e.Low), Mid: x(e.Effect), High: x(e.High)}

	switch {
	case e.Low > 0:
		i.Verdict = "helps"
	case e.High < 0:
		i.Verdict = "harms"
	default:
		i.Verdict = "unclear"
	}
	return i
}

func plotEstimate(e wire.Estimate) interval { return plotInterval(e, 0, 0) }

// plotLift draws a figure in points of success.
func plotLift(f wire.Figure) interval {
	i := plotEstimate(wire.Estimate{Effect: *f.Value, Low: *f.Low, High: *f.High})
	i.Text = render.Figure(f)
	return i
}

// plotEvidence puts the estimates that are in one metric on one axis.
func plotEvidence(p wire.Pattern) (rows []interval) {
	estimates := render.Estimates(p.Evidence)
	for _, e := range estimates {
		least, most := 0.0, 0.0
		for _, other := range estimates {
			if other.Metric == e.Metric {
				least = min(least, other.Low)
				most = max(most, other.High)
			}
		}

		row := plotInterval(e.Estimate, least, most)
		row.Name = e.Name
		rows = append(rows, row)
	}

	return rows
}

// plotBestEvidence returns a lesson's trial, else its first other estimate, else nil.
func plotBestEvidence(p wire.Pattern) *interval {
	rows := plotEvidence(p)
	if len(rows) == 0 {
		return nil
	}
	return &rows[max(0, slices.IndexFunc(rows, func(row interval) bool { return row.Name == "Trial" }))]
}

type segment struct {
	X1, Y1, X2, Y2 place
	Text           string
}

// chart is a trend's points, each with the line from the one before.
type chart struct {
	wire.Trend
	Segments                 []segment
	Top, Bottom, First, Last string
}

// plotTrends puts trends of success on one scale, so that they can be compared by eye.
func plotTrends(trends []wire.Trend) (charts []chart) {
	low, high := 1.0, 0.0
	for _, t := range trends {
		for _, p := range t.Points {
			// Whole tenths, so that noise does not fill the height.
			low = min(low, math.Floor(10*p.Value)/10)
			high = max(high, math.Ceil(10*p.Value)/10)
		}
	}

	for _, t := range trends {
		charts = append(charts, plotTrend(t, low, high))
	}
	return charts
}

func plotTrend(t wire.Trend, low, high float64) chart {
	if len(t.Points) == 0 {
		return chart{Trend: t}
	}

	first := t.Points[0].Day
	last := t.Points[len(t.Points)-1].Day
	c := chart{Trend: t, Top: render.Amount(t.Unit, &high), Bottom: render.Amount(t.Unit, &low), First: first.Format("2 Jan"), Last: last.Format("2 Jan")}

	x := scale(float64(first.Unix()), float64(last.Unix()), 0.03)
	y := scale(high, low, 0.06)
	for i, p := range t.Points {
		from := t.Points[max(0, i-1)]
		text := p.Day.Format("2 Jan: ") + render.Amount(t.Unit, &p.Value) + " of " + model.Count(p.Runs, "run")
		c.Segments = append(c.Segments, segment{x(float64(from.Day.Unix())), y(from.Value), x(float64(p.Day.Unix())), y(p.Value), text})
	}
	return c
}

// bar is a phase on its cycle's time line.
type bar struct {
	wire.Phase
	X, Width place
	Took     string
}

func plotPhases(c wire.Cycle) (bars []bar) {
	end := func(p wire.Phase) time.Time { return *cmp.Or(p.EndedAt, new(time.Now())) }
	for _, p := range c.Phases {
		start := c.Phases[0].StartedAt
		x := scale(0, end(c.Phases[len(c.Phases)-1]).Sub(start).Seconds(), 0)
		from := x(p.StartedAt.Sub(start).Seconds())
		to := x(end(p).Sub(start).Seconds())

		took := float64(end(p).Sub(p.StartedAt).Milliseconds())
		bars = append(bars, bar{p, min(from, 0.99), max(0.01, to-from), render.Amount(wire.Milliseconds, &took)})
	}

	return bars
}

// histogram is how often an error came up, with a column for each stretch of runs.
type histogram struct {
	Columns []column
	// Mark is where the lesson came. It is nil without one.
	Mark        *place
	Top, Text   string
	First, Last time.Time
}

type column struct {
	X, Y, Width, Height place
	After, IsBad        bool
	Text                string
}

func plotHistory(history wire.ErrorHistory) histogram {
	h := histogram{Text: "Share of runs with the error: " + incidence(history.Before)}
	if len(history.Stretches) == 0 {
		return h
	}

	share := func(s wire.Stretch) float64 { return float64(s.Hit) / float64(s.Runs) }
	top := 0.0
	for _, s := range history.Stretches {
		top = max(top, math.Ceil(100*share(s))/100)
	}
	h.Top = render.Amount(wire.Share, &top)
	h.First = history.Stretches[0].From
	h.Last = history.Stretches[len(history.Stretches)-1].To

	// A lesson that no run has come after yet gets an empty place to its right.
	slots := len(history.Stretches)
	if history.LessonSince != nil && history.After.Runs == 0 {
		slots += max(1, slots/6)
	}

	const filled, leastHeight = 0.8, 0.02
	width := 1 / place(slots)
	for i, s := range history.Stretches {
		height := place(max(leastHeight, share(s)/top))
		text := fmt.Sprintf("%s to %s: %s", s.From.UTC().Format("2 Jan"), s.To.UTC().Format("2 Jan 2006 MST"), incidence(s.Incidence))
		h.Columns = append(h.Columns, column{X: (place(i) + (1-filled)/2) * width, Y: 1 - height, Width: filled * width, Height: height, After: s.After, Text: text})
	}

	if history.LessonSince != nil {
		before := model.Filter(history.Stretches, func(s wire.Stretch) bool { return !s.After })
		h.Mark = new(place(len(before)) * width)
		h.Text += " before its lesson, and " + incidence(history.After) + " after"
	}
	return h
}

// incidence writes "12% of 50 runs".
func incidence(i wire.Incidence) string {
	if i.Runs == 0 {
		return "no runs"
	}
	return render.Amount(wire.Share, new(float64(i.Hit)/float64(i.Runs))) + " of " + count(i.Runs, "run")
}
