package headless

import (
	"bytes"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const (
	// maxLine bounds one event. The rest of a longer one is dropped, and it is then read as plain text.
	maxLine  = 16 << 20
	maxReply = 64 << 10
	maxSteps = 2000

	// An agent sends its whole context with each step. These two turn the bytes that were seen into a rough count of tokens.
	bytesPerToken = 4
	systemTokens  = 8000
)

// Stream reads an agent's standard output, an event to a line, while the agent runs.
type Stream struct {
	preset   *Preset
	progress func(tokens int64)
	line     []byte

	steps   []wire.Step
	Pending map[string]ToolCall
	Reply   string
	Problem string
	Cost    *float64

	// Counted is what the agent says that it used, by message. estimated stands in while it has said nothing.
	Counted      map[string]int64
	estimated    int64
	contextBytes int
}

// ToolCall is a call that an agent has announced.
type ToolCall struct {
	Tool  string
	Input any
}

func newStream(p *Preset, promptBytes int, progress func(int64)) *Stream {
	return &Stream{preset: p, progress: progress, contextBytes: promptBytes, Pending: map[string]ToolCall{}, Counted: map[string]int64{}}
}

// Write implements io.Writer.
func (s *Stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		s.line = append(s.line, piece[:min(len(piece), maxLine-len(s.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *Stream) endLine() {
	line := text.Decode(s.line)
	s.line = s.line[:0]
	before := s.tokens()

	isEvent := strings.HasPrefix(strings.TrimSpace(line), "{") && gjson.Valid(line)
	switch {
	case isEvent && s.preset != nil:
		s.preset.Read(s, gjson.Parse(line))
	case isEvent && readOwnEvent(s, gjson.Parse(line)):
	case s.preset == nil:
		s.AddToReply(line)
	}

	if tokens := s.tokens(); tokens != before {
		s.progress(tokens)
	}
}

// AddToReply adds to the agent's last word, of which only the end is kept.
func (s *Stream) AddToReply(text string) {
	s.Reply += text
	s.Reply = s.Reply[max(0, len(s.Reply)-maxReply):]
}

// AddStep takes a tool call that has ended.
func (s *Stream) AddStep(call ToolCall, output string, failed bool) {
	if len(s.steps) < maxSteps {
		s.steps = append(s.steps, transcript.StepOf(call.Tool, call.Input, output, failed))
	}

	if s.preset != nil {
		s.estimated += systemTokens + int64(s.contextBytes/bytesPerToken)
		s.contextBytes += len(output)
	}
}

// EndCall takes the result of a call that began earlier.
func (s *Stream) EndCall(id, output string, failed bool) {
	if call, began := s.Pending[id]; began {
		delete(s.Pending, id)
		s.AddStep(call, output, failed)
	}
}

// CountAll takes the agent's own total, in place of all earlier counts.
func (s *Stream) CountAll(tokens int64) {
	if tokens > 0 {
		s.Counted = map[string]int64{"": tokens}
	}
}

// CountedTokens adds up what the agent says that it has used.
func (s *Stream) CountedTokens() (total int64) {
	for _, tokens := range s.Counted {
		total += tokens
	}
	return total
}

func (s *Stream) tokens() int64 {
	if counted := s.CountedTokens(); counted > 0 {
		return counted
	}
	return s.estimated
}

func (s *Stream) result() Result {
	s.endLine()
	return Result{
		Steps: s.steps, Reply: transcript.Abridge(strings.ToValidUTF8(strings.TrimSpace(s.Reply), "")), Problem: s.Problem,
		Tokens: s.tokens(), Estimated: s.tokens() != s.CountedTokens(), CostUSD: s.Cost,
	}
}

// readOwnEvent reads the lines that any command may print, and reports whether this was one:
//
//	{"step": {"action": "shell", "input": "make test", "error": "…", "output": "…"}, "tokens": 1200, "costUsd": 0.01}
//
// Each member is optional. The two figures are totals so far.
func readOwnEvent(s *Stream, event gjson.Result) bool {
	step := event.Get("step")
	tokens := event.Get("tokens")
	cost := event.Get("costUsd")

	if step.IsObject() {
		call := ToolCall{step.Get("action").Str, step.Get("input").Value()}
		if failure := step.Get("error").Str; failure != "" {
			s.AddStep(call, failure, true)
		} else {
			s.AddStep(call, step.Get("output").Str, false)
		}
	}

	s.CountAll(tokens.Int())
	if cost.Type == gjson.Number && cost.Num >= 0 {
		s.Cost = new(cost.Num)
	}
	return step.IsObject() || tokens.Exists() || cost.Exists()
}
