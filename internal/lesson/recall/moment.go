package recall

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// moment is a query, read once for matching against many lessons.
type moment struct {
	Query
	// lines are the error's, in each of their forms.
	lines []string
	jobs  []model.Job
	words []string
	task  kind.Task
}

func momentOf(q Query) *moment {
	m := &moment{Query: q, lines: feature.Signatures(q.Error), jobs: feature.JobsAskedFor(q.Text), words: feature.Words(q.Text)}
	m.task = kind.Task{HasText: q.Text != "", AsksForWork: len(m.jobs) > 0 || work.MatchString(q.Text)}
	return m
}

// calls reports whether a lesson is to be told now, in a situation whose topic is known.
func (m *moment) calls(l *model.Lesson, s model.Situation) bool {
	switch {
	case m.leavesOut(l):
		return false
	case m.Error != "" && len(l.When.Errors) > 0:
		return m.answersError(l) && holdsApartFromError(l, inScopeOf(l, s))
	case m.Error != "":
		describesTask := m.Text != "" || len(m.Attributes) > 0
		return describesTask && !m.ErrorOnly && m.fitsTask(l) && l.Applies(s)
	case m.Step != nil:
		return m.warnsOfStep(l) && holdsApartFromError(l, inScopeOf(l, s))
	case m.ErrorOnly:
		return false
	default:
		return m.fitsTask(l) && holdsApartFromError(l, s)
	}
}

// inScopeOf lets a known error or call be enough for a caller that names no task type.
func inScopeOf(l *model.Lesson, s model.Situation) model.Situation {
	if s.TaskType == "" && len(l.TaskTypes) > 0 && l.Traits().AnswersError {
		s.TaskType = l.TaskTypes[0]
	}
	return s
}

func holdsApartFromError(l *model.Lesson, s model.Situation) bool {
	s.Errors = l.When.Errors
	return l.Applies(s)
}

// leavesOut reports whether the caller has a lesson already, or has no need of it unless it asks.
func (q *Query) leavesOut(l *model.Lesson) bool {
	return slices.Contains(q.Except, l.ID) || q.Unasked && l.When.OnRequest && !l.Pinned
}

// answersError reports whether a lesson is about the error's cause and, if the failed call is known, about that call too.
func (m *moment) answersError(l *model.Lesson) bool {
	if m.Step == nil {
		return feature.Mentions(m.lines, l.When.Errors) && feature.HoldsIn(l.When.Folders, m.Folder)
	}

	// Which command of a script failed is only a guess, so any of them may be the lesson's.
	isItsCall := func(call model.Call) bool { return model.Admits(l.When.Commands, call.Head) && m.isInFolder(l, &call) }
	hasError := feature.Mentions(m.lines, l.When.Errors) || feature.FailsWith(*m.Step, l.When.Errors)
	return hasError && (len(m.Step.Calls) == 0 || slices.ContainsFunc(m.Step.Calls, isItsCall))
}

// isInFolder reports whether a call is made where a lesson holds. A caller that says nothing of its folder may be anywhere.
func (m *moment) isInFolder(l *model.Lesson, call *model.Call) bool {
	if call.Dir == "" && (m.Folder == "" || call.Tool) {
		return true
	}
	return feature.HoldsIn(l.When.Folders, feature.FolderFrom(call))
}

// warnsOfStep reports whether a lesson is about the very call that is about to be made.
func (m *moment) warnsOfStep(l *model.Lesson) bool {
	stops := func(t model.Trigger) bool {
		return slices.ContainsFunc(feature.TriggeredCalls(m.Step, []model.Trigger{t}), func(call *model.Call) bool {
			isPlaced := feature.FolderFrom(call) != "" && (m.Folder != "" || call.Dir != "")
			return m.isInFolder(l, call) && (isPlaced || !t.WorksElsewhere)
		})
	}

	hasRemedy := len(l.Actions) > 0 || l.Source == wire.FromPerson
	if hasRemedy && feature.Triggered(m.Step, l.When.Triggers) && slices.ContainsFunc(l.When.Triggers, stops) {
		return true
	}

	// That some runs ended worse with a call is worth saying, but is no reason to stop it.
	isSomeonesWish := l.Traits().IsWish || l.Approved || l.Source == wire.FromPerson || l.Source == wire.FromImport
	does := func(action string) bool { return feature.Runs(*m.Step, action) }
	return (isSomeonesWish || !m.Unasked) && kinds.Of(l).WarnsOfAvoided(l) && slices.ContainsFunc(l.Avoid, does) && !slices.ContainsFunc(l.Actions, does)
}

// fitsTask reports whether a lesson is worth telling before a task begins.
func (m *moment) fitsTask(l *model.Lesson) bool {
	isCued := model.Overlap(l.When.Cues, m.words) || slices.ContainsFunc(l.When.Jobs, func(job model.Job) bool { return slices.Contains(m.jobs, job) })

	return isCued || kinds.Of(l).FitsTask(l, m.task)
}

// work tells a task from a question or a greeting.
var work = lazyregexp.New(`(?i)\b(?:fix|add|implement|change|update|refactor|write|create|make|remove|delete|rename|move|migrate|upgrade|debug|run|check|verify|commit|ship|port|review|go|continue|proceed|do it)\b`)
