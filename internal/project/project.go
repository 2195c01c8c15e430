// Package project holds what is done to a project as a whole: naming, renaming and merging it, export, forget and reset.
// Each feature takes part through the tables that it declares.
package project

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Service is safe for concurrent use.
type Service struct {
	Pool    *db.Pool
	Tables  table.Set
	Cycles  *cycle.Service
	Lessons *lesson.Service
	// PurgeCaches makes the process drop what it remembers of runs, after some were deleted or moved.
	PurgeCaches func()

	// aliases spares every request a query.
	aliases atomic.Pointer[aliasTable]
	loading singleflight.Group
}

// Open checks a name, which may be an alias. The project itself is made by its first write.
func (s *Service) Open(name string) (*db.Project, error) {
	err := model.CheckProject(name)
	if err == nil {
		name, err = s.Canonical(name)
	}
	return s.Pool.Project(name), err
}

// List lists every project that the caller may know of.
func (s *Service) List(ctx context.Context) (wire.Page[wire.Project], error) {
	projects, err := cycle.Projects(ctx, s.Pool)
	caller, _ := access.CallerOf(ctx)
	return db.Whole(model.Filter(projects, func(p wire.Project) bool { return caller.May(p.Name, access.AllScopes...) }), err)
}
