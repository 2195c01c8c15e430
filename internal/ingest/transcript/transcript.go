// Package transcript is what the readers of coding agents' logs have in common. The readers are in the agents' own packages.
// A turn is a run, and a conversation is one task.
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

const (
	// openingRecords is the most records that the format and the origin are told from.
	openingRecords = 50
	// ShortOpening is how many bytes of a log nearly always tell its format.
	ShortOpening = 16 << 10
)

// Format is one agent's way of logging.
type Format struct {
	Agent string
	// Read returns a log's turns, and what could not be read of it. The path, which may be empty, finds the files beside it.
	Read func(r io.Reader, path string) []*Turn

	// Owns reports whether a record can only be of this format. The record may be cut off.
	Owns   func(record Fields) bool
	Origin func(opening iter.Seq[gjson.Result], path string) Origin
}

// Fields holds the members of an object, which were found in one pass over it.
type Fields = map[string]gjson.Result

// OriginOf tells from the start of a log where its conversation came from.
func (f *Format) OriginOf(start []byte, path string) Origin {
	return f.Origin(Opening(start), path)
}

// Opening yields the first objects of a log without checking them, since the last is usually cut off.
func Opening(start []byte) iter.Seq[gjson.Result] {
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

// TimeOf reads a time that may be absent or unreadable, which costs a run only its timestamp.
func TimeOf(value gjson.Result) time.Time {
	at, err := capture.ParseTime(value.String())
	if err != nil {
		return time.Time{}
	}
	return at.UTC()
}

// UUIDLength is the length of a conversation's id.
const UUIDLength = len("00000000-0000-0000-0000-000000000000")
