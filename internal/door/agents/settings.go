package agents

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/internal/model"
)

// hookList is how an agent lists its hooks in a settings file. Three of them share the shape.
type hookList struct {
	agent   string
	moments map[string]moment
	timeout func(event string) int
	// name is for an agent that shows hooks by their names.
	name string
	// ending is shell text that follows the command.
	ending string
}

type hookHandler struct {
	Name    string `json:"name,omitempty"`
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

func isOurs(command, agent string) bool { return strings.Contains(command, " hook "+agent) }

func (h hookList) edit(s Setup, root jsonObject) error {
	var words []string
	for _, word := range s.hookWords(h.agent) {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return err
		}
		words = append(words, quoted)
	}

	return root.within("hooks", func(events jsonObject) error {
		for _, event := range model.SortedKeys(h.moments) {
			ours := hookHandler{Name: h.name, Type: "command", Command: strings.Join(words, " ") + h.ending, Timeout: h.timeout(event)}
			if err := events.withinList(event, func(groups jsonList) error { return h.editGroups(groups, ours, s.Remove) }); err != nil {
				return fmt.Errorf("hooks: %w", err)
			}
		}
		return nil
	})
}

// editGroups leaves exactly one handler of ours among an event's groups, or none.
func (h hookList) editGroups(groups jsonList, ours hookHandler, remove bool) error {
	isWanted := !remove

	// From the end, so that removing moves nothing that is still to come.
	for i, group := range slices.Backward(groups.objects()) {
		handlers := group.list("hooks")
		for j, handler := range slices.Backward(handlers.objects()) {
			switch {
			case !isOurs(handler.text("command"), h.agent):
			case isWanted:
				if err := handler.set("command", ours.Command); err != nil {
					return err
				}
				isWanted = false
			case len(handlers.objects()) == 1:
				groups.remove(i)
			default:
				handlers.remove(j)
			}
		}
	}

	if !isWanted {
		return nil
	}
	return groups.add(map[string][]hookHandler{"hooks": {ours}})
}

type field struct {
	name  string
	value any
}

// editServer sets the MCP server's fields one by one, so that those which the user has added stay.
func (s Setup) editServer(root jsonObject, list string, fields ...field) error {
	const name = "nightlearn"

	return root.within(list, func(servers jsonObject) error {
		if s.Remove {
			servers.remove(name)
			return nil
		}

		return servers.within(name, func(server jsonObject) error {
			for _, f := range fields {
				if err := server.set(f.name, f.value); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
