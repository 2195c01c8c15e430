// Package transcript reads coding agents' conversation logs. A turn is a run, and a conversation is one task.
//
// No log says whether a turn did what was wanted, so outcomes stay unknown; what is learned comes from the steps.
package transcript

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A line may hold an image.
	maxLineBytes        = 64 << 20
	maxPrompt, maxInput = 2000, 1000
	errorEdge           = 1500
	// A call with no result that is younger than this may still be running.
	stillRunning = time.Hour
)

// declined is the action of a call that the user refused or interrupted. It neither failed nor worked.
const declined = "declined"

// Turn is a prompt and what the agent did about it, or a line that could not be read.
type Turn struct {
	model.Experience
	Line int
	// Dir is the working folder, which names the project.
	Dir string
	// Side marks a subagent's turn.
	Side bool
	// Prompted is false for the rest of a turn whose beginning is not in the log.
	Prompted bool
	Err      error

	end      time.Time
	answered bool
	// pending holds the steps that have no result yet, by call id.
	pending map[string]int
}

func newTurn(agent, id, conversation, prompt, dir string, line int, at time.Time) *Turn {
	t := &Turn{Line: line, Dir: dir, end: at, pending: map[string]int{}}
	t.ID, t.AgentType, t.TaskID, t.Timestamp = agent+":"+id, agent, conversation, at
	t.Execution.Input = map[string]any{"task": model.Shorten(prompt, maxPrompt)}
	return t
}

func (t *Turn) reach(at time.Time) {
	if t.answered = true; at.After(t.end) {
		t.end = at
	}
}

func (t *Turn) call(id, tool string, input any) {
	if _, repeated := t.pending[id]; !repeated || id == "" {
		t.pending[id], t.Steps = len(t.Steps), append(t.Steps, client.Step{Action: tool, Input: Brief(input)})
	}
}

// settle gives a call its result; an empty failure means that it worked.
func (t *Turn) settle(id, failure string, refused bool) {
	i, known := t.pending[id]
	if delete(t.pending, id); !known {
		return
	}
	if refused {
		t.Steps[i] = client.Step{Action: declined, Input: map[string]any{"tool": t.Steps[i].Action}}
	} else {
		t.Steps[i].Error = Clip(failure)
	}
}

// finish reports whether the turn is a run. Steps that may still be running are left for a later reading.
func (t *Turn) finish(now time.Time) bool {
	if t == nil {
		return false
	}
	for _, i := range t.pending {
		if now.Sub(t.end) < stillRunning {
			t.Steps = t.Steps[:min(i, len(t.Steps))]
		}
	}
	if !t.Timestamp.IsZero() && t.end.After(t.Timestamp) {
		t.Execution.Duration = new(float64(t.end.Sub(t.Timestamp).Milliseconds()))
	}
	return t.answered
}

// Brief keeps a tool's plain arguments, shortened, and not the contents of files.
func Brief(input any) any {
	switch v := input.(type) {
	case string:
		return model.Shorten(v, maxInput)
	case map[string]any:
		brief := map[string]any{}
		for key, value := range v {
			switch value.(type) {
			case map[string]any, []any:
			default:
				if !slices.Contains([]string{"content", "old_string", "new_string", "new_source", "file_text"}, key) {
					brief[key] = Brief(value)
				}
			}
		}
		return brief
	default:
		return input
	}
}

// Clip keeps both ends of a long error, where its cause is.
func Clip(output string) string {
	if len(output) <= 2*errorEdge {
		return output
	}
	return model.Shorten(output, errorEdge) + "\n" + strings.ToValidUTF8(output[len(output)-errorEdge:], "")
}

// Text is a message's content: a string, or blocks of which some have text.
type Text string

// UnmarshalJSON takes any value, since formats keep adding kinds of content.
func (t *Text) UnmarshalJSON(data []byte) error {
	var content any
	err := json.Unmarshal(data, &content)
	*t = Text(textOf(content))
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

// Failure returns a tool's output if that shows an error, for logs that have no flag for it.
func Failure(output string) string {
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

// Moment is a time that may be absent or unreadable, which costs a run only its timestamp.
type Moment struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(data []byte) error {
	if t, err := capture.ParseTime(strings.Trim(string(data), `"`)); err == nil {
		m.Time = t.UTC()
	}
	return nil
}

// read gives each line to take, which returns the turn that the line ended, if any. At the end, rest returns those still open.
func read[Line any](r io.Reader, now time.Time, take func(line *Line, number int) *Turn, rest func() []*Turn) iter.Seq[*Turn] {
	return func(yield func(*Turn) bool) {
		for record, err := range jsonstream.Split(r, maxLineBytes) {
			var line Line
			if err = errors.Join(err, record.Err); err == nil {
				err = explain(json.Unmarshal(record.Data, &line))
			}
			if err != nil {
				if !yield(&Turn{Line: record.Line, Err: err}) {
					return
				}
			} else if ended := take(&line, record.Line); ended.finish(now) && !yield(ended) {
				return
			}
		}
		for _, turn := range rest() {
			if turn.finish(now) && !yield(turn) {
				return
			}
		}
	}
}

func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s is of the wrong type (%s)", "the line's "+cmp.Or(strings.ToLower(wrong.Field), "content"), wrong.Value)
	} else if err != nil {
		return fmt.Errorf("broken JSON: %w", err)
	}
	return nil
}
