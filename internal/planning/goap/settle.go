package goap

import (
	"maps"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Done starts the names of the facts that only record that a step ended well. No sensor reports them.
const Done = "done."

// Settle is for an action that ended well. It adds the action's records to the measured state, and reports whether
// its other effects show there: a value that was to be set is set, and one that was to move has moved that way.
func Settle(a wire.Action, before, measured wire.Facts) (kept bool, err error) {
	promised, err := model.FlattenFacts(a.Effects)
	if err != nil {
		return false, err
	}

	records := wire.Facts{}
	expected := wire.Facts{}
	for name, value := range promised {
		given := operators(value, "set")
		was, _ := before[name].(float64)
		switch delta, _ := given["delta"].(float64); {
		case strings.HasPrefix(name, Done) && delta == 0:
			records[name] = given["set"]
		case strings.HasPrefix(name, Done):
			records[name] = was + delta
		case measured[name] == nil:
			return false, nil
		case delta > 0:
			expected[name] = wire.Facts{"min": was + 1e-6}
		case delta < 0:
			expected[name] = wire.Facts{"max": was - 1e-6}
		case given["set"] != nil:
			expected[name] = given["set"]
		}
	}

	check, err := Compile(wire.Problem{State: measured, Goal: expected})
	if err != nil || !check.Met() {
		return false, err
	}
	maps.Copy(measured, records)
	return true, nil
}
