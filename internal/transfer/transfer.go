// Package transfer passes lessons between agent types. A copy earns its place in a trial of its own.
package transfer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	capabilityWeight, frameworkWeight, taskTypeWeight, qualityWeight = 0.35, 0.25, 0.25, 0.15
	// ProfileRuns is how many of the latest runs of each task type a Fleet should be built from.
	ProfileRuns = 1000
	// MinConfidence is what a lesson needs to be passed on by a cycle.
	MinConfidence = 0.7
	copyPrior     = 0.7
	maxPerCycle   = 50
)

// Compatibility scores two agent types for a lesson of the given quality, which is its confidence.
func (f *Fleet) Compatibility(from, to string, quality float64) wire.Compatibility {
	a := f.profiles[from]
	b := f.profiles[to]
	return scored(wire.Compatibility{
		From: from, To: to, Quality: quality, Capabilities: overlap(a.Capabilities, b.Capabilities),
		Frameworks: overlap(a.Frameworks, b.Frameworks), TaskTypes: overlap(a.TaskTypes, b.TaskTypes),
	})
}

func scored(c wire.Compatibility) wire.Compatibility {
	c.Score = mining.Round(capabilityWeight*c.Capabilities + frameworkWeight*c.Frameworks + taskTypeWeight*c.TaskTypes + qualityWeight*c.Quality)
	return c
}

// overlap is the share of the shorter list that the longer has too. Where one is unknown it is neutral.
func overlap(a, b []string) float64 {
	if len(a) == 0 || len(b) == 0 {
		return 0.5
	}
	return mining.Round(float64(len(a)-len(model.Without(a, b...))) / float64(min(len(a), len(b))))
}

// does reports whether an agent type works on the lesson's task types.
func (f *Fleet) does(agent string, l *model.Lesson) bool {
	return len(l.TaskTypes) == 0 || model.Overlap(l.TaskTypes, f.profiles[agent].TaskTypes)
}

// best scores a receiver against the given source, else against the closest agent that the lesson came from.
func (f *Fleet) best(l *model.Lesson, from, to string) wire.Compatibility {
	sources := model.Without(slices.Concat(l.AgentTypes, l.Learners), to)
	if from != "" || len(sources) == 0 {
		sources = []string{from}
	}

	var scores []wire.Compatibility
	for _, source := range sources {
		c := f.Compatibility(source, to, l.Confidence)
		if f.does(to, l) {
			c.TaskTypes = 1
		}
		scores = append(scores, scored(c))
	}
	return slices.MaxFunc(scores, func(a, b wire.Compatibility) int { return cmp.Compare(a.Score, b.Score) })
}

// Send puts a copy of a lesson on trial for one agent type, or says why not.
func (f *Fleet) Send(g *lifecycle.Ledger, l *model.Lesson, from, to string, threshold float64) wire.Transfer {
	c := f.best(l, from, to)
	refuse := func(format string, args ...any) wire.Transfer {
		return wire.Transfer{PatternID: l.ID, From: c.From, To: to, Compatibility: c.Score, Reason: fmt.Sprintf(format, args...)}
	}
	copied := f.adapt(l, c)
	framework := strings.ToLower(l.When.Value)
	frameworks := f.profiles[to].Frameworks
	switch {
	case l.Origin != nil:
		return refuse("it is a copy; send its origin, %s", l.Origin.PatternID)
	case !l.Status.Served():
		return refuse("it is %s, and only served lessons are passed on", l.Status)
	case model.Admits(l.AgentTypes, to) && f.does(to, l):
		return refuse("it is served to this agent already")
	case c.Score < threshold:
		return refuse("compatibility is below %.2f", threshold)
	case slices.Contains(frameworkKeys, l.When.Attribute) && !l.When.Negated && !model.Admits(frameworks, framework):
		return refuse("the receiver does not use %s", l.When.Value)
	}

	for _, other := range g.Lessons {
		again := other.Origin != nil && other.Origin.PatternID == l.ID && slices.Contains(other.AgentTypes, to)
		if again || other.Forbids(copied) || other.Live() && other.SameAdvice(copied) && other.Covers(copied) {
			return refuse("the receiver has it as %s, which is %s", other.ID, other.Status)
		}
	}

	if err := g.Enter(copied, "passed on from "+cmp.Or(c.From, "a person")); err != nil {
		return refuse("%v", err)
	}
	return record(copied)
}

// adapt rewrites a lesson's conditions for the receiver.
func (f *Fleet) adapt(l *model.Lesson, c wire.Compatibility) *model.Lesson {
	copied := l.Variant()
	copied.Source = wire.FromTransfer
	copied.Prior = min(copyPrior, l.Confidence)
	copied.AgentTypes = []string{c.To}
	copied.Origin = &wire.Origin{PatternID: l.ID, AgentType: c.From, Compatibility: c.Score}
	if own := f.profiles[c.To].TaskTypes; f.does(c.To, l) {
		copied.TaskTypes = model.Filter(l.TaskTypes, func(taskType string) bool { return slices.Contains(own, taskType) })
	} else {
		// A topic belongs to the task types that it was found in.
		copied.TaskTypes = own
		copied.When.Topic = ""
		copied.When.TopicLabel = ""
	}
	copied.Description = fmt.Sprintf("%s Passed on from %s, where: %s", mining.Advice(copied), cmp.Or(c.From, "a person"), l.Description)
	return copied
}

// record describes a copy as a transfer.
func record(copied *model.Lesson) wire.Transfer {
	return wire.Transfer{
		PatternID: copied.Origin.PatternID, CopyID: copied.ID, From: copied.Origin.AgentType, To: cmp.Or(copied.AgentTypes...),
		Compatibility: copied.Origin.Compatibility, Status: copied.Status, Reason: copied.Reason,
		Benefit: copied.Evidence.Trial, CreatedAt: copied.CreatedAt,
	}
}

// Spread makes a cycle's transfers, and returns how many.
//
// A lesson goes to agents that do its kind of task and never tried it. It goes to other kinds of task only once it
// is proven, and only between agents whose profiles are declared, since each such copy costs a trial.
func (f *Fleet) Spread(g *lifecycle.Ledger, threshold float64) (made int) {
	for _, l := range g.Served() {
		if l.Origin != nil || l.Confidence < MinConfidence {
			continue
		}
		for _, to := range f.Active {
			newToIt := len(l.Actions) > 0 && f.does(to, l) && !model.Admits(l.AgentTypes, to) && f.neverTried(to, l)
			related := l.Status == wire.Proven && !f.does(to, l) && f.declared[to] && f.declared[f.best(l, "", to).From]
			if (newToIt || related) && made < maxPerCycle && f.Send(g, l, "", to, threshold).CopyID != "" {
				made++
			}
		}
	}
	return made
}

func (f *Fleet) neverTried(agent string, l *model.Lesson) bool {
	runs := f.runs[agent].Where(func(r *mining.Row) bool { return model.Admits(l.TaskTypes, r.TaskType) })
	return len(runs) == 0 || runs.Untried(l.Actions)
}
