package otlp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	operation = "gen_ai.operation.name"
	kind      = "openinference.span.kind"
)

type object = map[string]any

var traceID = bytes.Repeat([]byte{0xab}, 16)

func valueOf(value any) *common.AnyValue {
	switch v := value.(type) {
	case int:
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(v)}}
	case float64:
		return &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: v}}
	case []any:
		list := new(common.ArrayValue)
		for _, item := range v {
			list.Values = append(list.Values, valueOf(item))
		}
		return &common.AnyValue{Value: &common.AnyValue_ArrayValue{ArrayValue: list}}
	case object:
		return &common.AnyValue{Value: &common.AnyValue_KvlistValue{KvlistValue: &common.KeyValueList{Values: pairsOf(v)}}}
	default:
		return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: fmt.Sprint(v)}}
	}
}

func pairsOf(attributes object) (pairs []*common.KeyValue) {
	for key, value := range attributes {
		pairs = append(pairs, &common.KeyValue{Key: key, Value: valueOf(value)})
	}
	return pairs
}

// span starts at the second of its id. It lasts half a second, or a minute if it is the root, whose parent is 0.
func span(id, parent byte, attributes object, changes ...func(*trace.Span)) *trace.Span {
	s := &trace.Span{TraceId: traceID, SpanId: bytes.Repeat([]byte{id}, 8), Name: "span", Attributes: pairsOf(attributes)}
	s.StartTimeUnixNano = uint64(id) * 1e9
	s.EndTimeUnixNano = s.StartTimeUnixNano + 60e9
	if parent != 0 {
		s.ParentSpanId = bytes.Repeat([]byte{parent}, 8)
		s.EndTimeUnixNano = s.StartTimeUnixNano + 5e8
	}

	for _, change := range changes {
		change(s)
	}
	return s
}

func named(name string) func(*trace.Span) { return func(s *trace.Span) { s.Name = name } }

func failed(message string) func(*trace.Span) {
	return func(s *trace.Span) { s.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: message} }
}

func event(name string, attributes object) func(*trace.Span) {
	return func(s *trace.Span) {
		s.Events = append(s.Events, &trace.Span_Event{Name: name, Attributes: pairsOf(attributes)})
	}
}

func threw(kind, message string) func(*trace.Span) {
	return event("exception", object{"exception.type": kind, "exception.message": message})
}

func encode(t *testing.T, spans ...*trace.Span) []byte {
	t.Helper()
	body, err := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: spans}}}}})
	require.NoError(t, err)
	return body
}

// runOf takes the spans through JSON, as the store does.
func runOf(t *testing.T, spans ...*trace.Span) *model.Record {
	t.Helper()
	batch, err := otlp.FromProtobuf(encode(t, spans...))
	require.NoError(t, err)
	require.Empty(t, batch.Fault())

	var stored []model.Span
	text, err := json.Marshal(batch.Traces[fmt.Sprintf("%x", traceID)])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &stored))
	return otlp.Run("id", stored)
}

