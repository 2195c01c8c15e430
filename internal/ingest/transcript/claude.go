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

// ClaudeCodeAgent is the agent type of Claude Code's runs.
const ClaudeCodeAgent = "claude-code"

// Tag marks a pattern in text that is shown to an agent, so that a transcript tells which runs were advised.
func Tag(patternID string) string { return "[nightlearn:" + patternID + "]" }

var (
	tag = regexp.MustCompile(`\[nightlearn:([0-9a-f]{16})\]|\\?"id\\?": ?\\?"([0-9a-f]{16})\\?"`)
	// notAPrompt is what Claude Code itself writes in the user's name.
	notAPrompt = regexp.MustCompile(`^(?:\[Request interrupted by user|<local-command-|<bash-(?:input|stdout|stderr)>|Caveat: The messages below|<system-reminder>|<user-prompt-submit-hook>)`)
	reminder   = regexp.MustCompile(`(?s)<system-reminder>.*?</system-reminder>|<user-prompt-submit-hook>.*?</user-prompt-submit-hook>|</?tool_use_error>`)
	refusal    = regexp.MustCompile(`^(?:Error: )?(?:The user doesn't want to|User rejected|\[Request interrupted by user|Interrupted by user|` +
		`Permission (?:to use|for this) .*denied|Claude requested permissions? to|This command requires approval|Sibling tool call errored|Cancelled: )|` +
		`\[Request interrupted by user[^\]]*\]\s*$|<error>Command was aborted`)
)

type claudeLine struct {
	Type, UUID, SessionID, AgentID, Cwd   string
	Timestamp                             Moment
	IsSidechain, IsMeta, IsCompactSummary bool
	Message                               struct{ Content json.RawMessage }
	Content, Attachment                   json.RawMessage
}

type claudeBlock struct {
	Type, ID, Name string
	Text           Text
	Input          any
	ToolUseID      string `json:"tool_use_id"`
	IsError        bool   `json:"is_error"`
	Content        Text
}

type claude struct {
	// open holds the present turn of the main thread, under "", and of each subagent.
	open  map[string]*Turn
	turns int
}

// ClaudeCode yields the turns of a Claude Code transcript.
func ClaudeCode(r io.Reader, now time.Time) iter.Seq[*Turn] {
	c := &claude{open: map[string]*Turn{}}
	return read(r, now, c.take, c.rest)
}

func (c *claude) rest() (turns []*Turn) {
	for _, thread := range model.SortedKeys(c.open) {
		turns = append(turns, c.open[thread])
	}
	return turns
}

func blocksOf(content json.RawMessage) (blocks []claudeBlock) {
	var items []json.RawMessage
	if json.Unmarshal(content, &items) != nil {
		items = []json.RawMessage{fmt.Appendf(nil, `{"type":"text","text":%s}`, content)}
	}
	for _, item := range items {
		// Kinds of block come and go with versions; those of another shape hold no step.
		if block := (claudeBlock{}); json.Unmarshal(item, &block) == nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func (c *claude) take(line *claudeLine, number int) (ended *Turn) {
	thread, blocks := "", blocksOf(line.Message.Content)
	if line.IsSidechain {
		thread = "side " + line.AgentID
	}
	// A transcript may begin in the middle of a turn.
	if prompt, isPrompt := promptOf(line, blocks); isPrompt || c.open[thread] == nil && line.Type == "assistant" {
		c.turns++
		ended, c.open[thread] = c.open[thread], newTurn(ClaudeCodeAgent, c.turnID(line), line.SessionID, prompt, line.Cwd, number, line.Timestamp.Time)
		c.open[thread].Side, c.open[thread].Prompted = line.IsSidechain, isPrompt
	}
	turn := c.open[thread]
	if turn == nil {
		return ended
	}
	if line.Type == "assistant" {
		turn.reach(line.Timestamp.Time)
	} else {
		for _, match := range tag.FindAllStringSubmatch(string(line.Message.Content)+string(line.Content)+string(line.Attachment), -1) {
			turn.Context.PatternsUsed = model.Set(append(turn.Context.PatternsUsed, match[1]+match[2])...)
		}
	}
	for _, block := range blocks {
		switch output := strings.TrimSpace(reminder.ReplaceAllString(string(block.Content), "")); {
		case block.Type == "tool_use":
			turn.call(block.ID, block.Name, block.Input)
		case block.Type == "tool_result" && block.IsError:
			turn.settle(block.ToolUseID, cmp.Or(output, "failed"), refusal.MatchString(output))
		case block.Type == "tool_result":
			turn.settle(block.ToolUseID, "", false)
		}
	}
	return ended
}

// turnID is a real UUID alone, since a resumed conversation repeats earlier turns under a new session id.
func (c *claude) turnID(line *claudeLine) string {
	if len(line.UUID) == len("00000000-0000-0000-0000-000000000000") {
		return model.Hash(line.UUID, line.Timestamp.String())
	}
	return model.Hash(line.SessionID, line.AgentID, cmp.Or(line.UUID, fmt.Sprint(c.turns)), line.Timestamp.String())
}

func promptOf(line *claudeLine, blocks []claudeBlock) (prompt string, isPrompt bool) {
	if line.Type != "user" || line.IsMeta || line.IsCompactSummary {
		return "", false
	}
	for _, block := range blocks {
		if block.Type == "tool_result" {
			return "", false
		}
		if text := strings.TrimSpace(reminder.ReplaceAllString(string(block.Text), "")); !notAPrompt.MatchString(text) {
			prompt, isPrompt = strings.TrimSpace(prompt+"\n"+text), isPrompt || text != "" || block.Type == "image"
		}
	}
	return prompt, isPrompt
}
