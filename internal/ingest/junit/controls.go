package junit

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// standIn takes the place of an escape character until the XML is parsed. XML allows it, in every encoding that reports use.
const standIn = '\x7f'

const (
	escape           = '\x1b'
	longestReference = len("#x0000001b;")
)

var (
	characterReference = lazyregexp.New(`^#(?:x([0-9a-fA-F]+)|([0-9]+));`)
	terminalCode       = lazyregexp.New(`\x7f(?:\[[0-9;?]*[A-Za-z]|\(B)`)
)

// withoutControls hides the control characters that XML forbids, and that runners copy from coloured output all the same.
type withoutControls struct{ in *bufio.Reader }

func newWithoutControls(r io.Reader) withoutControls { return withoutControls{bufio.NewReader(r)} }

func (w withoutControls) Read(p []byte) (n int, err error) {
	for n < len(p) {
		c, err := w.in.ReadByte()
		if err == nil && c == '&' {
			c, err = w.forbiddenReference()
		}
		if err != nil {
			return n, err
		}

		switch {
		case c == escape:
			c = standIn
		case isForbidden(uint64(c)):
			c = ' '
		}
		p[n] = c
		n++
	}
	return n, nil
}

// forbiddenReference consumes the rest of a reference such as &#27;, and returns its character. After any other ampersand it returns that.
func (w withoutControls) forbiddenReference() (byte, error) {
	// An error in looking ahead shows again when those bytes are read.
	ahead, _ := w.in.Peek(longestReference)
	match := characterReference.FindSubmatch(ahead)
	if match == nil {
		return '&', nil
	}

	digits, base := match[2], 10
	if match[1] != nil {
		digits, base = match[1], 16
	}
	code, err := strconv.ParseUint(string(digits), base, 64)
	if err != nil || !isForbidden(code) {
		return '&', err
	}

	_, err = w.in.Discard(len(match[0]))
	return byte(code), err
}

func isForbidden(code uint64) bool { return code < ' ' && code != '\t' && code != '\n' && code != '\r' }

// uncoloured drops the terminal's codes from a parsed text.
func uncoloured(text string) string {
	if !strings.ContainsRune(text, standIn) {
		return text
	}
	return terminalCode.ReplaceAllString(text, "")
}
