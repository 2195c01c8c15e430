// Package service holds each use case once. The HTTP API, and through it the CLI, are thin doors onto it.
package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/starter"
)

const cachedProjects, cachedTexts = 256, 4096

// Window is a place in a list.
type Window = db.Window

// Service is safe for concurrent use.
type Service struct {
	// Unscheduled says that no schedule is meant to be there, as in the demo.
	Unscheduled bool
	// CheckDisk, if set, looks at the disk of a database on this machine. It works while that database is down.
	CheckDisk func() error

	monitor  *monitor.Monitor
	settings *config.Config
	store    *db.Pool
	starter  *starter.Starter
	embedder embedding.Embedder
	singles  *gatherer
	secrets  *taskSecrets

	catalogues *lru.Cache[string, catalogue]
	vectors    *lru.Cache[string, []float32]
	spellings  *lru.Cache[spellingKey, string]
	outlines   *lru.Cache[outlineKey, model.Outline]
	aliases    aliasCache
	// lastRecall is a time in Unix nanoseconds.
	lastRecall atomic.Int64
	loading    singleflight.Group
	// waking is held while naps are being woken in the background.
	waking sync.Mutex
}

// New wires a service. Capture and recall never wait for the starter, so they work while Temporal is down.
func New(settings *config.Config, st *db.Pool, start *starter.Starter, embedder embedding.Embedder) (*Service, error) {
	catalogues, errCatalogues := lru.New[string, catalogue](cachedProjects)
	vectors, errVectors := lru.New[string, []float32](cachedTexts)
	spellings, errSpellings := lru.New[spellingKey, string](cachedSpellings)
	outlines, errOutlines := lru.New[outlineKey, model.Outline](cachedOutlines)
	secrets, errSecrets := simplelru.NewLRU[[2]string, *redact.Known](tasksWithSecrets, nil)
	m, errMonitor := monitor.New(settings)

	s := &Service{
		settings: settings, store: st, starter: start, embedder: embedder, monitor: m,
		catalogues: catalogues, vectors: vectors, spellings: spellings, outlines: outlines,
		singles: &gatherer{queues: map[string][]queued{}}, secrets: &taskSecrets{byTask: secrets},
	}
	return s, errors.Join(errCatalogues, errVectors, errSpellings, errOutlines, errSecrets, errMonitor)
}

// Project is the service as one project sees it.
type Project struct {
	*Service
	db *db.Project
}

// Project checks the name, which may be an alias. The project is made by its first write.
func (s *Service) Project(name string) (*Project, error) {
	err := model.CheckProject(name)
	if err == nil {
		name, err = s.Canonical(name)
	}
	return &Project{Service: s, db: s.store.Project(name)}, err
}

// Projects lists every project that the caller may know of.
func (s *Service) Projects(ctx context.Context) (wire.Page[wire.Project], error) {
	projects, err := cycle.Projects(ctx, s.store)

	caller, _ := CallerOf(ctx)
	return whole(model.Filter(projects, func(p wire.Project) bool { return caller.May(p.Name, allScopes...) }), err)
}

// Ready returns nil once a cycle could run.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.checkRoom(ctx); err != nil {
		return model.Errorf(model.ErrUnavailable, "%w", err)
	}

	attended, err := s.store.Attended(ctx, s.starter.TaskQueue)
	if err != nil {
		return model.Errorf(model.ErrUnavailable, "PostgreSQL does not answer: %w", err)
	}
	return s.starter.CheckWorker(ctx, attended)
}

func (s *Service) checkRoom(ctx context.Context) error {
	if s.CheckDisk != nil {
		if err := s.CheckDisk(); err != nil {
			return err
		}
	}

	err := s.store.CheckRoom(ctx)
	if err != nil && !errors.Is(err, model.ErrNoRoom) {
		return fmt.Errorf("PostgreSQL does not answer: %w", err)
	}
	return err
}

// IsOutage reports whether an error may pass if the request is made again later.
func IsOutage(err error) bool { return errors.Is(err, model.ErrUnavailable) || db.IsTransient(err) }

// whole is a list that fits on one page.
func whole[T any](items []T, err error) (wire.Page[T], error) {
	return wire.Page[T]{Items: model.NotNil(items)}, err
}
