package headless

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// preset starts one coding agent so that it reads its prompt on standard input, asks nobody, and prints events as JSON lines.
type preset struct {
	program string
	args    []string
	// sandboxed has the agent confine its commands. unconfined leaves that to the user's wrapper.
	sandboxed, unconfined []string
	read                  func(s *stream, event gjson.Result)
	// servers is set for an agent whose arguments cannot keep the user's MCP servers out.
	servers *serverSwitch
}

// Without the last two settings, Claude Code runs a command outside its sandbox when that fails or is missing.
const claudeSandbox = `{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true}}`

// Codex may write to TMPDIR, which is the run's own, but not to all of /tmp, where the other copies are.
const codexOwnTemp = "sandbox_workspace_write.exclude_slash_tmp=true"

var presets = map[string]*preset{
	transcript.ClaudeCodeAgent: {
		program: "claude",
		args: []string{
			"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config", "--permission-mode", "acceptEdits",
		},
		sandboxed:  []string{"--settings", claudeSandbox, "--allowedTools=Bash"},
		unconfined: []string{"--allowedTools=Bash"},
		read:       readClaudeCode,
	},
	transcript.CodexAgent: {
		program:    "codex",
		args:       []string{"exec", "--json", "--ephemeral", "--skip-git-repo-check"},
		sandboxed:  []string{"--sandbox", "workspace-write", "--config", codexOwnTemp},
		unconfined: []string{"--sandbox", "danger-full-access"},
		read:       readCodex,
		servers:    codexServers,
	},
	// Without --debug, Gemini CLI does not report the exit code of a command that printed anything.
	transcript.GeminiAgent: {
		program:   "gemini",
		args:      []string{"--output-format", "stream-json", "--debug", "--approval-mode", "yolo", "--skip-trust", "--allowed-mcp-server-names=none"},
		sandboxed: []string{"--sandbox"},
		read:      readGemini,
	},
	// opencode has no sandbox.
	transcript.OpencodeAgent: {
		program: "opencode",
		args:    []string{"run", "--format", "json"},
		read:    readOpencode,
		servers: opencodeServers,
	},
}

func (p *preset) argv(program []string, settings config.Runner) []string {
	if settings.OwnSandbox {
		return slices.Concat(program, p.args, p.sandboxed)
	}
	return slices.Concat(program, p.args, p.unconfined)
}

func sum(object gjson.Result, paths ...string) (total int64) {
	for _, path := range paths {
		total += object.Get(path).Int()
	}
	return total
}

// exited ends a command with its exit code.
func (s *stream) exited(call toolCall, code int64, output string) {
	s.addStep(call, withExitCode(code, output), code != 0)
}

// withExitCode words a failure as steps from transcripts do.
func withExitCode(code int64, output string) string {
	if code == 0 {
		return output
	}
	return fmt.Sprintf("Exit code %d\n%s", code, output)
}

func claudeTokens(usage gjson.Result) int64 {
	return sum(usage, "input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
}

func readClaudeCode(s *stream, event gjson.Result) {
	if event.Get("type").Str == "result" {
		// The total leaves out what subagents used.
		s.countAll(max(claudeTokens(event.Get("usage")), s.countedTokens()))
		s.reply = event.Get("result").Str
		if cost := event.Get("total_cost_usd").Num; cost > 0 {
			s.cost = &cost
		}
		if event.Get("is_error").Bool() {
			s.problem = cmp.Or(s.reply, event.Get("errors.0").Str)
		}
		return
	}

	// A message comes again with each of its blocks.
	message := event.Get("message")
	if usage := message.Get("usage"); usage.Exists() {
		s.counted[message.Get("id").Str] = claudeTokens(usage)
	}

	for _, block := range message.Get("content").Array() {
		switch block.Get("type").Str {
		case "tool_use":
			s.pending[block.Get("id").Str] = toolCall{block.Get("name").Str, block.Get("input").Value()}
		case "tool_result":
			content := block.Get("content")
			s.endCall(block.Get("tool_use_id").Str, cmp.Or(content.Str, content.Get("0.text").Str), block.Get("is_error").Bool())
		}
	}
}

func readCodex(s *stream, event gjson.Result) {
	switch event.Get("type").Str {
	case "turn.completed":
		// The input includes what was cached.
		s.countAll(sum(event.Get("usage"), "input_tokens", "output_tokens"))
	case "turn.failed":
		s.problem = event.Get("error.message").Str
	case "item.completed":
		readCodexItem(s, event.Get("item"))
	}
}

func readCodexItem(s *stream, item gjson.Result) {
	switch item.Get("type").Str {
	case "agent_message":
		s.reply = item.Get("text").Str
	case "command_execution":
		call := toolCall{"exec_command", map[string]any{"cmd": item.Get("command").Str}}
		s.exited(call, item.Get("exit_code").Int(), item.Get("aggregated_output").Str)
	case "file_change":
		for _, change := range item.Get("changes").Array() {
			call := toolCall{"apply_patch", map[string]any{"path": change.Get("path").Str}}
			s.addStep(call, "", item.Get("status").Str == "failed")
		}
	}
}

func readGemini(s *stream, event gjson.Result) {
	switch event.Get("type").Str {
	case "message":
		if event.Get("role").Str == "assistant" {
			s.addToReply(event.Get("content").Str)
		}
	case "tool_use":
		s.reply = ""
		s.pending[event.Get("tool_id").Str] = toolCall{event.Get("tool_name").Str, event.Get("parameters").Value()}
	case "tool_result":
		// The status of a command that failed stays "success".
		output, code := transcript.GeminiExit(cmp.Or(event.Get("error.message").Str, event.Get("output").Str))
		s.endCall(event.Get("tool_id").Str, withExitCode(code, output), code != 0 || event.Get("status").Str == "error")
	case "result":
		s.countAll(event.Get("stats.total_tokens").Int())
		s.problem = event.Get("error.message").Str
	}
}

func readOpencode(s *stream, event gjson.Result) {
	part := event.Get("part")
	switch event.Get("type").Str {
	case "text":
		s.reply = part.Get("text").Str
	case "tool_use":
		state := part.Get("state")
		call := toolCall{part.Get("tool").Str, state.Get("input").Value()}
		if state.Get("status").Str == "error" {
			s.addStep(call, state.Get("error").Str, true)
		} else {
			s.exited(call, state.Get("metadata.exit").Int(), state.Get("output").Str)
		}
	case "step_finish":
		s.counted[part.Get("id").Str] = sum(part.Get("tokens"), "input", "output", "reasoning", "cache.read", "cache.write")
		if cost := part.Get("cost").Num; cost > 0 {
			s.cost = new(cost + *cmp.Or(s.cost, new(0.0)))
		}
	case "error":
		s.problem = strings.TrimSpace(cmp.Or(event.Get("error.data.message").Str, event.Get("error.name").Str))
	}
}
