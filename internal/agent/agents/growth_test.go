package agents_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/claudecode"
	"github.com/nightlearn/nightlearn/internal/agent/codex"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// randomEvents runs events in a random order. Each may schedule others, such as its result, for any later time.
func randomEvents(random *rand.Rand, events ...func(id string) []func()) {
	var due [][]func()
	for n := range 40 {
		if len(due) == 0 || random.IntN(2) == 0 {
			due = append(due, events[random.IntN(len(events))](fmt.Sprint(n)))
		} else {
			i := random.IntN(len(due))
			due[i][0]()
			due[i] = due[i][1:]
		}
		due = slices.DeleteFunc(due, func(rest []func()) bool { return len(rest) == 0 })
	}
}

func randomClaudeLog(random *rand.Rand) []string {
	var log claudeLog
	log.user("Begin")
	randomEvents(random,
		func(id string) []func() {
			log.user("Task " + id)
			return []func(){log.say}
		},
		func(id string) []func() {
			log.bash(id, "make "+id)
			results := []string{"Exit code 2\nno rule", claudeRefusal, "Sibling tool call errored"}
			return []func(){func() { log.failure(id, results[random.IntN(len(results))]) }}
		},
		func(id string) []func() {
			log.bash(id, "just "+id)
			return []func(){func() { log.result(id, "ok") }}
		},
		func(id string) []func() {
			log.background(id, "make slow")
			return []func(){
				func() { log.user(notification(id, "failed", "failed with exit code 1")) },
				func() { log.call("read"+id, "Read", object{"file_path": "/tmp/tasks/task-" + id + ".output"}) },
				func() { log.result("read"+id, "1\ttoo slow") },
			}
		},
		func(string) []func() {
			log.user("[Request interrupted by user]")
			return nil
		})
	return log.logLines
}

func randomCodexLog(random *rand.Rand) []string {
	var log codexLog
	turn := "first"
	log.session("main", nil)
	log.turn(turn, "Begin")
	randomEvents(random,
		func(id string) []func() {
			turn = id
			log.turn(id, "Task "+id)
			return nil
		},
		func(id string) []func() {
			session := len(log.logLines)
			log.call(id, "exec_command", object{"cmd": "make slow"})
			return []func(){
				func() { log.output(id, running(session, "building")) },
				func() { log.call("poll"+id, "write_stdin", object{"session_id": session}) },
				func() { log.output("poll"+id, exited(random.IntN(2), "done")) },
			}
		},
		func(id string) []func() {
			began := turn
			log.script(id, `tools.exec_command({cmd: "make test"}); tools.exec_command({cmd: computed})`)
			return []func(){
				func() { log.executed(began, "make "+id, random.IntN(2), "done") },
				func() { log.output(id, scriptCompleted) },
				func() { log.executed(began, "make test", random.IntN(2), "done") },
			}
		},
		func(string) []func() {
			log.message("user", "<turn_aborted>Interrupted.</turn_aborted>")
			return nil
		})
	return log.logLines
}

// memory stores runs by the server's rules.
type memory map[string][]byte

func (m memory) take(t *testing.T, agent string, lines []string) {
	t.Helper()
	for _, turn := range read(t, agent, strings.Join(lines, "\n")) {
		parsed, err := capture.Parse([]byte(encode(turn.Record)), start)
		require.NoError(t, err)

		body := parsed.Body
		if stored := m[turn.ID]; stored != nil {
			body, err = parsed.Replacement(stored)
			require.NoError(t, err)
		}
		if body != nil {
			m[turn.ID] = body
		}
	}
}

// runs leaves out the duration, which alone is no reason to replace a run.
func (m memory) runs(t *testing.T) map[string]wire.Experience {
	t.Helper()
	runs := map[string]wire.Experience{}
	for id, body := range m {
		run, err := capture.Read(body)
		require.NoError(t, err)
		run.Execution.Duration = nil
		runs[id] = run
	}
	return runs
}

func TestImportingALogAsItGrowsGivesTheSameRuns(t *testing.T) {
	logs := map[string]func(*rand.Rand) []string{claudecode.Agent.Name: randomClaudeLog, codex.Agent.Name: randomCodexLog}
	for agent, generate := range logs {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 0))
			lines := generate(random)

			whole := memory{}
			whole.take(t, agent, lines)
			require.NotEmpty(t, whole)

			growing := memory{}
			for end := 1; end < len(lines); end += 1 + random.IntN(8) {
				growing.take(t, agent, lines[:end])
			}
			growing.take(t, agent, lines)
			growing.take(t, agent, lines[:1+random.IntN(len(lines))])

			require.Equal(t, whole.runs(t), growing.runs(t), "%s, seed %d", agent, seed)
		}
	}
}

func TestRepeatingClaudeLinesChangesNothing(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		lines := randomClaudeLog(random)

		var repeating []string
		for i, line := range lines {
			repeating = append(repeating, line, lines[random.IntN(i+1)])
		}

		once := memory{}
		once.take(t, claudecode.Agent.Name, lines)
		twice := memory{}
		twice.take(t, claudecode.Agent.Name, repeating)
		assert.Equal(t, once, twice, "seed %d", seed)
	}
}
