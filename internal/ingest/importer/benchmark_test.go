package importer_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
)

type object = map[string]any

// generatedCall is a command and its result. Most outputs are short, some are whole files, and one in twenty fails.
func generatedCall(n int) (command, output string, code int) {
	lines := []int{2, 10, 20, 40, 200}[n%5]
	output = strings.Repeat(fmt.Sprintf("cart/sum.go: adding \"item-%d\" to the total\tdone\n", n), lines)
	if n%20 == 1 {
		code = 1
	}
	return fmt.Sprintf("go test ./internal/cart%d/... 2>&1 | tail -%d", n, lines), output, code
}

func generatedClaudeCall(n int) []object {
	command, output, code := generatedCall(n)
	line := func(kind, part string, message object) object {
		return object{
			"type": kind, "uuid": fmt.Sprint(part, n), "sessionId": "main", "cwd": "/work/app", "isSidechain": false,
			"timestamp": "2026-03-01T10:00:00.000Z", "version": "2.1.0", "gitBranch": "main", "message": message,
		}
	}

	call := line("assistant", "call", object{
		"id": fmt.Sprint("msg", n), "usage": object{"input_tokens": 5, "cache_read_input_tokens": 9000, "output_tokens": 80},
		"content": []object{{"type": "tool_use", "id": fmt.Sprint(n), "name": "Bash", "input": object{"command": command}}},
	})
	result := line("user", "result", object{"content": []object{{"type": "tool_result", "tool_use_id": fmt.Sprint(n), "content": output, "is_error": code != 0}}})
	result["toolUseResult"] = object{"stdout": output}

	if n%15 == 0 {
		return []object{line("user", "prompt", object{"content": fmt.Sprint("Mend cart ", n)}), call, result}
	}
	return []object{call, result}
}

func generatedCodexCall(n int) []object {
	command, output, code := generatedCall(n)
	line := func(kind string, payload object) object {
		return object{"timestamp": "2026-03-01T10:00:00.000Z", "type": kind, "payload": payload}
	}

	executed := object{"type": "CommandExecution", "id": fmt.Sprint("exec", n), "command": []string{"bash", "-lc", command}, "exit_code": code, "aggregated_output": output}
	lines := []object{
		line("response_item", object{"type": "message", "role": "user", "content": fmt.Sprint("Mend cart ", n)}),
		line("response_item", object{"type": "custom_tool_call", "name": "exec", "call_id": fmt.Sprint(n), "input": fmt.Sprintf("await tools.exec_command({cmd: %q})", command)}),
		line("event_msg", object{"type": "item_completed", "item": executed}),
		line("response_item", object{"type": "custom_tool_call_output", "call_id": fmt.Sprint(n), "output": "Script completed\nOutput:\n" + output}),
	}

	if n%15 == 0 {
		return lines
	}
	return lines[1:]
}

func cpuTime(b *testing.B, work func()) time.Duration {
	b.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}

	before := used()
	work()
	return used() - before
}

// BenchmarkTranscripts compares the CPU time of reading a transcript with that of only decoding each of its lines.
// Reading includes the checks and the redaction that the server applies to the runs.
func BenchmarkTranscripts(b *testing.B) {
	for name, generate := range map[string]func(int) []object{"claude-code": generatedClaudeCall, "codex": generatedCodexCall} {
		var log bytes.Buffer
		for n := range 1500 {
			for _, line := range generate(n) {
				require.NoError(b, json.NewEncoder(&log).Encode(line))
			}
		}

		b.Run(name, func(b *testing.B) {
			var scanning, reading time.Duration
			for b.Loop() {
				scanning += cpuTime(b, func() { scanLines(b, log.Bytes()) })
				reading += cpuTime(b, func() { readRuns(b, log.Bytes()) })
			}

			megabytes := float64(b.N*log.Len()) / 1e6
			share := scanning.Seconds() / reading.Seconds()
			b.ReportMetric(megabytes/scanning.Seconds(), "scan-MB/s")
			b.ReportMetric(megabytes/reading.Seconds(), "import-MB/s")
			b.ReportMetric(share, "of-scan")
			require.Greater(b, share, 1.0/3)
		})
	}
}

func scanLines(b *testing.B, log []byte) {
	b.Helper()
	lines := bufio.NewScanner(bytes.NewReader(log))
	lines.Buffer(nil, len(log))
	for lines.Scan() {
		var line struct{ Type string }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			b.Fatal(err)
		}
	}
	require.NoError(b, lines.Err())
}

func readRuns(b *testing.B, log []byte) {
	b.Helper()
	file, err := importer.Detect(bytes.NewReader(log), "")
	require.NoError(b, err)

	runs := 0
	for item := range file.Items {
		require.NoError(b, item.Err)
		_, err := capture.Parse(item.Record, time.Now())
		require.NoError(b, err)
		runs++
	}
	require.Equal(b, 100, runs)
}
