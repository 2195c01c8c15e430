package claudecode

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// preset starts it for the runner.
var preset = &headless.Preset{
	Program: program,
	Args: []string{
		"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config", "--permission-mode", "acceptEdits",
	},
	Sandboxed:  []string{"--settings", sandbox, "--allowedTools=Bash"},
	Unconfined: []string{"--allowedTools=Bash"},
	Read:       readHeadless,
	Toolless: headless.Toolless{Args: []string{
		"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config", "--disable-slash-commands",
		"--system-prompt", "You answer one question, as it tells you to.", "--tools=",
	}},
}

// Without the last two settings, Claude Code runs a command outside its sandbox when that fails or is missing.
const sandbox = `{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true}}`

func claudeTokens(usage gjson.Result) int64 {
	return headless.Sum(usage, "input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
}

func readHeadless(s *headless.Stream, event gjson.Result) {
	if event.Get("type").Str == "result" {
		// The total leaves out what subagents used.
		s.CountAll(max(claudeTokens(event.Get("usage")), s.CountedTokens()))
		s.Reply = event.Get("result").Str
		if cost := event.Get("total_cost_usd").Num; cost > 0 {
			s.Cost = &cost
		}
		if event.Get("is_error").Bool() {
			s.Problem = cmp.Or(s.Reply, event.Get("errors.0").Str)
		}
		return
	}

	// A message comes again with each of its blocks.
	message := event.Get("message")
	if usage := message.Get("usage"); usage.Exists() {
		s.Counted[message.Get("id").Str] = claudeTokens(usage)
	}

	for _, block := range message.Get("content").Array() {
		switch block.Get("type").Str {
		case "tool_use":
			s.Pending[block.Get("id").Str] = headless.ToolCall{Tool: block.Get("name").Str, Input: block.Get("input").Value()}
		case "tool_result":
			content := block.Get("content")
			s.EndCall(block.Get("tool_use_id").Str, cmp.Or(content.Str, content.Get("0.text").Str), block.Get("is_error").Bool())
		}
	}
}
