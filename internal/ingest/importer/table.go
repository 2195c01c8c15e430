package importer

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxTitleLines is how far down a table's header may be.
const maxTitleLines = 30

// columnPaths maps a folded column name to its place in an experience. Any other column is an attribute of the task.
var columnPaths = func() map[string]string {
	paths := map[string]string{}
	for path, aliases := range map[string]string{
		"id": "runid", "agentId": "", "agentType": "agent", "taskType": "", "taskId": "", "recallId": "", "routeId": "", "steps": "",
		"timestamp": "time date createdat", "execution.input.task": "input.task prompt description", "execution.success": "succeeded passed",
		"execution.duration": "durationms", "execution.output": "", "context.patterns_used": "", "context.decisions_made": "decisions actions",
		"context.errors_encountered": "errors error", "outcome.quality_score": "quality score", "outcome.coverage_delta": "",
		"outcome.cost_usd": "cost", "outcome.user_feedback": "feedback",
	} {
		for _, name := range append(strings.Fields(aliases), path, path[strings.LastIndex(path, ".")+1:]) {
			paths[fold(name)] = path
		}
	}

	return paths
}()

func columnPath(name string) string {
	name = strings.TrimSpace(text.Decode(name))
	if path, known := columnPaths[fold(name)]; known || name == "" {
		return path
	}
	return "execution.input." + strings.TrimPrefix(strings.TrimPrefix(name, "execution."), "input.")
}

func cells(r io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = delimiter != '\t'
	return reader
}

// sheet is a CSV or TSV file whose header has been found.
type sheet struct {
	paths     []string
	header    []string
	delimiter rune
	// above counts the lines up to and including the header.
	above int
}

// table finds the header: the first line that, split by some delimiter, names an agent column.
func table(in *bufio.Reader) (*File, error) {
	var rest io.Reader = in
	start := head(in, sniffBytes)
	if !bytes.Contains(start, []byte("\n")) { // An old Mac ends its lines with a carriage return alone.
		start = bytes.ReplaceAll(start, []byte("\r"), []byte("\n"))
		rest = returnsAsNewlines{in}
	}

	s := sheet{}
	skipped := 0
	for line := range bytes.Lines(start) {
		s.above, skipped = s.above+1, skipped+len(line)
		if s.above > maxTitleLines {
			break
		}

		for _, delimiter := range ",;\t|" {
			header, err := cells(bytes.NewReader(line), delimiter).Read()
			paths := make([]string, len(header))
			for i, name := range header {
				paths[i] = columnPath(name)
			}

			if err == nil && len(paths) > len(s.paths) && (slices.Contains(paths, "agentType") || slices.Contains(paths, "agentId")) {
				s.paths = paths
				s.header = header
				s.delimiter = delimiter
			}
		}

		if s.paths != nil {
			for i, path := range s.paths {
				if first := slices.Index(s.paths, path); path != "" && first < i {
					return nil, fmt.Errorf("line %d: the columns %q and %q mean the same", s.above, s.header[first], s.header[i])
				}
			}
			_, err := in.Discard(skipped)
			return &File{Format: "table", Items: func(yield func(Item) bool) { s.read(rest, yield) }}, err
		}
	}

	return nil, errors.New("the format is not one that import reads; a CSV or TSV file needs a header with a column agentType or agentId")
}

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

var errRowTooLarge = fmt.Errorf("a row has more than %d MiB or %d cells, so the rest of the file was not read", capture.MaxRecordBytes>>20, capture.MaxValues)

func (s sheet) read(in io.Reader, yield func(Item) bool) {
	limited := &bounded.Reader{In: in, MaxBytes: capture.MaxRecordBytes, Mark: byte(s.delimiter), MaxMarks: capture.MaxValues, Err: errRowTooLarge}
	rows := cells(limited, s.delimiter)

	for line := s.above; ; {
		limited.NextPart()
		row, err := rows.Read()
		broken, isBroken := errors.AsType[*csv.ParseError](err)
		var item Item
		switch {
		case errors.Is(err, io.EOF):
			return
		case isBroken:
			item = Item{Line: s.above + broken.StartLine, Err: broken.Err}
		case err != nil:
			yield(Item{Line: line + 1, Err: err})
			return
		case strings.TrimSpace(strings.Join(row, "")) == "" || slices.Equal(row, s.header):
			continue
		default:
			item = s.item(row)
			item.Line, _ = rows.FieldPos(0)
			item.Line += s.above
		}

		line = item.Line
		if !yield(item) {
			return
		}
	}
}

// pointGroups is 1.234, which beside decimal commas is a thousand and more.
var pointGroups = lazyregexp.New(`^[1-9]\d{0,2}\.\d{3}$`)

func (s sheet) item(row []string) Item {
	named := len(s.paths)
	for s.paths[named-1] == "" {
		named--
	}

	if len(row) < named || len(row) > len(s.paths) && strings.TrimSpace(strings.Join(row[len(s.paths):], "")) != "" {
		return Item{Err: fmt.Errorf("the row has %d cells, and the header %d", len(row), named)}
	}
	record := map[string]any{}
	for i, path := range s.paths[:named] {
		cell := strings.TrimSpace(text.Lines(row[i]))
		if path == "" || cell == "" {
			continue
		}
		if path == "execution.duration" && s.delimiter == ';' && pointGroups.MatchString(cell) {
			return Item{Err: fmt.Errorf("%s: %q could have a decimal point or a thousands separator; write it with neither", path, cell)}
		}
		if isList(path) && listLength(cell) > capture.MaxValues {
			return Item{Err: fmt.Errorf("%s: has more than %d values", path, capture.MaxValues)}
		}

		keys := strings.SplitN(path, ".", 3)
		inner := record
		for _, key := range keys[:len(keys)-1] {
			if inner[key] == nil {
				inner[key] = map[string]any{}
			}
			inner = inner[key].(map[string]any)
		}
		inner[keys[len(keys)-1]] = cellValue(path, cell)
	}

	return tidied(record)
}

func isList(path string) bool { return path == "steps" || strings.HasPrefix(path, "context.") }

// listLength is the most values that cellValue could make of a cell.
func listLength(cell string) int {
	return bounded.Measure([]byte(cell)).Values + strings.Count(cell, "|") + strings.Count(cell, ";")
}

// cellValue reads a list as JSON, or as items between bars or semicolons. An error's own text may have those.
func cellValue(path, cell string) any {
	if !isList(path) {
		return cell
	}
	if wrapped, err := capture.Decode([]byte(`{"list":` + cell + "}")); err == nil && cell[0] == '[' {
		return wrapped["list"]
	}

	var items []any
	for item := range strings.FieldsFuncSeq(cell, func(r rune) bool { return (r == '|' || r == ';') && path != "context.errors_encountered" }) {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}
