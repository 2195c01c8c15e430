package junit

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
)

// A report is held whole, since its hash names its runs.
const (
	maxCases      = 100_000
	maxKeptBytes  = 32 << 20
	maxElements   = 1_000_000
	maxDepth      = 64
	maxTokenBytes = 16 << 20
	// maxEquals bounds a tag's attributes. It is high, as it also counts in text.
	maxEquals = 500_000
	maxBytes  = 256 << 20
)

// tokens reads XML within the limits.
type tokens struct {
	*xml.Decoder
	token    *bounded.Reader
	depth    int
	elements int
}

func newTokens(r io.Reader) *tokens {
	whole := &bounded.Reader{In: r, MaxBytes: maxBytes, Err: fmt.Errorf("it is larger than %d MiB", maxBytes>>20)}
	token := &bounded.Reader{
		In: newWithoutControls(whole), MaxBytes: maxTokenBytes, Mark: '=', MaxMarks: maxEquals,
		Err: fmt.Errorf("a tag or a text has more than %d MiB, or %d equals signs", maxTokenBytes>>20, maxEquals),
	}

	t := &tokens{Decoder: xml.NewDecoder(token), token: token}
	t.CharsetReader = charset
	return t
}

// Token implements xml.TokenReader.
func (t *tokens) Token() (xml.Token, error) {
	t.token.NextPart()
	token, err := t.Decoder.Token()

	switch token.(type) {
	case xml.StartElement:
		t.depth++
		t.elements++
	case xml.EndElement:
		t.depth--
	}

	switch {
	case t.depth > maxDepth:
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	case t.elements > maxElements:
		return nil, fmt.Errorf("it has more than %d elements", maxElements)
	default:
		return token, err
	}
}

func (c *Case) size() int {
	return len(c.Suite) + len(c.Class) + len(c.Name) + len(c.Started) + len(c.Message)
}
