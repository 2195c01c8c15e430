package store

import (
	"context"
	"sync"
	"time"
)

// commitLimit bounds a shared commit, which no single caller may cancel.
const commitLimit = 30 * time.Second

// gatherer lets single records that arrive during a project's commit share the next one. None waits for company.
type gatherer struct {
	mu sync.Mutex
	// queues has an entry for each project that is committing.
	queues map[string][]*queued
}

type queued struct {
	Record
	known map[string][]string
	done  chan error
}

func (g *gatherer) insert(ctx context.Context, p *Project, record Record) (map[string][]string, error) {
	q := &queued{Record: record, done: make(chan error, 1)}
	g.mu.Lock()
	queue, committing := g.queues[p.Name]
	g.queues[p.Name] = append(queue, q)
	g.mu.Unlock()
	if !committing {
		go g.drain(context.WithoutCancel(ctx), p)
	}

	select {
	case err := <-q.done:
		return q.known, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (g *gatherer) drain(ctx context.Context, p *Project) {
	for group := g.next(p.Name); len(group) > 0; group = g.next(p.Name) {
		limited, cancel := context.WithTimeout(ctx, commitLimit)
		known, err := p.insert(limited, column(group, func(q *queued) Record { return q.Record }))
		cancel()
		for _, q := range group {
			q.known = known
			q.done <- err
		}
	}
}

// next takes the queue up to its first repeated id, which must see the earlier one stored.
func (g *gatherer) next(project string) []*queued {
	g.mu.Lock()
	defer g.mu.Unlock()
	queue := g.queues[project]
	ids := map[string]bool{}
	for len(ids) < len(queue) && !ids[queue[len(ids)].ID] {
		ids[queue[len(ids)].ID] = true
	}

	g.queues[project] = queue[len(ids):]
	if len(queue) == 0 {
		delete(g.queues, project)
	}
	return queue[:len(ids)]
}
