package hook

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/internal/agent/gate"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/lesson/snapshot"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
)

// snapshotAge is how old a snapshot may be before a tool call, the most frequent event, renews it too.
const snapshotAge = time.Minute

func (h *Hook) snapshotPath(project string) string {
	return filepath.Join(h.dir(), "snapshots", project+".bin")
}

func (h *Hook) refreshSnapshot(ctx context.Context) error {
	if h.hasRefreshed {
		return nil
	}
	path := h.snapshotPath(h.project)

	isMidTurn := (h.event.Moment == agent.BeforeCall || h.event.Moment == agent.AfterCall) && agent.Exists(h.event.Path(h.Home))
	if info, err := os.Stat(path); err == nil && isMidTurn && time.Since(info.ModTime()) < snapshotAge {
		return nil
	}

	h.hasRefreshed = true
	var data []byte
	err := h.ask(ctx, func(ctx context.Context) (err error) {
		data, err = h.in(h.project).Snapshot(ctx)
		return err
	})
	if err != nil {
		return err
	}
	h.snapshot = nil
	return WriteState(path, data)
}

// readSnapshot returns the served lessons, and the enforced rules of files.
func (h *Hook) readSnapshot() ([]*model.Lesson, error) {
	if h.snapshot != nil {
		return h.snapshot, nil
	}

	data, err := os.ReadFile(h.snapshotPath(h.project))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	h.snapshot, err = snapshot.Decode(data)
	return h.snapshot, err
}

// served leaves out the rules that agents read in their own files.
func served(lessons []*model.Lesson) []*model.Lesson {
	return model.Filter(lessons, func(l *model.Lesson) bool { return !l.IsInFile() })
}

// recallOffline goes by conditions and evidence alone. It draws as the server would, so a conversation stays in its arms.
func (h *Hook) recallOffline(r client.RecallRequest) ([]client.Pattern, error) {
	lessons, err := h.readSnapshot()
	if err != nil {
		return nil, err
	}

	lessons, err = recall.NewCatalogue(recall.Contents{Lessons: lifecycle.WithoutHazards(served(lessons))}).Recall(recall.QueryOf(r), recall.NoMeaning)

	// The chances are optional in a snapshot. Without them nothing is withheld.
	if err != nil || len(lessons) == 0 || lessons[0].Serving == nil {
		return model.Public(lessons), err
	}

	chanceOf := func(l *model.Lesson) float64 { return l.Serving.Chance }
	lot := trial.Lot{Project: cmp.Or(lessons[0].Serving.Project, h.project), Task: r.ConversationID}
	dealt, _ := lot.Deal(lessons, chanceOf, lessons[0].Serving.ChanceOfAdvice)
	return model.Public(dealt), nil
}

// writeKeywords tells the gate which of this context's next calls need an answer.
func (h *Hook) writeKeywords() error {
	path := h.event.Path(h.Home)

	// Without a file, the gate lets every call through.
	lessons, err := h.readSnapshot()
	if err != nil || h.event.Moment == agent.ConversationEnd || h.memory.Has(briefingDueNote, "") {
		return errors.Join(err, os.RemoveAll(path))
	}

	guard, err := guardOf(h)
	var keywords gate.Keywords
	keywords.BeforeCall, keywords.InCall = guard.Keywords()

	before, after := recall.Keywords(served(lessons))
	keywords.InResult = after
	if h.Settings.Hooks.StopCalls {
		keywords.BeforeCall = append(keywords.BeforeCall, before...)
	}
	return errors.Join(err, WriteState(path, h.event.Content(h.Agent.Gated, keywords, h.event.Watch)))
}
