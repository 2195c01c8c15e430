package render

import (
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Fix says what a run did to get past an error.
func Fix(f wire.MatchFix) string {
	var between []string
	if len(f.Edited) > 0 {
		between = append(between, "edited "+mining.List(f.Edited))
	}
	if len(f.Ran) > 0 {
		between = append(between, "ran "+mining.List(f.Ran))
	}

	text := fmt.Sprintf("Step %d got past it with %s", f.Step, mining.Code(f.Command))
	if len(between) > 0 {
		text += ", after the agent " + strings.Join(between, ", and ")
	}
	return text + "."
}

// Match says where a search found a run.
func Match(m wire.RunMatch) string {
	where := map[string]string{
		"prompt": "You wrote", "reply": "It replied", "command": "It ran", "error": "It hit", "edit": "It edited", "read": "It read", "meaning": "A like task",
	}[m.In]
	if m.Step > 0 {
		where += fmt.Sprintf(", in step %d", m.Step)
	}
	return where + ": " + m.Text
}

// Arguments gives a tool's arguments on one line.
func Arguments(input any) string {
	arguments, isObject := input.(map[string]any)
	if !isObject {
		return strings.TrimPrefix(fmt.Sprint(input), "<nil>")
	}

	var words []string
	for _, name := range model.SortedKeys(arguments) {
		words = append(words, fmt.Sprint(name, "=", arguments[name]))
	}
	return strings.Join(words, " ")
}
