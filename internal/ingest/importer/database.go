package importer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"

	_ "modernc.org/sqlite" // It registers the driver.

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/model"
)

const sqliteMagic = "SQLite format 3\x00"

// database tells by its tables whose an SQLite database is, and reads it.
func database(in io.Reader, path string) (*File, error) {
	var file *File
	err := withDatabase(in, path, func(db *sql.DB) (err error) {
		for _, a := range model.Filter(agents.All, func(a *agent.Agent) bool { return a.ReadDatabase != nil }) {
			if turns, isOwn, err := a.ReadDatabase(context.Background(), db); err != nil || isOwn {
				file = &File{Format: a.Name, Items: turnItems(turns, nil), Live: true, Turns: func() []*transcript.Turn { return turns }}
				return err
			}
		}

		file, err = agenticQE(db)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the SQLite database: %w", err)
	}
	return file, nil
}

// agenticQE keeps the rows that could be read before an error, and reports that after them.
func agenticQE(db *sql.DB) (*File, error) {
	var items []Item
	err := readQE(db, func(item Item) bool {
		items = append(items, item)
		return true
	})
	if err != nil && len(items) == 0 {
		return nil, err
	}

	if err != nil {
		items = append(items, Item{Err: fmt.Errorf("read the SQLite database: %w", err)})
	}
	return &File{Format: "agentic-qe", Items: slices.Values(items)}, nil
}

// withDatabase opens a plain file in place, read-only, so that its write-ahead log is seen. Any other input is copied first.
func withDatabase(in io.Reader, path string, use func(*sql.DB) error) (err error) {
	if !isSQLite(path) {
		dir, errDir := os.MkdirTemp("", "nightlearn-import-")
		if errDir != nil {
			return errDir
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

		path = filepath.Join(dir, "memory.db")
		file, errCreate := os.Create(path)
		if errCreate != nil {
			return errCreate
		}
		if _, errCopy := io.Copy(file, in); errors.Join(errCopy, file.Close()) != nil {
			return cmp.Or(errCopy, errors.New("could not write a copy of it"))
		}
	}

	if path, err = filepath.Abs(path); err != nil {
		return err
	}

	// With no log to read, "immutable" keeps SQLite from making files beside the database.
	options := "mode=ro"
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1"
	}

	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func isSQLite(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(sqliteMagic))
	_, err = file.ReadAt(start, 0)
	return err == nil && string(start) == sqliteMagic
}
