package hook

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// Forget finds the files in a hook's folder that may hold what a request names, and deletes them if it is confirmed.
// Every snapshot goes, since other projects may have copies of a pattern. The next event fetches a new one.
func Forget(home, serverURL, project string, r client.ForgetRequest) (files []string, err error) {
	// Keywords are taken from the lessons.
	if r.Confirm {
		if err := os.RemoveAll(gate.Folder(home)); err != nil {
			return nil, err
		}
	}

	dir := ServerDir(home, serverURL)
	forgotten := tombstone.NewSet(project, tombstone.For(project, r))

	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return agent.UnlessGone(err)
		}

		content, err := os.ReadFile(path)
		if err != nil {
			return agent.UnlessGone(err)
		}
		if !strings.HasSuffix(path, ".bin") && !holds(content, project, forgotten) {
			return nil
		}

		files = append(files, path)
		if !r.Confirm {
			return nil
		}
		return agent.UnlessGone(os.Remove(path))
	})
	if err != nil {
		return files, fmt.Errorf("clear the hook's files in %s: %w", dir, err)
	}
	return files, nil
}

// holds can search a file that is no spooled run, or a damaged one, only for a text.
func holds(content []byte, project string, forgotten tombstone.Set) bool {
	var s struct {
		Project string
		Folder  string
		Run     struct{ ID, TaskID string }
	}

	if json.Unmarshal(content, &s) != nil || s.Project == "" {
		return forgotten.HasText(content)
	}

	// A run whose project is only a guess may be this one's.
	return (s.Project == project || s.Folder != "") && forgotten.Covers(s.Run.ID, s.Run.TaskID, content)
}
