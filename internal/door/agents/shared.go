package agents

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/ingest/lessonfile"
	"github.com/nightlearn/nightlearn/internal/model"
)

// loadSharedLessons sends the repository's lessons file if it differs from the one that the project last got.
func (h *Hook) loadSharedLessons(ctx context.Context) error {
	if !h.Settings.Hooks.LoadShared || h.place.Tree == "" || h.event.isSubagent() {
		return nil
	}

	file, err := lessonfile.Read(h.place.Tree)
	if err != nil {
		return err
	}
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}

	notePath := filepath.Join(h.dir(), "shared", h.project+".txt")
	loaded, err := os.ReadFile(notePath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	hash := model.Hash(string(content))
	if hash == string(loaded) || len(file.Items) == 0 && len(loaded) == 0 {
		return nil
	}

	err = h.ask(ctx, func(ctx context.Context) error {
		_, err := h.in(h.project).LoadSharedLessons(ctx, file)
		return err
	})
	if err != nil {
		return err
	}
	return writeState(notePath, []byte(hash))
}
