package intake

import (
	"context"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/internal/db"
)

// groupLimit bounds the storing of a group, which no single caller may cancel.
const groupLimit = 30 * time.Second

// gatherer stores single records in groups. Those that arrive while one group is being stored form the next, and share its statements
// and its commit. A record that arrives alone is stored at once.
type gatherer struct {
	mu sync.Mutex
	// queues has an entry for each project that is storing a group.
	queues map[string][]queued
}

type queued struct {
	*arrival
	done chan error
}

// store returns once the arrival's group is stored. After an error, the arrival may still be in use.
func (g *gatherer) store(ctx context.Context, s *Service, p *db.Project, a *arrival) error {
	q := queued{arrival: a, done: make(chan error, 1)}

	g.mu.Lock()
	if g.queues == nil {
		g.queues = map[string][]queued{}
	}
	queue, isStoring := g.queues[p.Name]
	g.queues[p.Name] = append(queue, q)
	g.mu.Unlock()

	if !isStoring {
		go g.drain(context.WithoutCancel(ctx), s, p)
	}

	select {
	case err := <-q.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gatherer) drain(ctx context.Context, s *Service, p *db.Project) {
	for group := g.next(p.Name); len(group) > 0; group = g.next(p.Name) {
		arrivals := make([]*arrival, len(group))
		for i, q := range group {
			arrivals[i] = q.arrival
		}

		limited, cancel := context.WithTimeout(ctx, groupLimit)
		err := s.storeArrivals(limited, p, arrivals)
		cancel()

		for _, q := range group {
			q.done <- err
		}
	}
}

// next empties a project's queue. If it was empty already, the project no longer counts as storing.
func (g *gatherer) next(project string) []queued {
	g.mu.Lock()
	defer g.mu.Unlock()

	group := g.queues[project]
	if len(group) == 0 {
		delete(g.queues, project)
	} else {
		g.queues[project] = nil
	}
	return group
}
