// Package snapshot is the binary form of a project's served lessons: a header, a gob, and a SHA-256 of both.
package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"

	"github.com/nightlearn/nightlearn/internal/model"
)

// header ends in the format's version.
const header = "NLSNAP\x00\x01"

// Encode writes a snapshot.
func Encode(lessons []*model.Lesson) ([]byte, error) {
	buffer := bytes.NewBufferString(header)
	err := gob.NewEncoder(buffer).Encode(lessons)
	sum := sha256.Sum256(buffer.Bytes())
	return append(buffer.Bytes(), sum[:]...), err
}

// Decode reads a snapshot, and refuses one that is damaged.
func Decode(data []byte) (lessons []*model.Lesson, err error) {
	end := len(data) - sha256.Size
	if end < len(header) || !bytes.HasPrefix(data, []byte(header)) || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, errors.New("the snapshot of lessons is damaged, or of an unknown version")
	}
	err = gob.NewDecoder(bytes.NewReader(data[len(header):end])).Decode(&lessons)
	return lessons, err
}
