package service

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const defaultAdvice = 5

func (s *Service) embed(ctx context.Context) recall.Embed {
	return func(text string) ([]float32, error) {
		if vector, found := s.vectors.Get(text); found || text == "" {
			return vector, nil
		}
		vectors, err := s.embedder.Embed(ctx, []string{text})
		if err == nil {
			s.vectors.Add(text, vectors[text])
		}
		return vectors[text], err
	}
}

// Recall returns advice for a situation, less what its trials withhold.
func (p *Project) Recall(ctx context.Context, r wire.RecallRequest) (wire.Advice, error) {
	capture.CleanIDs(&r.AgentID, &r.AgentType, &r.TaskType, &r.TaskID, &r.ConversationID)
	r.Error = capture.Clean(r.Error)
	r.Input = capture.CleanObject(r.Input)
	if err := p.respellRecall(ctx, &r); err != nil {
		return wire.Advice{}, err
	}
	query := recall.QueryOf(r)

	catalogue, napping, err := p.catalogue(ctx)
	if err != nil {
		return wire.Advice{}, err
	}

	embed := p.embed(ctx)
	if r.ConversationID != "" {
		embed = p.embedAtOnce(ctx)
	}

	lessons, err := catalogue.Recall(query, cmp.Or(r.K, defaultAdvice), embed)
	if err != nil || r.Preview {
		return adviceOf("", lessons), err
	}
	if isForgotten, err := p.namesForgotten(ctx, r); err != nil || isForgotten {
		return adviceOf("", lessons), err
	}
	if napping {
		p.wakeNaps(ctx, wire.Wake{AgentID: cmp.Or(r.AgentID, r.AgentType), Reason: "a new task asked for advice"})
	}

	record := serving.Recall{ID: uuid.Must(uuid.NewV7()).String(), TaskID: cmp.Or(r.ConversationID, r.TaskID), Agent: query.Agent}
	lot, err := p.lotOf(ctx, &record, r, len(lessons) > 0)
	if err != nil {
		return wire.Advice{}, err
	}

	chanceOf := func(l *model.Lesson) float64 { return trial.Chance(l, p.settings.Trials) }
	served, draws := lot.Deal(lessons, chanceOf, trial.ChanceOfAdvice(p.settings.Trials))
	for _, draw := range draws {
		draw.AfterError = query.Error != ""
		draw.Via = query.Via()
		record.Draws = append(record.Draws, draw)
	}

	for _, l := range served {
		record.Advised = append(record.Advised, l.Mentions()...)
	}
	return adviceOf(record.ID, served), serving.SaveRecall(ctx, p.db, record)
}

// lotOf finds the occasion of a task that a recall belongs to, notes it in the record, and returns that occasion's lot.
//
// A retry keeps its task's draws. A task id that comes back after its run was taken in, or after a long silence,
// is drawn for anew. A conversation never is, since its agent remembers what it was told.
func (p *Project) lotOf(ctx context.Context, record *serving.Recall, r wire.RecallRequest, hasLessons bool) (trial.Lot, error) {
	const silence = 12 * time.Hour

	if record.TaskID == "" || !hasLessons || p.settings.Trials.Holdout == 0 {
		return trial.Lot{Project: p.db.Name, Task: cmp.Or(record.TaskID, record.ID)}, nil
	}

	occasion, err := serving.LatestOccasion(ctx, p.db, record.TaskID)
	if r.ConversationID == "" && (occasion.TakenIn || time.Since(occasion.LastCall) > silence) {
		occasion = serving.Occasion{Number: occasion.Number + 1}
	}

	record.Occasion = occasion.Number
	return trial.Lot{Project: p.db.Name, Task: trial.Task(record.TaskID, occasion.Number), Earlier: occasion.Draws}, err
}

func adviceOf(recallID string, lessons []*model.Lesson) wire.Advice {
	patterns := model.Public(lessons)
	return wire.Advice{RecallID: recallID, Patterns: patterns, Text: recall.Text(patterns, nil)}
}

// Review returns the served patterns that apply to an experience, which is not stored.
func (p *Project) Review(ctx context.Context, record []byte) (wire.Review, error) {
	parsed, err := capture.Parse(record, time.Now())
	if err != nil {
		return wire.Review{}, model.Errorf(model.ErrInvalid, "%w", err)
	}

	catalogue, _, err := p.catalogue(ctx)
	if err != nil {
		return wire.Review{}, err
	}
	patterns, err := catalogue.Review(feature.Derive(&parsed.Experience), p.embed(ctx))
	return wire.Review{Patterns: patterns}, err
}

// Similar finds runs by the meaning of their tasks.
func (p *Project) Similar(ctx context.Context, r wire.SimilarRequest) (wire.Page[wire.SimilarRun], error) {
	capture.CleanIDs(&r.AgentType, &r.TaskType)
	r.Text = capture.Clean(r.Text)
	text, _ := feature.Input(map[string]any{"task": r.Text})
	r.K = cmp.Or(r.K, defaultAdvice)
	if text == "" {
		return wire.Page[wire.SimilarRun]{}, model.Errorf(model.ErrInvalid, "text: must not be blank")
	}

	vector, err := p.embed(ctx)(text)
	if err != nil {
		return wire.Page[wire.SimilarRun]{}, err
	}
	return whole(run.FindSimilar(ctx, p.db, p.embedder.Name(), vector, r))
}
