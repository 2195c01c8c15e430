// Package recurring ranks the errors that keep coming up by what they cost, and finds the lessons about them.
package recurring

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// minTasks is how many tasks must have had an error for it to recur.
	minTasks      = 2
	namedCommands = 3

	// A history has about this many stretches, unless that would make them too short to show a rate.
	stretches, minStretchRuns = 24, 5
)

// Record is a project's runs in the order of time, with their errors. It is not changed once built.
type Record struct {
	runs []run
	// errors is by id.
	errors map[string]*occurrences
	// taskTypes is how many the runs have.
	taskTypes int
}

// run is a RunMark with numbers for names, which are quicker to count by.
type run struct {
	at             time.Time
	taskType, unit int
	taskTypeName   string
	inConversation bool
	tokensPerStep  float64
}

// occurrences are one error's hits, in the order of time.
type occurrences struct {
	signature string
	hits      []hit
}

type hit struct {
	// run is a place in the record's runs.
	run              int
	times, stepsLost int
	command          string
	finding          bool
}

// NewRecord joins runs with their errors, and takes both slices over.
func NewRecord(marks []model.RunMark, hits []model.ErrorHit) *Record {
	slices.SortFunc(marks, func(a, b model.RunMark) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Ordinal, b.Ordinal)) })

	r := &Record{runs: make([]run, len(marks)), errors: map[string]*occurrences{}}
	placeOf := make(map[int64]int, len(marks))
	taskTypes := map[string]int{}
	units := map[string]int{}
	for place, mark := range marks {
		placeOf[mark.Ordinal] = place
		r.runs[place] = run{
			at: mark.At, taskType: number(taskTypes, mark.TaskType, len(taskTypes)), taskTypeName: mark.TaskType,
			unit: place, inConversation: mark.InConversation, tokensPerStep: mark.TokensPerStep,
		}
		if mark.Unit != "" {
			r.runs[place].unit = number(units, mark.Unit, place)
		}
	}

	r.taskTypes = len(taskTypes)

	bySignature := map[string][]hit{}
	for _, h := range hits {
		if place, isKnown := placeOf[h.Ordinal]; isKnown {
			bySignature[h.Signature] = append(bySignature[h.Signature], hit{place, h.Times, h.StepsLost, h.Command, h.Finding})
		}
	}

	for signature, own := range bySignature {
		slices.SortFunc(own, func(a, b hit) int { return a.run - b.run })
		r.errors[model.ErrorID(signature)] = &occurrences{signature, own}
	}
	return r
}

// number returns the number of a name, which gets the given one if it is new.
func number(numbers map[string]int, name string, ifNew int) int {
	n, isKnown := numbers[name]
	if !isKnown {
		n = ifNew
		numbers[name] = n
	}
	return n
}

// End returns the time of the latest run, which is zero if there is none.
func (r *Record) End() time.Time {
	if len(r.runs) == 0 {
		return time.Time{}
	}
	return r.runs[len(r.runs)-1].at
}

// Rank returns the errors that recur in the runs from a time on, the dearest first. They have only their counts.
func (r *Record) Rank(from time.Time, findings bool) []wire.RecurringError {
	var ranked []wire.RecurringError
	for id, o := range r.errors {
		if len(o.hits) < minTasks {
			continue
		}
		if e := r.count(id, from); e.Tasks >= minTasks && e.Finding == findings {
			ranked = append(ranked, e)
		}
	}

	slices.SortFunc(ranked, func(a, b wire.RecurringError) int {
		return cmp.Or(b.StepsLost-a.StepsLost, b.Tasks-a.Tasks, cmp.Compare(a.ID, b.ID))
	})
	return ranked
}

// Find returns an error with its counts over all runs, however seldom it came up.
func (r *Record) Find(id string) (wire.RecurringError, bool) {
	if r.errors[id] == nil {
		return wire.RecurringError{}, false
	}
	return r.count(id, time.Time{}), true
}

func (r *Record) count(id string, from time.Time) wire.RecurringError {
	o := r.errors[id]
	e := wire.RecurringError{ID: id, Signature: o.signature}

	units := map[int]bool{}
	findings, tokens := 0, 0.0
	for _, h := range o.hits {
		run := &r.runs[h.run]
		if h.finding {
			findings++
		}
		if run.at.Before(from) {
			continue
		}

		units[run.unit] = true
		tokens += run.tokensPerStep * float64(h.stepsLost)
		e.Runs++
		e.Times += h.times
		e.StepsLost += h.stepsLost
		e.LastSeen = run.at
		e.InConversations = run.inConversation
	}

	e.Tasks = len(units)
	e.Finding = 2*findings > len(o.hits)
	if tokens > 0 {
		e.TokensLost = new(float64(int64(tokens)))
	}
	return e
}

// Describe adds an error's commands, its task types, and its history around the time that a lesson was first served, if one was.
func (r *Record) Describe(e *wire.RecurringError, lessonSince *time.Time) {
	commands := map[string]int{}
	taskTypes := map[string]int{}
	hasHad := make([]bool, r.taskTypes)
	for _, h := range r.errors[e.ID].hits {
		commands[h.command] += h.times
		taskTypes[r.runs[h.run].taskTypeName]++
		hasHad[r.runs[h.run].taskType] = true
	}

	e.Commands = commonest(commands)
	e.Commands = e.Commands[:min(len(e.Commands), namedCommands)]
	e.TaskTypes = commonest(taskTypes)
	e.History = r.history(r.errors[e.ID].hits, hasHad, lessonSince)
}

func commonest(counts map[string]int) []string {
	names := model.Without(model.SortedKeys(counts), "")
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	return model.NotNil(names)
}

func (r *Record) history(hits []hit, hasHad []bool, lessonSince *time.Time) wire.ErrorHistory {
	// Runs of other task types could never have hit it, and would only thin its rate out.
	places := make([]int, 0, len(r.runs))
	for place := range r.runs {
		if hasHad[r.runs[place].taskType] {
			places = append(places, place)
		}
	}

	split := len(places)
	if lessonSince != nil {
		split, _ = slices.BinarySearchFunc(places, *lessonSince, func(place int, t time.Time) int { return r.runs[place].at.Compare(t) })
	}

	history := wire.ErrorHistory{LessonSince: lessonSince, Stretches: []wire.Stretch{}}
	size := max(minStretchRuns, len(places)/stretches)
	add := func(places []int, total *wire.Incidence, isAfter bool) {
		parts := max(min(1, len(places)), len(places)/size)
		for i := range parts {
			part := places[i*len(places)/parts : (i+1)*len(places)/parts]
			stretch := r.stretch(part, hits)
			stretch.After = isAfter

			total.Runs += stretch.Runs
			total.Hit += stretch.Hit
			history.Stretches = append(history.Stretches, stretch)
		}
	}

	add(places[:split], &history.Before, false)
	add(places[split:], &history.After, true)
	return history
}

func (r *Record) stretch(places []int, hits []hit) wire.Stretch {
	first := places[0]
	last := places[len(places)-1]
	hitsBefore := func(place int) int {
		n, _ := slices.BinarySearchFunc(hits, place, func(h hit, place int) int { return h.run - place })
		return n
	}

	incidence := wire.Incidence{Runs: len(places), Hit: hitsBefore(last+1) - hitsBefore(first)}
	return wire.Stretch{Incidence: incidence, From: r.runs[first].at, To: r.runs[last].at}
}
