package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// BenchmarkQuietHook times an event that has nothing to say, taking turns with a Go program that does nothing.
func BenchmarkQuietHook(b *testing.B) {
	l, _, _ := taughtLaptop(b)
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
	verdict(quick <= 4*nothing, "a hook with nothing to say: %v, and %v without nightlearn-hook; a program that does nothing: %v", quick, slow, nothing)
}
