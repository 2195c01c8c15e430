package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

// sortForReading puts first what needs a person, and then what is best supported. What is told only on request comes after the other served lessons.
func sortForReading(patterns []client.Pattern) []client.Pattern {
	order := []client.Status{client.Held, client.Proven, client.Trial, client.Candidate, client.Retired}
	tasks := func(p client.Pattern) int { return cmp.Or(p.Evidence.History, &client.Estimate{}).Tasks }
	place := func(p client.Pattern) int {
		if p.OnRequest && p.Status.Served() {
			return 2*slices.Index(order, client.Trial) + 1
		}
		return 2 * slices.Index(order, p.Status)
	}

	return slices.SortedStableFunc(slices.Values(patterns), func(a, b client.Pattern) int {
		return cmp.Or(place(a)-place(b), cmp.Compare(b.Confidence, a.Confidence), tasks(b)-tasks(a))
	})
}

// viewPatternList gives a line each to the served lessons that are told only on request, since a person has little to decide about them.
func viewPatternList(p *page, patterns []client.Pattern) {
	isBrief := func(pattern client.Pattern) bool { return pattern.OnRequest && pattern.Status.Served() }
	brief := model.Filter(patterns, isBrief)

	viewPatterns(p, slices.DeleteFunc(patterns, isBrief))
	if len(brief) > 0 && len(brief) < len(patterns) {
		p.linef("")
	}
	if len(brief) > 0 {
		p.linef("Agents get these right by themselves, so they are told only on request:")
	}
	for _, pattern := range brief {
		p.wrap("  ", pattern.ID+" "+render.Lead(pattern)[0])
	}
}

func viewPatterns(p *page, patterns []client.Pattern) {
	for i, pattern := range patterns {
		if i > 0 {
			p.linef("")
		}
		viewPattern(p, pattern)
		if !pattern.Status.Served() {
			p.wrap("  ", "Why "+string(pattern.Status)+": "+pattern.Reason)
		}
	}
}

func viewChange(p *page, pattern client.Pattern) {
	viewPattern(p, pattern)
	p.wrap("  ", fmt.Sprintf("Version %d: %s", pattern.Version, pattern.Reason))
}

func viewPattern(p *page, pattern client.Pattern) {
	p.linef("%s  %s  %s from %s  confidence %s", pattern.ID, pattern.Status, pattern.Type, pattern.Source, render.Confidence(pattern))
	p.wrap("  ", pattern.Description)
	for _, c := range pattern.Checks {
		p.wrap("  ", "Check, "+string(pattern.Enforcement)+": "+check.Describe(c))
	}
	viewEvidence(p, pattern)
}

func viewEvidence(p *page, pattern client.Pattern) {
	for _, e := range render.Estimates(pattern.Evidence) {
		p.linef("  %-8s %s", e.Name+":", render.Estimate(e.Metric, &e.Estimate))
	}
	if record := render.TrackRecord(pattern); record != "" {
		p.wrap("  ", record)
	}
	if claim := render.Claim(pattern); claim != "" {
		p.wrap("  ", claim)
	}
	if standing := render.Standing(pattern); standing != "" {
		p.wrap("  ", standing)
	}

	if r := pattern.Evidence.Rehearsed; r != nil {
		p.wrap("  ", "Rehearsed, which is no live proof. "+render.Rehearsed(r.RehearsalResult))
	}
	if v := pattern.Evidence.Feedback; v != nil {
		p.linef("  Votes:   %d for, %d against", v.AgentsFor+v.PeopleFor, v.AgentsAgainst+v.PeopleAgainst)
	}
}

type patternDetail struct {
	client.Pattern
	Examples []client.Experience `json:"examples"`
	Versions []client.Pattern    `json:"versions"`
}

func viewDetail(p *page, d patternDetail) {
	viewPattern(p, d.Pattern)
	viewSaid(p, d.Pattern)
	for _, other := range d.Evidence.Others {
		p.linef("  %-8s %s", "Also:", render.Estimate(other.Metric, &other))
	}

	list := func(items []string, none string) string { return cmp.Or(strings.Join(items, "; "), none) }
	p.linef("")
	p.table(row("Do", list(d.Actions, "-")), row("Avoid", list(d.Avoid, "-")), row("When", list(d.WhenTold, "always")),
		row("Agents", list(d.AgentTypes, "any")), row("Task types", list(d.TaskTypes, "any")))
	if len(d.Examples) > 0 {
		p.linef("")
		p.linef("Example runs")
	}

	for _, example := range d.Examples {
		e := render.ExampleOf(d.Pattern, &example)
		p.linef("  %s (%s, %s): %s", e.ID, e.Agent, e.Outcome, e.Task)
		for _, step := range e.Steps {
			p.linef("    %s", step)
		}
	}
	p.linef("")
	tabulate("", "VERSION WHEN STATUS REASON", func(v client.Pattern) []any { return row(v.Version, when(&v.UpdatedAt), v.Status, v.Reason) })(p, d.Versions)
}
