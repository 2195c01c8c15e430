package headless

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// Preset starts one coding agent so that it reads its prompt on standard input, asks nobody, and prints events as JSON lines.
type Preset struct {
	Program string
	Args    []string
	// Sandboxed has the agent confine its commands. unconfined leaves that to the user's wrapper.
	Sandboxed, Unconfined []string
	Read                  func(s *Stream, event gjson.Result)
	// Toolless is how it is started to only answer a question.
	Toolless Toolless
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

// A run that nobody watches gets none of the user's MCP servers: they reach beyond its copy, and ours would tell it the lessons
// that a rehearsal withholds. Codex and opencode have no flag for that, so each server is switched off by its name.

const listingLimit = time.Minute

// ServerSwitch says how an agent lists its MCP servers, and how they are switched off.
type ServerSwitch struct {
	// List follows the agent's program, and prints JSON in which the names are found at the path names.
	List  []string
	Names string
	Off   func(command *subprocess.Command, names []string) error
}

// withoutServers changes the agent's command so that it starts no MCP server.
func (a Agent) withoutServers(ctx context.Context, job Job, command *subprocess.Command) error {
	if a.preset == nil || a.preset.Servers == nil {
		return nil
	}
	servers := a.preset.Servers

	listing, err := job.Folder.Run(ctx, subprocess.Command{Argv: slices.Concat(a.program, servers.List), Dir: command.Dir, Env: command.Env, Timeout: listingLimit})
	if err != nil {
		return err
	}
	if !listing.OK() || !gjson.Valid(listing.Stdout) {
		return fmt.Errorf("%s could not list its MCP servers, so they cannot be switched off: %s", a.program[0], strings.TrimSpace(listing.Stderr))
	}

	var names []string
	for _, name := range gjson.Get(listing.Stdout, servers.Names).Array() {
		if name.Type == gjson.String {
			names = append(names, name.Str)
		}
	}
	return servers.Off(command, names)
}
