// Package render puts figures, evidence and reports into words, once for the terminal, the dashboard and Markdown.
package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// NoData stands for a missing value, which is never shown as 0.
const NoData = "no data"

// Amount writes a value in its unit.
func Amount(unit wire.Unit, value *float64) string {
	if value == nil {
		return NoData
	}

	switch unit {
	case wire.Share:
		return percentage(*value)
	case wire.Points:
		return fmt.Sprintf("%+.1f", *value*100)
	case wire.Dollars:
		return dollars(*value)
	case wire.Milliseconds:
		return timeSpan(*value)
	default:
		return plainNumber(*value)
	}
}

// percentage never rounds a share to 0% or 100%, which would read as never or always.
func percentage(share float64) string {
	isNearlyNone := share > 0 && share < 0.01
	isNearlyAll := share > 0.99 && share < 1
	if isNearlyNone || isNearlyAll {
		return fmt.Sprintf("%.1f%%", min(99.9, max(0.1, 100*share)))
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func dollars(amount float64) string {
	switch {
	case amount < 0:
		return "-" + dollars(-amount)
	case amount < 1:
		return fmt.Sprintf("$%.3f", math.Abs(amount))
	default:
		return fmt.Sprintf("$%.2f", amount)
	}
}

func timeSpan(milliseconds float64) string {
	const second, minute, hour = 1e3, 60e3, 3600e3

	switch size := math.Abs(milliseconds); {
	case size >= 2*hour:
		return fmt.Sprintf("%.1f h", milliseconds/hour)
	case size >= 2*minute:
		return fmt.Sprintf("%.0f min", milliseconds/minute)
	case size >= second/10:
		return fmt.Sprintf("%.1f s", milliseconds/second)
	default:
		return fmt.Sprintf("%.0f ms", milliseconds)
	}
}

func plainNumber(number float64) string {
	if math.Abs(number) >= 100 {
		return fmt.Sprintf("%.0f", number)
	}
	return strconv.FormatFloat(math.Round(number*10)/10, 'f', -1, 64)
}

// Value writes a figure without its interval.
func Value(f wire.Figure) string {
	if f.Unit == wire.Points && f.Value != nil {
		return Amount(f.Unit, f.Value) + " points"
	}
	return Amount(f.Unit, f.Value)
}

// Interval writes a figure's interval, or nothing.
func Interval(f wire.Figure) string {
	if f.Low == nil {
		return ""
	}
	return Amount(f.Unit, f.Low) + " to " + Amount(f.Unit, f.High)
}

// Figure writes a figure with its interval.
func Figure(f wire.Figure) string {
	if f.Low == nil {
		return Value(f)
	}
	return Value(f) + " (" + Interval(f) + ")"
}

// Confidence stops short of 1, since no evidence makes advice certain.
func Confidence(p wire.Pattern) string { return fmt.Sprintf("%.2f", min(0.99, p.Confidence)) }

// NamedEstimate is one kind of evidence for a pattern. Its Metric is always set.
type NamedEstimate struct {
	Name string
	wire.Estimate
}

// Estimates lists the effects that were measured.
func Estimates(e wire.Evidence) (all []NamedEstimate) {
	names := []string{"History", "Trial", "Lately", "Sandbox"}
	for i, estimate := range []*wire.Estimate{e.History, e.Trial, e.Recent, e.Sandbox} {
		// The steps that it took to find a fix are no effect of telling it. TrackRecord words them.
		if estimate != nil && (i > 0 || e.Metric != wire.StepsLost) {
			named := NamedEstimate{names[i], *estimate}
			named.Metric = cmp.Or(named.Metric, e.Metric)
			all = append(all, named)
		}
	}
	return all
}

// Wording is an estimate in parts.
type Wording struct {
	// Effect, Low and High are signed numbers, and Unit says of what.
	Effect, Low, High, Unit string
	// Basis counts its tasks.
	Basis string
}

// notation is how the effects in one metric are written.
type notation struct {
	scale  float64
	digits int
	unit   string
}

var notations = map[wire.Metric]notation{
	wire.Success:     {scale: 100, digits: 1, unit: "points of success"},
	wire.ErrorRate:   {scale: 100, digits: 1, unit: "points fewer failed steps"},
	wire.Duration:    {scale: 0.001, digits: 1, unit: "s saved"},
	wire.Cost:        {scale: 1, digits: 3, unit: "USD saved"},
	wire.Steps:       {scale: 1, digits: 1, unit: "steps saved"},
	wire.StepsLost:   {scale: 1, digits: 1, unit: "steps saved"},
	wire.FailedSteps: {scale: 1, digits: 2, unit: "fewer failed steps"},
	wire.Corrections: {scale: 1, digits: 2, unit: "fewer corrections"},
	wire.Tokens:      {scale: 1, digits: 0, unit: "tokens saved"},
}

// Word puts an estimate into parts. Its own metric, if it has one, overrules the given one.
func Word(metric wire.Metric, e *wire.Estimate) Wording {
	n := cmp.Or(notations[cmp.Or(e.Metric, metric)], notations[wire.Success])
	signed := func(value float64) string { return fmt.Sprintf("%+.*f", n.digits, n.scale*value) }

	w := Wording{Effect: signed(e.Effect), Low: signed(e.Low), High: signed(e.High), Unit: n.unit, Basis: model.Count(e.Tasks, "task")}
	if e.Withheld > 0 {
		w.Basis += fmt.Sprintf(", %d of them withheld", e.Withheld)
	}
	return w
}

// Estimate writes an effect with its interval and its tasks.
func Estimate(metric wire.Metric, e *wire.Estimate) string {
	w := Word(metric, e)
	return fmt.Sprintf("%s %s (%s to %s) on %s", w.Effect, w.Unit, w.Low, w.High, w.Basis)
}

var firstSentence = lazyregexp.New("^(?:`[^`]*`|\"[^\"]*\"|[^`\"])*?\\. ")

// Lead splits a pattern's description into the sentences up to its advice, and the rest.
func Lead(p wire.Pattern) [2]string {
	lead := cmp.Or(firstSentence.FindString(p.Description), p.Description)
	// A recovery tells its error first.
	if rest := p.Description[len(lead):]; len(p.Actions) > 0 && !strings.Contains(lead, "`"+p.Actions[0]+"`") {
		lead += cmp.Or(firstSentence.FindString(rest), rest)
	}
	return [2]string{strings.TrimSpace(lead), p.Description[len(lead):]}
}

// LoopState is the worst state of any link. A loop that waits is not broken, and has not closed yet either.
func LoopState(h wire.LoopHealth) string {
	if !h.Closing {
		return "broken"
	} else if slices.ContainsFunc(h.Links, func(l wire.Link) bool { return l.State == "waiting" }) {
		return "waiting"
	}
	return "closing"
}

// Success writes a share of success with the runs that it is a share of, which are those with an outcome.
func Success(a wire.Averages) string {
	if a.Success == nil {
		return "no outcome in " + model.Count(a.Runs, "run")
	}
	return fmt.Sprintf("%s of %d", Amount(wire.Share, a.Success), a.WithOutcome)
}
