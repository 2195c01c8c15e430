package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

// maxDepth keeps the check of a record, which is recursive, from exhausting the stack.
const maxDepth = 100_000

// LogReader gathers the turns and the problems of one log, in the order of their lines.
type LogReader struct {
	Agent string
	Turns []*Turn
	// Line is the number of the record that is being read.
	Line int
	// At is the time of that record, if the reader knows it.
	At time.Time
	// NeverAsks is set while the agent runs in a mode in which no call waits for approval.
	NeverAsks bool
	// foreign is the first line that should hold a message, and has none in the shape that is known.
	foreign int
	secrets redact.Known
}

// Each gives every sound record to take.
func (l *LogReader) Each(r io.Reader, take func(record gjson.Result)) {
	in := bufio.NewReader(r)
	for number := 1; ; number++ {
		text, err := in.ReadString('\n')
		if err == nil && l.Line == 0 && opensDocument(text) {
			text, err = readRest(text, in)
		}
		l.takeText(text, number, take)

		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			l.Reject(err)
			return
		}
	}
}

// opensDocument reports whether a log's first line is that of JSON which is spread over many.
func opensDocument(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && !strings.HasSuffix(line, "}")
}

// readRest returns a first line with all that follows it. Like a last line, it comes with io.EOF.
func readRest(first string, in io.Reader) (string, error) {
	rest, err := io.ReadAll(in)
	return first + string(rest), cmp.Or(err, io.EOF)
}

// takeText reads a line or a document. Nearly always it is one sound object, and that is checked in a single pass.
func (l *LogReader) takeText(text string, number int, take func(record gjson.Result)) {
	brackets := strings.Count(text, "{") + strings.Count(text, "[")
	if strings.HasPrefix(text, "{") && brackets <= maxDepth && gjson.Valid(text) {
		l.Line = number
		take(gjson.Parse(text))
		return
	}

	for record, err := range jsonstream.Split(strings.NewReader(text), len(text)) {
		l.Line = number + record.Line - 1

		err = errors.Join(err, record.Err)
		if err == nil {
			err = check(record)
		}
		if err != nil {
			l.Reject(err)
			continue
		}
		take(gjson.ParseBytes(record.Data))
	}
}

func check(record jsonstream.Record) error {
	if record.Depth > maxDepth {
		return fmt.Errorf("the record is nested more than %d deep", maxDepth)
	}
	if bytes.HasPrefix(record.Data, []byte("{")) && gjson.ValidBytes(record.Data) {
		return nil
	}

	// The slower decoder can say what is wrong, and where.
	_, err := capture.Decode(record.Data)
	return err
}

// Reject reports a problem with the present line.
func (l *LogReader) Reject(cause error) {
	l.Turns = append(l.Turns, &Turn{Line: l.Line, Err: cause})
}

// NoteForeign notes that the present line should hold a message, and has an unknown shape.
func (l *LogReader) NoteForeign() {
	if l.foreign == 0 {
		l.foreign = l.Line
	}
}

// Finish returns the turns that are runs, and the problems.
func (l *LogReader) Finish() (turns []*Turn) {
	runs := 0
	for _, turn := range l.Turns {
		switch {
		case turn.Err != nil:
			turns = append(turns, turn)
		case turn.isOwnRun():
			runs++
		case turn.Answered && !turn.Discarded:
			turn.complete()
			turn.Secrets = &l.secrets
			turn.HadSecret = capture.HideInTurn(&turn.Record, &l.secrets)
			turns = append(turns, turn)
			runs++
		}
	}

	if runs == 0 && l.foreign > 0 {
		cause := fmt.Errorf("unknown format: it resembles a log of %s, but its messages have another shape", l.Agent)
		turns = append(turns, &Turn{Line: l.foreign, Err: cause})
	}
	return turns
}
