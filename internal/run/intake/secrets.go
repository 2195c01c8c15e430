package intake

import (
	"cmp"
	"sync"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

const tasksWithSecrets = 4096

// taskSecrets remembers the fingerprints of the secrets that recent tasks have shown. They are never stored.
type taskSecrets struct {
	mu     sync.Mutex
	byTask *expirable.LRU[[2]string, *redact.Known]
}

// share hides in each arrival the secrets that the others of its task have shown, and those of the task's earlier requests.
func (t *taskSecrets) share(project string, arrivals []*arrival) error {
	taskOf := func(a *arrival) [2]string { return [2]string{project, cmp.Or(a.TaskID, a.ID)} }
	shown := make([]redact.Known, len(arrivals))

	t.mu.Lock()
	if t.byTask == nil {
		t.byTask = expirable.NewLRU[[2]string, *redact.Known](tasksWithSecrets, nil, 0)
	}
	for _, a := range arrivals {
		if !a.Secrets.IsEmpty() {
			if !t.byTask.Contains(taskOf(a)) {
				t.byTask.Add(taskOf(a), &redact.Known{})
			}
			known, _ := t.byTask.Get(taskOf(a))
			known.Merge(a.Secrets)
		}
	}
	for i, a := range arrivals {
		known, _ := t.byTask.Get(taskOf(a))
		shown[i].Merge(known)
	}
	t.mu.Unlock()

	for i, a := range arrivals {
		if err := a.HideKnown(&shown[i]); err != nil {
			return err
		}
	}
	return nil
}
