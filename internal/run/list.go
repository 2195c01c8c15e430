// Package run stores what agents did, and finds it again.
package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/outline"
)

// Similar finds runs by the meaning of their tasks.
func (s *Service) Similar(ctx context.Context, p *db.Project, r wire.SimilarRequest) (wire.Page[wire.SimilarRun], error) {
	capture.CleanIDs(&r.AgentType, &r.TaskType)
	r.Text = capture.Clean(r.Text)
	text, _ := feature.Input(map[string]any{"task": r.Text})
	r.K = cmp.Or(r.K, defaultSimilar)
	if text == "" {
		return wire.Page[wire.SimilarRun]{}, model.Errorf(model.ErrInvalid, "text: must not be blank")
	}

	vector, err := s.Embedder.One(ctx, text)
	if err != nil {
		return wire.Page[wire.SimilarRun]{}, err
	}
	return db.Whole(findSimilar(ctx, p, s.Embedder.Name(), vector, r))
}

const (
	defaultSimilar = 5

	// A list outlines this many of the latest runs that no cycle has, and reads at most this many stored bytes for that at a time.
	freshRuns, freshBytes = 200, 1 << 20

	cachedOutlines = 4096
)

type outlineKey struct{ project, run string }

// Service lists and searches runs. It is safe for concurrent use.
type Service struct {
	Embedder *embedding.Cached
	outlines *expirable.LRU[outlineKey, model.Outline]
}

// NewService returns one with an empty cache.
func NewService(embedder *embedding.Cached) *Service {
	return &Service{Embedder: embedder, outlines: expirable.NewLRU[outlineKey, model.Outline](cachedOutlines, nil, 0)}
}

// Purge empties the cache.
func (s *Service) Purge() { s.outlines.Purge() }

// List lists the runs that pass a filter, the latest first. Package history answers its search and its file.
func (s *Service) List(ctx context.Context, p *db.Project, w db.Window, filter wire.RunFilter) (wire.RunList, error) {
	if err := checkRunFilter(filter); err != nil {
		return wire.RunList{}, err
	}

	fresh, unlisted, err := s.freshOutlines(ctx, p)
	if err != nil {
		return wire.RunList{}, err
	}

	page, err := listOutlines(ctx, p, w, filter, fresh)
	return wire.RunList{Items: page.Items, Next: page.Next, Unlisted: unlisted}, err
}

// Narrowing returns what a filter asks apart from its search and its file, or nil if that is nothing.
func (s *Service) Narrowing(ctx context.Context, p *db.Project, filter wire.RunFilter) (*Narrowing, error) {
	if filter.Search, filter.File = "", ""; filter == (wire.RunFilter{}) {
		return nil, nil
	}
	if err := checkRunFilter(filter); err != nil {
		return nil, err
	}

	fresh, _, err := s.freshOutlines(ctx, p)
	return &Narrowing{filter, fresh}, err
}

func checkRunFilter(f wire.RunFilter) error {
	switch {
	case !slices.Contains([]wire.RunResult{"", wire.RunSucceeded, wire.RunFailed, wire.RunUnknown}, f.Outcome):
		return model.Errorf(model.ErrInvalid, "outcome: must be succeeded, failed or unknown")
	case !slices.Contains([]string{"", "errors", "corrections"}, f.With):
		return model.Errorf(model.ErrInvalid, "with: must be errors or corrections")
	default:
		return nil
	}
}

// freshOutlines outlines the latest runs that wait for a cycle, so that a person finds what an agent has just done. It counts the others.
func (s *Service) freshOutlines(ctx context.Context, p *db.Project) (fresh []model.Outline, others int, err error) {
	latest, total, err := unoutlinedRuns(ctx, p, feature.Version, freshRuns)
	if err != nil {
		return nil, 0, err
	}

	keys := map[string]outlineKey{}
	bytes := 0
	for _, run := range latest {
		key := outlineKey{p.Name, run.Key}
		if outline, isCached := s.outlines.Get(key); isCached {
			fresh = append(fresh, outline)
		} else if bytes < freshBytes {
			keys[run.ID] = key
			bytes += run.Size
		}
	}

	bodies, err := Bodies(ctx, p, model.SortedKeys(keys))
	if err != nil {
		return nil, 0, err
	}

	for _, stored := range bodies {
		// A record that cannot be read stays among the others, until a cycle sets it aside and says why.
		if record, err := capture.Read(stored.Body); err == nil {
			record.ID = stored.ID
			made := outline.Of(feature.Derive(&record))[0]
			s.outlines.Add(keys[stored.ID], made)
			fresh = append(fresh, made)
		}
	}

	return fresh, total - len(fresh), nil
}

// Missing lists the ids of the runs that are not stored, or that were never sent with the content asked about.
func Missing(ctx context.Context, p *db.Project, r wire.MissingRequest) (wire.Page[string], error) {
	for i, run := range r.Runs {
		if strings.ContainsRune(run.ID+run.Hash, 0) {
			return wire.Page[string]{}, model.Errorf(model.ErrInvalid, "runs[%d]: has a NUL character", i)
		}
	}

	ids, err := findMissing(ctx, p, r.Runs)
	return wire.Page[string]{Items: append([]string{}, ids...)}, err
}

// Show returns a run as stored.
func Show(ctx context.Context, p *db.Project, id string) (json.RawMessage, error) {
	body, err := LoadBody(ctx, p, id)
	if err != nil {
		return nil, err
	}
	return capture.WithVerdicts(body)
}

// ShowAll lists runs as stored, with the failures that their steps' outputs show.
func ShowAll(ctx context.Context, p *db.Project, w db.Window, agentType string) (wire.Page[json.RawMessage], error) {
	page, err := listBodies(ctx, p, w, agentType)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i], err = capture.WithVerdicts(page.Items[i])
	}
	return page, err
}

// Read returns a stored run, decoded.
func Read(ctx context.Context, p *db.Project, id string) (model.Record, error) {
	body, err := LoadBody(ctx, p, id)
	if err != nil {
		return model.Record{}, err
	}

	record, err := capture.Read(body)
	if err != nil {
		return model.Record{}, fmt.Errorf("read run %q: %w", id, err)
	}
	record.ID = id
	return record, nil
}
