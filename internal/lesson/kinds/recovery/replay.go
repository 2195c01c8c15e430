package recovery

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// tally counts into a replay.
type tally struct{ wire.Replay }

// Replay goes through conversations in order, with some nights spread evenly among them. Each night learns from what came before it.
func Replay(ctx context.Context, conversations []*mining.Conversation, nights, minSupport int) (wire.Replay, error) {
	// Only hindsight can tell a mistake from work, so the whole history says which failures count.
	hindsight, err := backtest.NewGate(ctx, conversations, minSupport)
	if err != nil {
		return wire.Replay{}, err
	}
	mistakes := mistakesIn(hindsight.Episodes)

	gate, err := backtest.NewGate(ctx, nil, minSupport)
	if err != nil {
		return wire.Replay{}, err
	}

	var replay tally
	for night := range nights {
		past := conversations[:len(conversations)*night/nights]
		day := conversations[len(past) : len(conversations)*(night+1)/nights]

		findings, err := minerOn(gate, past).Find(ctx)
		if err != nil {
			return wire.Replay{}, err
		}
		served := model.Filter(findings.Lessons, func(l *model.Lesson) bool { return l.Doubt == "" })

		for _, e := range repeats(mistakes, past, day) {
			replay.countRepeat(e, served)
		}
		for _, c := range day {
			replay.countStops(c, served)
			gate.Add(c)
		}
	}

	return replay.Replay, nil
}

// repeats returns, for each of a day's conversations, its first episode of each mistake that two past ones had made.
func repeats(mistakes []mistake, past, day []*mining.Conversation) []*episode.Episode {
	isPast := map[*mining.Conversation]bool{}
	for _, c := range past {
		isPast[c] = true
	}

	var found []*episode.Episode
	for _, m := range mistakes {
		if episode.Conversations(model.Filter(m.episodes, func(e *episode.Episode) bool { return isPast[e.Conversation] })) < 2 {
			continue
		}

		seen := map[string]bool{}
		for _, e := range m.episodes {
			if !seen[e.Unit] && slices.Contains(day, e.Conversation) {
				found = append(found, e)
			}
			seen[e.Unit] = true
		}
	}
	return found
}

func (r *tally) countRepeat(e *episode.Episode, lessons []*model.Lesson) {
	lessons = model.Filter(lessons, func(l *model.Lesson) bool {
		return model.Admits(l.TaskTypes, e.TaskType) && model.Admits(l.When.Commands, e.Failed.Head) &&
			feature.HoldsIn(l.When.Folders, e.Folder()) && feature.FailsWith(*e.Step().Step, l.When.Errors)
	})

	r.Repeats++
	switch {
	case slices.ContainsFunc(lessons, func(l *model.Lesson) bool { return len(l.Actions) > 0 }):
		r.Fixed++
	case len(lessons) > 0:
		r.Warned++
	}

	if slices.ContainsFunc(lessons, func(l *model.Lesson) bool { return len(stoppedCalls(l, e.Step())) > 0 }) {
		r.Beforehand++
	}
}

// countStops counts the steps that a hook would have stopped. As there, a lesson stops one call of a conversation at most.
func (r *tally) countStops(c *mining.Conversation, lessons []*model.Lesson) {
	unused := model.Filter(lessons, func(l *model.Lesson) bool { return model.Admits(l.TaskTypes, c.TaskType) })

	for _, step := range c.Steps {
		var stopped []*model.Call
		unused = slices.DeleteFunc(unused, func(l *model.Lesson) bool {
			calls := stoppedCalls(l, step)
			stopped = append(stopped, calls...)
			return len(calls) > 0
		})

		// A call whose end is not known shows neither a good stop nor a bad one.
		hasWorked := func(call *model.Call) bool { return call.Result == model.CallWorked }
		switch {
		case slices.ContainsFunc(stopped, hasWorked):
			r.Interrupted++
		case len(stopped) > 0 && step.Failed:
			r.Caught++
		}

		if !step.Failed && slices.ContainsFunc(step.Calls, func(call model.Call) bool { return hasWorked(&call) }) {
			r.SoundSteps++
		}
	}
}

func stoppedCalls(l *model.Lesson, step mining.PlacedStep) []*model.Call {
	return model.Filter(feature.TriggeredCalls(step.Step, l.When.Triggers), func(call *model.Call) bool {
		return feature.HoldsIn(l.When.Folders, step.FolderOf(call))
	})
}

// Served returns the lessons that one cycle over some conversations would serve.
func Served(ctx context.Context, conversations []*mining.Conversation, minSupport int) ([]*model.Lesson, error) {
	gate, err := backtest.NewGate(ctx, conversations, minSupport)
	if err != nil {
		return nil, err
	}

	findings, err := minerOn(gate, conversations).Find(ctx)
	return model.Filter(findings.Lessons, func(l *model.Lesson) bool { return l.Doubt == "" }), err
}
