package ranking

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Service trains, serves and rolls back a project's ranker.
type Service struct {
	*core.Core
}

// Register adds the feature to the core.
func Register(c *core.Core) *Service {
	s := &Service{c}
	c.AddTables(Tables)
	c.Advice.LoadRanker = s.load
	c.Phases.AfterMining = append(c.Phases.AfterMining, s.improve)
	return s
}

// Versions lists the versions of recall's ranking.
func Versions(ctx context.Context, p *db.Project) (wire.Page[wire.Ranking], error) {
	return db.Whole(list(ctx, p))
}

// RollBack makes a version that ranks as an earlier one did. Only tasks from now on can replace it.
func (s *Service) RollBack(ctx context.Context, p *db.Project, r wire.RankingRollback) (report wire.Ranking, err error) {
	err = p.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		versions, err := list(ctx, tx)
		if err != nil {
			return err
		} else if len(versions) == 0 {
			return model.Errorf(model.ErrConflict, "the ranking has no version yet, so there is nothing to roll back")
		}

		var ranker Ranker
		wanted := *cmp.Or(r.Version, new(versions[0].Version-1))
		if wanted > 0 {
			if ranker, err = rankerAt(ctx, tx, s.Embedder.Name(), wanted); err != nil {
				return err
			}
		}
		report, err = save(ctx, tx, s.Embedder.Name(), progress.Digested, ranker, wire.Ranking{Reason: fmt.Sprint("rolled back to version ", wanted)})
		return err
	})
	return report, err
}

// inUse is a trained ranker with the concept graph that it weighs.
type inUse struct {
	ranker Ranker
	graph  *Graph
}

func (r inUse) Adapt(agent string, meaning []float32) []float32 {
	return r.ranker.Adapter.Apply(agent, meaning)
}

func (r inUse) Scores(s recall.Shortlist) []float64 { return r.ranker.Scores(s, r.graph) }

func (s *Service) load(ctx context.Context, p *db.Project) (recall.Ranker, error) {
	ranker, _, err := loadRanker(ctx, p, s.Embedder.Name())
	if err != nil || ranker.Paths == nil {
		return inUse{ranker: ranker}, err
	}

	concepts, edges, err := dream.LoadGraph(ctx, p)
	return inUse{ranker, NewGraph(concepts, edges)}, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "rankings", Forgotten: table.WithAnyRun, IsRemade: true},
}
