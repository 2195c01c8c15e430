package headless

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// A run that nobody watches gets none of the user's MCP servers: they reach beyond its copy, and ours would tell it the lessons
// that a rehearsal withholds. Codex and opencode have no flag for that, so each server is switched off by its name.

const listingLimit = time.Minute

// serverSwitch says how an agent lists its MCP servers, and how they are switched off.
type serverSwitch struct {
	// list follows the agent's program, and prints JSON in which the names are found at the path names.
	list  []string
	names string
	off   func(command *subprocess.Command, names []string) error
}

// Apps and plugins bring servers of their own.
var codexWithoutExtras = []string{"--config", "features.apps=false", "--config", "features.plugins=false"}

var codexServers = &serverSwitch{
	list: append([]string{"mcp", "list", "--json"}, codexWithoutExtras...), names: "#.name",
	off: func(command *subprocess.Command, names []string) error {
		var entries []string
		for _, name := range names {
			entries = append(entries, fmt.Sprintf("%q = {enabled = false}", name))
		}

		command.Argv = slices.Concat(command.Argv, codexWithoutExtras, []string{"--config", "mcp_servers={" + strings.Join(entries, ", ") + "}"})
		return nil
	},
}

var opencodeServers = &serverSwitch{
	list: []string{"debug", "config"}, names: "mcp.@keys",
	off: func(command *subprocess.Command, names []string) error {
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

// withoutServers changes the agent's command so that it starts no MCP server.
func (a Agent) withoutServers(ctx context.Context, job Job, command *subprocess.Command) error {
	if a.preset == nil || a.preset.servers == nil {
		return nil
	}
	servers := a.preset.servers

	listing, err := job.Folder.Run(ctx, subprocess.Command{Argv: slices.Concat(a.program, servers.list), Dir: command.Dir, Env: command.Env, Timeout: listingLimit})
	if err != nil {
		return err
	}
	if !listing.OK() || !gjson.Valid(listing.Stdout) {
		return fmt.Errorf("%s could not list its MCP servers, so they cannot be switched off: %s", a.program[0], strings.TrimSpace(listing.Stderr))
	}

	var names []string
	for _, name := range gjson.Get(listing.Stdout, servers.names).Array() {
		if name.Type == gjson.String {
			names = append(names, name.Str)
		}
	}
	return servers.off(command, names)
}
