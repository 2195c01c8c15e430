package db

import (
	"context"
	"sync"
)

// Progress says how far each phase has come through a project's runs.
type Progress struct {
	Digested, Mined, Dreamed int64
	Nights                   int
}

// Locked runs work in a transaction, as the project's only writer of learned state. Capture and recall do not wait for it.
// People's edits do, so work must be short: compute beforehand, and compare the Basis here.
func (p *Project) Locked(ctx context.Context, work func(tx *Project, progress *Progress) error) error {
	if p.pool != nil {
		release, err := p.pool.turns.take(ctx, p.Name)
		if err != nil {
			return err
		}
		defer release()
	}

	return p.Transact(ctx, func(tx *Project) error {
		// Work that fails, or is only a preview, leaves no project behind.
		if err := tx.Exec(ctx, "lock the project", EnsureProject); err != nil {
			return err
		}

		var before Progress
		err := tx.Row(ctx, "lock the project", `SELECT digested, mined, dreamed, nights FROM projects WHERE project = $1 FOR UPDATE`).
			Scan(&before.Digested, &before.Mined, &before.Dreamed, &before.Nights)
		if err != nil {
			return err
		}

		after := before
		err = work(tx, &after)
		if err != nil || after == before {
			return err
		}

		return tx.Exec(ctx, "save the progress", `UPDATE projects SET digested = $2, mined = $3, dreamed = $4, nights = $5 WHERE project = $1`,
			after.Digested, after.Mined, after.Dreamed, after.Nights)
	})
}

// Basis is the state of a project when a computation began. If it has changed by the end, the result is thrown away.
type Basis struct {
	Progress
	// Deletions rises whenever runs or lessons are deleted.
	Deletions int64
	// Revision rises whenever lessons are written.
	Revision int64
}

// Basis reads the project's present state.
func (p *Project) Basis(ctx context.Context) (Basis, error) {
	var b Basis
	err := p.Row(ctx, "read the project's progress", `SELECT digested, mined, dreamed, nights, deletions, revision FROM projects WHERE project = $1`).
		Scan(&b.Digested, &b.Mined, &b.Dreamed, &b.Nights, &b.Deletions, &b.Revision)
	return b, err
}

// turns lets one of a process's callers at a time ask for a project's lock. The others wait without a connection,
// so that one project's writers cannot use up the pool.
type turns struct {
	mu     sync.Mutex
	queues map[string]*turnQueue
}

type turnQueue struct {
	holder  chan struct{}
	callers int
}

func (t *turns) take(ctx context.Context, project string) (release func(), err error) {
	queue := t.join(project)

	select {
	case queue.holder <- struct{}{}:
		return func() {
			<-queue.holder
			t.leave(project)
		}, nil
	case <-ctx.Done():
		t.leave(project)
		return nil, ctx.Err()
	}
}

func (t *turns) join(project string) *turnQueue {
	t.mu.Lock()
	defer t.mu.Unlock()

	if t.queues[project] == nil {
		t.queues[project] = &turnQueue{holder: make(chan struct{}, 1)}
	}
	t.queues[project].callers++
	return t.queues[project]
}

func (t *turns) leave(project string) {
	t.mu.Lock()
	defer t.mu.Unlock()

	t.queues[project].callers--
	if t.queues[project].callers == 0 {
		delete(t.queues, project)
	}
}
