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
	"github.com/nightlearn/nightlearn/internal/learn/trial"
	"github.com/nightlearn/nightlearn/internal/model"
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

// recallOffline goes by conditions and evidence alone. It draws as the server would, so a conversation stays in its arms.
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
	lessons = lifecycle.WithoutHazards(lessons)
	if err != nil || len(lessons) == 0 || lessons[0].Serving == nil {
		// A snapshot of an earlier release has no chances, and withholds nothing.
		return model.Public(lessons), err
	}

	chanceOf := func(l *model.Lesson) float64 { return l.Serving.Chance }
	served, _ := trial.Lot{Project: project, Task: r.ConversationID}.Deal(lessons, chanceOf, lessons[0].Serving.ChanceOfAdvice)
	return model.Public(served), nil
}
