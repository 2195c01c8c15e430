package otlp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	maxField = 4000
	// Each level of nested attributes doubles the escapes in those below it, so both are limited.
	maxNesting     = 4
	maxNestedBytes = 1 << 20
)

// sources lists, for each of our fields, the attributes that may give it, the best first.
var sources = map[string][]string{
	"service":   {"service.name"},
	"agent":     {"nightlearn.agent_type", "gen_ai.agent.name", "agent.name"},
	"taskType":  {"nightlearn.task_type"},
	"taskId":    {"nightlearn.task_id", "gen_ai.conversation.id", "session.id"},
	"recallId":  {"nightlearn.recall_id"},
	"success":   {"nightlearn.success"},
	"tool":      {"gen_ai.tool.name", "tool.name"},
	"arguments": {"gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args"},
	"input":     {"nightlearn.task", "input.value", "gen_ai.input.messages", "gen_ai.prompt"},
}

var roles = map[string]string{
	"execute_tool": "tool", "TOOL": "tool", "invoke_agent": "agent", "AGENT": "agent",
	"chat": "model", "generate_content": "model", "text_completion": "model", "LLM": "model",
}

// otherAttributes are those that are read besides the sources of fields.
var otherAttributes = []string{"gen_ai.operation.name", "openinference.span.kind", "gen_ai.system", "error.type", "exception.message"}

var wanted = func() map[string]bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(append(slices.Collect(maps.Values(sources)), otherAttributes)...) {
		names[name] = true
	}
	return names
}()

func clean(text string) string { return model.Shorten(capture.Clean(text), maxField) }

// readAttributes returns the attributes that bear on a run, cleaned.
func readAttributes(attributes []*common.KeyValue) map[string]string {
	values := texts(model.Filter(attributes, func(a *common.KeyValue) bool { return wanted[a.GetKey()] }), maxNesting)
	for name, value := range values {
		values[name] = clean(value)
	}
	return values
}

func texts(attributes []*common.KeyValue, nesting int) map[string]string {
	values := map[string]string{}
	for _, a := range attributes {
		switch value := a.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			values[a.GetKey()] = value.StringValue
		case *common.AnyValue_BoolValue:
			values[a.GetKey()] = strconv.FormatBool(value.BoolValue)
		case *common.AnyValue_IntValue:
			values[a.GetKey()] = strconv.FormatInt(value.IntValue, 10)
		case *common.AnyValue_KvlistValue:
			if nesting == 0 {
				continue
			}
			encoded, err := json.Marshal(texts(value.KvlistValue.GetValues(), nesting-1))
			if err == nil && len(encoded) <= maxNestedBytes {
				values[a.GetKey()] = string(encoded)
			}
		}
	}
	return values
}

func newSpan(id string, s *trace.Span, resource map[string]string) model.Span {
	attributes := maps.Clone(resource)
	maps.Copy(attributes, readAttributes(s.GetAttributes()))

	span := model.Span{
		ID: id, Root: len(s.GetParentSpanId()) == 0, Fields: map[string]string{},
		Start: time.Unix(0, int64(s.GetStartTimeUnixNano())).UTC(), End: time.Unix(0, int64(s.GetEndTimeUnixNano())).UTC(),
	}
	if kind := cmp.Or(attributes["gen_ai.operation.name"], attributes["openinference.span.kind"], attributes["gen_ai.system"]); kind != "" {
		span.Role = cmp.Or(roles[kind], "step")
	}
	for field, names := range sources {
		for _, name := range slices.Backward(names) {
			if value := attributes[name]; value != "" {
				span.Fields[field] = value
			}
		}
	}
	if span.Role == "tool" {
		span.Fields["tool"] = cmp.Or(span.Fields["tool"], clean(strings.TrimPrefix(s.GetName(), "execute_tool ")))
	}
	if s.GetStatus().GetCode() == trace.Status_STATUS_CODE_ERROR || attributes["error.type"] != "" {
		exception := ""
		for _, event := range s.GetEvents() {
			exception = cmp.Or(readAttributes(event.GetAttributes())["exception.message"], exception)
		}
		span.Error = clean(cmp.Or(s.GetStatus().GetMessage(), exception, attributes["error.type"], "failed"))
	}
	return span
}

// RunID is the id of a trace's run.
func RunID(traceID string) string { return "trace-" + traceID }

// Run builds a trace's run from the spans that have arrived, or returns nil if none of them is an agent's.
// A span that ended well says nothing of the task, so success is known only from an error or from nightlearn.success.
func Run(traceID string, spans []model.Span) *model.Experience {
	if !slices.ContainsFunc(spans, func(s model.Span) bool { return s.Role != "" }) {
		return nil
	}
	// Outer spans first.
	spans = slices.SortedFunc(slices.Values(spans), func(a, b model.Span) int {
		return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End), cmp.Compare(a.ID, b.ID))
	})
	run := &model.Experience{ID: RunID(traceID), Timestamp: spans[0].Start}
	first, end := map[string]string{}, spans[0].End
	for _, span := range spans {
		for field, value := range span.Fields {
			if span.Role != "tool" || field != "input" {
				first[field] = cmp.Or(first[field], value)
			}
		}
		if span.End.After(end) {
			end = span.End
		}
		run.RecallIDs = append(run.RecallIDs, strings.Fields(span.Fields["recallId"])...)
		if span.Role == "tool" {
			run.Steps = append(run.Steps, client.Step{Action: span.Fields["tool"], Input: arguments(span), Error: span.Error})
		} else if span.Error != "" && (span.Root || span.Role == "agent" && span.ID == spans[0].ID) {
			run.Execution.Success, run.Context.ErrorsEncountered = new(false), []string{span.Error}
		}
	}
	name := func(text string) string { return model.Shorten(text, capture.MaxNameBytes-len("…")) }
	run.AgentType, run.TaskType, run.TaskID = name(cmp.Or(first["agent"], first["service"], "agent")), name(first["taskType"]), name(first["taskId"])
	run.RecallIDs, run.Execution.Duration = model.Set(run.RecallIDs...), new(float64(max(0, end.Sub(run.Timestamp).Milliseconds())))
	if first["input"] != "" {
		run.Execution.Input = map[string]any{"task": first["input"]}
	}
	if success, err := strconv.ParseBool(first["success"]); err == nil {
		run.Execution.Success = &success
	}
	return run
}

func arguments(tool model.Span) any {
	text := cmp.Or(tool.Fields["arguments"], tool.Fields["input"])
	if object, err := capture.Decode([]byte(text)); err == nil {
		return object
	}
	return text
}
