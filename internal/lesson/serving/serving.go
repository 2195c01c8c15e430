// Package serving answers requests for advice. It records what each task was told and what was withheld, for the trials.
package serving

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/singleflight"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/lesson/snapshot"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// namesForgotten reports whether the record of a recall would bring back a forgotten text or task.
func (s *Service) namesForgotten(ctx context.Context, p *db.Project, r wire.RecallRequest) (bool, error) {
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p)
	return forgotten.Covers("", r.TaskID, nil) || forgotten.HasTextIn(r.AgentID, r.AgentType, r.TaskID, r.ConversationID), err
}

// Snapshot returns the served lessons, for hooks to fall back on.
func (s *Service) Snapshot(ctx context.Context, p *db.Project) ([]byte, error) {
	served, errServed := lesson.All(ctx, p, wire.Trial, wire.Proven)
	checked, errChecked := lesson.WithChecks(ctx, p)
	if err := errors.Join(errServed, errChecked); err != nil {
		return nil, err
	}

	// The rules that stand in a file are not served, but the hooks need those that are enforced.
	lessons := append(lifecycle.WithoutHazards(served), model.Filter(checked, func(l *model.Lesson) bool { return l.IsInFile() && l.IsEnforced() })...)
	for _, l := range lessons {
		l.Serving = &model.Serving{Chance: trial.Chance(l, s.Settings.Trials), ChanceOfAdvice: trial.ChanceOfAdvice(s.Settings.Trials), Project: p.Name}
	}
	return snapshot.Encode(lessons)
}

const cachedProjects = 256

// Service is safe for concurrent use. It never waits for Temporal.
type Service struct {
	Settings  *config.Config
	Embedder  *embedding.Cached
	Spellings *run.Spellings
	// LoadRanker returns the project's ranker. Package ranking replaces the plain one.
	LoadRanker func(context.Context, *db.Project) (recall.Ranker, error)
	// WakeNaps is called when a task begins while an idle cycle is running.
	WakeNaps func(context.Context, wire.Wake)

	catalogues *expirable.LRU[string, cachedCatalogue]
	loading    singleflight.Group
	// lastRecall is a time in Unix nanoseconds.
	lastRecall atomic.Int64
}

// NewService returns one that ranks plainly.
func NewService(settings *config.Config, embedder *embedding.Cached, spellings *run.Spellings) *Service {
	return &Service{
		Settings: settings, Embedder: embedder, Spellings: spellings, catalogues: expirable.NewLRU[string, cachedCatalogue](cachedProjects, nil, 0),
		LoadRanker: func(context.Context, *db.Project) (recall.Ranker, error) { return recall.PlainRanker{}, nil },
	}
}

// IdleFor returns how long ago the last recall was.
func (s *Service) IdleFor() time.Duration { return time.Since(time.Unix(0, s.lastRecall.Load())) }

// Purge drops the lessons that are kept in memory.
func (s *Service) Purge() { s.catalogues.Purge() }

func (s *Service) embed(ctx context.Context) recall.Embed {
	return func(text string) ([]float32, error) { return s.Embedder.One(ctx, text) }
}

// Pick returns the lessons for a query. It withholds none, and records nothing.
func (s *Service) Pick(ctx context.Context, p *db.Project, q recall.Query) (lessons []*model.Lesson, napping bool, err error) {
	catalogue, napping, err := s.catalogue(ctx, p)
	if err != nil {
		return nil, false, err
	}

	// A hook would not wait for the model to load, so meanwhile it goes without the text's meaning.
	embed := s.embed(ctx)
	if q.IsFromHook && !s.Embedder.Rouse() {
		embed = recall.NoMeaning
	}
	lessons, err = catalogue.Recall(q, embed)
	return lessons, napping, err
}

