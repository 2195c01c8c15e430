package importer

import (
	"bytes"
	"io"
	"iter"

	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// Glance reads the start of a file. It tells where a transcript's conversation came from, and whether the file is
// read whole into memory, as transcripts and databases are. A file that cannot be opened is left for Detect to report.
func Glance(r io.Reader, path string) (origin transcript.Origin, inMemory bool) {
	in, err := Open(r)
	if err != nil {
		return origin, false
	}

	start := bytes.TrimSpace(head(in, sniffBytes))
	if bytes.HasPrefix(start, []byte(sqliteMagic)) {
		return origin, true
	}

	format := transcriptFormat(start)
	if format == nil {
		return origin, false
	}
	return format.OriginOf(start, path), true
}

func transcriptFormat(start []byte) *transcript.Format {
	if !isJSON(start) || sweFormat(start) != "" {
		return nil
	}
	return agents.Detect(start)
}

func transcriptFile(format *transcript.Format, in io.Reader, path string) *File {
	file := &File{Format: format.Agent, Live: true, Turns: func() []*transcript.Turn { return format.Read(in, path) }}
	file.Items = func(yield func(Item) bool) { turnItems(file.Turns(), file.Lineage)(yield) }
	return file
}

func turnItems(turns []*transcript.Turn, lineage transcript.Lineage) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for _, turn := range turns {
			item := Item{Err: turn.Err}
			if turn.Err == nil {
				turn.TaskID, _ = lineage.Root(turn.TaskID)
				item = encoded(turn.Record)
			}

			item.Line = turn.Line
			item.ID = turn.ID
			item.Dir = turn.Context.WorkingDir
			item.Clues = clues.OfRun(&turn.Record, turn.Remote)
			if !yield(item) {
				return
			}
		}
	}
}
