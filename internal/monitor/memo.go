package monitor

import (
	"context"
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/singleflight"
)

// memo keeps a slow load's latest result under each of a few names, for as long as its edition holds.
type memo[Edition comparable, Value any] struct {
	once    sync.Once
	cache   *expirable.LRU[string, memoEntry[Edition, Value]]
	loading singleflight.Group
}

type memoEntry[Edition comparable, Value any] struct {
	edition Edition
	value   Value
}

func (m *memo[Edition, Value]) entries() *expirable.LRU[string, memoEntry[Edition, Value]] {
	m.once.Do(func() { m.cache = expirable.NewLRU[string, memoEntry[Edition, Value]](keptProjects, nil, 0) })
	return m.cache
}

// get calls load unless the edition is the one that is kept. Load is given the outdated entry, which is zero if there is none.
func (m *memo[Edition, Value]) get(ctx context.Context, name string, edition Edition,
	load func(ctx context.Context, old memoEntry[Edition, Value]) (Value, error),
) (Value, error) {
	old, found := m.entries().Get(name)
	if found && old.edition == edition {
		return old.value, nil
	}

	// Callers share one load, which must outlast the first of them.
	loaded, err, _ := m.loading.Do(fmt.Sprint(name, edition), func() (any, error) {
		value, err := load(context.WithoutCancel(ctx), old)
		if err == nil {
			m.entries().Add(name, memoEntry[Edition, Value]{edition, value})
		}
		return value, err
	})
	return loaded.(Value), err
}
