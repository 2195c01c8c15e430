// Package render puts figures, evidence and reports into words, once for the terminal, the dashboard and Markdown.
package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// NoData stands for a missing value, which is never shown as 0.
const NoData = "no data"

// Amount writes a value in its unit.
func Amount(unit client.Unit, value *float64) string {
	if value == nil {
		return NoData
	}

	switch unit {
	case client.Share:
		return percentage(*value)
	case client.Points:
		return fmt.Sprintf("%+.1f", *value*100)
	case client.Dollars:
		return dollars(*value)
	case client.Milliseconds:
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
func Value(f client.Figure) string {
	if f.Unit == client.Points && f.Value != nil {
		return Amount(f.Unit, f.Value) + " points"
	}
	return Amount(f.Unit, f.Value)
}

// Interval writes a figure's interval, or nothing.
func Interval(f client.Figure) string {
	if f.Low == nil {
		return ""
	}
	return Amount(f.Unit, f.Low) + " to " + Amount(f.Unit, f.High)
}

// Figure writes a figure with its interval.
func Figure(f client.Figure) string {
	if f.Low == nil {
		return Value(f)
	}
	return Value(f) + " (" + Interval(f) + ")"
}

// Confidence stops short of 1, since no evidence makes advice certain.
func Confidence(p client.Pattern) string { return fmt.Sprintf("%.2f", min(0.99, p.Confidence)) }

// NamedEstimate is one kind of evidence for a pattern. Its Metric is always set.
type NamedEstimate struct {
	Name string
	client.Estimate
}

// Estimates lists the effects that were measured.
func Estimates(e client.Evidence) (all []NamedEstimate) {
	names := []string{"History", "Trial", "Lately", "Sandbox"}
	for i, estimate := range []*client.Estimate{e.History, e.Trial, e.Recent, e.Sandbox} {
		// The steps that it took to find a fix are no effect of telling it. TrackRecord words them.
		if estimate != nil && (i > 0 || e.Metric != client.StepsLost) {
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

var notations = map[client.Metric]notation{
	client.Success:     {scale: 100, digits: 1, unit: "points of success"},
	client.ErrorRate:   {scale: 100, digits: 1, unit: "points fewer failed steps"},
	client.Duration:    {scale: 0.001, digits: 1, unit: "s saved"},
	client.Cost:        {scale: 1, digits: 3, unit: "USD saved"},
	client.Steps:       {scale: 1, digits: 1, unit: "steps saved"},
	client.StepsLost:   {scale: 1, digits: 1, unit: "steps saved"},
	client.FailedSteps: {scale: 1, digits: 2, unit: "fewer failed steps"},
	client.Corrections: {scale: 1, digits: 2, unit: "fewer corrections"},
	client.Tokens:      {scale: 1, digits: 0, unit: "tokens saved"},
}

// Word puts an estimate into parts. Its own metric, if it has one, overrules the given one.
func Word(metric client.Metric, e *client.Estimate) Wording {
	n := cmp.Or(notations[cmp.Or(e.Metric, metric)], notations[client.Success])
	signed := func(value float64) string { return fmt.Sprintf("%+.*f", n.digits, n.scale*value) }

	w := Wording{Effect: signed(e.Effect), Low: signed(e.Low), High: signed(e.High), Unit: n.unit, Basis: model.Count(e.Tasks, "task")}
	if e.Withheld > 0 {
		w.Basis += fmt.Sprintf(", %d of them withheld", e.Withheld)
	}
	return w
}

// Estimate writes an effect with its interval and its tasks.
func Estimate(metric client.Metric, e *client.Estimate) string {
	w := Word(metric, e)
	return fmt.Sprintf("%s %s (%s to %s) on %s", w.Effect, w.Unit, w.Low, w.High, w.Basis)
}

var firstSentence = lazyregexp.New("^(?:`[^`]*`|\"[^\"]*\"|[^`\"])*?\\. ")

// Lead splits a pattern's description into the sentences up to its advice, and the rest.
func Lead(p client.Pattern) [2]string {
	lead := cmp.Or(firstSentence.FindString(p.Description), p.Description)
	// A recovery tells its error first.
	if rest := p.Description[len(lead):]; len(p.Actions) > 0 && !strings.Contains(lead, "`"+p.Actions[0]+"`") {
		lead += cmp.Or(firstSentence.FindString(rest), rest)
	}
	return [2]string{strings.TrimSpace(lead), p.Description[len(lead):]}
}

// LoopState is the worst state of any link. A loop that waits is not broken, and has not closed yet either.
func LoopState(h client.LoopHealth) string {
	if !h.Closing {
		return "broken"
	} else if slices.ContainsFunc(h.Links, func(l client.Link) bool { return l.State == "waiting" }) {
		return "waiting"
	}
	return "closing"
}

// Success writes a share of success with the runs that it is a share of, which are those with an outcome.
func Success(a client.Averages) string {
	if a.Success == nil {
		return "no outcome in " + model.Count(a.Runs, "run")
	}
	return fmt.Sprintf("%s of %d", Amount(client.Share, a.Success), a.WithOutcome)
}
