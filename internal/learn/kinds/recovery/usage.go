package recovery

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// recentUses bounds how many calls a claim is checked against, so that a cycle's time grows with its runs and no faster.
	recentUses = 1500
	// minPrecision is the share of a trigger's calls that must have failed with the lesson's error.
	minPrecision = 0.6
	nearlyAll    = 0.85
	maxTriggers  = 8
)

// usage is an index of all calls, by task type and by the marks that a trigger starts from.
type usage struct {
	uses map[[2]string][]*use
	// order numbers the conversations, oldest first.
	order map[*mining.Conversation]int
}

// use is one call.
type use struct {
	*model.Call
	conversation *mining.Conversation
	at, place    int
}

func newUsage() *usage {
	return &usage{uses: map[[2]string][]*use{}, order: map[*mining.Conversation]int{}}
}

func (u *usage) add(c *mining.Conversation) {
	u.order[c] = len(u.order)
	for at, step := range c.Steps {
		for place := range step.Calls {
			call := &step.Calls[place]
			if call.Result == model.CallUnknown {
				continue
			}

			found := &use{call, c, at, place}
			marks := []string{feature.HeadMark(call.Head), feature.ProgramMark(call.Words[0])}
			for _, file := range feature.Files(call) {
				marks = append(marks, fileNameMark(file))
			}

			for _, mark := range marks {
				key := [2]string{c.TaskType, mark}
				u.uses[key] = append(u.uses[key], found)
			}
		}
	}
}

func fileNameMark(file string) string { return feature.FileMark(file[strings.LastIndex(file, "/")+1:]) }

// recent returns the latest calls with a mark in a claim's task types, oldest first.
func (u *usage) recent(c *claim, mark string) []*use {
	var uses []*use
	for _, taskType := range c.taskTypes() {
		all := u.uses[[2]string{taskType, mark}]
		uses = append(uses, all[max(0, len(all)-recentUses):]...)
	}

	slices.SortStableFunc(uses, func(a, b *use) int { return cmp.Compare(u.order[a.conversation], u.order[b.conversation]) })
	return uses
}

// isPeculiar reports whether a fix is run mostly where its error has occurred, unlike a routine that follows anything.
func (u *usage) isPeculiar(c *claim) bool {
	first := c.sightings[0]
	if first.shape != replaced && first.shape != prepared || first.Tool && first.episode.failed.Tool && lookUp.MatchString(first.Head) {
		return true
	}

	hit := map[string]bool{}
	for _, e := range c.episodes {
		hit[e.Unit] = true
	}

	// A routine is run where the failed command worked, too.
	unaffected := map[string]bool{}
	for _, found := range u.recent(c, feature.HeadMark(first.episode.failed.Head)) {
		if !hit[found.conversation.Unit] {
			unaffected[found.conversation.Unit] = true
		}
	}

	routine := map[string]bool{}
	elsewhere := map[string]bool{}
	for _, found := range u.recent(c, feature.HeadMark(first.Head)) {
		unit := found.conversation.Unit
		if wasAdvised(found.Call, found.conversation.Steps[found.at].Run) || hit[unit] {
			continue
		}
		elsewhere[unit] = true
		if unaffected[unit] {
			routine[unit] = true
		}
	}

	sameJob := first.Job != "" && first.Job == first.episode.failed.Job
	return sameJob || len(elsewhere) <= unitsOf(c.sightings)/2 && 2*len(routine) <= len(unaffected)
}

// marked is a call with what is needed to try triggers on it.
type marked struct {
	*use
	marks, soFar []string
	// hit is set if it failed with the claim's error.
	hit bool
}

