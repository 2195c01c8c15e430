package codex

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// No TOML library keeps comments, so config.toml is edited by lines. The parser then checks that nothing else has changed.

const codexServerHeader = "[mcp_servers.nightlearn]"

var (
	tomlHeader = lazyregexp.New(`^\s*\[\[?[^,=]+\]\s*(?:#.*)?$`)
	ourHeader  = lazyregexp.New(`^\s*\[\s*mcp_servers\s*\.\s*["']?nightlearn["']?\s*(\.[^\]]+)?\]`)
	ourKey     = lazyregexp.New(`^\s*(?:command|args)\s*=`)
)

func editCodexServer(s agent.Setup, before string) (string, error) {
	others, ours, err := parseCodexConfig(before)
	if err != nil {
		return "", err
	}

	wanted := map[string]any{"command": s.Program, "args": s.ServerArgs(name)}
	isCurrent := fmt.Sprintf("%q %q", ours["command"], ours["args"]) == fmt.Sprintf("%q %q", wanted["command"], wanted["args"])

	var after string
	switch {
	case s.Remove && ours == nil, !s.Remove && isCurrent:
		return before, nil
	case s.Remove:
		after = withoutCodexServer(before)
	case ours == nil:
		// Codex gives a server only the variables that are named here.
		wanted["env_vars"] = []string{"NIGHTLEARN_TOKEN"}
		after, err = withCodexServer(endedByBlankLine(before)+codexServerHeader+"\n", wanted)
	default:
		after, err = withCodexServer(before, wanted)
	}

	if err != nil {
		return "", err
	}

	othersAfter, oursAfter, err := parseCodexConfig(after)
	if err != nil || !reflect.DeepEqual(others, othersAfter) || (oursAfter == nil) != s.Remove || !s.Remove && oursAfter["command"] != s.Program {
		return "", errors.Join(errors.New("mcp_servers is written in a way that cannot be edited safely; give each server a table of its own"), err)
	}
	return after, nil
}

// parseCodexConfig parts the table of our server from all other settings.
func parseCodexConfig(text string) (others, ours map[string]any, err error) {
	others = map[string]any{}
	if err := toml.Unmarshal([]byte(text), &others); err != nil {
		if place, hasPlace := errors.AsType[*toml.DecodeError](err); hasPlace {
			line, _ := place.Position()
			return nil, nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, nil, err
	}

	servers, _ := others["mcp_servers"].(map[string]any)
	ours, _ = servers["nightlearn"].(map[string]any)
	delete(servers, "nightlearn")
	if len(servers) == 0 {
		delete(others, "mcp_servers")
	}
	return others, ours, nil
}

func endedByBlankLine(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n\n"
}

// withCodexServer writes keys at the start of our table in place of its command, and keeps the keys that the user has added.
func withCodexServer(text string, keys map[string]any) (string, error) {
	written, err := toml.Marshal(keys)
	if err != nil {
		return "", err
	}

	var edited strings.Builder
	inOurs := false
	for line := range strings.Lines(text) {
		if tomlHeader.MatchString(strings.TrimSpace(line)) {
			header := ourHeader.FindStringSubmatch(line)
			inOurs = header != nil && header[1] == ""
			if inOurs {
				line += string(written)
			}
		} else if inOurs && ourKey.MatchString(line) {
			continue
		}
		edited.WriteString(line)
	}

	return edited.String(), nil
}

// withoutCodexServer drops our tables with the blank line before them. Comments stay, as they may be about what follows.
func withoutCodexServer(text string) string {
	var kept []string
	inOurs := false
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		if tomlHeader.MatchString(bare) {
			inOurs = ourHeader.MatchString(line)
			if last := len(kept) - 1; inOurs && last >= 0 && strings.TrimSpace(kept[last]) == "" {
				kept = slices.Delete(kept, last, last+1)
			}
		}

		if !inOurs || bare == "" || strings.HasPrefix(bare, "#") {
			kept = append(kept, line)
		}
	}

	return strings.Join(kept, "")
}