func TestTheTaskIsTheUsersLastMessage(t *testing.T) {
	const messages, value, task = "gen_ai.input.messages", "input.value", "Fix the cart"

	for name, attributes := range map[string]object{
		"after a long system prompt and a history": {messages: `[{"role":"system","parts":[{"type":"text","content":"` + strings.Repeat("Be careful. ", 900) + `"}]},
			{"role":"user","parts":[{"type":"text","content":"Hello"}]},{"role":"assistant","parts":[{"type":"text","content":"Hi"}]},
			{"role":"user","parts":[{"type":"blob","content":"AAAA"},{"type":"text","content":"Fix the cart"}]},
			{"role":"user","parts":[{"type":"tool_call_response","result":"ok"}]}]`},
		"structured":            {messages: []any{object{"role": "user", "content": task}}},
		"cut short":             {messages: `[{"role":"user","content":"Fix the cart"},{"role":"assistant","content":"I wi`},
		"plain":                 {value: task},
		"LangGraph's state":     {value: `{"messages":[{"type":"system","data":{"content":"Advice"}},{"type":"human","data":{"content":"Fix the cart"}}]}`},
		"LangChain's pairs":     {value: `{"messages":[["system","Advice"],["user","Fix the cart"],["ai","Done"]]}`},
		"LangChain's objects":   {value: `{"messages":[[{"type":"constructor","kwargs":{"type":"human","content":"Fix the cart"}}]]}`},
		"a named field":         {value: `{"task":"Fix the cart","stream":false}`},
		"the Responses API":     {value: `[{"role":"user","content":[{"type":"input_text","text":"Fix the cart"}]},{"type":"function_call_output","output":"x"}]`},
		"the AI SDK's prompt":   {"ai.prompt": `{"system":"Be careful.","prompt":"Fix the cart"}`},
		"said in so many words": {"nightlearn.task": task, value: "Something else"},
		"flattened": {
			value: `{"unknown":"shape"}`, "llm.input_messages.2.message.role": "user", "llm.input_messages.2.message.content": "Hello",
			"llm.input_messages.10.message.role": "user", "llm.input_messages.10.message.contents.0.message_content.text": task,
		},
		"flattened the old way": {"gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "Be careful.", "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": task},
	} {
		attributes[operation] = "invoke_agent"
		assert.Equal(t, object{"task": task}, runOf(t, span(1, 0, attributes)).Execution.Input, name)
	}

	agent := span(1, 0, object{kind: "AGENT", value: `{"state":1}`})
	assert.Nil(t, runOf(t, agent).Execution.Input, "JSON is no task")
	assert.Equal(t, "[urgent] Fix it", runOf(t, agent, span(2, 1, object{operation: "chat"}, event("gen_ai.user.message", object{"content": "[urgent] Fix it"}))).Execution.Input["task"])
}

func TestHowAToolCallEnded(t *testing.T) {
	const noRule = "make: *** No rule to make target 'test'.  Stop."

	for name, c := range map[string]struct {
		result  any
		changes []func(*trace.Span)
		wanted  wire.Step
	}{
		"no result recorded":    {wanted: wire.Step{}},
		"a clean result":        {result: "42 rows", wanted: wire.Step{Output: "42 rows"}},
		"only in the result":    {result: "entering\n" + noRule, wanted: wire.Step{Output: "entering\n" + noRule}},
		"a text as JSON":        {result: `"entering\n` + noRule + `"`, wanted: wire.Step{Output: "entering\n" + noRule}},
		"an exit code":          {result: object{"exit_code": 2, "stderr": "no rule"}, wanted: wire.Step{Error: "Exit code 2\nno rule"}},
		"MCP's error":           {result: `{"isError":true,"content":[{"type":"text","text":"no row"}]}`, wanted: wire.Step{Error: "no row"}},
		"LangChain's message":   {result: `{"type":"tool","data":{"content":"` + noRule + `","status":"success"}}`, wanted: wire.Step{Output: noRule}},
		"LangChain's error":     {result: `{"type":"tool","data":{"content":"no row","status":"error"}}`, wanted: wire.Step{Error: "no row"}},
		"a secret":              {result: `{"error":"bad PASSWORD=hunter2"}`, wanted: wire.Step{Error: "bad PASSWORD=[REDACTED]"}},
		"an exception alone":    {changes: []func(*trace.Span){threw("ValueError", "no row")}, wanted: wire.Step{Error: "no row"}},
		"a stack in the status": {changes: []func(*trace.Span){failed("ValueError('no row')Traceback"), threw("ValueError", "no row")}, wanted: wire.Step{Error: "no row"}},
		"an empty status":       {result: "no row", changes: []func(*trace.Span){failed("")}, wanted: wire.Step{Error: "no row"}},
		"OpenAI's wrapping": {
			changes: []func(*trace.Span){failed(`Error running tool (non-fatal): {'tool_name': 'shell', 'error': 'no\nrow'}`)}, wanted: wire.Step{Error: "no\nrow"},
		},
		"a wait for a person": {changes: []func(*trace.Span){failed("x"), threw("langgraph.errors.GraphInterrupt", "x")}, wanted: wire.Step{Result: wire.StepUnknown}},
	} {
		attributes := object{operation: "execute_tool", "gen_ai.tool.name": "shell", "gen_ai.tool.call.arguments": object{"command": "make test"}}
		if c.result != nil {
			attributes["gen_ai.tool.call.result"] = c.result
		}

		c.wanted.Action = "shell"
		c.wanted.Input = object{"command": "make test"}
		run := runOf(t, span(1, 0, attributes, c.changes...))
		run.Steps[0].Duration, run.Steps[0].ResultBytes = 0, 0
		assert.Equal(t, []wire.Step{c.wanted}, run.Steps, name)
		assert.Nil(t, run.Execution.Success, name)
	}
}

func TestLongArgumentsStayAnObjectAndACallIsOneStep(t *testing.T) {
	call := object{"ai.operationId": "ai.toolCall", "ai.toolCall.name": "write", "ai.toolCall.args": `{"content":"` + strings.Repeat("x ", 9000) + `","path":"a.go"}`}
	run := runOf(t, span(1, 0, call), span(2, 1, object{kind: "TOOL", "tool.name": "write"}))

	require.Len(t, run.Steps, 1)
	assert.Equal(t, "a.go", run.Steps[0].Input.(object)["path"])
}

func TestUsageIsCountedOnce(t *testing.T) {
	chat := object{operation: "chat", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 20, "gen_ai.usage.cache_read.input_tokens": 80, "operation.cost": 0.25}
	agent := object{operation: "invoke_agent", "gen_ai.usage.input_tokens": 200, "gen_ai.usage.output_tokens": 40, "gen_ai.usage.cost": 0.5}
	wrapper := object{kind: "LLM", "llm.token_count.total": 120, "llm.token_count.prompt": 100, "llm.cost.prompt": 0.125, "llm.cost.completion": 0.125}

	for name, spans := range map[string][]*trace.Span{
		"an agent that sums its calls":         {span(1, 0, agent), span(2, 1, chat), span(3, 1, chat)},
		"an agent alone":                       {span(1, 0, agent)},
		"spans between that are not kept":      {span(1, 0, agent), span(2, 1, nil), span(3, 2, chat), span(4, 2, chat)},
		"two instrumentations of each call":    {span(1, 9, wrapper), span(2, 1, chat), span(3, 9, wrapper), span(4, 3, chat)},
		"a subagent under the call that asked": {span(1, 0, chat), span(2, 1, object{operation: "execute_tool"}), span(3, 2, chat)},
		"a judge's calls":                      {span(1, 0, agent), span(2, 1, object{kind: "EVALUATOR"}), span(3, 2, chat)},
	} {
		shuffled := slices.Clone(spans)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(spans), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		outcome := runOf(t, shuffled...).Outcome
		assert.InDelta(t, *outcome.Tokens, outcome.TokensByModel["unknown"].Total(), 0, name)

		outcome.TokensByModel = nil
		assert.Equal(t, wire.Outcome{Tokens: new(240.0), CostUSD: new(0.5)}, outcome, name)
	}

	assert.NotNil(t, runOf(t, span(1, 2, chat), span(2, 1, chat)), "parents in a circle end")
}

func TestEvaluationsGiveTheQuality(t *testing.T) {
	agent := span(1, 0, object{kind: "AGENT"})
	afterwards := func(s *trace.Span) {
		s.TraceId = bytes.Repeat([]byte{0xcd}, 16)
		s.Links = []*trace.Span_Link{{TraceId: traceID, SpanId: agent.SpanId}}
	}

	for name, c := range map[string]struct {
		judge  *trace.Span
		wanted *float64
	}{
		"GenAI's events": {span(2, 1, nil, event("gen_ai.evaluation.result", object{"gen_ai.evaluation.score.value": 0.5}),
			event("gen_ai.evaluation.result", object{"gen_ai.evaluation.score.label": "pass"})), new(0.75)},
		"an evaluator's output":  {span(2, 1, object{kind: "EVALUATOR", "output.value": `{"score":0.25}`}), new(0.25)},
		"a later, linked span":   {span(200, 0, object{"trace.evaluations.0.evaluation.score": 0.5}, afterwards), new(0.5)},
		"ours wins":              {span(2, 1, object{"nightlearn.quality_score": 0.0, "annotations.0.annotation.score": 1}), new(0.0)},
		"another scale":          {span(2, 1, object{"evaluations.0.evaluation.score": 4}), nil},
		"a measure of a fault":   {span(2, 1, object{"evaluations.0.evaluation.score": 0.9, "evaluations.0.evaluation.name": "Toxicity"}), nil},
		"a score of a tool call": {span(2, 1, object{kind: "TOOL", "evaluations.0.evaluation.score": 1}), nil},
	} {
		run := runOf(t, agent, c.judge)
		assert.Equal(t, c.wanted, run.Outcome.QualityScore, name)
		assert.Equal(t, new(60_000.0), run.Execution.Duration, name)
	}
}

func TestWhoRanAndHowItEnded(t *testing.T) {
	node := span(3, 2, object{kind: "AGENT", "metadata": `{"langgraph_node":"agent"}`}, named("agent"))
	graph := func(name string, changes ...func(*trace.Span)) *trace.Span {
		return span(2, 1, object{kind: "CHAIN", "metadata": `{"ls_integration":"langgraph"}`}, append(changes, named(name))...)
	}
	root := func(attributes object) *trace.Span { return span(1, 0, attributes) }

	assert.Equal(t, "fixer", runOf(t, root(object{"service.name": "shop"}), graph("fixer"), node).AgentType)
	assert.Equal(t, "shop", runOf(t, root(object{"service.name": "shop"}), graph("LangGraph"), node).AgentType)
	assert.Equal(t, "langgraph", runOf(t, root(object{"service.name": "unknown_service:python"}), graph("LangGraph"), node).AgentType)

	run := runOf(t, root(object{"nightlearn.route_id": "r", "nightlearn.recall_id": []any{"a", "b"}}), graph("fixer", failed("out of turns")))
	assert.Equal(t, "r", run.RouteID)
	assert.Equal(t, []string{"a", "b"}, run.RecallIDs)
	assert.Equal(t, new(false), run.Execution.Success)

	assert.Nil(t, runOf(t, graph("fixer", failed("x"), threw("asyncio.CancelledError", ""))).Execution.Success)
	assert.Nil(t, runOf(t, graph("fixer", threw("KeyError", "handled"))).Execution.Success)
	assert.Nil(t, runOf(t, root(nil)), "no span is an agent's")
}

func TestABadSpanCostsOnlyItself(t *testing.T) {
	good := fmt.Sprintf(`{"traceId":"%x","spanId":"0101010101010101","attributes":[{"key":"nightlearn.task","value":{"stringValue":"cut \ud83d"}}]}`, traceID)
	for _, bad := range []string{
		`{"traceId":"00000000000000000000000000000000","spanId":"0101010101010101"}`,
		`{"traceId":"zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz","spanId":"0101010101010101"}`,
		`{"startTimeUnixNano":"noon"}`, `null`, `7`,
	} {
		batch, err := otlp.FromJSON([]byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[` + good + "," + bad + `]}]}]}`))
		require.NoError(t, err, bad)
		assert.Equal(t, 1, batch.BadSpans, bad)
		assert.Contains(t, batch.Fault(), "span 2: ", bad)
		assert.Equal(t, "cut \ufffd", batch.Traces[fmt.Sprintf("%x", traceID)][0].Fields["task"], bad)
	}

	body := encode(t, span(1, 0, nil, named("latin")), span(2, 0, nil))
	batch, err := otlp.FromProtobuf(bytes.Replace(body, []byte("latin"), []byte("caf\xe9s"), 1))
	require.NoError(t, err)
	assert.Contains(t, batch.Fault(), "UTF-8")
	assert.Len(t, batch.Traces, 1)

	_, err = otlp.FromProtobuf(body[:len(body)-1])
	require.ErrorContains(t, err, "broken OTLP protobuf")
	_, err = otlp.FromJSON([]byte(`[]`))
	require.EqualError(t, err, "broken OTLP JSON: the document cannot be a JSON array")
}

func TestDamageNeverPanics(t *testing.T) {
	body := encode(t, span(1, 0, object{kind: "AGENT", "input.value": `{"messages":[["user","Fix it"]]}`}),
		span(2, 1, object{kind: "TOOL", "output.value": `{"type":"tool","data":{"content":"x"}}`}, threw("Error", "x")))

	random := rand.New(rand.NewPCG(3, 4))
	readable := 0
	for range 3000 {
		damaged := slices.Clone(body)
		damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
		if batch, err := otlp.FromProtobuf(damaged); err == nil {
			readable++
			for id, spans := range batch.Traces {
				otlp.Run(id, spans)
			}
		}
	}
	assert.Greater(t, readable, 2000)
}

func TestATraceKeepsItsDetail(t *testing.T) {
	chat := func(reply string) object {
		return object{
			operation: "chat", "gen_ai.response.model": "coder", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": 60,
			"gen_ai.usage.output_tokens": 5, "gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"text","content":"` + reply + `"}]}]`,
		}
	}
	edit := object{
		operation: "execute_tool", "gen_ai.tool.name": "write_file", "gen_ai.tool.call.result": "written",
		"gen_ai.tool.call.arguments": object{"path": "a.py", "content": "import os\nPASSWORD=hunter2"},
	}

	agent := object{operation: "invoke_agent", "gen_ai.usage.total_tokens": 210}
	run := runOf(t, span(1, 0, agent), span(2, 1, chat("I will look.")), span(3, 1, edit), span(4, 1, chat("It is mended.")))

	assert.Equal(t, "It is mended.", run.Execution.Output)
	assert.Equal(t, map[string]wire.TokenCounts{"coder": {Input: 80, CacheRead: 120, Output: 10, Requests: 2}}, run.Outcome.TokensByModel)
	assert.Equal(t, []wire.Addition{{File: "a.py", Text: "import os\nPASSWORD=[REDACTED]"}}, run.Steps[0].AddedLines)
	assert.Equal(t, []any{500.0, int64(7)}, []any{run.Steps[0].Duration, run.Steps[0].ResultBytes})
}
