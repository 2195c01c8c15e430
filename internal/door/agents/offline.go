package agents

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/recall"
	"github.com/nightlearn/nightlearn/internal/learn/snapshot"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

// snapshotAge is how old a snapshot may be before a failed tool call, the most frequent event, renews it too.
const snapshotAge = time.Minute

func (h *Hook) snapshotPath(project string) string {
	return filepath.Join(h.Dir, "snapshots", project+".bin")
}

func (h *Hook) refreshSnapshot(ctx context.Context, api *client.Client) error {
	path := h.snapshotPath(api.Project)
	if info, err := os.Stat(path); err == nil && h.event.Name == "PostToolUseFailure" && time.Since(info.ModTime()) < snapshotAge {
		return nil
	}
	return h.ask(ctx, func(ctx context.Context) error {
		data, err := api.Snapshot(ctx)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
			return err
		}
		return atomicfile.Write(path, 0o600, data)
	})
}

// recallOffline goes by conditions and evidence alone. It withholds nothing, since no draw could be recorded.
func (h *Hook) recallOffline(project string, r client.RecallRequest) (patterns []client.Pattern, err error) {
	data, err := os.ReadFile(h.snapshotPath(project))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	lessons, err := snapshot.Decode(data)
	if err != nil {
		return nil, err
	}
	lessons, err = recall.NewCatalogue(recall.Stock{Lessons: lessons}).Recall(recall.QueryOf(r), r.K, func(string) ([]float32, error) { return nil, nil })
	for _, l := range lifecycle.WithoutHazards(lessons) {
		patterns = append(patterns, l.Public())
	}
	return patterns, err
}
