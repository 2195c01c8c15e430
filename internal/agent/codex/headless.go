package codex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// preset starts it for the runner.
var preset = &headless.Preset{
	Program:    program,
	Args:       []string{"exec", "--json", "--ephemeral", "--skip-git-repo-check"},
	Sandboxed:  []string{"--sandbox", "workspace-write", "--config", ownTemp},
	Unconfined: []string{"--sandbox", "danger-full-access"},
	Read:       readHeadless,
	Servers:    serverSwitch,
	Toolless: headless.Toolless{Args: []string{
		"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--config", `web_search="disabled"`, "--config", "agents.enabled=false",
		"--config", "features={shell_tool=false, unified_exec=false, view_image=false, multi_agent=false, goals=false, sleep_tool=false, " +
			"code_mode_host=false, image_generation=false, browser_use=false, computer_use=false, tool_suggest=false}",
	}},
}

// Codex may write to TMPDIR, which is the run's own, but not to all of /tmp, where the other copies are.
const ownTemp = "sandbox_workspace_write.exclude_slash_tmp=true"

func readHeadless(s *headless.Stream, event gjson.Result) {
	switch event.Get("type").Str {
	case "turn.completed":
		// The input includes what was cached.
		s.CountAll(headless.Sum(event.Get("usage"), "input_tokens", "output_tokens"))
	case "turn.failed":
		s.Problem = event.Get("error.message").Str
	case "item.completed":
		readCodexItem(s, event.Get("item"))
	}
}

func readCodexItem(s *headless.Stream, item gjson.Result) {
	switch item.Get("type").Str {
	case "agent_message":
		s.Reply = item.Get("text").Str
	case "command_execution":
		call := headless.ToolCall{Tool: "exec_command", Input: map[string]any{"cmd": item.Get("command").Str}}
		s.Exited(call, item.Get("exit_code").Int(), item.Get("aggregated_output").Str)
	case "file_change":
		for _, change := range item.Get("changes").Array() {
			call := headless.ToolCall{Tool: "apply_patch", Input: map[string]any{"path": change.Get("path").Str}}
			s.AddStep(call, "", item.Get("status").Str == "failed")
		}
	}
}

// Apps and plugins bring servers of their own.
var codexWithoutExtras = []string{"--config", "features.apps=false", "--config", "features.plugins=false"}

var serverSwitch = &headless.ServerSwitch{
	List: append([]string{"mcp", "list", "--json"}, codexWithoutExtras...), Names: "#.name",
	Off: func(command *subprocess.Command, names []string) error {
		var entries []string
		for _, name := range names {
			entries = append(entries, fmt.Sprintf("%q = {enabled = false}", name))
		}

		command.Argv = slices.Concat(command.Argv, codexWithoutExtras, []string{"--config", "mcp_servers={" + strings.Join(entries, ", ") + "}"})
		return nil
	},
}
