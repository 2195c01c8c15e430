package e2e

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// BenchmarkQuietHook times an event that has nothing to say, taking turns with a Go program that does nothing, and then one that a check judges.
func BenchmarkQuietHook(b *testing.B) {
	l, _, _ := taughtLaptop(b)
	for _, c := range []string{
		`{"never": {"command": "^git push.* --force"}}`, `{"never": {"paths": ["gen/**"]}}`, `{"never": {"paths": ["**/*.ts"], "adds": "as any"}}`,
		`{"require": {"paths": ["**/*.go"], "command": "^make lint", "before": "commit"}}`,
	} {
		l.succeed(l.command("shop", "patterns", "add", "--check", c))
	}
	l.hook("shop", "quiet", "SessionStart", nil)

	write(b, l.path("nothing.go"), "package main\n\nfunc main() {}\n")
	l.succeed(exec.CommandContext(b.Context(), "go", "build", "-o", l.path("nothing"), l.path("nothing.go")))

	event := bashCall("git status")
	event["hook_event_name"] = "PreToolUse"
	event["session_id"] = "quiet"
	event["cwd"] = l.path("shop")

	full := testenv.Binary(b)
	programs := []string{l.path("nothing"), filepath.Join(filepath.Dir(full), agent.QuickHook), full}
	times := make([][]time.Duration, len(programs))
	for range 200 {
		for i, program := range programs {
			cmd := l.command("shop", "hook", "claude-code")
			cmd.Path = program
			cmd.Stdin = strings.NewReader(jsonLine(b, event))
			times[i] = append(times[i], timed(func() { require.NoError(b, cmd.Run()) }))
		}
	}

	nothing := percentile(times[0], 0.5)
	quick := percentile(times[1], 0.5)
	slow := percentile(times[2], 0.5)
	verdict(quick <= 2*nothing, "a hook with nothing to say: %v, and %v without nightlearn-hook; a program that does nothing: %v", quick, slow, nothing)

	maps.Copy(event, bashCall("git add -A && git commit -m 'Add the cart'"))
	var judged []time.Duration
	for range 200 {
		cmd := l.command("shop", "hook", "claude-code")
		cmd.Path, cmd.Stdin = programs[1], strings.NewReader(jsonLine(b, event))
		judged = append(judged, timed(func() { require.NoError(b, cmd.Run()) }))
	}
	verdict(percentile(judged, 0.5) <= 25*time.Millisecond, "a call that is judged: %v, and %v at the 95th percentile", percentile(judged, 0.5), percentile(judged, 0.95))
}
