package dream

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Service does the REM phase, and carries out what people decide about insights.
type Service struct {
	*core.Core
}

// Register adds the feature to the core.
func Register(c *core.Core) *Service {
	s := &Service{c}
	c.AddTables(Tables)
	return s
}

// ExportGraph returns the whole concept graph, with the served lessons.
func ExportGraph(ctx context.Context, p *db.Project) (wire.Graph, error) {
	concepts, edges, err := LoadGraph(ctx, p)
	if err != nil {
		return wire.Graph{}, err
	}

	served, err := lesson.All(ctx, p, wire.Trial, wire.Proven)
	return Export(concepts, edges, served), err
}

// DecideInsight applies or rejects an insight. Applying keeps it for good, and puts an untested one on trial.
// Rejecting retires its lesson. If seenAs is set, the decision is refused unless the insight still has that status.
func (s *Service) DecideInsight(ctx context.Context, p *db.Project, id string, apply bool, note string, seenAs wire.InsightStatus) (model.Insight, error) {
	var stored StoredInsight
	err := s.Lessons.Edit(ctx, p, func(e lesson.Editing) (err error) {
		if stored, err = loadInsight(ctx, e.Tx, id); err != nil {
			return err
		}
		insight := &stored.Insight
		if seenAs != "" && insight.Status != seenAs {
			return model.Errorf(model.ErrConflict, "nothing was changed: someone has %s this insight since the page was shown", insight.Status)
		}
		if insight.Status == wire.Rejected || apply && insight.Status == wire.Applied {
			return model.Errorf(model.ErrConflict, "insight %s is %s already", id, insight.Status)
		}

		insight.Status = wire.Rejected
		insight.Note = capture.Clean(note)
		if apply {
			insight.Status = wire.Applied
		}
		if l, absent := e.Find(insight.PatternID); !apply && absent == nil && !l.Blocks() {
			err = e.Retire(l, "its insight was rejected")
		} else if apply && stored.Lesson != nil {
			err = e.Enter(stored.Lesson, "an untested insight that a person applied")
			insight.PatternID = stored.Lesson.ID
			stored.Lesson = nil
		}

		if err != nil {
			return err
		}
		return saveInsights(ctx, e.Tx, stored)
	})
	return stored.Insight, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "concepts", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "concept_edges", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "dreams", Forgotten: table.IsDerived, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "insights", Forgotten: table.IsDerived,
		Expires: table.Expiry{After: table.InsightDays, Since: "created_at", Only: `insight->>'status' <> 'applied'`},
	},
}
