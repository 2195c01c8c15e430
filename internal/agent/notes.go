package agent

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Notes is a folder that says what has happened in one context of an agent. Each note is an empty file,
// so that of several hooks for parallel calls exactly one is the first to add it.
type Notes string

// NoteKind starts the name of a note.
type NoteKind string

func (m Notes) path(kind NoteKind, value string) string {
	return filepath.Join(string(m), string(kind)+"."+url.PathEscape(value))
}

// Has reports whether a note is there.
func (m Notes) Has(kind NoteKind, value string) bool { return Exists(m.path(kind, value)) }

// Add reports whether the note is new.
func (m Notes) Add(kind NoteKind, value string) (isNew bool, err error) {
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

// Remove deletes a note, if it is there.
func (m Notes) Remove(kind NoteKind, value string) error { return os.RemoveAll(m.path(kind, value)) }

// Values lists the notes of one kind.
func (m Notes) Values(kind NoteKind) ([]string, error) {
	notes, err := List(string(m))

	var values []string
	for _, note := range notes {
		if value, isOfKind := strings.CutPrefix(note.Name(), string(kind)+"."); isOfKind {
			values = append(values, value)
		}
	}
	return values, err
}

// Clear deletes all notes of some kinds.
func (m Notes) Clear(kinds ...NoteKind) (problems error) {
	for _, kind := range kinds {
		values, err := m.Values(kind)
		problems = errors.Join(problems, err)

		for _, value := range values {
			problems = errors.Join(problems, m.Remove(kind, value))
		}
	}
	return problems
}
