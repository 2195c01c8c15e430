package importer

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// sweTurn is one action of SWE-agent. It has no exit code, so only its observation tells how it ended.
type sweTurn struct {
	Action      string
	Observation string
	Seconds     float64 `json:"execution_time"`
	// State is an object or, in old files, an object in a text.
	State looseJSON
}

// sweTools are the agent's own commands, by the tool that each amounts to. All else is a shell command.
var sweTools = map[string]string{
	"open": "view", "goto": "view", "scroll_up": "view", "scroll_down": "view", "filemap": "view", "set_cursors": "view",
	"find_file": "glob", "search_dir": "grep", "search_file": "grep",
	"create": "write", "edit": "edit", "insert": "edit", "append": "edit",
	"str_replace_editor": "str_replace_editor", "submit": "submit",
}

var (
	toolRefusal = lazyregexp.New(`^(?:Your proposed edit has introduced|Your edit was not applied|No replacement was performed|No file open|Usage: |usage: |` +
		`Error: |Invalid |The path \S+ (?:does not exist|is a directory|is not an absolute)|(?:File|Directory) \S+ not found|File already exists)`)
	cancelled = lazyregexp.New(`^(?:The command '(?s:.*)' was cancelled because it took more than|EXECUTION TIMED OUT)`)
)

// readSWETurns gives a run its steps, and returns the time that the first one took as a mark.
func readSWETurns(run *model.Record, d *sweDocument) (mark string) {
	turns := d.Trajectory
	if len(turns) == 0 {
		turns = turnsOf(d.History)
	}

	for _, turn := range turns {
		if turn.Seconds > 0 && len(run.Steps) == 0 {
			mark = fmt.Sprint(math.Float64bits(turn.Seconds))
		}
		run.Context.WorkingDir = cmp.Or(run.Context.WorkingDir, turn.state("working_dir"))

		if strings.TrimSpace(turn.Action) != "" {
			step := turn.step()
			step.Duration = math.Round(1000 * min(max(0, turn.Seconds), math.MaxInt32))
			run.Steps = append(run.Steps, step)
		}
	}

	return mark
}

// turnsOf is for a demonstration, which has only the conversation.
func turnsOf(history []sweMessage) (turns []sweTurn) {
	for i, m := range history {
		if m.Role == "assistant" && !m.IsDemo && i+1 < len(history) {
			turns = append(turns, sweTurn{Action: m.Action, Observation: string(history[i+1].Content)})
		}
	}
	return turns
}

func (t sweTurn) state(key string) string {
	value := gjson.Get(t.State.String(), key).String()
	if value == "n/a" {
		return ""
	}
	return value
}

func (t sweTurn) step() wire.Step {
	action := strings.TrimSpace(t.Action)
	observation := strings.TrimSpace(t.Observation)
	firstLine, _, _ := strings.Cut(action, "\n")
	words := strings.Fields(firstLine)

	tool, isTool := sweTools[words[0]]
	if !isTool {
		step := wire.Step{Action: "shell", Input: redact.Shorten(action, maxCommand)}
		if cancelled.MatchString(observation) {
			step.Error = "The command timed out and was killed."
		} else {
			toolResult{output: observation}.settle(&step)
		}
		return step
	}

	step := wire.Step{Action: tool, Input: t.toolArguments(words)}
	if toolRefusal.MatchString(observation) {
		// The lines after the first quote the source.
		message, _, _ := strings.Cut(observation, "\n")
		toolResult{output: message, failed: new(true)}.settle(&step)
	}
	return step
}

// toolArguments keeps the file that a call is about, and none of the text that it writes.
func (t sweTurn) toolArguments(words []string) map[string]any {
	word := func(i int) string {
		if i >= len(words) {
			return ""
		}
		return redact.Shorten(strings.Trim(words[i], `"'`), maxATIFArgument)
	}

	switch words[0] {
	case "submit":
		return map[string]any{}
	case "str_replace_editor":
		return map[string]any{"command": word(1), "path": word(2)}
	case "open", "create", "filemap":
		return map[string]any{"path": word(1)}
	case "find_file", "search_dir", "search_file":
		return map[string]any{"pattern": redact.Shorten(strings.Join(words[1:], " "), maxATIFArgument)}
	default:
		return map[string]any{"path": t.state("open_file")}
	}
}
