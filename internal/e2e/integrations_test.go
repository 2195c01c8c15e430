package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

type object = map[string]any

func mcpCaller(t *testing.T, transport sdk.Transport) func(name string, arguments object) string {
	t.Helper()
	session := must(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))(t)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return func(name string, arguments object) string {
		result := must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments}))(t)
		return map[bool]string{true: "error: "}[result.IsError] + result.Content[0].(*sdk.TextContent).Text
	}
}

func TestMCP(t *testing.T) {
	s := testenv.Start(t)
	for name, transport := range map[string]sdk.Transport{
		"stdio": &sdk.CommandTransport{Command: binary(t, nil, "mcp", "--url", s.URL, "--project", "stdio")},
		"http":  &sdk.StreamableClientTransport{Endpoint: route(s.In("http"), "mcp")},
	} {
		call := mcpCaller(t, transport)
		id := must(s.In(name).AddPattern(t.Context(), client.NewPattern{Actions: []string{"lint"}}))(t).ID
		assert.Contains(t, call("recall", object{"preview": true, "input": object{"task": "x"}}), id)
		assert.Contains(t, call("record", object{"agentType": "a", "steps": []object{{"input": "lint"}}}), `"accepted":1`)
		assert.Contains(t, call("record", object{"taskType": "t"}), "error: agentType or agentId")
		assert.Contains(t, call("review", object{"agentType": "a", "steps": []object{{"input": "lint ."}}}), `"followed":true`)
		assert.Contains(t, call("feedback", object{"patternId": id, "agentId": "a", "helpful": true}), `"agentsFor":1`)
		assert.JSONEq(t, `{"items":[]}`, call("insights", object{}))
		assert.JSONEq(t, `{"wasAsleep":false}`, call("wake", object{}))

		call("memory_store", object{"agentId": "a", "key": "mine", "value": object{"port": 1}})
		call("memory_store", object{"agentId": "a", "key": "ours", "value": "100% cotton", "namespace": "shared"})
		assert.Len(t, fromJSON[client.Page[client.Memory]](t, call("memory_query", object{"agentId": "a"})).Items, 2)
		assert.NotContains(t, call("memory_query", object{"agentId": "b"}), "mine")
		assert.Contains(t, call("memory_query", object{"agentId": "b", "text": "0% COT"}), "ours")
		assert.Contains(t, call("memory_query", object{"agentId": "b", "text": "cotton, 100%"}), "ours", "by meaning")
		assert.Contains(t, call("memory_store", object{"agentId": "c", "key": "tip", "value": "Freeze the clock.", "persist": true}), "Recall serves it")
		assert.Contains(t, call("goap_status", object{}), `"goalsMet":[]`)
	}
}

func TestATraceInSeveralBatchesIsOneRun(t *testing.T) {
	s := testenv.Start(t)
	traceID := bytes.Repeat([]byte{0xab}, 16)
	export := func(id byte, failure string, attributes ...string) {
		span := &trace.Span{TraceId: traceID, SpanId: bytes.Repeat([]byte{id}, 8), ParentSpanId: bytes.Repeat([]byte{1}, 8), StartTimeUnixNano: uint64(id) * 1e9, EndTimeUnixNano: 9e9}
		for ; len(attributes) > 0; attributes = attributes[2:] {
			span.Attributes = append(span.Attributes, &common.KeyValue{Key: attributes[0], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: attributes[1]}}})
		}

		if failure != "" {
			span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: failure}
		}
		body := must(proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: []*trace.Span{span}}}}}}))(t)
		status, reply := send(t, "POST", s.URL+"/v1/traces", bytes.NewReader(body), "Content-Type", "application/x-protobuf", "Nightlearn-Project", "test")
		require.Equal(t, 200, status, reply)
	}

	export(3, "", "openinference.span.kind", "TOOL", "tool.name", "shell", "input.value", "just PASSWORD=hunter2")
	export(2, "no rule", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "shell", "gen_ai.tool.call.arguments", `{"command":"make"}`)
	export(2, "no rule", "gen_ai.operation.name", "execute_tool")
	root := write(t, filepath.Join(t.TempDir(), "root.json"), fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%x","spanId":"0101010101010101",
		"startTimeUnixNano":"1000000000","attributes":[{"key":"gen_ai.agent.name","value":{"stringValue":"builder"}},{"key":"nightlearn.success","value":{"boolValue":true}}]}]}]}]}`, traceID))
	assert.Contains(t, ok(t, s.Client, "import", root), "1 accepted")
	assert.Contains(t, ok(t, s.Client, "import", root), "0 accepted, 1 duplicate")

	runs := must(client.Collect(s.Experiences(t.Context()), 0))(t)
	require.Len(t, runs, 1)
	assert.Equal(t, "builder", runs[0].AgentType)
	assert.True(t, *runs[0].Execution.Success)
	assert.Equal(t, []client.Step{
		{Action: "shell", Input: object{"command": "make"}, Error: "no rule", Duration: 7000},
		{Action: "shell", Input: "just PASSWORD=[REDACTED]", Duration: 6000},
	}, runs[0].Steps)
	status, _ := send(t, "POST", route(s.Client, "v1/traces"), strings.NewReader("{"))
	assert.Equal(t, 400, status)
}

func TestOtherWaysInAndOut(t *testing.T) {
	s := testenv.Start(t)
	dir := t.TempDir()
	python := exec.CommandContext(t.Context(), "python3", filepath.Join("..", "..", "examples", "agent.py"))
	python.Env = append(os.Environ(), "NIGHTLEARN_URL="+s.URL, "NIGHTLEARN_PROJECT=test")
	assert.Contains(t, string(must(python.CombinedOutput())(t)), "accepted: 1")

	id := must(client.Collect(s.Experiences(t.Context()), 1))(t)[0].ID
	report := write(t, filepath.Join(dir, "report.xml"), `<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>`)
	assert.Contains(t, ok(t, s.Client, "import", report, "--dry-run"), "2 accepted")
	ok(t, s.Client, "import", report, "--experience", id)
	assert.False(t, *must(s.Experience(t.Context(), id))(t).Execution.Success)
	assert.Equal(t, 1, must(s.Status(t.Context(), ""))(t).Runs)

	// An imported pattern is served only once the runs support it.
	imported := []client.ImportedPattern{
		{SourceID: "1", NewPattern: client.NewPattern{Actions: []string{"make web"}, Error: missingScript}},
		{SourceID: "2", NewPattern: client.NewPattern{Actions: []string{"be lucky"}}},
	}

	must(s.ImportPatterns(t.Context(), imported))(t)
	assert.Equal(t, 2, must(s.ImportPatterns(t.Context(), imported))(t).Duplicates)
	testenv.Learn(t, s.Client, stumbles(0, 8, "make web")...)
	served := testenv.Patterns(t, s.Client, client.Trial)
	require.Len(t, served, 1)
	assert.Equal(t, client.FromImport, served[0].Source)

	guide := write(t, filepath.Join(dir, "AGENTS.md"), "# Mine\n")
	ok(t, s.Client, "patterns", "export", guide)
	assert.NotContains(t, string(must(os.ReadFile(guide))(t)), "make web", "it is not proven")
	ok(t, s.Client, "patterns", "export", guide, "--include-trial")
	assert.Contains(t, string(must(os.ReadFile(guide))(t)), "make web")
}
