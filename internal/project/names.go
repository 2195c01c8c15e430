package project

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// aliasAge is how long aliases are cached. So it is also how long a process may miss a rename that another process made.
	aliasAge   = time.Second
	aliasLimit = 5 * time.Second
)

type aliasTable struct {
	projects map[string]string
	read     time.Time
}

// Canonical returns the project that a name stands for, which is nearly always that name.
func (s *Service) Canonical(name string) (string, error) {
	table := s.aliases.Load()
	if table == nil || time.Since(table.read) > aliasAge {
		// Concurrent callers share this query, so none of them may cancel it.
		loaded, err, _ := s.loading.Do("aliases", func() (any, error) { return s.loadAliases(context.Background()) })
		if err != nil {
			return name, err
		}
		table = loaded.(*aliasTable)
	}
	return cmp.Or(table.projects[name], name), nil
}

func (s *Service) loadAliases(ctx context.Context) (*aliasTable, error) {
	ctx, cancel := context.WithTimeout(ctx, aliasLimit)
	defer cancel()

	read := time.Now()
	projects, err := Aliases(ctx, s.Pool)
	if err != nil {
		return nil, err
	}

	table := &aliasTable{projects: projects, read: read}
	s.aliases.Store(table)
	return table, nil
}

// Locate finds the project of a repository, and ties the repository's key to it, so that other clones find it too.
func (s *Service) Locate(ctx context.Context, r wire.Repository) (wire.Located, error) {
	aliases, err := s.loadAliases(ctx)
	if err != nil {
		return wire.Located{}, err
	}

	var candidates []string
	for _, name := range append(slices.Clone(r.Former), r.Key, r.Name) {
		if err := model.CheckProject(name); err != nil {
			return wire.Located{}, err
		}
		if project := cmp.Or(aliases.projects[name], name); !slices.Contains(candidates, project) {
			candidates = append(candidates, project)
		}
	}

	// A project's token learns nothing about other projects, and cannot redirect their names.
	if caller, _ := access.CallerOf(ctx); caller.Token != nil {
		if slices.Contains(candidates, caller.Token.Project) {
			return wire.Located{Project: caller.Token.Project}, nil
		}
		return wire.Located{Project: r.Name}, nil
	}

	existing, err := Existing(ctx, s.Pool, candidates)
	if err != nil {
		return wire.Located{}, err
	}

	located := wire.Located{Project: cmp.Or(aliases.projects[r.Key], aliases.projects[r.Name], r.Name)}
	if len(existing) > 0 {
		located = wire.Located{Project: existing[0], Others: existing[1:]}
	}

	isKeyFree := r.Key != located.Project && aliases.projects[r.Key] == ""
	if !isKeyFree || len(existing) == 0 && !r.Remember {
		return located, nil
	}

	defer s.aliases.Store(nil)
	return located, addAlias(ctx, s.Pool.Project(located.Project), r.Key)
}

// Rename gives the project a name that is free, or one of its own aliases.
func (s *Service) Rename(ctx context.Context, p *db.Project, m wire.Move) (wire.Moved, error) {
	other, err := s.Open(m.To)
	if err != nil {
		return wire.Moved{}, err
	}

	existing, err := Existing(ctx, s.Pool, []string{other.Name})
	if err != nil {
		return wire.Moved{}, err
	}

	isOwnAlias := other.Name == p.Name && m.To != p.Name
	if !isOwnAlias && (len(existing) > 0 || other.Name != m.To) {
		return wire.Moved{}, model.Errorf(model.ErrConflict, "the name %s is taken by project %s; `nightlearn projects merge` joins two projects", m.To, other.Name)
	}
	return s.moveTo(ctx, p, m.To)
}

// Merge moves the project into another. The next cycle there learns from the runs of both.
func (s *Service) Merge(ctx context.Context, p *db.Project, m wire.Move) (wire.Moved, error) {
	other, err := s.Open(m.To)
	if err != nil {
		return wire.Moved{}, err
	}
	if other.Name == p.Name {
		return wire.Moved{}, model.Errorf(model.ErrConflict, "both names stand for project %s", p.Name)
	}

	if err := s.checkMovable(ctx, other); err != nil {
		return wire.Moved{}, err
	}
	return s.moveTo(ctx, p, other.Name)
}

// MoveRuns moves runs to the projects that they belong in, and deletes what this project learned from them.
func (s *Service) MoveRuns(ctx context.Context, p *db.Project, m wire.RunMove) (wire.RunsMoved, error) {
	runs := map[string][]string{}
	for name, ids := range m.Runs {
		other, err := s.Open(name)
		if err != nil {
			return wire.RunsMoved{}, err
		}
		if slices.ContainsFunc(ids, func(id string) bool { return strings.ContainsRune(id, 0) }) {
			return wire.RunsMoved{}, model.Errorf(model.ErrInvalid, "runs.%s: an id has a NUL character", name)
		}

		if other.Name != p.Name {
			runs[other.Name] = append(runs[other.Name], ids...)
		}
	}

	if exists, err := p.Exists(ctx); err != nil || !exists || len(runs) == 0 {
		return wire.RunsMoved{}, err
	}

	moved, err := s.handOverRuns(ctx, p, runs)
	if moved.Runs > 0 {
		s.PurgeCaches()
	}
	return moved, err
}

func (s *Service) checkMovable(ctx context.Context, p *db.Project) error {
	existing, err := Existing(ctx, s.Pool, []string{p.Name})
	if err != nil {
		return err
	}
	if len(existing) == 0 {
		return model.Errorf(model.ErrNotFound, "there is no project %s", p.Name)
	}

	working, err := s.Tables.IsWorking(ctx, p)
	if working {
		return model.Errorf(model.ErrConflict, "project %s is in a cycle, a rehearsal or the pursuit of a goal; wait for that, or end it with `wake` or `plan cancel`", p.Name)
	}
	return err
}

func (s *Service) moveTo(ctx context.Context, p *db.Project, to string) (wire.Moved, error) {
	if err := s.checkMovable(ctx, p); err != nil {
		return wire.Moved{}, err
	}

	moved, err := s.moveRows(ctx, p, to)
	s.aliases.Store(nil)
	s.PurgeCaches()
	if err != nil {
		return wire.Moved{}, err
	}

	// A request that began before the move may still write under the old name, so what came in meanwhile follows.
	ctx = context.WithoutCancel(ctx)
	if err := throttle.Sleep(ctx, 2*aliasAge); err != nil {
		return moved, err
	}

	late, err := s.moveRows(ctx, p, to)
	moved.Runs += late.Runs
	return moved, err
}
