package agent

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/internal/model"
)

// HookList is how an agent lists its hooks in a settings file. Three of them share the shape.
type HookList struct {
	Agent   string
	Moments map[string]Moment
	Timeout func(event string) int
	// Name is for an agent that shows hooks by their names.
	Name string
	// Ending is shell text that follows the command.
	Ending string
}

type hookHandler struct {
	Name    string `json:"name,omitempty"`
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

// IsOurs reports whether a command line is Nightlearn's hook for an agent.
func IsOurs(command, agent string) bool { return strings.Contains(command, " hook "+agent) }

// Edit adds the hooks to a settings file, or removes them.
func (h HookList) Edit(s Setup, root JSONObject) error {
	var words []string
	for _, word := range s.HookWords(h.Agent) {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return err
		}
		words = append(words, quoted)
	}

	return root.Within("hooks", func(events JSONObject) error {
		for _, event := range model.SortedKeys(h.Moments) {
			ours := hookHandler{Name: h.Name, Type: "command", Command: strings.Join(words, " ") + h.Ending, Timeout: h.Timeout(event)}
			if err := events.WithinList(event, func(groups JSONList) error { return h.editGroups(groups, ours, s.Remove) }); err != nil {
				return fmt.Errorf("hooks: %w", err)
			}
		}
		return nil
	})
}

// editGroups leaves exactly one handler of ours among an event's groups, or none.
func (h HookList) editGroups(groups JSONList, ours hookHandler, remove bool) error {
	isWanted := !remove

	// From the end, so that removing moves nothing that is still to come.
	for i, group := range slices.Backward(groups.objects()) {
		handlers := group.list("hooks")
		for j, handler := range slices.Backward(handlers.objects()) {
			switch {
			case !IsOurs(handler.text("command"), h.Agent):
			case isWanted:
				if err := handler.set("command", ours.Command); err != nil {
					return err
				}
				isWanted = false
			case len(handlers.objects()) == 1:
				groups.Remove(i)
			default:
				handlers.Remove(j)
			}
		}
	}

	if !isWanted {
		return nil
	}
	return groups.Add(map[string][]hookHandler{"hooks": {ours}})
}

// Field is one member of an MCP server's entry.
type Field struct {
	Name  string
	Value any
}

// EditServer sets the MCP server's fields one by one, so that those which the user has added stay.
func (s Setup) EditServer(root JSONObject, list string, fields ...Field) error {
	const name = "nightlearn"

	return root.Within(list, func(servers JSONObject) error {
		if s.Remove {
			servers.remove(name)
			return nil
		}

		return servers.Within(name, func(server JSONObject) error {
			for _, f := range fields {
				if err := server.set(f.Name, f.Value); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