// Recall returns advice for a situation, less what its trials withhold.
func (s *Service) Recall(ctx context.Context, p *db.Project, r wire.RecallRequest) (wire.Advice, error) {
	capture.CleanIDs(&r.AgentID, &r.AgentType, &r.TaskType, &r.TaskID, &r.ConversationID)
	r.Error = capture.Clean(r.Error)
	r.Input = capture.CleanObject(r.Input)
	if err := s.Spellings.RespellRecall(ctx, p, &r); err != nil {
		return wire.Advice{}, err
	}
	query := recall.QueryOf(r)
	lessons, napping, err := s.Pick(ctx, p, query)
	if err != nil || r.Preview {
		return adviceOf("", lessons), err
	}
	if isForgotten, err := s.namesForgotten(ctx, p, r); err != nil || isForgotten {
		return adviceOf("", lessons), err
	}
	if napping {
		s.WakeNaps(ctx, wire.Wake{AgentID: cmp.Or(r.AgentID, r.AgentType), Reason: "a new task asked for advice"})
	}

	record := Recall{ID: uuid.Must(uuid.NewV7()).String(), TaskID: cmp.Or(r.ConversationID, r.TaskID), Agent: query.Agent}
	lot, err := s.lotOf(ctx, p, &record, r, len(lessons) > 0)
	if err != nil {
		return wire.Advice{}, err
	}

	chanceOf := func(l *model.Lesson) float64 { return trial.Chance(l, s.Settings.Trials) }
	served, draws := lot.Deal(lessons, chanceOf, trial.ChanceOfAdvice(s.Settings.Trials))
	for _, draw := range draws {
		draw.AfterError = query.Error != ""
		draw.Via = query.Via()
		record.Draws = append(record.Draws, draw)
	}

	for _, l := range served {
		record.Advised = append(record.Advised, l.Mentions()...)
	}
	return adviceOf(record.ID, served), saveRecall(ctx, p, record)
}

// lotOf returns the lot that decides which lessons this recall withholds. A task id may be used again, so each use of it is numbered as an occasion.
//
// A retry keeps its task's draws. A task id that comes back after its run was taken in, or after a long silence,
// is drawn for anew. A conversation never is, since its agent remembers what it was told.
func (s *Service) lotOf(ctx context.Context, p *db.Project, record *Recall, r wire.RecallRequest, hasLessons bool) (trial.Lot, error) {
	const silence = 12 * time.Hour

	if record.TaskID == "" || !hasLessons || s.Settings.Trials.Holdout == 0 {
		return trial.Lot{Project: p.Name, Task: cmp.Or(record.TaskID, record.ID)}, nil
	}

	occasion, err := latestOccasion(ctx, p, record.TaskID)
	if r.ConversationID == "" && (occasion.TakenIn || time.Since(occasion.LastCall) > silence) {
		occasion = Occasion{Number: occasion.Number + 1}
	}

	record.Occasion = occasion.Number
	return trial.Lot{Project: p.Name, Task: trial.Task(record.TaskID, occasion.Number), Earlier: occasion.Draws}, err
}

func adviceOf(recallID string, lessons []*model.Lesson) wire.Advice {
	patterns := model.Public(lessons)
	return wire.Advice{RecallID: recallID, Patterns: patterns, Text: recall.Text(patterns, nil)}
}

// Review returns the served lessons that apply to a run, which is not stored.
func (s *Service) Review(ctx context.Context, p *db.Project, record []byte) (wire.Review, error) {
	parsed, err := capture.Parse(record, time.Now())
	if err != nil {
		return wire.Review{}, model.Errorf(model.ErrInvalid, "%w", err)
	}

	catalogue, _, err := s.catalogue(ctx, p)
	if err != nil {
		return wire.Review{}, err
	}
	patterns, err := catalogue.Review(feature.Derive(&parsed.Record), s.embed(ctx))
	return wire.Review{Patterns: patterns}, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "recalls", Forgotten: table.OfTask + ` OR ` + table.Mentions("f.spellings || f.remnants"),
		OfAgent: `agent_type = $2`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
	{
		Name: "observations", Forgotten: `t.run_id = ANY(f.runs) OR t.pattern_id = ANY(f.patterns) OR ` + table.HasText,
		OfAgent: `agent_type = $2`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
}
