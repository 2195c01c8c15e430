package jsonstream_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
)

// outline gives each record's number, and "!" for one that is broken.
func outline(t *testing.T, text string) string {
	t.Helper()
	var parts []string
	for record, err := range jsonstream.Split(strings.NewReader(text), 100) {
		require.NoError(t, err)
		parts = append(parts, fmt.Sprint(record.Line, map[bool]string{false: "!"}[json.Valid(record.Data)]))
	}
	return strings.Join(parts, " ")
}

func TestSplit(t *testing.T) {
	for text, wanted := range map[string]string{
		"":                                      "",
		"\ufeff{}\r\n\r\n{\"a\":\"}\\\"\"}\r\n": "1 3",
		"{\n  \"a\": [\n{},\n{}]\n}\n{}":        "1 6",
		"{}{}":                                  "1 1",
		"[{}, 5, \"a,]\", [1],\n{\"a\":\n1}]":   "1 2 3 4 5",
		"[{}, {\"a\": nope}, {}]":               "1 2! 3",
		"[{}, {\"a\"":                           "1 2! 3!",
		"{\"a\":1,\n{}\n{\"a\":\"cut\n{}\noops": "1! 2 3! 4 5!",
		"{\"a\":1}},\"b\":2}\n{}":               "1! 2",
		"{\"a\":\"" + strings.Repeat("x", 100) + "\"}\n{}": "1! 2",
	} {
		assert.Equal(t, wanted, outline(t, text), text)
	}
}

func TestALineCutAnywhereSpoilsNoOther(t *testing.T) {
	const line = `{"a":[{"b":"x\"{["},{"c":{}}],"d":1}`
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		first := line[:1+random.IntN(len(line)-1)]
		second := line[:1+random.IntN(len(line)-1)]
		assert.Equal(t, "1 2! 3! 4", outline(t, strings.Join([]string{line, first, second, line}, "\n")), "%s\n%s", first, second)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`[{"a":1},{"b":"]"}]`)
	f.Add("{}\n{\"a\":\n")
	f.Fuzz(func(t *testing.T, text string) {
		var items []json.RawMessage
		records := strings.Fields(outline(t, text))
		if json.Unmarshal([]byte(text), &items) == nil && items != nil {
			assert.Len(t, records, len(items))
		}
	})
}
