package agents_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

type object = map[string]any

var start = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// read detects a log's format and returns its runs. Every line must be sound.
func read(t testing.TB, agent, log string) []*transcript.Turn {
	t.Helper()
	format := agents.Detect([]byte(log))
	require.NotNil(t, format)
	require.Equal(t, agent, format.Agent)

	turns := format.Read(strings.NewReader(log), "")
	for _, turn := range turns {
		require.NoError(t, turn.Err)
	}
	return turns
}

// steps spells each step as its tool, its arguments, and what it has of an error, a result and a correction,
// once its output is judged. The result of a plain success is left out.
func steps(turn *transcript.Turn) (spelled []string) {
	for _, step := range turn.Steps {
		step = feature.Judged(step)
		if step.Result == wire.StepExitedZero {
			step.Result = ""
		}

		parts := []string{step.Action + " " + encode(step.Input)}
		for _, part := range []string{step.Error, string(step.Result), step.Correction} {
			if part != "" {
				parts = append(parts, part)
			}
		}
		spelled = append(spelled, strings.Join(parts, " | "))
	}
	return spelled
}

func tasks(turns []*transcript.Turn) (texts []any) {
	for _, turn := range turns {
		texts = append(texts, turn.Execution.Input["task"])
	}
	return texts
}

// logLines is a log in the making, with a line a second.
type logLines []string

func (l *logLines) add(line object) {
	line["timestamp"] = start.Add(time.Duration(len(*l)) * time.Second)
	*l = append(*l, encode(line))
}

func (l *logLines) String() string { return strings.Join(*l, "\n") + "\n" }

type claudeLog struct{ logLines }

func (l *claudeLog) message(kind string, message, more object) {
	line := object{"type": kind, "sessionId": "main", "cwd": "/work/app", "message": message}
	line["uuid"] = fmt.Sprintf("00000000-0000-4000-8000-%012d", len(l.logLines))
	maps.Copy(line, more)
	l.add(line)
}

func (l *claudeLog) user(text string) { l.message("user", object{"content": text}, nil) }

func (l *claudeLog) say() {
	l.message("assistant", object{"content": []object{{"type": "text", "text": "Done."}}}, nil)
}

func (l *claudeLog) call(id, tool string, input object) {
	l.message("assistant", object{"content": []object{{"type": "tool_use", "id": id, "name": tool, "input": input}}}, nil)
}

func (l *claudeLog) bash(id, command string) {
	l.call(id, "Bash", object{"command": command, "description": "Run it"})
}

func (l *claudeLog) result(id, output string) {
	l.message("user", object{"content": []object{{"type": "tool_result", "tool_use_id": id, "content": output}}}, nil)
}

func (l *claudeLog) failure(id, output string) {
	l.message("user", object{"content": []object{{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": true}}}, nil)
}

func (l *claudeLog) background(id, command string) {
	l.bash(id, command)
	l.result(id, "Command running in background with ID: task-"+id+". Output is being written to: /tmp/tasks/task-"+id+".output")
}

func notification(id, status, summary string) string {
	return "<task-notification>\n<task-id>task-" + id + "</task-id>\n<status>" + status + "</status>\n<summary>" + summary + "</summary>\n</task-notification>"
}

const claudeRefusal = "The user doesn't want to proceed with this tool use."

type codexLog struct{ logLines }

func (l *codexLog) line(kind string, payload object) { l.add(object{"type": kind, "payload": payload}) }

func (l *codexLog) session(id string, more object) {
	meta := object{"id": id, "cwd": "/work/app"}
	maps.Copy(meta, more)
	l.line("session_meta", meta)
}

func (l *codexLog) message(role, text string) {
	l.line("response_item", object{"type": "message", "role": role, "content": []object{{"type": "input_text", "text": text}}})
}

func (l *codexLog) turn(id, prompt string) {
	l.line("event_msg", object{"type": "task_started", "turn_id": id})
	l.message("user", prompt)
}

func (l *codexLog) call(id, tool string, arguments object) {
	l.line("response_item", object{"type": "function_call", "call_id": id, "name": tool, "arguments": encode(arguments)})
}

func (l *codexLog) script(id, source string) {
	l.line("response_item", object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source})
}

func (l *codexLog) output(id, output string) {
	l.line("response_item", object{"type": "function_call_output", "call_id": id, "output": output})
}

func (l *codexLog) command(id, command string, code int, output string) {
	l.call(id, "exec_command", object{"cmd": command, "yield_time_ms": 1000})
	l.output(id, exited(code, output))
}

func (l *codexLog) completed(turn string, item object) {
	item["id"] = fmt.Sprint("exec-", len(l.logLines))
	l.line("event_msg", object{"type": "item_completed", "turn_id": turn, "item": item})
}

func (l *codexLog) executed(turn, command string, code int, output string) {
	l.completed(turn, object{
		"type": "CommandExecution", "command": []string{"/bin/bash", "-lc", command}, "cwd": "file:///work/app",
		"exit_code": code, "aggregated_output": output,
	})
}

func exited(code int, output string) string {
	return fmt.Sprintf("Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code %d\nOutput:\n%s", code, output)
}

func running(session int, output string) string {
	return fmt.Sprintf("Chunk ID: 1a\nWall time: 1 seconds\nProcess running with session ID %d\nOutput:\n%s", session, output)
}

const scriptCompleted = "Script completed\nWall time 0.1 seconds\nOutput:\n"

func scriptFailed(cause string) string {
	return "Script failed\nWall time 0.1 seconds\nOutput:\nScript error:\n" + cause
}

const patch = "*** Begin Patch\n*** Update File: cart.go\n@@\n-private source\n+other source\n*** End Patch"
