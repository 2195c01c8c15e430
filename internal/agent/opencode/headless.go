package opencode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// preset starts it for the runner.
// opencode has no sandbox.
var preset = &headless.Preset{
	Program:  program,
	Args:     []string{"run", "--format", "json"},
	Read:     readHeadless,
	Servers:  serverSwitch,
	Toolless: headless.Toolless{Args: []string{"run", "--format", "json", "--title", "Nightlearn"}, Variables: []string{`OPENCODE_PERMISSION={"*": "deny"}`}},
}

func readHeadless(s *headless.Stream, event gjson.Result) {
	part := event.Get("part")
	switch event.Get("type").Str {
	case "text":
		s.Reply = part.Get("text").Str
	case "tool_use":
		state := part.Get("state")
		call := headless.ToolCall{Tool: part.Get("tool").Str, Input: state.Get("input").Value()}
		if state.Get("status").Str == "error" {
			s.AddStep(call, state.Get("error").Str, true)
		} else {
			s.Exited(call, state.Get("metadata.exit").Int(), state.Get("output").Str)
		}
	case "step_finish":
		s.Counted[part.Get("id").Str] = headless.Sum(part.Get("tokens"), "input", "output", "reasoning", "cache.read", "cache.write")
		if cost := part.Get("cost").Num; cost > 0 {
			s.Cost = new(cost + *cmp.Or(s.Cost, new(0.0)))
		}
	case "error":
		s.Problem = strings.TrimSpace(cmp.Or(event.Get("error.data.message").Str, event.Get("error.name").Str))
	}
}

var serverSwitch = &headless.ServerSwitch{
	List: []string{"debug", "config"}, Names: "mcp.@keys",
	Off: func(command *subprocess.Command, names []string) error {
		const variable = "OPENCODE_CONFIG_CONTENT"

		settings := map[string]any{}
		if given := os.Getenv(variable); given != "" {
			if err := json.Unmarshal([]byte(given), &settings); err != nil {
				return fmt.Errorf("read %s: %w", variable, err)
			}
		}

		servers := map[string]any{}
		for _, name := range names {
			servers[name] = map[string]bool{"enabled": false}
		}
		settings["mcp"] = servers

		content, err := json.Marshal(settings)
		command.Env = append(command.Env, variable+"="+string(content))
		return err
	},
}
