package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const listedConversations = 50

// MaxTurns is how many of a conversation's runs are read.
const MaxTurns = 1000

// Conversations lists the latest that asked for advice.
func Conversations(ctx context.Context, p *db.Project) (wire.Page[wire.Conversation], error) {
	return db.Whole(loadConversations(ctx, p, listedConversations))
}

// ConversationAdvice says what the agent was told in a conversation, what was withheld, and what it followed.
func ConversationAdvice(ctx context.Context, p *db.Project, id string) (wire.ConversationAdvice, error) {
	id, err := conversationNamed(ctx, p, id)
	if err != nil {
		return wire.ConversationAdvice{}, err
	}

	story, err := ConversationStoryOf(ctx, p, id)
	return story.Advice, err
}

// ConversationStory is a conversation's runs, with the advice that it got.
type ConversationStory struct {
	Advice wire.ConversationAdvice
	// Turns are in the order that they began, and include those of subagents.
	Turns []Turn
}

// Turn is one run of a conversation.
type Turn struct {
	Record *model.Record
	Run    *model.Run

	isEarlier bool
}

// endedBefore reports whether the turn is known to have been over at a time.
func (t Turn) endedBefore(at time.Time) bool {
	lasted := t.Record.Execution.Duration
	return t.isEarlier || lasted != nil && t.Record.Timestamp.Add(time.Duration(*lasted)*time.Millisecond).Before(at)
}

// ConversationStoryOf returns the story of a conversation, or of any other task.
func ConversationStoryOf(ctx context.Context, p *db.Project, id string) (ConversationStory, error) {
	recalls, errRecalls := dealtIn(ctx, p, id)
	turns, errTurns := turnsOf(ctx, p, id)
	if err := errors.Join(errRecalls, errTurns); err != nil {
		return ConversationStory{}, err
	}
	if len(recalls)+len(turns) == 0 {
		return ConversationStory{}, model.Errorf(model.ErrNotFound, "project %s has no conversation %q", p.Name, id)
	}

	advice := wire.ConversationAdvice{ID: id, Turns: len(turns)}
	var all model.Record
	for _, turn := range turns {
		advice.AgentType = cmp.Or(advice.AgentType, turn.Run.Agent)
		advice.Task = cmp.Or(advice.Task, turn.Run.Text)
		all.Context.PatternsUsed = append(all.Context.PatternsUsed, turn.Record.Context.PatternsUsed...)
	}

	gathered := gatherAdvice(&all, recalls)
	advice.Control = gathered.Control
	advice.Items = gathered.Items
	return ConversationStory{advice, turns}, judgeConduct(ctx, p, advice.Items, turns)
}

// conversationNamed completes the start of an id.
func conversationNamed(ctx context.Context, p *db.Project, start string) (string, error) {
	ids, err := conversationsFrom(ctx, p, start)
	switch {
	case err != nil || len(ids) == 0 || ids[0] == start:
		return start, err
	case len(ids) > 1:
		return "", model.Errorf(model.ErrInvalid, "%q is the start of both %s and %s", start, ids[0], ids[1])
	default:
		return ids[0], nil
	}
}

func turnsOf(ctx context.Context, p *db.Project, conversation string) ([]Turn, error) {
	stored, err := loadTurns(ctx, p, conversation)
	if err != nil {
		return nil, err
	}

	var turns []Turn
	for _, s := range stored {
		record, err := capture.Read(s.Body)
		if err != nil {
			return nil, fmt.Errorf("read run %q of conversation %q: %w", s.ID, conversation, err)
		}
		record.ID = s.ID
		turns = append(turns, Turn{Record: &record, Run: feature.Derive(&record), isEarlier: s.IsEarlier})
	}

	slices.SortStableFunc(turns, func(a, b Turn) int { return a.Record.Timestamp.Compare(b.Record.Timestamp) })
	return turns, nil
}

// judgeConduct checks whether the agent followed each lesson, from the turn in which it was shown.
func judgeConduct(ctx context.Context, p *db.Project, items []wire.Told, turns []Turn) error {
	var ids []string
	var times []time.Time
	for _, told := range items {
		ids = append(ids, told.PatternID)
		times = append(times, cmp.Or(told.At, time.Now()))
	}

	lessons, err := lessonsAsOf(ctx, p, ids, times)
	for i := range items {
		if told, l := &items[i], lessons[items[i].PatternID]; l != nil {
			judge(told, l, turnsSince(*told, turns))
		}
	}
	return err
}

// turnsSince returns the runs that a lesson could bear on. One that only a transcript names has no time, but its turn says where it came.
func turnsSince(told wire.Told, turns []Turn) (runs []*model.Run) {
	if told.At.IsZero() {
		turns = turns[max(0, slices.IndexFunc(turns, func(t Turn) bool { return slices.Contains(t.Record.Context.PatternsUsed, told.PatternID) })):]
	}

	for _, turn := range turns {
		if told.At.IsZero() || !turn.endedBefore(told.At) {
			runs = append(runs, turn.Run)
		}
	}
	return runs
}

// judge reads some runs as one, and notes what they did about a lesson.
func judge(told *wire.Told, l *model.Lesson, runs []*model.Run) {
	told.Pattern = new(l.Public())

	var joined model.Run
	places := []*wire.StepPlace{nil}
	for _, run := range runs {
		joined.Steps = append(joined.Steps, run.Steps...)
		joined.Actions = model.Set(slices.Concat(joined.Actions, run.Actions)...)
		for i := range run.Steps {
			places = append(places, &wire.StepPlace{RunID: run.ID, Step: i + 1})
		}
	}
	if len(runs) == 1 {
		joined = *runs[0]
	}

	if len(runs) > 0 {
		told.Followed = conduct.Followed(&joined, l, told.Moment)
		told.ErrorStep, told.ActionStep = conduct.Locate(&joined, l)
		told.ErrorAt, told.ActionAt = places[told.ErrorStep], places[told.ActionStep]
	}
}
