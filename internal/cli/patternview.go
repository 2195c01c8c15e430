package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// sortForReading puts first what needs a person, and then what is best supported.
func sortForReading(patterns []client.Pattern) []client.Pattern {
	order := []client.Status{client.Held, client.Proven, client.Trial, client.Candidate, client.Retired}
	tasks := func(p client.Pattern) int { return cmp.Or(p.Evidence.History, &client.Estimate{}).Tasks }
	return slices.SortedStableFunc(slices.Values(patterns), func(a, b client.Pattern) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), cmp.Compare(b.Confidence, a.Confidence), tasks(b)-tasks(a))
	})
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
	// Rounded down, since no evidence makes it certain.
	p.linef("%s  %s  %s  from %s  confidence %.2f", pattern.ID, pattern.Status, pattern.Type, pattern.Source, min(0.99, pattern.Confidence))
	p.wrap("  ", pattern.Description)
	e := pattern.Evidence
	for _, part := range []struct {
		name     string
		estimate *client.Estimate
	}{{"History", e.History}, {"Trial", e.Trial}, {"Lately", e.Recent}, {"Sandbox", e.Sandbox}} {
		if part.estimate != nil {
			p.linef("  %-8s %s", part.name+":", describeEstimate(e.Metric, part.estimate))
		}
	}
	if v := e.Feedback; v != nil {
		p.linef("  Votes:   %d for, %d against", v.AgentsFor+v.PeopleFor, v.AgentsAgainst+v.PeopleAgainst)
	}
}

func describeEstimate(metric client.Metric, e *client.Estimate) string {
	scale, digits, unit := 100.0, 1, "points of success"
	switch cmp.Or(e.Metric, metric) {
	case client.Duration:
		scale, unit = 0.001, "s saved"
	case client.Cost:
		scale, digits, unit = 1, 3, "USD saved"
	case client.StepsLost:
		scale, unit = 1, "steps saved"
	case client.ErrorRate:
		unit = "points fewer failed steps"
	}
	text := fmt.Sprintf("%+.*f %s (%+.*f to %+.*f) on %s", digits, scale*e.Effect, unit, digits, scale*e.Low, digits, scale*e.High, model.Count(e.Tasks, "task"))
	if e.Withheld > 0 {
		text += fmt.Sprintf(", %d of them withheld", e.Withheld)
	}
	return text
}

type patternDetail struct {
	client.Pattern
	Examples []client.Experience `json:"examples"`
	Versions []client.Pattern    `json:"versions"`
}

func viewDetail(p *page, d patternDetail) {
	viewPattern(p, d.Pattern)
	list := func(items []string, none string) string { return cmp.Or(strings.Join(items, "; "), none) }
	p.linef("")
	p.table(row("Do", list(d.Actions, "-")), row("Avoid", list(d.Avoid, "-")), row("When", list(d.Conditions, "always")),
		row("Agents", list(d.AgentTypes, "any")), row("Task types", list(d.TaskTypes, "any")))
	if len(d.Examples) > 0 {
		p.linef("")
		p.linef("Example runs")
	}
	for _, example := range d.Examples {
		viewExample(p, d.Pattern, &example)
	}
	p.linef("")
	tabulate("", "VERSION WHEN STATUS REASON", func(v client.Pattern) []any { return row(v.Version, when(&v.UpdatedAt), v.Status, v.Reason) })(p, d.Versions)
}

// viewExample shows a run and, if it has steps, the error and the first use of the advice after it.
func viewExample(p *page, pattern client.Pattern, example *client.Experience) {
	const width = 90
	run, outcome := feature.Derive(example), "outcome unknown"
	if run.Score != nil {
		outcome = map[bool]string{true: "succeeded", false: "failed"}[*run.Score >= 0.5]
	}
	p.linef("  %s (%s, %s): %s", run.ID, run.Agent, outcome, model.Shorten(run.Text, width))
	var signatures []string
	for _, condition := range pattern.Conditions {
		if signature, found := strings.CutPrefix(condition, "error: "); found {
			signatures = append(signatures, signature)
		}
	}
	failed := slices.IndexFunc(run.Steps, func(step model.Move) bool { return feature.FailsWith(step, signatures) })
	for i := max(0, failed); failed >= 0 && i < len(run.Steps); i++ {
		var commands []string
		for _, command := range run.Steps[i].Commands {
			commands = append(commands, command.String())
		}
		input := model.Shorten(strings.Join(commands, "; "), width)
		if i == failed {
			p.linef("    step %d: %s: %s", i+1, input, run.Steps[i].Error)
		} else if slices.ContainsFunc(pattern.Actions, func(action string) bool { return feature.Runs(run.Steps[i], action) }) {
			p.linef("    step %d: %s", i+1, input)
			return
		}
	}
}
