package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

var functions = template.FuncMap{
	"amount": render.Amount, "value": render.Value, "interval": render.Interval, "figure": render.Figure, "estimate": render.Estimate,
	"headline": render.Headline, "confidence": render.Confidence, "ending": render.Ending, "routing": render.Routing, "spans": render.Spans, "lead": render.Lead,
	"loopState": render.LoopState,
	"standing":  render.Standing, "count": model.Count, "shorten": model.Shorten,
	"lift": plotLift, "evidence": plotEvidence, "charts": plotTrends, "timeline": plotPhases,
	"odd":      func(i int) bool { return i%2 == 1 },
	"title":    func(s string) string { return strings.ToUpper(s[:min(1, len(s))]) + s[min(1, len(s)):] },
	"when":     func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04") },
	"statuses": func() []client.Status { return statuses },
}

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
	Zero, Low, Mid, High place
}

func plotInterval(low, mid, high, least, most float64) interval {
	x := scale(min(least, -most/5), max(most, -least/5), 0.03)
	i := interval{Zero: x(0), Low: x(low), Mid: x(mid), High: x(high), Verdict: "unclear"}
	if low > 0 {
		i.Verdict = "helps"
	} else if high < 0 {
		i.Verdict = "harms"
	}
	return i
}

func plotLift(f client.Figure) interval {
	i := plotInterval(*f.Low, *f.Value, *f.High, *f.Low, *f.High)
	i.Text = render.Figure(f)
	return i
}

// plotEvidence puts the estimates that are in one metric on one axis.
func plotEvidence(p client.Pattern) (rows []interval) {
	estimates := render.Estimates(p.Evidence)
	for _, e := range estimates {
		least, most := 0.0, 0.0
		for _, other := range estimates {
			if other.Metric == e.Metric {
				least, most = min(least, other.Low), max(most, other.High)
			}
		}
		row := plotInterval(e.Low, e.Effect, e.High, least, most)
		row.Name, row.Text = e.Name, render.Estimate(e.Metric, &e.Estimate)
		rows = append(rows, row)
	}
	return rows
}

type segment struct {
	X1, Y1, X2, Y2 place
	Text           string
}

// chart is a trend's points, each with the line from the one before.
type chart struct {
	client.Trend
	Segments                 []segment
	Top, Bottom, First, Last string
}

// plotTrends puts trends of success on one scale, so that they can be compared by eye.
func plotTrends(trends []client.Trend) (charts []chart) {
	low, high := 1.0, 0.0
	for _, t := range trends {
		for _, p := range t.Points {
			// Whole tenths, so that noise does not fill the height.
			low, high = min(low, math.Floor(10*p.Value)/10), max(high, math.Ceil(10*p.Value)/10)
		}
	}
	for _, t := range trends {
		charts = append(charts, plotTrend(t, low, high))
	}
	return charts
}

func plotTrend(t client.Trend, low, high float64) chart {
	c := chart{Trend: t}
	if len(t.Points) == 0 {
		return c
	}
	first, last := t.Points[0].Day, t.Points[len(t.Points)-1].Day
	x, y := scale(float64(first.Unix()), float64(last.Unix()), 0.03), scale(high, low, 0.06)
	for i, p := range t.Points {
		from := t.Points[max(0, i-1)]
		c.Segments = append(c.Segments, segment{x(float64(from.Day.Unix())), y(from.Value), x(float64(p.Day.Unix())), y(p.Value),
			p.Day.Format("2 Jan: ") + render.Amount(t.Unit, &p.Value) + " of " + model.Count(p.Runs, "run")})
	}
	c.Top, c.Bottom, c.First, c.Last = render.Amount(t.Unit, &high), render.Amount(t.Unit, &low), first.Format("2 Jan"), last.Format("2 Jan")
	return c
}

// bar is a phase on its cycle's time line.
type bar struct {
	client.Phase
	X, Width place
	Took     string
}

func plotPhases(c client.Cycle) (bars []bar) {
	end := func(p client.Phase) time.Time { return *cmp.Or(p.EndedAt, new(time.Now())) }
	for _, p := range c.Phases {
		start := c.Phases[0].StartedAt
		x := scale(0, end(c.Phases[len(c.Phases)-1]).Sub(start).Seconds(), 0)
		from, to := x(p.StartedAt.Sub(start).Seconds()), x(end(p).Sub(start).Seconds())
		bars = append(bars, bar{p, min(from, 0.99), max(0.01, to-from), render.Amount(client.Milliseconds, new(float64(end(p).Sub(p.StartedAt).Milliseconds())))})
	}
	return bars
}

// conceptMap has an insight's concepts down the middle, and their strongest neighbours on either side.
type conceptMap struct {
	Nodes []node
	Edges []edge
}

type node struct {
	client.Concept
	X, Y    place
	Central bool
	Anchor  string
}

type edge struct {
	segment
	Width float64
}

func mapConcepts(around []client.Neighbourhood) (m conceptMap) {
	placed := map[string]node{}
	put := func(n node) { placed[n.ID], m.Nodes = n, append(m.Nodes, n) }
	for i, n := range around {
		put(node{n.Concept, 0.5, scale(-0.5, float64(len(around))-0.5, 0.1)(float64(i)), true, "middle"})
	}
	for i, n := range around {
		centre, shown := placed[n.Concept.ID], 0
		for _, far := range n.Neighbours {
			if _, known := placed[far.Concept.ID]; !known && shown < shownNeighbours {
				y := scale(-0.5, float64(len(around)*shownNeighbours/2)-0.5, 0)(float64(i*shownNeighbours/2 + shown/2))
				put(node{far.Concept, []place{0.3, 0.7}[shown%2], y, false, []string{"end", "start"}[shown%2]})
				shown++
			}
			if to, known := placed[far.Concept.ID]; known {
				m.Edges = append(m.Edges, edge{segment{centre.X, centre.Y, to.X, to.Y, fmt.Sprintf("%s, weight %.2f", far.Edge, far.Weight)}, 0.5 + 2.5*far.Weight})
			}
		}
	}
	return m
}
