// Package transcript reads coding agents' conversation logs. A turn is a run, and a conversation is one task.
//
// No log says whether a turn did what was wanted, so outcomes stay unknown; what is learned comes from the steps.
// Reading more of a log only adds steps, results and corrections, so a later reading can replace an earlier one.
package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
)

// The agent types of the runs, which also name the formats.
const (
	ClaudeCodeAgent = "claude-code"
	CodexAgent      = "codex"
	GeminiAgent     = "gemini"
	OpencodeAgent   = "opencode"
)

const (
	// A record may be a line with an image, or a whole conversation.
	maxRecordBytes = 1 << 30
	maxDepth       = 1000
	// The format and the origin are told from this many records at most.
	openingRecords = 50
)

// Format is one agent's way of logging.
type Format struct {
	Agent string
	// Read returns a log's turns, and what could not be read of it. The path, which may be empty, finds the files beside it.
	Read func(r io.Reader, path string) []*Turn

	// owns reports whether a record can only be of this format. The record may be cut off.
	owns   func(record gjson.Result) bool
	origin func(opening []gjson.Result, path string) Origin
}

var formats = []*Format{
	{Agent: CodexAgent, Read: Codex, owns: isCodex, origin: codexOrigin},
	{Agent: GeminiAgent, Read: Gemini, owns: isGemini, origin: geminiOrigin},
	{Agent: OpencodeAgent, Read: Opencode, owns: isOpencode, origin: opencodeOrigin},
	{Agent: ClaudeCodeAgent, Read: ClaudeCode, owns: isClaudeCode, origin: claudeOrigin},
}

// Detect tells a log's format from the start of its content. It returns nil for anything else.
func Detect(start []byte) *Format {
	for record := range opening(start) {
		// An experience may have fields of any name beside its own.
		if record.Get("agentType").Exists() && !record.Get("sessionId").Exists() || record.Get("execution").Exists() {
			return nil
		}
		for _, format := range formats {
			if format.owns(record) {
				return format
			}
		}
	}
	return nil
}

// Origin tells from the start of a log where its conversation came from.
func (f *Format) Origin(start []byte, path string) Origin {
	var records []gjson.Result
	for record := range opening(start) {
		records = append(records, record)
	}
	return f.origin(records, path)
}

// opening yields the first objects of a log without checking them, since the last is usually cut off.
func opening(start []byte) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		count := 0
		for record := range jsonstream.Split(bytes.NewReader(start), len(start)) {
			count++
			parsed := gjson.ParseBytes(record.Data)
			if count > openingRecords || parsed.IsObject() && !yield(parsed) {
				return
			}
		}
	}
}

// logReader gathers the turns and the problems of one log, in the order of their lines.
type logReader struct {
	agent string
	turns []*Turn
	// line is the number of the record that is being read.
	line int
	// foreign is the first line that should hold a message, and has none in the shape that is known.
	foreign int
}

// each gives every sound record to take.
func (l *logReader) each(r io.Reader, take func(record gjson.Result)) {
	for record, err := range jsonstream.Split(r, maxRecordBytes) {
		l.line = max(l.line, record.Line)

		err = errors.Join(err, record.Err)
		if err == nil {
			err = check(record)
		}
		if err != nil {
			l.reject(err)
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

func (l *logReader) reject(cause error) {
	l.turns = append(l.turns, &Turn{Line: l.line, Err: cause})
}

func (l *logReader) noteForeign() {
	if l.foreign == 0 {
		l.foreign = l.line
	}
}

// finish returns the turns that are runs, and the problems.
func (l *logReader) finish() (turns []*Turn) {
	runs := 0
	for _, turn := range l.turns {
		switch {
		case turn.Err != nil:
			turns = append(turns, turn)
		case turn.answered && !turn.discarded:
			turn.complete()
			turns = append(turns, turn)
			runs++
		}
	}

	if runs == 0 && l.foreign > 0 {
		cause := fmt.Errorf("unknown format: it resembles a log of %s, but its messages have another shape", l.agent)
		turns = append(turns, &Turn{Line: l.foreign, Err: cause})
	}
	return turns
}

// timeOf reads a time that may be absent or unreadable, which costs a run only its timestamp.
func timeOf(value gjson.Result) time.Time {
	at, err := capture.ParseTime(value.String())
	if err != nil {
		return time.Time{}
	}
	return at.UTC()
}
