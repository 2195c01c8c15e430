// Package archive is the file format of a project's export: a header, the rows of every table, and a trailer.
package archive

import (
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// Version rises when an older binary could not read a new export whole.
	Version = 1
	// A stored row may be several times its record's size, through escapes and derived features.
	maxRowBytes = 8 * capture.MaxRecordBytes
)

// Entry is the header, a row, or the trailer.
type Entry struct {
	Version int    `json:"nightlearnExport,omitempty"`
	Project string `json:"project,omitempty"`

	Table string          `json:"table,omitempty"`
	Row   json.RawMessage `json:"row,omitempty"`

	// Rows is the trailer's count, by which a file that was cut off is known.
	Rows *int `json:"rows,omitempty"`
}

// Writer writes an export as a JSON array with one entry a line.
type Writer struct {
	out  io.Writer
	rows int
}

// NewWriter writes the header.
func NewWriter(out io.Writer, project string) (*Writer, error) {
	w := &Writer{out: out}
	return w, w.write("[", Entry{Version: Version, Project: project}, "")
}

// Row writes a row.
func (w *Writer) Row(table string, row json.RawMessage) error {
	w.rows++
	return w.write(",\n", Entry{Table: table, Row: row}, "")
}

// Close writes the trailer.
func (w *Writer) Close() error { return w.write(",\n", Entry{Rows: &w.rows}, "]\n") }

func (w *Writer) write(before string, entry Entry, after string) error {
	text, err := capture.Encode(entry)
	if err == nil {
		_, err = io.WriteString(w.out, before+string(text)+after)
	}
	return err
}

// Read yields every entry, and ends with an error unless the export is whole and of a known version.
func Read(r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		line, closed := 0, false
		for record, err := range jsonstream.Split(r, maxRowBytes) {
			var entry Entry
			if line++; err == nil && record.Err == nil {
				err = json.Unmarshal(record.Data, &entry)
			}

			switch err = errors.Join(err, record.Err); {
			case err != nil:
				err = model.Errorf(model.ErrInvalid, "entry %d of the export: %w", line, err)
			case line == 1 && (entry.Version < 1 || entry.Version > Version):
				err = model.Errorf(model.ErrInvalid, "this is not an export of format 1 to %d; a newer nightlearn may have made it", Version)
			case entry.Rows != nil && *entry.Rows != line-2:
				err = model.Errorf(model.ErrInvalid, "the export should have %d rows, and has %d", *entry.Rows, line-2)
			}

			closed = entry.Rows != nil
			if !yield(entry, err) || err != nil {
				return
			}
		}

		if !closed {
			yield(Entry{}, model.Errorf(model.ErrInvalid, "the export is cut off after entry %d", line))
		}
	}
}
