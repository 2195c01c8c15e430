package importer

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

const maxATIFArgument = 1000

// atifArguments keeps a tool's plain arguments, shortened, and not the contents of files.
// A trajectory that is imported again must give the same record, so these rules cannot follow those of transcripts.
func atifArguments(input any) any {
	switch v := input.(type) {
	case string:
		return redact.Shorten(v, maxATIFArgument)
	case map[string]any:
		brief := map[string]any{}
		for key, value := range v {
			switch value.(type) {
			case map[string]any, []any:
			default:
				if !slices.Contains([]string{"content", "old_string", "new_string", "new_source", "file_text"}, key) {
					brief[key] = atifArguments(value)
				}
			}
		}

		return brief
	default:
		return input
	}
}

// atifText is a message's content: a string, or blocks of which some have text.
type atifText string

// UnmarshalJSON takes any value, since formats keep adding kinds of content.
func (t *atifText) UnmarshalJSON(data []byte) error {
	var content any
	err := json.Unmarshal(data, &content)
	*t = atifText(textOf(content))
	return err
}

func textOf(content any) string {
	switch v := content.(type) {
	case string:
		return v
	case map[string]any:
		return textOf(v["text"]) + textOf(v["content"]) + textOf(v["message"])
	case []any:
		var parts []string
		for _, part := range v {
			parts = append(parts, textOf(part))
		}
		return strings.TrimSpace(strings.Join(parts, "\n"))
	default:
		return ""
	}
}

func number(n *json.Number) *float64 {
	if n != nil {
		if value, err := n.Float64(); err == nil {
			return &value
		}
	}
	return nil
}

// sum counts an absent number as 0.
func sum(numbers ...json.Number) (total float64) {
	for _, n := range numbers {
		if value := number(&n); value != nil {
			total += *value
		}
	}
	return total
}

// extend makes a run last until a moment. The first moment is its start, and a zero one is unknown.
func extend(run *model.Record, moment time.Time) {
	if run.Timestamp.IsZero() {
		run.Timestamp = moment
	} else if moment.After(run.Timestamp) {
		run.Execution.Duration = new(float64(moment.Sub(run.Timestamp).Milliseconds()))
	}
}

// atifTime is a time that may be absent or unreadable, which costs a run only its timestamp.
type atifTime struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (m *atifTime) UnmarshalJSON(data []byte) error {
	if t, err := capture.ParseTime(strings.Trim(string(data), `"`)); err == nil {
		m.Time = t.UTC()
	}
	return nil
}
