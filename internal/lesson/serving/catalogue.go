package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// cachedCatalogue is a project's served lessons as of a head.
type cachedCatalogue struct {
	*recall.Catalogue
	head db.Head
}

// catalogue returns the project's served lessons. It checks the project's revision on every call, so a retired lesson is never served from the cache.
func (s *Service) catalogue(ctx context.Context, p *db.Project) (c *recall.Catalogue, napping bool, err error) {
	s.lastRecall.Store(time.Now().UnixNano())

	head, napping, err := p.Head(ctx)
	if err != nil {
		return nil, false, err
	}

	cached, found := s.catalogues.Get(p.Name)
	if found && cached.head == head {
		return cached.Catalogue, napping, nil
	}
	if !found || cached.head.Lineage != head.Lineage || cached.head.Revision > head.Revision {
		cached = cachedCatalogue{&recall.Catalogue{}, db.Head{Revision: -1}}
	}

	// Concurrent callers share this load, so it goes on even if the first of them gives up.
	loaded, err, _ := s.loading.Do(fmt.Sprint(p.Name, head), func() (any, error) {
		c, err := s.refresh(context.WithoutCancel(ctx), p, cached)
		if err == nil {
			s.catalogues.Add(p.Name, cachedCatalogue{c, head})
		}
		return c, err
	})
	return loaded.(*recall.Catalogue), napping, err
}

// refresh builds a catalogue from an older one, and the lessons that were written since.
func (s *Service) refresh(ctx context.Context, p *db.Project, old cachedCatalogue) (*recall.Catalogue, error) {
	contents := recall.Contents{Embedder: s.Embedder.Name()}
	ids, errIDs := lesson.ServedIDs(ctx, p)
	written, errLessons := lesson.ServedSince(ctx, p, old.head.Revision)
	vectors, errVectors := lesson.Vectors(ctx, p, contents.Embedder, old.head.Revision)
	topics, errTopics := run.Topics(ctx, p)
	ranker, errRanker := s.LoadRanker(ctx, p)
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

	return recall.NewCatalogue(contents), nil
}

// Prepare loads a project's lessons ahead of its first recall.
func (s *Service) Prepare(ctx context.Context, p *db.Project) error {
	_, _, err := s.catalogue(ctx, p)
	return err
}
