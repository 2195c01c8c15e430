package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/ranking"
	"github.com/nightlearn/nightlearn/internal/run"
)

// catalogue is a project's served lessons as of a head.
type catalogue struct {
	*recall.Catalogue
	head db.Head
}

// catalogue checks the project's revision on every call, so no process serves a pattern that has been retired.
func (p *Project) catalogue(ctx context.Context) (c *recall.Catalogue, napping bool, err error) {
	p.lastRecall.Store(time.Now().UnixNano())

	head, napping, err := p.db.Head(ctx)
	if err != nil {
		return nil, false, err
	}

	cached, found := p.catalogues.Get(p.db.Name)
	if found && cached.head == head {
		return cached.Catalogue, napping, nil
	}
	if !found || cached.head.Lineage != head.Lineage || cached.head.Revision > head.Revision {
		cached = catalogue{&recall.Catalogue{}, db.Head{Revision: -1}}
	}

	// Callers share one load, which must outlast the first of them.
	loaded, err, _ := p.loading.Do(fmt.Sprint(p.db.Name, head), func() (any, error) {
		c, err := p.refresh(context.WithoutCancel(ctx), cached)
		if err == nil {
			p.catalogues.Add(p.db.Name, catalogue{c, head})
		}
		return c, err
	})
	return loaded.(*recall.Catalogue), napping, err
}

// refresh builds a catalogue from an older one, and the lessons that were written since.
func (p *Project) refresh(ctx context.Context, old catalogue) (*recall.Catalogue, error) {
	contents := recall.Contents{Embedder: p.embedder.Name()}
	ids, errIDs := lesson.ServedIDs(ctx, p.db)
	written, errLessons := lesson.ServedSince(ctx, p.db, old.head.Revision)
	vectors, errVectors := lesson.Vectors(ctx, p.db, contents.Embedder, old.head.Revision)
	topics, errTopics := run.Topics(ctx, p.db)
	ranker, _, errRanker := ranking.LoadRanker(ctx, p.db, contents.Embedder)
	if err := errors.Join(errIDs, errLessons, errVectors, errTopics, errRanker); err != nil {
		return nil, err
	}

	contents.Vectors = vectors
	contents.Topics = topics
	contents.Ranker = ranker
	byID := make(map[string]*model.Lesson, len(ids))
	for _, l := range append(lifecycle.WithoutHazards(written), old.Lessons...) {
		byID[l.ID] = cmp.Or(byID[l.ID], l)
	}

	for _, id := range ids {
		if byID[id] != nil {
			contents.Lessons = append(contents.Lessons, byID[id])
		}
		if vectors[id] == nil {
			vectors[id] = old.Vectors[id]
		}
	}

	if ranker.Paths != nil {
		concepts, edges, err := dream.LoadGraph(ctx, p.db)
		if err != nil {
			return nil, err
		}
		contents.Graph = ranking.NewGraph(concepts, edges)
	}
	return recall.NewCatalogue(contents), nil
}

// Rankings lists the versions of recall's ranking.
func (p *Project) Rankings(ctx context.Context) (wire.Page[wire.Ranking], error) {
	return whole(ranking.List(ctx, p.db))
}

// RollBackRanking makes a version that ranks as an earlier one did. Only tasks from now on can replace it.
func (p *Project) RollBackRanking(ctx context.Context, r wire.RankingRollback) (report wire.Ranking, err error) {
	err = p.db.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		versions, err := ranking.List(ctx, tx)
		if err != nil {
			return err
		} else if len(versions) == 0 {
			return model.Errorf(model.ErrConflict, "the ranking has no version yet, so there is nothing to roll back")
		}

		var ranker ranking.Ranker
		wanted := *cmp.Or(r.Version, new(versions[0].Version-1))
		if wanted > 0 {
			if ranker, err = ranking.RankerAt(ctx, tx, p.embedder.Name(), wanted); err != nil {
				return err
			}
		}
		report, err = ranking.Save(ctx, tx, p.embedder.Name(), progress.Digested, ranker, wire.Ranking{Reason: fmt.Sprint("rolled back to version ", wanted)})
		return err
	})
	return report, err
}
