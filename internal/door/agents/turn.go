package agents

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// lookBack covers a prompt that was written to the transcript just before its hook ran.
	lookBack = 256 << 10
	// maxTail bounds the time to read a turn. A longer one is left to `import`.
	maxTail = 16 << 20
	// keepTurns is how long the notes of a conversation that never ended are kept.
	keepTurns = 14 * 24 * time.Hour
)

// entry is a line in the notes on an open turn. Hooks of parallel tool calls append to them at once.
type entry struct {
	// Offset is the transcript's size when the turn began, or when an earlier one did that may still get a late result.
	Offset   int64  `json:"offset,omitempty"`
	RecallID string `json:"recallId,omitempty"`
	Captured bool   `json:"captured,omitempty"`
	// Unsettled says that a captured turn has a step whose result, or the user's reason for refusing it, may still come.
	Unsettled bool `json:"unsettled,omitempty"`
	// Reopened says that a notification set the agent to work again.
	Reopened bool `json:"reopened,omitempty"`
}

// turnNotes is what the entries on a turn add up to.
type turnNotes struct {
	offset    int64
	recallIDs []string
	// open is set if the turn was begun, and has not been captured since.
	open      bool
	unsettled bool
}

func (h *Hook) notesPath() string {
	return filepath.Join(h.Dir, "turns", model.Hash(h.event.Session, h.event.Subagent))
}

func (h *Hook) note(e entry) error {
	if err := os.MkdirAll(filepath.Dir(h.notesPath()), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.notesPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(e), file.Close())
}

func (h *Hook) readNotes() (turnNotes, error) {
	content, err := os.ReadFile(h.notesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return turnNotes{}, err
	}

	notes := turnNotes{open: len(content) > 0}
	for line := range bytes.Lines(content) {
		// A crash may have cut a line off.
		var e entry
		if json.Unmarshal(line, &e) != nil {
			continue
		}

		notes.offset = max(notes.offset, e.Offset)
		if e.RecallID != "" {
			notes.recallIDs = append(notes.recallIDs, e.RecallID)
		}
		if e.Captured {
			notes.open = false
			notes.unsettled = e.Unsettled
		}
		if e.Reopened {
			notes.open = true
		}
	}
	return notes, nil
}

func (h *Hook) beginTurn() error {
	if transcript.IsNotification(h.event.Prompt) {
		return h.note(entry{Reopened: true})
	}

	previous, errNotes := h.readNotes()
	begin := entry{Offset: previous.offset}
	if info, err := os.Stat(h.event.Transcript); err == nil && !previous.unsettled {
		begin.Offset = info.Size()
	}
	return errors.Join(errNotes, os.RemoveAll(h.notesPath()), h.note(begin))
}

func (h *Hook) forgetTurn() error {
	all, err := list(filepath.Dir(h.notesPath()))
	for _, notes := range all {
		if time.Since(notes.ModTime()) > keepTurns {
			err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(h.notesPath()), notes.Name())))
		}
	}
	return errors.Join(err, os.RemoveAll(h.notesPath()))
}

// finishedTurns is the turn that has just ended, and the earlier ones to which it added a result or a correction.
type finishedTurns struct {
	last    *transcript.Turn
	amended []*transcript.Turn
}

// finishedTurn reads the transcript's last turn with its recalls. With onlyOpen, it does so only if one was begun and not captured.
func (h *Hook) finishedTurn(path string, onlyOpen bool) (finishedTurns, error) {
	notes, err := h.readNotes()
	if err != nil || path == "" || onlyOpen && !notes.open {
		return finishedTurns{}, err
	}
	tail, err := readTail(path, notes.offset-lookBack)
	if err != nil {
		return finishedTurns{}, err
	}

	turns := slices.DeleteFunc(transcript.ClaudeCode(bytes.NewReader(tail), path), func(turn *transcript.Turn) bool {
		return turn.Err != nil || !turn.Prompted || turn.Side && h.event.Name != "SubagentStop"
	})
	if len(turns) == 0 {
		return finishedTurns{}, nil
	}

	last := turns[len(turns)-1]
	last.RecallIDs = model.Without(notes.recallIDs, "")
	amended := model.Filter(turns[:len(turns)-1], func(turn *transcript.Turn) bool { return turn.Amended })

	// A turn that is captured when the next begins was interrupted, and that next prompt may say why.
	unsettled := h.event.Name == "UserPromptSubmit" || slices.ContainsFunc(last.Steps, isUnsettled)
	return finishedTurns{last: last, amended: amended}, h.note(entry{Captured: true, Unsettled: unsettled})
}

func isUnsettled(step client.Step) bool {
	return step.Result == client.StepUnknown || step.Result == client.StepRefused && step.Correction == ""
}

// readTail returns a file's whole lines from an offset on.
func readTail(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	offset = max(0, min(offset, info.Size()-lookBack), info.Size()-maxTail)
	in := bufio.NewReader(io.NewSectionReader(file, offset, info.Size()-offset))
	if offset > 0 {
		if _, err := in.ReadBytes('\n'); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(in)
}

// list describes a folder's finished files, by name. A folder that does not exist is empty.
func list(dir string) (infos []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		// Another hook may have taken a file away since.
		if info, err := e.Info(); err == nil && e.Name()[0] != '.' {
			infos = append(infos, info)
		}
	}
	return infos, err
}
