package feature

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
)

// This file reads the actions of lessons. An action is a command, a tool's name with some of its arguments, or a file to read.

// Does reports whether a call carries out an action: it has the action's head, and all of its other words and variables.
// A placeholder in the action stands for anything.
func Does(call *model.Call, action string) bool {
	if call.Head == action {
		return true
	}

	wanted := strings.Fields(lastOfChain(action))
	switch {
	case len(wanted) == 0:
		return false
	case len(wanted) == 1 && call.Role == model.Looking && NamesFile(call, wanted[0]):
		return true
	case call.Tool:
		return wanted[0] == call.Head && hasArguments(call, strings.Join(wanted[1:], " "))
	default:
		return hasWords(call, model.Filter(wanted, func(word string) bool { return !IsPlaceholder(word) || isAssignment(word) }))
	}
}

// lastOfChain returns the command that an action is about. Those before it in a chain only prepare for it.
func lastOfChain(action string) string {
	chain := strings.Split(action, " && ")
	return chain[len(chain)-1]
}

func isAssignment(word string) bool { return !IsFlag(word) && strings.Contains(word, "=") }

// ProgramOf returns the program, the tool or the file that every call which does an action names.
func ProgramOf(action string) string {
	words := strings.Fields(lastOfChain(action))
	for len(words) > 1 && isAssignment(words[0]) {
		words = words[1:]
	}

	if len(words) == 0 {
		return ""
	}
	return path.Base(Plain(words)[0])
}

// CallsOf reads an action as the commands that it would run. Each placeholder becomes a plain word.
func CallsOf(action string) []model.Call {
	return ReadStep(wire.Step{Input: placeholder.ReplaceAllString(action, model.Elided)}, "").Calls
}

// hasArguments reports whether a tool's call has some arguments. They are a JSON object, or one name with perhaps "=" and a value.
func hasArguments(call *model.Call, arguments string) bool {
	if arguments == "" {
		return true
	}

	var wanted map[string]any
	if json.Unmarshal([]byte(arguments), &wanted) != nil {
		name, value, _ := strings.Cut(arguments, "=")
		wanted = map[string]any{name: value}
	}

	for name, value := range wanted {
		if !hasArgument(call, name, textOf(value)) {
			return false
		}
	}
	return true
}

func hasArgument(call *model.Call, name, value string) bool {
	given := call.Arguments[name]
	switch form, isForm := formsByPlaceholder[value]; {
	case given == "":
		return false
	case isForm:
		return call.Forms[name] == form
	default:
		return value == "" || value == model.Elided || IsPlaceholder(value) || value == given
	}
}

func hasWords(call *model.Call, wanted []string) bool {
	for len(wanted) > 1 && isAssignment(wanted[0]) {
		name, _, _ := strings.Cut(wanted[0], "=")
		if !slices.ContainsFunc(call.Variables, func(variable string) bool { return strings.HasPrefix(variable, name+"=") }) {
			return false
		}
		wanted = wanted[1:]
	}
	if len(wanted) == 0 {
		return false
	}

	words := Plain(call.Words)
	wanted = Plain(wanted)
	if len(wanted) == 1 && wanted[0] == call.Words[0] {
		return true
	}
	if words[0] != wanted[0] {
		return false
	}

	// A quoted word of the call is several of the action, and a list such as a,b has each of its items.
	given := slices.Concat(words, strings.Fields(strings.Join(words, " ")), ListItems(words))
	return len(model.Without(wanted, given...)) == 0
}

// ListItems returns the items of those words that are lists with commas, such as title,body.
func ListItems(words []string) []string {
	var items []string
	for _, word := range words {
		if IsFlag(word) {
			_, word, _ = strings.Cut(word, "=")
		}
		if word = shell.Unquote(word); strings.Contains(word, ",") && !strings.ContainsAny(word, " ({[") {
			items = append(items, strings.Split(word, ",")...)
		}
	}
	return items
}
