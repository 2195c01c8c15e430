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
	"time"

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
	// Offset is the transcript's size when the turn began.
	Offset   int64  `json:"offset,omitempty"`
	RecallID string `json:"recallId,omitempty"`
	Captured bool   `json:"captured,omitempty"`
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

func (h *Hook) beginTurn() error {
	var begin entry
	if info, err := os.Stat(h.event.Transcript); err == nil {
		begin.Offset = info.Size()
	}
	return errors.Join(os.RemoveAll(h.notesPath()), h.note(begin))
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

// finishedTurn returns the transcript's last turn with its recalls. With onlyOpen, it does so only if one was begun and not captured.
func (h *Hook) finishedTurn(path string, onlyOpen bool) (last *transcript.Turn, err error) {
	notes, err := os.ReadFile(h.notesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var offset int64
	var recallIDs []string
	open := len(notes) > 0
	for line := range bytes.Lines(notes) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil { // A crash may have cut a line off.
			offset, recallIDs, open = max(offset, e.Offset), append(recallIDs, e.RecallID), open && !e.Captured
		}
	}
	if path == "" || onlyOpen && !open {
		return nil, nil
	}
	tail, err := readTail(path, offset-lookBack)
	if err != nil {
		return nil, err
	}
	for _, turn := range transcript.ClaudeCode(bytes.NewReader(tail), path) {
		if turn.Err == nil && turn.Prompted && (!turn.Side || h.event.Name == "SubagentStop") {
			last = turn
		}
	}
	if last == nil {
		return nil, nil
	}
	last.RecallIDs = model.Without(recallIDs, "")
	return last, h.note(entry{Captured: true})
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
