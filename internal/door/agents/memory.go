package agents

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/client"
)

// memory is a folder that says what has happened in one context of an agent. Each note is an empty file,
// so that of several hooks for parallel calls exactly one is the first to add it.
type memory string

// noteKind starts the name of a note.
type noteKind string

const (
	toldNote        noteKind = "told"         // a lesson's id
	stoppedNote     noteKind = "stopped"      // a lesson's id, or the hash of a call
	briefingNote    noteKind = "briefing"     // a recall's id
	briefingDueNote noteKind = "briefing-due" // nothing
	compactionNote  noteKind = "compaction"   // its number
	capturedNote    noteKind = "captured"     // the hash of a turn as it was handed in
	secretNote      noteKind = "secret"       // its fingerprint
)

func (m memory) path(kind noteKind, value string) string {
	return filepath.Join(string(m), string(kind)+"."+url.PathEscape(value))
}

func (m memory) has(kind noteKind, value string) bool { return exists(m.path(kind, value)) }

// add reports whether the note is new.
func (m memory) add(kind noteKind, value string) (isNew bool, err error) {
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return false, err
	}

	file, err := os.OpenFile(m.path(kind, value), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// addEach notes lessons, and returns those that were not known to be noted before.
func (m memory) addEach(kind noteKind, lessons []client.Pattern) (fresh []client.Pattern, problems error) {
	for _, l := range lessons {
		isNew, err := m.add(kind, l.ID)
		if isNew || err != nil {
			fresh = append(fresh, l)
		}
		problems = errors.Join(problems, err)
	}
	return fresh, problems
}

func (m memory) remove(kind noteKind, value string) error { return os.RemoveAll(m.path(kind, value)) }

func (m memory) values(kind noteKind) ([]string, error) {
	notes, err := list(string(m))

	var values []string
	for _, note := range notes {
		if value, isOfKind := strings.CutPrefix(note.Name(), string(kind)+"."); isOfKind {
			values = append(values, value)
		}
	}
	return values, err
}

func (m memory) clear(kinds ...noteKind) (problems error) {
	for _, kind := range kinds {
		values, err := m.values(kind)
		problems = errors.Join(problems, err)

		for _, value := range values {
			problems = errors.Join(problems, m.remove(kind, value))
		}
	}
	return problems
}
