package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/lessonfile"
	"github.com/nightlearn/nightlearn/internal/model"
)

// loadSharedLessons sends the repository's lessons file if it differs from the one that the project last got.
// It returns a notice for the user if the file has lessons that they have yet to accept.
func (h *Hook) loadSharedLessons(ctx context.Context) (notice string, err error) {
	if !h.Settings.Hooks.LoadShared || h.place.Tree == "" || h.event.IsSubagent() {
		return "", nil
	}

	file, err := lessonfile.Read(h.place.Tree)
	if err != nil || !file.Exists {
		return "", err
	}
	content, err := json.Marshal(file.SharedLessons)
	if err != nil {
		return "", err
	}

	notePath := filepath.Join(h.dir(), "shared", h.project+".txt")
	lastHash, err := os.ReadFile(notePath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}

	hash := model.Hash(string(content))
	if hash == string(lastHash) || len(file.Items) == 0 && len(lastHash) == 0 {
		return "", file.BadLines
	}

	var loaded client.SharedLoaded
	err = h.ask(ctx, func(ctx context.Context) (err error) {
		loaded, err = h.in(h.project).LoadSharedLessons(ctx, file.SharedLessons)
		return err
	})
	if err != nil {
		return "", err
	}

	if len(loaded.Unaccepted) > 0 {
		notice = fmt.Sprintf("This repository's %s has %s that you have not accepted, and that your agent is not told. "+
			"Read and accept with `nightlearn patterns load`.", lessonfile.Path, model.Count(len(loaded.Unaccepted), "lesson"))
	}
	return notice, errors.Join(WriteState(notePath, []byte(hash)), file.BadLines)
}
