package recovery

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
)

// tally counts into a replay.
type tally struct{ client.Replay }

// Replay goes through conversations in order, with some nights spread evenly among them. Each night learns from what came before it.
func Replay(ctx context.Context, conversations []*mining.Conversation, nights, minSupport int) (client.Replay, error) {
	// Only hindsight can tell a mistake from work, so the whole history says which failures count.
	hindsight, err := NewMiner(ctx, conversations, minSupport)
	if err != nil {
		return client.Replay{}, err
	}

	var replay tally
	for night := range nights {
		from := len(conversations) * night / nights
		to := len(conversations) * (night + 1) / nights
		miner, err := NewMiner(ctx, conversations[:from], minSupport)
		if err != nil {
			return client.Replay{}, err
		}

		findings, err := miner.Find(ctx)
		if err != nil {
			return client.Replay{}, err
		}

		for _, e := range hindsight.repeatsBetween(from, to) {
			replay.countRepeat(e, findings.Lessons)
		}
		for _, c := range conversations[from:to] {
			replay.countSoundSteps(c, findings.Lessons)
		}
	}

	return replay.Replay, nil
}

// repeatsBetween returns, for some conversations by their order, each one's first episode of a mistake that two earlier ones had made.
func (m *Miner) repeatsBetween(from, to int) []*episode {
	var repeats []*episode
	for _, mistake := range m.mistakes {
		earlier := model.Filter(mistake.episodes, func(e *episode) bool { return m.usage.order[e.Conversation] < from })
		if units(earlier) < 2 || !isStubborn(mistake) {
			continue
		}

		seen := map[string]bool{}
		for _, e := range mistake.episodes {
			if order := m.usage.order[e.Conversation]; order < to && !seen[e.Unit] && order >= from {
				repeats = append(repeats, e)
			}
			seen[e.Unit] = true
		}
	}

	return repeats
}

func (r *tally) countRepeat(e *episode, lessons []*model.Lesson) {
	foretells := func(l *model.Lesson) bool { return feature.Triggered(e.step().Move, l.When.Triggers) }
	lessons = model.Filter(lessons, func(l *model.Lesson) bool {
		isAboutIt := feature.FailsWith(*e.step().Move, l.When.Errors) || e.missingFile != "" && foretells(l)
		return model.Admits(l.TaskTypes, e.TaskType) && isAboutIt
	})

	r.Repeats++
	switch {
	case slices.ContainsFunc(lessons, func(l *model.Lesson) bool { return len(l.Actions) > 0 }):
		r.Fixed++
	case len(lessons) > 0:
		r.Warned++
	}

	if slices.ContainsFunc(lessons, foretells) {
		r.Beforehand++
	}
}

func (r *tally) countSoundSteps(c *mining.Conversation, lessons []*model.Lesson) {
	var triggers []model.Trigger
	for _, l := range lessons {
		if model.Admits(l.TaskTypes, c.TaskType) {
			triggers = append(triggers, l.When.Triggers...)
		}
	}

	for _, step := range c.Steps {
		if step.Failed || step.Refused {
			continue
		}

		r.SoundSteps++
		if feature.Triggered(step.Move, triggers) {
			r.Interrupted++
		}
	}
}