// candidates returns the calls that a claim's triggers are judged on, by the mark that each trigger starts from.
func (u *usage) candidates(c *claim) map[string][]marked {
	failed := map[*model.Call]bool{}
	starts := map[string]string{}
	earliest := math.MaxInt
	for _, e := range c.episodes {
		failed[e.failed] = true
		earliest = min(earliest, u.order[e.Conversation])

		switch {
		case e.missingFile != "":
			starts[feature.FileMark(knownAs(e.missingFile))] = fileNameMark(e.missingFile)
		case e.isProgramAbsent() && !e.failed.Tool, e.failed.Role == model.Trying:
			starts[feature.ProgramMark(e.failed.Words[0])] = feature.ProgramMark(e.failed.Words[0])
		default:
			starts[feature.HeadMark(e.failed.Head)] = feature.HeadMark(e.failed.Head)
		}
	}

	calls := map[string][]marked{}
	for start, indexed := range starts {
		for _, found := range u.recent(c, indexed) {
			// What worked before the error first showed says nothing about the present, and another error says nothing about this one.
			isRed := found.Result == model.CallFailed && found.conversation.Steps[found.at].Finding
			if u.order[found.conversation] >= earliest && (failed[found.Call] || found.Result == model.CallWorked || isRed) {
				calls[start] = append(calls[start], mark(found, failed[found.Call]))
			}
		}
	}

	return calls
}

func mark(found *use, hit bool) marked {
	m := marked{use: found, marks: feature.Marks(found.Call), hit: hit}
	m.soFar = slices.Clip(m.marks)
	for _, earlier := range found.conversation.Steps[found.at].Calls[:found.place] {
		m.soFar = append(m.soFar, feature.HeadMark(earlier.Head))
	}
	return m
}

// firsts returns each conversation's first call that a trigger describes. Later ones already know the answer.
func firsts(trigger model.Trigger, calls []marked) []marked {
	var found []marked
	for _, call := range calls {
		isLater := len(found) > 0 && found[len(found)-1].conversation == call.conversation
		if !isLater && feature.Fits(trigger, call.marks, call.soFar) {
			found = append(found, call)
		}
	}
	return found
}

func hits(calls []marked) []marked {
	return model.Filter(calls, func(call marked) bool { return call.hit })
}

// fixMark is the mark of a call that has a claim's fix already.
func (c *claim) fixMark() string {
	switch {
	case len(c.sightings) > 0:
		return c.sightings[0].mark()
	case c.advised != nil && len(c.advised.Calls) > 0:
		return markOfAdvice(&c.advised.Calls[len(c.advised.Calls)-1], c.episodes[0].failed)
	default:
		return ""
	}
}

// markOfAdvice picks what an advised command has and the failed one lacks.
func markOfAdvice(advised, failed *model.Call) string {
	if added := model.Without(feature.Marks(advised), feature.Marks(failed)...); len(added) > 0 {
		return added[0]
	}
	return ""
}

// hasCeased reports whether the calls that used to fail have worked without the fix for too long to be luck.
// An error that only some of those calls ever had depends on the task, and may well come back.
func (u *usage) hasCeased(c *claim) bool {
	const minSound, luck = 3, 0.01

	lastHit := 0
	for _, e := range c.episodes {
		lastHit = max(lastHit, u.order[e.Conversation])
	}

	var before, failed, since float64
	for start, calls := range u.candidates(c) {
		for _, call := range firsts(c.sameMistake(start), calls) {
			switch {
			case u.order[call.conversation] <= lastHit:
				before++
				if call.hit {
					failed++
				}
			case len(call.conversation.Steps[call.at].Run.Advised) == 0:
				since++
			}
		}
	}

	reliably := 0.5
	if c.episodes[0].failed.Tool {
		reliably = nearlyAll
	}
	return since >= minSound && failed >= reliably*before && math.Pow(1-failed/(before+1), since) < luck
}

// sameMistake describes the calls that make a claim's mistake, as far as its error says what that is.
func (c *claim) sameMistake(start string) model.Trigger {
	trigger := model.Trigger{Has: []string{start}, Lacks: c.fixMark()}

	e := c.episodes[0]
	if e.absent == "" || e.isProgramAbsent() || hasWord(e.failed.Head, e.absent) {
		return trigger
	}

	rejected := feature.WordMark(e.absent)
	for name, value := range e.failed.Arguments {
		if value == e.absent {
			rejected = feature.ValueMark(name, value)
		}
	}
	trigger.Has = append(trigger.Has, rejected)
	return trigger
}
