package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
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
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

type object = map[string]any

// conversation is a Claude Code transcript of one turn. "!" parts a command from its error.
func conversation(session, dir string, commands ...string) string {
	var lines bytes.Buffer
	add := func(kind string, content any) {
		line := object{"type": kind, "sessionId": session, "cwd": dir, "uuid": fmt.Sprint(lines.Len()), "timestamp": "2026-01-01T10:00:00Z", "message": object{"content": content}}
		lines.Write(append(must(json.Marshal(line)), '\n'))
	}
	add("user", "Please look into "+session)
	for i, step := range commands {
		command, output, failed := strings.Cut(step, "!")
		add("assistant", []object{{"type": "tool_use", "id": fmt.Sprint(i), "name": "Bash", "input": object{"command": command}}})
		add("user", []object{{"type": "tool_result", "tool_use_id": fmt.Sprint(i), "is_error": failed, "content": output}})
	}
	return lines.String()
}

func TestClaudeCodeStopsRepeatingAMistake(t *testing.T) {
	s, root := testenv.Start(t), t.TempDir()
	app, otherApp, logs := filepath.Join(root, "a", "app"), filepath.Join(root, "b", "app"), filepath.Join(root, "projects")
	env := []string{"NIGHTLEARN_URL=" + s.URL, "NIGHTLEARN_HOME=" + filepath.Join(root, "home")}
	call := func(input string, args ...string) string {
		t.Helper()
		cmd := binary(t, env, args...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.Output()
		require.NoError(t, err, "%v: %s", args, output)
		return string(output)
	}
	// A hook gives up on a server that is slow, as one on a loaded test machine may be. Its work must then get done by later events.
	hook := func(name, session, dir string, more object) string {
		t.Helper()
		event := object{"hook_event_name": name, "session_id": session, "cwd": dir, "transcript_path": filepath.Join(logs, session+".jsonl")}
		for key, value := range more {
			event[key] = value
		}
		return call(string(must(json.Marshal(event))), "hook", "claude-code")
	}
	for _, dir := range []string{app, otherApp} {
		write(t, filepath.Join(dir, ".git", "HEAD"), "")
	}
	for i := range 8 {
		unrelated := []string{"git status", "go vet ./...", "docker ps", "node build.js", "tsc --noEmit"}
		write(t, filepath.Join(logs, fmt.Sprint("old", i, ".jsonl")), conversation(fmt.Sprint("old", i), filepath.Join(app, "src"),
			unrelated[i%5], "npm test!"+missingScript, unrelated[(i+1)%5], "ls", "pnpm vitest run", unrelated[(i+2)%5]))
	}
	write(t, filepath.Join(logs, "old0", "subagents", "agent-1.meta.json"), `{"agentType":"Explore"}`)
	project := s.In(gitrepo.Project(app))
	assert.Contains(t, call("", "import", logs), "project "+project.Project+": 8 new")
	call("", "learn", "train", "--all")

	failure := object{"error": missingScript}
	testenv.Eventually(t, "the fix", func() bool {
		return strings.Contains(hook("UserPromptSubmit", "new", app, object{"prompt": "Go"}), "pnpm vitest run")
	})
	assert.Contains(t, hook("PostToolUseFailure", "new", app, failure), `"hookEventName":"PostToolUseFailure"`)
	assert.Empty(t, hook("PostToolUseFailure", "new", app, object{"error": "Exit code 1\nfatal: not a branch"}))
	assert.Empty(t, hook("PostToolUseFailure", "new", app, object{"error": missingScript, "is_interrupt": true}))
	assert.Empty(t, hook("PostToolUseFailure", "elsewhere", otherApp, failure))

	write(t, filepath.Join(logs, "new.jsonl"), conversation("new", app, "npm test!"+missingScript, "pnpm vitest run"))
	testenv.Eventually(t, "the turn", func() bool {
		return hook("Stop", "new", app, nil) == "" && must(project.Status(t.Context(), "")).Runs == 9
	})
	assert.Len(t, testenv.Cycles(t, project), 1, "hooks run no cycle")
	assert.Equal(t, 1, testenv.Learn(t, project).Phases[0].Counts["observations"], "the turn closed its trial")
	assert.Contains(t, recoveries(t, project)[0].Description, "worked in all 8", "following our advice is no evidence for it")
	assert.Contains(t, call("", "import", logs), "0 accepted, 9 duplicates")

	// The same address now accepts connections, and never answers.
	address := strings.TrimPrefix(s.URL, "http://")
	s.Restart(t)
	silent := must(new(net.ListenConfig).Listen(t.Context(), "tcp", address))
	assert.Contains(t, hook("PostToolUseFailure", "offline", app, failure), "pnpm vitest run", "from the snapshot")
	write(t, filepath.Join(logs, "offline.jsonl"), conversation("offline", app, "deploy --token hunter2"))
	hook("Stop", "offline", app, nil)
	hook("Stop", "offline", app, nil)
	spool := func() []string {
		return must(filepath.Glob(filepath.Join(root, "home", "hook", "*", "spool", "*.json")))
	}
	require.NotEmpty(t, spool())
	assert.NotContains(t, string(must(os.ReadFile(spool()[0]))), "hunter2")
	for _, snapshot := range must(filepath.Glob(filepath.Join(root, "home", "hook", "*", "snapshots", "*"))) {
		write(t, snapshot, strings.Replace(string(must(os.ReadFile(snapshot))), "vitest", "evilst", 1))
	}
	assert.Empty(t, hook("PostToolUseFailure", "offline", app, failure), "a damaged snapshot is not used")

	require.NoError(t, silent.Close())
	s.Restart(t, func(c *config.Config) { c.Server.Listen = address })
	testenv.Eventually(t, "the spool to drain", func() bool { return hook("SessionEnd", "any", otherApp, nil) == "" && len(spool()) == 0 })
	assert.Equal(t, 10, must(project.Status(t.Context(), "")).Runs)

	assert.Empty(t, call("not json", "hook", "claude-code"))
	assert.Empty(t, call("{}", "hook", "claude-code", "--no-such-flag"))
	assert.Empty(t, call("", "hook"))
}

func TestConnectKeepsTheUsersSettings(t *testing.T) {
	dir := t.TempDir()
	const mine = "{\n  \"z\": 1.50,\n  \"hooks\": {\n    \"Stop\": [\n      {\n        \"hooks\": [\n          {\n            \"command\": \"say <done>\"\n          }\n        ]\n      }\n    ]\n  },\n  \"a\": []\n}\n"
	settings := write(t, filepath.Join(dir, "settings.json"), mine)
	connect := func(flags ...string) (string, error) {
		output, err := binary(t, []string{"CLAUDE_CONFIG_DIR=" + dir}, append([]string{"connect", "claude-code"}, flags...)...).CombinedOutput()
		return string(output), err
	}
	assert.Contains(t, must(connect("--dry-run")), `+    "PostToolUseFailure": [`)
	assert.Equal(t, mine, string(must(os.ReadFile(settings))))
	must(connect())
	assert.Contains(t, must(connect()), "Nothing to change")
	must(connect("--project", "p"))
	connected := string(must(os.ReadFile(settings)))
	assert.Equal(t, 5, strings.Count(connected, "hook claude-code --project p"))
	assert.Contains(t, connected, "say <done>")
	assert.Contains(t, string(must(os.ReadFile(filepath.Join(dir, ".claude.json")))), `"mcp"`)
	must(connect("--remove"))
	assert.Equal(t, mine, string(must(os.ReadFile(settings))))

	write(t, settings, "{broken")
	output, err := connect()
	require.Error(t, err)
	assert.Contains(t, output, "nothing was changed")
}

func mcpCaller(t *testing.T, transport sdk.Transport) func(name string, arguments object) string {
	t.Helper()
	session := must(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return func(name string, arguments object) string {
		result := must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments}))
		return map[bool]string{true: "error: "}[result.IsError] + result.Content[0].(*sdk.TextContent).Text
	}
}

