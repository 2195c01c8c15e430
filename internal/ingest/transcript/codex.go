package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
)

var (
	// codexContext is what Codex itself writes in the user's name.
	codexContext = regexp.MustCompile(`^(?:<[a-z_]+>|# AGENTS\.md instructions)`)
	codexRefusal = regexp.MustCompile(`(?i)^[^\n]{0,80}(?:rejected by (?:the )?user|aborted by user)|^aborted$|^Wall time: .*\naborted by user`)
)

type codexLine struct {
	Type      string
	Timestamp Moment
	Payload   struct {
		Type, ID, Cwd, Role, Name string
		CallID                    string `json:"call_id"`
		Content, Output           Text
		Arguments, Input, Action  any
		Source                    json.RawMessage
	}
}

type codex struct {
	session, conversation, dir string
	open                       *Turn
	turns                      int
}

// Codex yields the turns of a Codex rollout.
func Codex(r io.Reader, now time.Time) iter.Seq[*Turn] {
	c := &codex{}
	return read(r, now, c.take, c.rest)
}

func (c *codex) rest() []*Turn { return []*Turn{c.open} }

var parentThread = regexp.MustCompile(`"parent_thread_id":\s*"([^"]+)"`)

func (c *codex) take(line *codexLine, number int) (ended *Turn) {
	p := &line.Payload
	c.dir = cmp.Or(p.Cwd, c.dir)
	if line.Type == "session_meta" && c.session == "" {
		c.session, c.conversation = p.ID, p.ID
		if parent := parentThread.FindSubmatch(p.Source); parent != nil {
			c.conversation = string(parent[1])
		}
	}
	// The other lines repeat these for the screen.
	if line.Type != "response_item" {
		return nil
	}
	switch {
	case p.Role == "user" && !codexContext.MatchString(string(p.Content)):
		c.turns++
		ended, c.open = c.open, newTurn("codex", fmt.Sprint(model.Hash(c.session), "-", c.turns), c.conversation, string(p.Content), c.dir, number, line.Timestamp.Time)
	case c.open == nil:
	case p.Role == "assistant":
		c.open.reach(line.Timestamp.Time)
	case strings.HasSuffix(p.Type, "_call"):
		c.open.reach(line.Timestamp.Time)
		c.open.call(p.CallID, cmp.Or(p.Name, strings.TrimSuffix(p.Type, "_call")), codexInput(p.Arguments, p.Input, p.Action))
		if p.CallID == "" { // A hosted tool, such as a web search, has no result line.
			c.open.settle("", "", false)
		}
	case strings.HasSuffix(p.Type, "_call_output"):
		c.open.settle(p.CallID, codexFailure(string(p.Output)), codexRefusal.MatchString(string(p.Output)))
	}
	return ended
}

// codexInput decodes arguments, and turns ["bash", "-lc", script] into the script.
func codexInput(candidates ...any) (input any) {
	for _, candidate := range candidates {
		if candidate != nil {
			input = candidate
		}
	}
	arguments, _ := input.(map[string]any)
	if text, ok := input.(string); ok && json.Unmarshal([]byte(text), &arguments) != nil || arguments == nil {
		return input
	}
	if argv, ok := arguments["command"].([]any); ok {
		if len(argv) == 3 && (argv[1] == "-lc" || argv[1] == "-c") {
			argv = argv[2:]
		}
		arguments["command"] = strings.TrimSpace(fmt.Sprintln(argv...))
	}
	return arguments
}

// codexFailure reads both forms of a result: JSON with an exit code, and text that names one.
func codexFailure(output string) string {
	var result struct {
		Output   string
		Metadata *struct {
			ExitCode int `json:"exit_code"`
		}
	}
	if json.Unmarshal([]byte(output), &result) == nil && result.Metadata != nil {
		output = fmt.Sprintf("Exit code %d\n%s", result.Metadata.ExitCode, result.Output)
	}
	return Failure(output)
}
