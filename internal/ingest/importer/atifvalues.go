package importer

import (
	"encoding/json"
	"regexp"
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
		return textOf(v["text"]) + textOf(v["content"])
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

var exitStatus = regexp.MustCompile(`(?im)^\[?(?:exit code:?|process exited with code|(?:the )?command (?:finished|completed) with exit code) (-?\d+)`)

// atifFailure returns a tool's output if that shows an error, for logs that have no flag for it.
func atifFailure(output string) string {
	if status := exitStatus.FindStringSubmatch(output); status != nil {
		if status[1] == "0" {
			return ""
		}
		// What Codex writes before the output differs from call to call.
		if _, rest, found := strings.Cut(output, "\nOutput:"); found {
			return "Exit code " + status[1] + rest
		}
		return output
	}
	if start := strings.ToLower(strings.TrimSpace(model.Shorten(output, 40))); strings.HasPrefix(start, "error:") || strings.HasPrefix(start, "apply_patch verification failed") {
		return output
	}
	return ""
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
