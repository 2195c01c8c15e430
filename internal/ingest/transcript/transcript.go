// Package transcript reads coding agents' conversation logs. A turn is a run, and a conversation is one task.
//
// No log says whether a turn did what was wanted, so outcomes stay unknown; what is learned comes from the steps.
// Reading more of a log only adds steps, results and corrections, so a later reading can replace an earlier one.
package transcript

import (
	"bytes"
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
	// openingRecords is the most records that the format and the origin are told from.
	openingRecords = 50
	shortOpening   = 16 << 10
)

// Format is one agent's way of logging.
type Format struct {
	Agent string
	// Read returns a log's turns, and what could not be read of it. The path, which may be empty, finds the files beside it.
	Read func(r io.Reader, path string) []*Turn

	// owns reports whether a record can only be of this format. The record may be cut off.
	owns   func(record fields) bool
	origin func(opening iter.Seq[gjson.Result], path string) Origin
}

// fields holds the members of an object, which were found in one pass over it.
type fields = map[string]gjson.Result

var formats = []*Format{
	{Agent: CodexAgent, Read: Codex, owns: isCodex, origin: codexOrigin},
	{Agent: GeminiAgent, Read: Gemini, owns: isGemini, origin: geminiOrigin},
	{Agent: OpencodeAgent, Read: Opencode, owns: isOpencode, origin: opencodeOrigin},
	{Agent: ClaudeCodeAgent, Read: ClaudeCode, owns: isClaudeCode, origin: claudeOrigin},
}

// Detect tells a log's format from the start of its content. It returns nil for anything else.
func Detect(start []byte) *Format {
	// The first few keys nearly always tell, and a document's other values are long.
	if format := detect(start[:min(len(start), shortOpening)]); format != nil {
		return format
	}
	return detect(start)
}

func detect(start []byte) *Format {
	for object := range opening(start) {
		record := object.Map()

		// An experience may have fields of any name beside its own.
		if record["agentType"].Exists() && !record["sessionId"].Exists() || record["execution"].Exists() {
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
	return f.origin(opening(start), path)
}

// opening yields the first objects of a log without checking them, since the last is usually cut off.
func opening(start []byte) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if bytes.HasPrefix(start, []byte("{\n")) {
			yield(gjson.ParseBytes(start))
			return
		}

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

// timeOf reads a time that may be absent or unreadable, which costs a run only its timestamp.
func timeOf(value gjson.Result) time.Time {
	at, err := capture.ParseTime(value.String())
	if err != nil {
		return time.Time{}
	}
	return at.UTC()
}
