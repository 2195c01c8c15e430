package contrast

import (
	"fmt"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const maxExamples = 20

// Test compares the runs in a contrast's or a warning's scope.
func Test(h mining.History, l *model.Lesson) stats.Comparison {
	c, _ := inScope(h, l).Current(l.Evidence.Metric, exposureOf(l))
	return c
}

// exposureOf gives the arms of a lesson's comparison, with the better one as exposed.
func exposureOf(l *model.Lesson) mining.Exposure {
	if l.Kind == WarningName {
		return func(r *mining.Row) (bool, bool) { return !model.Overlap(r.Errors, l.When.Errors), true }
	}
	return mining.Following(l.Actions, l.Avoid)
}

// inScope returns the rows in both arms of a lesson's comparison.
func inScope(h mining.History, l *model.Lesson) mining.History {
	scope := *l
	if l.Kind == WarningName {
		scope.When.Errors = nil
	}
	return h.Under(&scope)
}

// Support writes a comparison into its lesson: evidence, confidence, examples and description.
func Support(h mining.History, l *model.Lesson, c stats.Comparison) {
	low, high := c.Interval()
	l.Evidence.History = new(mining.Estimate(l.Evidence.Metric, c, low, high))
	l.Strength = c.Z()
	l.Prior = stats.HistoryConfidence(c.Z())
	if l.Status != wire.Proven {
		l.Effectiveness = mining.Share(l.Evidence.Metric, c.Effect)
	}

	rows := inScope(h, l)
	exposure := exposureOf(l)
	followers := rows.Where(func(r *mining.Row) bool {
		exposed, counts := exposure(r)
		return exposed && counts
	})
	l.Learners = model.SortedKeys(followers.ByAgent())
	l.SupportingExperiences = examples(rows, l, c.Baseline)

	l.Type = Kind{}.Type(l)
	l.Description = describe(l, c)
}

// examples returns recent runs that show a lesson at work, one for each task. A warning's are failed runs with its error.
func examples(rows mining.History, l *model.Lesson, baseline float64) []string {
	exposure := exposureOf(l)

	var ids []string
	var last *mining.Row
	for _, row := range rows {
		outcome, known := row.Measure(l.Evidence.Metric)
		exposed, counts := exposure(row)

		showsIt := exposed && outcome >= baseline
		if l.Kind == WarningName {
			showsIt = !exposed && outcome <= 0.5
		}

		isNewTask := last == nil || row.Task != last.Task
		if known && counts && showsIt && isNewTask && len(ids) < maxExamples {
			ids = append(ids, row.ID)
			last = row
		}
	}

	return ids
}

func describe(l *model.Lesson, c stats.Comparison) string {
	percent := func(share float64) float64 { return math.Round(100 * min(1, max(0, share))) }

	if l.Kind == WarningName {
		return mining.Scoped(l, fmt.Sprintf("an early %s foretells failure, so check the approach before going on: "+
			"%v%% of such runs succeed, against %v%% of like runs (%d and %d tasks).",
			mining.QuoteErrors(l.When.Errors), percent(c.Baseline), percent(c.Baseline+c.Effect), c.Without, c.With))
	}

	var gain string
	switch saved := percent(mining.Share(l.Evidence.Metric, c.Effect)); l.Evidence.Metric {
	case wire.Duration:
		gain = fmt.Sprintf("take %v%% less time than like runs", saved)
	case wire.Cost:
		gain = fmt.Sprintf("cost %v%% less than like runs", saved)
	default:
		gain = fmt.Sprintf("succeed %v%% of the time, against %v%% for like runs", percent(c.Baseline+c.Effect), percent(c.Baseline))
	}

	var these, those string
	switch len(l.Actions) {
	case 0:
		these = "without it"
		those = "with it"
	case 1:
		these, those = "with it", "without"
	default:
		these = "with both"
		those = "with neither"
	}

	return fmt.Sprintf("%s Runs %s %s %s (%d and %d tasks).", mining.Advice(l), these, gain, those, c.With, c.Without)
}

// table is a scope's runs indexed by action, so that comparing every action reads the runs only once.
type table struct {
	samples, scratch []stats.Sample
	// did and advised list positions in samples, in order.
	did, advised map[string][]int
}

func tabulate(h mining.History, metric model.Metric) *table {
	t := &table{did: map[string][]int{}, advised: map[string][]int{}}
	for _, row := range h {
		outcome, known := row.Measure(metric)
		if !known {
			continue
		}

		for _, action := range row.Actions {
			t.did[action] = append(t.did[action], len(t.samples))
		}
		for _, action := range row.Advised {
			t.advised[action] = append(t.advised[action], len(t.samples))
		}
		t.samples = append(t.samples, row.Sample(outcome))
	}

	return t
}

// compare gives what History.Compare does for following one action.
func (t *table) compare(action string) stats.Comparison {
	did := t.did[action]
	advised := t.advised[action]
	t.scratch = t.scratch[:0]
	for i, sample := range t.samples {
		sample.Exposed = len(did) > 0 && did[0] == i
		if sample.Exposed {
			did = did[1:]
		}
		if len(advised) > 0 && advised[0] == i {
			advised = advised[1:]
		} else {
			t.scratch = append(t.scratch, sample)
		}
	}

	return stats.Compare(t.scratch)
}
