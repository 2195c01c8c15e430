package otlp

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxDecodedBytes bounds the JSON in an attribute that is decoded. A longer value is read as text.
const maxDecodedBytes = 256 << 10

var (
	nameKeys     = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name"}
	argumentKeys = []string{"gen_ai.tool.call.arguments", "ai.toolCall.args", "tool_arguments", "gcp.vertex.agent.tool_call_args", "input.value"}
	resultKeys   = []string{"gen_ai.tool.call.result", "ai.toolCall.result", "tool_response", "gcp.vertex.agent.tool_response", "output.value"}

	// wrappedError is the status that the OpenAI Agents SDK gives a tool that raised: a printed Python dictionary.
	wrappedError = lazyregexp.New(`(?s)^Error running tool.*?'error': ['"](.*)['"]\}$`)
)

func readToolCall(span *model.Span, spanName string, a attributes) {
	tool := cmp.Or(a.text(nameKeys...), strings.TrimPrefix(spanName, "execute_tool "))
	setField(span, "tool", tool)
	if arguments := keptArguments(a.text(argumentKeys...)); arguments != "" {
		span.Fields["arguments"] = arguments
	}

	if text := a.text(argumentKeys...); strings.HasPrefix(text, "{") {
		span.AddedLines = capture.AddedLines(tool, decodeObject(text))
	} else if capture.IsEdit(tool) {
		span.AddedLines = capture.AddedLines(tool, capture.Clean(text))
	}

	text, recorded := a.lookUp(resultKeys...)
	span.ResultBytes = int64(len(text))
	if span.Error != "" {
		span.Error = unwrapError(span.Error, text)
		return
	}
	if !recorded {
		return
	}

	result := decodeResult(text)
	span.Error = capture.StatedFailure(result)
	if span.Error == "" {
		span.Output = new(capture.KeptResult(stepOf(*span), result))
	}
}

// keptArguments shortens an object's long values rather than its JSON, so that a command or a path beside them survives.
func keptArguments(text string) string {
	object := decodeObject(text)
	if object == nil {
		return clean(text)
	}

	for _, limit := range []int{maxField, maxField / 10} {
		for key, value := range object {
			if text, isText := value.(string); isText {
				object[key] = model.Shorten(text, limit)
			}
		}
		if encoded, err := capture.Encode(object); err == nil && len(encoded) <= maxField {
			return string(encoded)
		}
	}

	return clean(text)
}

// decodeObject returns a JSON object without its secrets, and nil for anything else.
func decodeObject(text string) map[string]any {
	if len(text) > maxDecodedBytes || !strings.HasPrefix(text, "{") {
		return nil
	}

	object, err := capture.Decode([]byte(text))
	if err != nil {
		return nil
	}
	return capture.CleanObject(object)
}

// decodeResult returns what a tool gave back, without its secrets: an object, or else a text.
func decodeResult(text string) any {
	// LangChain's result is a whole message.
	if strings.HasPrefix(text, "{") && gjson.Get(text, "type").Str == "tool" {
		message := firstOf(gjson.Parse(text), "data", "@this")
		if content := message.Get("content"); content.Exists() {
			text = cmp.Or(partsText(content), content.String())
			if message.Get("status").Str == "error" {
				return map[string]any{"isError": true, "content": capture.Clean(text)}
			}
		}
	}

	if object := decodeObject(text); object != nil {
		return object
	}
	// The AI SDK encodes even a text as JSON.
	if strings.HasPrefix(text, `"`) && gjson.Valid(text) {
		text = gjson.Parse(text).Str
	}
	return capture.Clean(text)
}

// unwrapError returns the tool's own words, where a framework's status holds them or the result has them.
func unwrapError(failure, result string) string {
	match := wrappedError.FindStringSubmatch(failure)
	if match != nil && !strings.Contains(match[1], "details are redacted") {
		return strings.TrimSpace(strings.NewReplacer(`\n`, "\n", `\'`, "'", `\\`, `\`).Replace(match[1]))
	}

	saysNothing := match != nil || failure == "failed" || failure == "tool_error" || failure == "_OTHER"
	if !saysNothing || strings.TrimSpace(result) == "" {
		return failure
	}

	decoded := decodeResult(result)
	text, _ := decoded.(string)
	return cmp.Or(capture.BothEnds(strings.TrimSpace(text), maxField), capture.StatedFailure(decoded), failure)
}

func stepOf(tool model.Span) wire.Step {
	step := wire.Step{Action: tool.Fields["tool"], Error: tool.Error, AddedLines: tool.AddedLines, ResultBytes: tool.ResultBytes}

	// A tool that names no arguments may have a plain input.
	text := cmp.Or(tool.Fields["arguments"], tool.Fields["input"])
	step.Input = text
	if object, err := capture.Decode([]byte(text)); err == nil {
		step.Input = object
	}

	if tool.Output != nil {
		step.Output = *tool.Output
	}
	if tool.Paused {
		step.Result = wire.StepUnknown
	} else if tool.Start.Unix() > 0 {
		step.Duration = float64(max(0, tool.End.Sub(tool.Start).Milliseconds()))
	}
	return step
}