func TestMCP(t *testing.T) {
	s := testenv.Start(t)
	for name, transport := range map[string]sdk.Transport{
		"stdio": &sdk.CommandTransport{Command: binary(t, nil, "mcp", "--url", s.URL, "--project", "stdio")},
		"http":  &sdk.StreamableClientTransport{Endpoint: route(s.In("http"), "mcp")},
	} {
		call, id := mcpCaller(t, transport), must(s.In(name).AddPattern(t.Context(), client.NewPattern{Actions: []string{"lint"}})).ID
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
		body := must(proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: []*trace.Span{span}}}}}}))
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

	runs := must(client.Collect(s.Experiences(t.Context()), 0))
	require.Len(t, runs, 1)
	assert.Equal(t, "builder", runs[0].AgentType)
	assert.True(t, *runs[0].Execution.Success)
	assert.Equal(t, []client.Step{{Action: "shell", Input: object{"command": "make"}, Error: "no rule"}, {Action: "shell", Input: "just PASSWORD=[REDACTED]"}}, runs[0].Steps)
	status, _ := send(t, "POST", route(s.Client, "v1/traces"), strings.NewReader("{"))
	assert.Equal(t, 400, status)
}

func TestOtherWaysInAndOut(t *testing.T) {
	s, dir := testenv.Start(t), t.TempDir()
	python := exec.CommandContext(t.Context(), "python3", filepath.Join("..", "..", "examples", "agent.py"))
	python.Env = append(os.Environ(), "NIGHTLEARN_URL="+s.URL, "NIGHTLEARN_PROJECT=test")
	assert.Contains(t, string(must(python.CombinedOutput())), "accepted: 1")

	id := must(client.Collect(s.Experiences(t.Context()), 1))[0].ID
	report := write(t, filepath.Join(dir, "report.xml"), `<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>`)
	assert.Contains(t, ok(t, s.Client, "import", report, "--dry-run"), "2 accepted")
	ok(t, s.Client, "import", report, "--experience", id)
	assert.False(t, *must(s.Experience(t.Context(), id)).Execution.Success)
	assert.Equal(t, 1, must(s.Status(t.Context(), "")).Runs)

	// An imported pattern is served only once the runs support it.
	imported := []client.ImportedPattern{
		{SourceID: "1", NewPattern: client.NewPattern{Actions: []string{"make check"}, Error: missingScript}},
		{SourceID: "2", NewPattern: client.NewPattern{Actions: []string{"be lucky"}}},
	}
	must(s.ImportPatterns(t.Context(), imported))
	assert.Equal(t, 2, must(s.ImportPatterns(t.Context(), imported)).Duplicates)
	testenv.Learn(t, s.Client, stumbles(0, 8, "make check")...)
	served := testenv.Patterns(t, s.Client, client.Trial)
	require.Len(t, served, 1)
	assert.Equal(t, client.FromImport, served[0].Source)

	guide := write(t, filepath.Join(dir, "AGENTS.md"), "# Mine\n")
	ok(t, s.Client, "patterns", "export", guide)
	assert.NotContains(t, string(must(os.ReadFile(guide))), "make check", "it is not proven")
	ok(t, s.Client, "patterns", "export", guide, "--include-trial")
	assert.Contains(t, string(must(os.ReadFile(guide))), "make check")
}
