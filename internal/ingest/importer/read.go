package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/project/archive"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Item is one thing that a file holds. One of Record, Traces, Pattern, Library, LeftOut and Err is set.
type Item struct {
	Line int
	// Record is an experience as JSON on one line.
	Record []byte
	// ID and Dir are a turn's id, and the folder that it worked in.
	ID, Dir string
	// Clues are what a turn shows about its repository.
	Clues clues.Clues
	// Grade is set for a trajectory, which may have been stored before a benchmark graded it. It is empty if none has.
	Grade *wire.LateOutcome
	// Traces is an OTLP document. The server joins its spans with those that it has.
	Traces  []byte
	Pattern *wire.ImportedPattern
	Library *wire.Library
	QValue  *wire.QValue
	// LeftOut tells of content that is understood, and not imported.
	LeftOut string
	Err     error
}

// File is an opened input whose format is known.
type File struct {
	Format string
	Items  iter.Seq[Item]
	// Turns is set for a coding agent's log. It reads the same as Items, so only one of the two may be used.
	Turns func() []*transcript.Turn
	// Export is set for a project's export, which is restored whole and has no items.
	Export io.Reader
	// Live marks a log that the hook may have captured already, with its recalls. Its copy then stands.
	Live bool
	// Lineage may be set before the items are read. It joins a transcript to the task of its ancestors in other files.
	Lineage transcript.Lineage
}

var (
	exportStart = lazyregexp.New(`^[\s\[]*\{\s*"nightlearnExport"`)
	otlpStart   = lazyregexp.New(`^[\s\[]*\{\s*"(?:resourceSpans|resource_spans|batches)"`)
	atifVersion = lazyregexp.New(`"schema_version"\s*:\s*"ATIF-`)
	qValueStart = lazyregexp.New(`^[^{]*\{\s*"(?:algorithm|agent|state|action|value|visits|lastReward)"\s*:`)
	// ownKey is in every experience, and at the top of no other format's record.
	ownKey = lazyregexp.New(`(?i)"(?:agent_?type|execution)"\s*:`)
	// experienceKey is in any file that is meant to hold experiences, even if each of them lacks something.
	experienceKey = lazyregexp.New(`(?i)"(?:agent[_ -]?(?:type|id)|task[_ -]?(?:type|id)|execution|steps|outcome)"\s*:`)
	anyKey        = lazyregexp.New(`"\s*:`)
	jsonLine      = lazyregexp.New(`(?m)^\{"`)
)

var errUnknownJSON = errors.New("unknown format: this JSON is no log of Claude Code, Codex, Gemini CLI or opencode, " +
	"nor ATIF, OTLP or a trajectory of SWE-agent, and it has no run, which needs an agentType or agentId")

// Detect tells a file's format from its content. The path, which may be empty, finds the files that belong with it.
func Detect(r io.Reader, path string) (*File, error) {
	in, err := Open(r)
	if err != nil {
		return nil, err
	}

	start := bytes.TrimSpace(head(in, sniffBytes))
	if bytes.HasPrefix(start, []byte(sqliteMagic)) {
		return database(in, path)
	}
	if agent := sweFormat(start); agent != "" {
		return trajectories(agent, in, sweReader{agent: agent, path: path}), nil
	}
	if format := transcriptFormat(start); format != nil {
		return transcriptFile(format, in, path), nil
	}

	// The first match wins, so the narrow formats come before plain runs and tables.
	switch {
	case exportStart.Match(start):
		return &File{Format: "export", Items: noItems, Export: in}, nil
	case bytes.HasPrefix(start, []byte(archive.CSVHeader)):
		entries, out := io.Pipe()
		go func() { out.CloseWithError(archive.FromCSV(out, in)) }()
		return &File{Format: "export", Items: noItems, Export: entries}, nil
	case bytes.HasPrefix(start, []byte("<")):
		return &File{Format: "junit", Items: testCases(in)}, nil
	case otlpStart.Match(start):
		return &File{Format: "otlp", Items: documents(in, traces)}, nil
	case qValueStart.Match(start) && bytes.Contains(start, []byte(`"algorithm"`)) && !ownKey.Match(start):
		return &File{Format: "q-values", Items: documents(in, qValue)}, nil
	case isJSON(start) && atifVersion.Match(start):
		return trajectories("atif", in, &atifReader{path: path}), nil
	case sweBenchFile.Match(start):
		// The trajectories look up their results themselves.
		return &File{Format: "swe-bench-results", Items: noItems}, nil
	case isJSON(start) && anyKey.Match(start) && !experienceKey.Match(start) && !opensLongRecord(start):
		return nil, errUnknownJSON
	case isJSON(start):
		return &File{Format: "experiences", Items: documents(in, experience)}, nil
	default:
		return table(in)
	}
}

func noItems(func(Item) bool) {}

func isJSON(start []byte) bool {
	return len(start) == 0 || start[0] == '[' || start[0] == '{' || jsonLine.Match(start)
}

// opensLongRecord reports whether the first record may have its keys beyond what was looked at.
func opensLongRecord(start []byte) bool {
	return len(start) > sniffBytes/2 && bytes.Count(start, []byte("\n{")) == 0
}

// documents reads each JSON value of a file by itself.
func documents(in *bufio.Reader, read func([]byte) ([]Item, error)) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		line := 0
		for record, err := range jsonstream.Split(in, capture.MaxBodyBytes) {
			var items []Item
			line = max(record.Line, line)
			if err == nil && record.Err == nil {
				items, err = read(record.Data)
			}
			if err = errors.Join(err, record.Err); err != nil {
				items = []Item{{Err: err}}
			}

			for _, item := range items {
				item.Line = line
				if !yield(item) {
					return
				}
			}
		}
	}
}

func experience(data []byte) ([]Item, error) {
	if err := capture.CheckValues(data); err != nil {
		return nil, err
	}

	record, err := capture.Decode(data)
	if err != nil {
		return nil, err
	}
	return []Item{tidied(record)}, nil
}

func tidied(record map[string]any) Item {
	if err := Tidy(record); err != nil {
		return Item{Err: err}
	}
	return encoded(record)
}

func encoded(run any) Item {
	record, err := capture.Encode(run)
	if err == nil {
		err = capture.CheckSize(len(record))
	}
	if err != nil {
		return Item{Err: err}
	}
	return Item{Record: record}
}

func traces(data []byte) ([]Item, error) {
	_, err := otlp.FromJSON(data)
	return []Item{{Traces: data}}, err
}
