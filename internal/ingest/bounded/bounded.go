// Package bounded measures input before a decoder gets it. Decoding can take a hundred times the bytes, so counts matter too.
package bounded

import (
	"bytes"
	"io"
)

// Shape is how much a JSON text holds. Both counts may be a little high, and never low.
type Shape struct {
	Values, Objects int
}

// Measure counts without decoding. The text need not be valid.
func Measure(text []byte) Shape {
	shape := Shape{Values: 1}

	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{':
			shape.Values++
			shape.Objects++
		case c == '[' || c == ',':
			shape.Values++
		}
	}

	return shape
}

// Reader fails once a part of its input, such as a row, is too large. A decoder that reads ahead makes the limits inexact by its buffer.
type Reader struct {
	In       io.Reader
	MaxBytes int
	// MaxMarks, if set, limits how often the byte Mark occurs.
	Mark     byte
	MaxMarks int
	// Err is returned past a limit.
	Err error

	bytes, marks int
}

// NextPart starts counting again.
func (r *Reader) NextPart() {
	r.bytes = 0
	r.marks = 0
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.bytes > r.MaxBytes || r.marks > r.MaxMarks {
		return 0, r.Err
	}

	n, err := r.In.Read(p)
	r.bytes += n
	if r.MaxMarks > 0 {
		r.marks += bytes.Count(p[:n], []byte{r.Mark})
	}
	return n, err
}
