// Package text turns the bytes of a file into text. It is the only place that knows about encodings.
package text

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark, and decodes UTF-16 if the mark names that. All other bytes pass unchanged.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns the text of a whole file, or of one cell of a table. What is not Unicode is read as Windows writes it.
func Decode[Bytes ~[]byte | ~string](raw Bytes) string {
	// Neither decoder can fail: each replaces what it cannot read.
	decoded, _, _ := transform.String(decoder(), string(raw))
	if !utf8.ValidString(decoded) {
		decoded, _ = charmap.Windows1252.NewDecoder().String(decoded)
	}
	return decoded
}

// Lines is Decode, with Windows' line ends made plain.
func Lines[Bytes ~[]byte | ~string](raw Bytes) string {
	return strings.ReplaceAll(Decode(raw), "\r\n", "\n")
}

// CutMark parts a file that is to be edited in place into its byte order mark, which may be empty, and all its other bytes.
// It reports false for UTF-16, which cannot be edited so.
func CutMark(raw string) (mark, rest string, isEditable bool) {
	rest, _, _ = transform.String(decoder(), raw)
	mark, isEditable = strings.CutSuffix(raw, rest)
	return mark, rest, isEditable
}
