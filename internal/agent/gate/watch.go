package gate

import (
	"bytes"
	"io"
	"os"
	"strconv"
)

// watching starts the line of a file that holds a Watch.
const watching = "watch"

// Watch is for an agent that has no event for a compaction. Once its transcript gains the mark, the next result needs an answer.
// The zero value watches nothing.
type Watch struct {
	// Mark is one word.
	Mark string
	// Offset is how much of the transcript the full hook has read.
	Offset int
}

func (w Watch) line() string {
	if w.Mark == "" {
		return ""
	}
	return watching + " " + w.Mark + " " + strconv.Itoa(w.Offset)
}

// mayHaveMark is false if there is no watch, or if the unread part of the transcript surely lacks its mark.
func mayHaveMark(transcript string, watches [][]string) bool {
	if len(watches) == 0 {
		return false
	}

	fields := watches[0]
	if len(fields) != 2 {
		return true
	}
	offset, err := strconv.ParseInt(fields[1], 10, 64)
	if err != nil {
		return true
	}

	unread, err := readFrom(transcript, offset)
	return err != nil || bytes.Contains(unread, []byte(fields[0]))
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}
