package figures

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	minDays, projectedDays = 3, 30
	plateau                = "plateau"
)

// Daily returns the mean of a quantity on each day that has it.
func Daily(tallies []model.Tally, q model.Quantity) (points []wire.Point) {
	for day, own := range model.GroupBy(tallies, func(t model.Tally) time.Time { return t.Day.UTC() }) {
		if total := model.Total(own); total.Mean(q) != nil {
			points = append(points, wire.Point{Day: day, Value: mining.Round(*total.Mean(q)), Runs: int(total.Count(q))})
		}
	}
	slices.SortFunc(points, func(a, b wire.Point) int { return a.Day.Compare(b.Day) })
	return points
}

// line is a least-squares fit, weighted by runs. Its x is in days, and 0 at the last point.
type line struct {
	level, slope float64
	// centre is the mean x, and scatter the residuals' deviation times Student's t for 95%.
	centre, spread, scatter, days float64
}

func fitLine(points []wire.Point) line {
	n := float64(len(points))
	var xs, ys, weights []float64
	runs := 0.0
	for _, p := range points {
		xs = append(xs, p.Day.Sub(points[len(points)-1].Day).Hours()/24)
		ys = append(ys, p.Value)
		weights = append(weights, float64(max(1, p.Runs)))
		runs += float64(max(1, p.Runs))
	}

	l := line{centre: stat.Mean(xs, weights), days: n}
	l.level, l.slope = stat.LinearRegression(xs, ys, weights, false)
	for i, x := range xs {
		l.spread += weights[i] * n / runs * (x - l.centre) * (x - l.centre)
		l.scatter += weights[i] * n / runs * math.Pow(ys[i]-l.level-l.slope*x, 2)
	}
	l.scatter = math.Sqrt(l.scatter/(n-2)) * distuv.StudentsT{Sigma: 1, Nu: n - 2}.Quantile(0.975)
	return l
}

func (l line) margin() float64 { return l.scatter / math.Sqrt(l.spread) }

func (l line) isClear() bool { return math.Abs(l.slope) > l.margin()+1e-9 }

// Fit finds a metric's trend. Only a clear slope is projected; after a plateau, only the plateau counts.
func Fit(metric string, unit wire.Unit, points []wire.Point) wire.Trend {
	const tooFew = "it needs three days with data"
	t := wire.Trend{
		Metric: metric, Unit: unit, Points: model.NotNil(points), Direction: "unknown",
		PerDay:     wire.Figure{Name: "perDay", Label: "Change per day", Unit: unit, Note: tooFew},
		Projection: wire.Figure{Name: "projection", Label: "In 30 days", Unit: unit, Note: tooFew},
	}

	if unit == wire.Share {
		t.PerDay.Unit = wire.Points
	}
	if len(points) < minDays {
		return t
	}

	l := fitLine(points)
	t.Direction = "steady"
	if l.isClear() {
		t.Direction = map[bool]string{true: "rising", false: "falling"}[l.slope > 0]
	}
	if half := len(points) / 2; half >= minDays {
		early := fitLine(points[:half+1])
		late := fitLine(points[half:])
		if l.isClear() && !late.isClear() && math.Abs(late.slope)+late.margin() < math.Abs(early.slope) {
			l, t.Direction = late, plateau
		}
	}

	t.PerDay = ranged(t.PerDay, l.slope, l.margin())
	t.PerDay.Note = "before and after, not randomised"
	t.Projection.Note = "if it stays level"
	t.Projection = ranged(t.Projection, l.level+l.slope*l.centre, l.scatter*math.Sqrt(1+1/l.days))
	if l.isClear() {
		t.Projection = ranged(t.Projection, l.level+l.slope*projectedDays, l.scatter*math.Sqrt(1+1/l.days+math.Pow(projectedDays-l.centre, 2)/l.spread))
		t.Projection.Note = "if the line goes on"
	}

	for _, value := range []*float64{t.Projection.Value, t.Projection.Low, t.Projection.High} {
		if unit == wire.Share {
			*value = min(1, *value)
		}
		if !slices.ContainsFunc(points, func(p wire.Point) bool { return p.Value < 0 }) {
			*value = max(0, *value)
		}
	}

	// A line that runs into a bound cannot go on, and a clipped range would look certain.
	if l.isClear() && (*t.Projection.Value == 0 || unit == wire.Share && *t.Projection.Value == 1) {
		t.Projection.Value = nil
		t.Projection.Low = nil
		t.Projection.High = nil
		t.Projection.Note = "the line is too steep to go on for 30 days"
	}
	return t
}
