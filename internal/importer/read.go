package importer

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"

	"github.com/nightlearn/nightlearn/internal/archive"
	"github.com/nightlearn/nightlearn/internal/capture"
	"github.com/nightlearn/nightlearn/internal/jsonstream"
)

// Item is one run of a file, or the reason why a part of the file gives none.
type Item struct {
	Line int
	// Record is an experience as JSON on one line.
	Record []byte
	Err    error
}

// File is an opened input whose format is known.
type File struct {
	Format string
	// Items yields the runs. An export has none.
	Items iter.Seq[Item]
	// Export is the content of a project's export, which is restored whole.
	Export io.Reader
}

var exportHeader = regexp.MustCompile(`^[\s\[]*\{\s*"nightlearnExport"`)

// Detect tells a file's format from its content.
func Detect(r io.Reader) (*File, error) {
	in, err := Open(r)
	if err != nil {
		return nil, err
	}
	switch start := bytes.TrimSpace(head(in, sniffBytes)); {
	case exportHeader.Match(start):
		return &File{Format: "export", Items: func(func(Item) bool) {}, Export: in}, nil
	case bytes.HasPrefix(start, []byte(archive.CSVHeader)):
		entries, out := io.Pipe()
		go func() { out.CloseWithError(archive.FromCSV(out, csv.NewReader(in))) }()
		return &File{Format: "export", Items: func(func(Item) bool) {}, Export: entries}, nil
	case len(start) == 0 || start[0] == '[' || start[0] == '{' || bytes.Contains(start, []byte("\n{")):
		return &File{Format: "experiences", Items: experiences(in)}, nil
	default:
		return nil, errors.New("the format is not one that import reads")
	}
}

func experiences(in *bufio.Reader) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		line := 0
		for record, err := range jsonstream.Split(in, capture.MaxRecordBytes) {
			line = max(record.Line, line+1)
			item := Item{Line: line, Err: errors.Join(err, record.Err)}
			if item.Err == nil {
				item.Record, item.Err = tidyJSON(record.Data)
			}
			if !yield(item) {
				return
			}
		}
	}
}

func tidyJSON(data []byte) ([]byte, error) {
	record, err := capture.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := Tidy(record); err != nil {
		return nil, err
	}
	return capture.Encode(record)
}
