// Package jsonstream cuts a stream into JSON records without parsing them, so that a broken one spoils no other.
package jsonstream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/nightlearn/nightlearn/internal/sys/text"
)

// Record is one item of the stream.
type Record struct {
	// Line counts lines, or array items, from 1.
	Line int
	Data []byte
	// Depth is how deep the record's brackets are nested.
	Depth int
	// Err is set, and Data is not, when the record is too large or the array around it is broken.
	Err error
}

// Split yields the records of one value, an array of them, or JSON Lines. It holds one record in memory at a time.
// The second value is an error in reading, which ends the stream.
func Split(r io.Reader, maxBytes int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		s := &splitter{in: bufio.NewReader(text.NewReader(r)), maxBytes: maxBytes, line: 1}

		// Once the stream has shown itself to be JSON Lines, a line that starts with [ is just a bad record.
		for lines := false; s.skipSpace(); {
			lines = lines || s.peek() != '['
			if lines && !yield(s.value(s.line, false), nil) || !lines && !s.array(yield) {
				return
			}
		}

		if s.err != nil {
			yield(Record{}, s.err)
		}
	}
}

type splitter struct {
	in       *bufio.Reader
	maxBytes int
	err      error
	// line is the present line; items counts the array items so far.
	line, items int
}

const end = -1

func (s *splitter) peek() int {
	if s.err != nil {
		return end
	}
	b, err := s.in.Peek(1)
	if err != nil {
		if !errors.Is(err, io.EOF) {
			s.err = err
		}
		return end
	}
	return int(b[0])
}

func (s *splitter) next() int {
	if s.err != nil {
		return end
	}
	b, err := s.in.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			s.err = err
		}
		return end
	}

	if b == '\n' {
		s.line++
	}
	return int(b)
}

// skipSpace also passes over commas between records and a DOS end-of-file mark. It reports whether anything follows.
func (s *splitter) skipSpace() bool {
	for {
		switch s.peek() {
		case ' ', '\t', '\r', '\n', ',', 0x1a:
			s.next()
		case end:
			return false
		default:
			return true
		}
	}
}

func (s *splitter) array(yield func(Record, error) bool) bool {
	s.next()
	for s.skipSpace() {
		if s.peek() == ']' {
			s.next()
			return true
		}
		s.items++
		if !yield(s.value(s.items, true), nil) {
			return false
		}
	}

	return s.err != nil || yield(Record{Line: s.items + 1, Err: errors.New("the array is cut off: its closing ] is missing")}, nil)
}

// value reads one record by counting brackets. Where they do not add up, the record ends with its line.
func (s *splitter) value(number int, inArray bool) Record {
	data := make([]byte, 0, 512)
	var depth, deepest, size, lines, last int
	var inString, escaped bool
	bracketed := s.peek() == '{' || s.peek() == '['

	// A bare value in an array ends before the next comma.
	for bracketed || !inArray || inString || size == 0 || s.peek() != ',' && s.peek() != ']' {
		if inString && !escaped {
			text := s.skipText()
			size += len(text)
			if size <= s.maxBytes {
				data = append(data, text...)
			}
		}

		c := s.next()
		if c == end {
			break
		}
		if c == '\n' && (inString || !bracketed || s.startsRecord(last, lines)) {
			break
		}
		if size++; size <= s.maxBytes {
			data = append(data, byte(c))
		}

		switch {
		case escaped:
			escaped = false
		case inString:
			escaped = c == '\\'
			inString = c != '"'
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == '\n':
			lines++
		}

		if c > ' ' {
			last = c
		}
		if bracketed && depth == 0 && (inArray || s.endsRecord()) {
			break
		}
	}

	if size > s.maxBytes {
		return Record{Line: number, Err: fmt.Errorf("the record has %d bytes, and the limit is %d", size, s.maxBytes)}
	}
	if depth == 0 && !inString || s.err == nil {
		return Record{Line: number, Data: bytes.TrimSpace(data), Depth: deepest}
	}
	return Record{Line: number, Err: errors.New("the input broke off in this record")}
}

// skipText passes over the buffered part of a string, where most of a log's bytes are, and returns it until the next read.
// It stops before the closing quote, a line break, or an escape that is not whole.
func (s *splitter) skipText() []byte {
	// Neither call can fail, as both stay within the buffer.
	buffered, _ := s.in.Peek(s.in.Buffered())

	n := 0
	for n < len(buffered) && buffered[n] != '"' && buffered[n] != '\n' {
		if buffered[n] == '\\' {
			if n+1 == len(buffered) || buffered[n+1] == '\n' {
				break
			}
			n++
		}
		n++
	}

	_, _ = s.in.Discard(n)
	return buffered[:n]
}

// startsRecord tells, at a line break inside an unclosed record, whether the next line is a record of its own.
func (s *splitter) startsRecord(last, lines int) bool {
	return s.peek() == '{' && (lines == 0 || last != '[' && last != ',' && last != ':')
}

// endsRecord tells whether what follows a closed record is a gap or another record, and not the rest of a broken line.
func (s *splitter) endsRecord() bool {
	ahead, _ := s.in.Peek(2)
	return len(ahead) < 2 || ahead[0] <= ' ' || ahead[0] == '{' || ahead[0] == ',' && ahead[1] != '"'
}
