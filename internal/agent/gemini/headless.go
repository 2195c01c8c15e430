package gemini

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// preset starts it for the runner.
// Without --debug, Gemini CLI does not report the exit code of a command that printed anything.
var preset = &headless.Preset{
	Program:   program,
	Args:      []string{"--output-format", "stream-json", "--debug", "--approval-mode", "yolo", "--skip-trust", "--allowed-mcp-server-names=none"},
	Sandboxed: []string{"--sandbox"},
	Read:      readHeadless,
	Toolless: headless.Toolless{
		Args: []string{"--output-format", "stream-json", "--skip-trust", "--allowed-mcp-server-names=none", "--extensions=none", "--policy", "{file}"},
		File: "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n",
	},
}

func readHeadless(s *headless.Stream, event gjson.Result) {
	switch event.Get("type").Str {
	case "message":
		if event.Get("role").Str == "assistant" {
			s.AddToReply(event.Get("content").Str)
		}
	case "tool_use":
		s.Reply = ""
		s.Pending[event.Get("tool_id").Str] = headless.ToolCall{Tool: event.Get("tool_name").Str, Input: event.Get("parameters").Value()}
	case "tool_result":
		// The status of a command that failed stays "success".
		output, code := cutExitCode(cmp.Or(event.Get("error.message").Str, event.Get("output").Str))
		s.EndCall(event.Get("tool_id").Str, headless.WithExitCode(code, output), code != 0 || event.Get("status").Str == "error")
	case "result":
		s.CountAll(event.Get("stats.total_tokens").Int())
		s.Problem = event.Get("error.message").Str
	}
}
