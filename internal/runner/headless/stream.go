package headless

import (
	"bytes"
	"strings"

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

// stream reads an agent's standard output, an event to a line, while the agent runs.
type stream struct {
	preset   *preset
	progress func(tokens int64)
	line     []byte

	steps   []wire.Step
	pending map[string]toolCall
	reply   string
	problem string
	cost    *float64

	// counted is what the agent says that it used, by message. estimated stands in while it has said nothing.
	counted      map[string]int64
	estimated    int64
	contextBytes int
}

type toolCall struct {
	tool  string
	input any
}

func newStream(p *preset, promptBytes int, progress func(int64)) *stream {
	return &stream{preset: p, progress: progress, contextBytes: promptBytes, pending: map[string]toolCall{}, counted: map[string]int64{}}
}

// Write implements io.Writer.
func (s *stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		s.line = append(s.line, piece[:min(len(piece), maxLine-len(s.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *stream) endLine() {
	line := strings.TrimPrefix(string(s.line), "\ufeff")
	s.line = s.line[:0]
	before := s.tokens()

	isEvent := strings.HasPrefix(strings.TrimSpace(line), "{") && gjson.Valid(line)
	switch {
	case isEvent && s.preset != nil:
		s.preset.read(s, gjson.Parse(line))
	case isEvent && readOwnEvent(s, gjson.Parse(line)):
	case s.preset == nil:
		s.addToReply(line)
	}

	if tokens := s.tokens(); tokens != before {
		s.progress(tokens)
	}
}

func (s *stream) addToReply(text string) {
	s.reply += text
	s.reply = s.reply[max(0, len(s.reply)-maxReply):]
}

// addStep takes a tool call that has ended.
func (s *stream) addStep(call toolCall, output string, failed bool) {
	if len(s.steps) < maxSteps {
		s.steps = append(s.steps, transcript.StepOf(call.tool, call.input, output, failed))
	}

	if s.preset != nil {
		s.estimated += systemTokens + int64(s.contextBytes/bytesPerToken)
		s.contextBytes += len(output)
	}
}

// endCall takes the result of a call that began earlier.
func (s *stream) endCall(id, output string, failed bool) {
	if call, began := s.pending[id]; began {
		delete(s.pending, id)
		s.addStep(call, output, failed)
	}
}

// countAll takes the agent's own total, in place of all earlier counts.
func (s *stream) countAll(tokens int64) {
	if tokens > 0 {
		s.counted = map[string]int64{"": tokens}
	}
}

func (s *stream) countedTokens() (total int64) {
	for _, tokens := range s.counted {
		total += tokens
	}
	return total
}

func (s *stream) tokens() int64 {
	if counted := s.countedTokens(); counted > 0 {
		return counted
	}
	return s.estimated
}

func (s *stream) result() Result {
	s.endLine()
	return Result{
		Steps: s.steps, Reply: transcript.Clip(strings.ToValidUTF8(strings.TrimSpace(s.reply), "")), Problem: s.problem,
		Tokens: s.tokens(), Estimated: s.tokens() != s.countedTokens(), CostUSD: s.cost,
	}
}

// readOwnEvent reads the lines that any command may print, and reports whether this was one:
//
//	{"step": {"action": "shell", "input": "make test", "error": "…", "output": "…"}, "tokens": 1200, "costUsd": 0.01}
//
// Each member is optional. The two figures are totals so far.
func readOwnEvent(s *stream, event gjson.Result) bool {
	step := event.Get("step")
	tokens := event.Get("tokens")
	cost := event.Get("costUsd")

	if step.IsObject() {
		call := toolCall{step.Get("action").Str, step.Get("input").Value()}
		if failure := step.Get("error").Str; failure != "" {
			s.addStep(call, failure, true)
		} else {
			s.addStep(call, step.Get("output").Str, false)
		}
	}

	s.countAll(tokens.Int())
	if cost.Type == gjson.Number && cost.Num >= 0 {
		s.cost = new(cost.Num)
	}
	return step.IsObject() || tokens.Exists() || cost.Exists()
}
