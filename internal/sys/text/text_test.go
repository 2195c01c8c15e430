package text_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/sys/text"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	for name, raw := range map[string]string{
		"UTF-8": "café\n", "with a mark": "\ufeffcafé\n", "CRLF": "café\r\n", "Windows-1252": "caf\xe9\n",
		"UTF-16LE": "\xff\xfec\x00a\x00f\x00\xe9\x00\n\x00", "UTF-16BE": "\xfe\xff\x00c\x00a\x00f\x00\xe9\x00\n",
	} {
		assert.Equal(t, "café\n", text.Lines(raw), name)

		mark, rest, isEditable := text.CutMark(raw)
		assert.Equal(t, !strings.HasPrefix(name, "UTF-16"), isEditable, name)
		assert.Equal(t, isEditable, mark+rest == raw, name)
	}
}

func TestTextsShorterThanAMarkAreKept(t *testing.T) {
	for _, short := range []string{"", "a", "é"} {
		assert.Equal(t, short, text.Decode(short))
	}
}
