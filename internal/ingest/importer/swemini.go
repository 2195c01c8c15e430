package importer

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const submitMark = "_FINAL_OUTPUT"

// commandBlock holds the command of a reply in version 1, which does not list its actions.
var commandBlock = lazyregexp.New("(?s)```bash\\s*\n(.*?)\n```")

// miniFields are those of a message that only mini-swe-agent has.
type miniFields struct {
	// Output stands for the content in the Responses API, whose replies also have their Usage here.
	Output    atifText
	Usage     looseJSON
	Timestamp looseJSON
	Extra     struct {
		Actions       []struct{ Command string }
		RawOutput     *string `json:"raw_output"`
		ReturnCode    *int64  `json:"returncode"`
		ExceptionInfo string  `json:"exception_info"`
		Timestamp     looseJSON
		// Response is the provider's own, and a mere text if that could not be saved.
		Response looseJSON
	}
}

// looseJSON is a value of any type, to be searched.
type looseJSON struct{ gjson.Result }

// UnmarshalJSON implements json.Unmarshaler.
func (j *looseJSON) UnmarshalJSON(data []byte) error {
	j.Result = gjson.ParseBytes(data)
	return nil
}

// readMiniMessages gives a run its steps, time and tokens, and returns the time of its first reply as a mark.
func readMiniMessages(run *model.Record, messages []sweMessage) (mark string) {
	var tokens float64
	// The steps from this one on wait for their observations, which come in order.
	waiting := 0

	for _, m := range messages {
		seconds := cmp.Or(m.Extra.Timestamp.Float(), m.Timestamp.Float(), m.Extra.Response.Get("created").Float())
		if seconds > 0 {
			extend(run, time.UnixMilli(int64(1000*seconds)).UTC())
			mark = cmp.Or(mark, run.Timestamp.String()+m.Extra.Response.Get("id").String())
		}
		tokens += cmp.Or(m.Extra.Response.Get("usage.total_tokens").Float(), m.Usage.Get("total_tokens").Float())

		if m.Role == "assistant" || m.Extra.Actions != nil {
			waiting = len(run.Steps)
			run.Steps = append(run.Steps, m.miniSteps()...)
		} else if waiting < len(run.Steps) {
			m.observe(&run.Steps[waiting])
			waiting++
		}
	}

	run.Outcome.Tokens = positive(tokens)
	return mark
}

func (m *sweMessage) miniSteps() (steps []wire.Step) {
	var commands []string
	for _, action := range m.Extra.Actions {
		commands = append(commands, action.Command)
	}
	// A reply with several blocks is refused, and nothing is run.
	if blocks := commandBlock.FindAllStringSubmatch(string(m.Content), 2); m.Extra.Actions == nil && len(blocks) == 1 {
		commands = append(commands, blocks[0][1])
	}

	for _, command := range commands {
		step := wire.Step{Action: "shell", Input: redact.Shorten(strings.TrimSpace(command), maxCommand), Result: wire.StepUnknown}
		steps = append(steps, step)
	}
	return steps
}

// observe settles a step by the message that follows it.
func (m *sweMessage) observe(step *wire.Step) {
	text := string(cmp.Or(m.Content, m.Output))
	result := resultIn(text)
	if m.Extra.RawOutput != nil && m.Extra.ReturnCode != nil {
		result = toolResult{output: m.Extra.ExceptionInfo + "\n" + *m.Extra.RawOutput, exitCode: m.Extra.ReturnCode}
	}

	command, _ := step.Input.(string)
	switch {
	case m.Extra.ExceptionInfo == "action was not executed":
	case strings.HasPrefix(text, "Command not executed"), strings.HasPrefix(text, "Commands not executed"):
		step.Result = wire.StepRefused
	case strings.HasPrefix(text, "The last command") && strings.Contains(text, "timed out"):
		*step = wire.Step{Action: step.Action, Input: command, Error: "The command timed out and was killed."}
	case result.exitCode != nil:
		step.Result = ""
		result.settle(step)
	case strings.Contains(command, submitMark):
		// The command that ends a run is answered with the patch, and is no part of the work.
		*step = wire.Step{Action: "submit"}
	}
}
