package headless

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/config"
)

// Preset starts one coding agent so that it reads its prompt on standard input, asks nobody, and prints events as JSON lines.
type Preset struct {
	Program string
	Args    []string
	// Sandboxed has the agent confine its commands. unconfined leaves that to the user's wrapper.
	Sandboxed, Unconfined []string
	Read                  func(s *Stream, event gjson.Result)
	// Servers is set for an agent whose arguments cannot keep the user's MCP servers out.
	Servers *ServerSwitch
}

func (p *Preset) argv(program []string, settings config.Runner) []string {
	if settings.OwnSandbox {
		return slices.Concat(program, p.Args, p.Sandboxed)
	}
	return slices.Concat(program, p.Args, p.Unconfined)
}

// Sum adds up some members of an object.
func Sum(object gjson.Result, paths ...string) (total int64) {
	for _, path := range paths {
		total += object.Get(path).Int()
	}
	return total
}

// Exited ends a command with its exit code.
func (s *Stream) Exited(call ToolCall, code int64, output string) {
	s.AddStep(call, WithExitCode(code, output), code != 0)
}

// WithExitCode words a failure as steps from transcripts do.
func WithExitCode(code int64, output string) string {
	if code == 0 {
		return output
	}
	return fmt.Sprintf("Exit code %d\n%s", code, output)
}
