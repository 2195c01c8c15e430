package trial

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// No arms are compared on these two measures, since they know the advice.
const (
	// adviceWorked is 1 if a run tried the advised command and it worked, and 0 if it only ever failed.
	adviceWorked model.Metric = "advice_worked"
	// adviceFollowed is 1 if a run did as the lesson says, whether or not it was told, and 0 if it did not.
	adviceFollowed model.Metric = "advice_followed"
)

// Observe measures a run for the trial of a lesson that was drawn for it, among the other draws of one recall.
// For model.AllAdvice the lesson is nil.
func Observe(run *model.Run, l *model.Lesson, draw model.Draw, others []model.Draw) model.Observation {
	// A fix that is told after its error can change only what comes after that.
	from := 0
	if draw.AfterError && l != nil {
		from = 1 + slices.IndexFunc(run.Steps, func(step model.Step) bool { return feature.FailsWith(step, l.When.Errors) })
	}

	o := model.Observation{Draw: draw, RunID: run.ID, Agent: run.Agent, TaskType: run.TaskType}
	o.Measures = Measure(run, from)
	o.Known = known(run, from, draw, others)

	if l != nil && l.Traits().AdvisesCommand {
		if worked, tried := triedAdvice(run.Steps[from:], l); tried {
			o.Measures[adviceWorked] = worked
		}
	}

	if l != nil && len(l.Mentions()) > 0 {
		o.Measures[adviceFollowed] = 0
		if feature.Followed(run, l) {
			o.Measures[adviceFollowed] = 1
		}
	}
	return o
}

// didFollow reports whether a run did as the lesson says. Where that cannot be seen, as with free text, it goes by whether the run was told.
func didFollow(o model.Observation) bool {
	if followed, isKnown := o.Measures[adviceFollowed]; isKnown {
		return followed == 1
	}
	return o.Served
}

// Measure scores a run from one of its steps on, so that higher is better. It is given neither the advice nor the arm.
func Measure(run *model.Run, from int) map[model.Metric]float64 {
	measures := map[model.Metric]float64{}
	for _, metric := range []model.Metric{wire.Success, wire.Duration, wire.Cost, wire.Tokens} {
		if value, isKnown := run.Measure(metric); isKnown {
			measures[metric] = value
		}
	}

	if len(run.Steps) > 0 {
		steps := run.Steps[from:]
		measures[wire.Steps] = scoreOfCount(len(steps))
		measures[wire.FailedSteps] = scoreOfCount(len(model.Filter(steps, func(step model.Step) bool { return step.Failed })))
	}
	if len(run.Steps) > 0 || len(run.Corrections) > 0 {
		measures[wire.Corrections] = scoreOfCount(corrections(run))
	}
	return measures
}

// scoreOfCount puts a count on a log scale, so that one run that wanders off cannot decide a trial.
func scoreOfCount(count int) float64 { return -math.Log1p(float64(count)) }

// corrections counts the times that a run's user objected: in words, or by refusing a step.
func corrections(run *model.Run) int {
	refused := model.Filter(run.Steps, func(step model.Step) bool { return step.Refused })
	count := max(len(run.Corrections), len(refused))
	if run.Conversation != "" && correction.Objects(run.Text) {
		count++
	}
	return count
}

// known lists what was settled about a run before a draw, and may tell how big its task is.
func known(run *model.Run, stepsBefore int, draw model.Draw, others []model.Draw) []string {
	const mostWords = 8

	facts := []string{fmt.Sprint("text ", bits.Len(uint(len(run.Text)))/2), fmt.Sprint("before ", bits.Len(uint(stepsBefore))/2)}
	for _, key := range model.SortedKeys(run.Attributes) {
		facts = append(facts, key+"="+run.Attributes[key])
	}

	// Where nothing else describes a task, its first words do.
	if len(run.Attributes) == 0 {
		words := feature.Words(model.Shorten(run.Text, 80))
		facts = append(facts, words[:min(len(words), mostWords)]...)
	}

	// The lessons' draws in one recall are independent of each other, but all follow from the draw on any advice.
	for _, other := range others {
		if other.Served && other.Chance < 1 && other.PatternID != draw.PatternID && other.PatternID != model.AllAdvice && draw.PatternID != model.AllAdvice {
			facts = append(facts, "with "+other.PatternID)
		}
	}

	// The facts are only compared with each other, so nothing of a task's text needs to be kept.
	for i, fact := range facts {
		facts[i] = model.Hash(fact)[:8]
	}
	return facts
}

// triedAdvice reports whether steps ran a lesson's command, and whether that got anywhere. Red tests show that it ran.
func triedAdvice(steps []model.Step, l *model.Lesson) (worked float64, tried bool) {
	for _, step := range steps {
		for _, call := range step.Calls {
			if call.Result == model.CallUnknown || !slices.ContainsFunc(l.Actions, func(action string) bool { return feature.Does(&call, action) }) {
				continue
			}
			if call.Result == model.CallWorked || step.Finding {
				return 1, true
			}
			tried = true
		}
	}
	return 0, tried
}

// KeepsFailing reports in how many of the latest tasks that tried a lesson's own command it failed, and whether that is nearly all.
func KeepsFailing(observations []model.Observation) (failed, tried int, nearlyAll bool) {
	const latest, least = 8, 5

	seen := map[string]bool{}
	for _, o := range slices.Backward(observations) {
		worked, wasTried := o.Measures[adviceWorked]
		if !wasTried || seen[o.Task] || tried == latest {
			continue
		}

		seen[o.Task] = true
		tried++
		if worked == 0 {
			failed++
		}
	}

	return failed, tried, failed >= least && failed >= tried-1
}
