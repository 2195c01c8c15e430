package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/recall"
	"github.com/nightlearn/nightlearn/internal/learn/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

const defaultAdvice = 5

func (s *Service) embed(ctx context.Context) recall.Embed {
	return func(text string) ([]float32, error) {
		if meaning, found := s.meanings.Get(text); found || text == "" {
			return meaning, nil
		}
		vectors, err := s.embedder.Embed(ctx, []string{text})
		if err == nil {
			s.meanings.Add(text, vectors[text])
		}
		return vectors[text], err
	}
}

// Recall returns advice for a situation, less what its trials withhold.
func (p *Project) Recall(ctx context.Context, r client.RecallRequest) (client.Advice, error) {
	capture.CleanIDs(&r.AgentID, &r.AgentType, &r.TaskType, &r.TaskID)
	r.Error = capture.Clean(r.Error)
	r.Input = capture.CleanObject(r.Input)
	query := recall.QueryOf(r)

	catalogue, napping, err := p.catalogue(ctx)
	if err != nil {
		return client.Advice{}, err
	}
	lessons, err := catalogue.Recall(query, cmp.Or(r.K, defaultAdvice), p.embed(ctx))
	if err != nil || r.Preview {
		return adviceOf("", lessons), err
	}
	if napping {
		p.wakeNaps(ctx, client.Wake{AgentID: cmp.Or(r.AgentID, r.AgentType), Reason: "a new task asked for advice"})
	}
	record := store.Recall{ID: uuid.Must(uuid.NewV7()).String(), TaskID: r.TaskID, Agent: query.Agent}
	served, err := p.draw(ctx, &record, lessons)
	if err != nil {
		return client.Advice{}, err
	}
	return adviceOf(record.ID, served), p.db.SaveRecall(ctx, record)
}

func adviceOf(recallID string, lessons []*model.Lesson) client.Advice {
	patterns := model.Public(lessons)
	return client.Advice{RecallID: recallID, Patterns: patterns, Text: recall.Text(patterns, nil)}
}

// draw withholds lessons at random. Their places stay empty, or the arms would differ in more than one lesson.
func (p *Project) draw(ctx context.Context, record *store.Recall, lessons []*model.Lesson) (served []*model.Lesson, err error) {
	// A task keeps its draw even when the holdout has changed since its first call.
	var earlier []model.Draw
	if record.TaskID != "" && len(lessons) > 0 && p.settings.Trials.Holdout > 0 {
		if earlier, err = p.db.TaskDraws(ctx, record.TaskID); err != nil {
			return nil, err
		}
	}
	for _, l := range lessons {
		draw := trial.Draw(l, p.db.Name, cmp.Or(record.TaskID, record.ID), p.settings.Trials)
		if i := slices.IndexFunc(earlier, func(d model.Draw) bool { return d.PatternID == l.ID }); i >= 0 {
			draw = earlier[i]
		}
		if record.Draws = append(record.Draws, draw); draw.Served {
			served, record.Advised = append(served, l), append(record.Advised, l.Mentions()...)
		}
	}
	return served, nil
}

// Review returns the served patterns that apply to an experience, which is not stored.
func (p *Project) Review(ctx context.Context, record []byte) (client.Review, error) {
	parsed, err := capture.Parse(record, time.Now())
	if err != nil {
		return client.Review{}, model.Errorf(model.ErrInvalid, "%w", err)
	}
	catalogue, _, err := p.catalogue(ctx)
	if err != nil {
		return client.Review{}, err
	}
	patterns, err := catalogue.Review(feature.Derive(&parsed.Experience), p.embed(ctx))
	return client.Review{Patterns: patterns}, err
}

// Similar finds runs by the meaning of their tasks.
func (p *Project) Similar(ctx context.Context, r client.SimilarRequest) (client.Page[client.SimilarRun], error) {
	capture.CleanIDs(&r.AgentType, &r.TaskType)
	r.Text = capture.Clean(r.Text)
	text, _ := feature.Input(map[string]any{"task": r.Text})
	if r.K = cmp.Or(r.K, defaultAdvice); text == "" {
		return client.Page[client.SimilarRun]{}, model.Errorf(model.ErrInvalid, "text: must not be blank")
	}
	meaning, err := p.embed(ctx)(text)
	if err != nil {
		return client.Page[client.SimilarRun]{}, err
	}
	return whole(p.db.Similar(ctx, p.embedder.Name(), meaning, r))
}
