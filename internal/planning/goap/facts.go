// Package goap finds cheapest plans over boolean, numeric and text facts, by A* with the LM-cut heuristic.
package goap

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// fact is a variable. Every value is a number: false is 0, true is 1, and texts count from 1.
type fact struct {
	name  string
	texts map[string]float64
	// numeric is set once it has had a value that is not text.
	numeric bool
}

// condition holds for values from low to high.
type condition struct {
	fact      int
	low, high float64
	words     string
}

func (c condition) holds(value float64) bool { return value >= c.low && value <= c.high }

type effect struct {
	fact    int
	value   float64
	isDelta bool
}

// apply rounds sums, so that ten steps of 0.1 make 1.
func (e effect) apply(value float64) float64 {
	if !e.isDelta {
		return e.value
	}
	return round(value + e.value)
}

// round also turns -0 into 0, which would otherwise be another state.
func round(x float64) float64 {
	if math.Abs(x) > 1e6 {
		return x
	}
	return math.Round(x*1e9)/1e9 + 0
}

// vocabulary numbers facts and their texts.
type vocabulary struct {
	facts []*fact
	index map[string]int
}

func (v *vocabulary) fact(name string) int {
	if _, known := v.index[name]; !known {
		v.index[name] = len(v.facts)
		v.facts = append(v.facts, &fact{name: name, texts: map[string]float64{}})
	}
	return v.index[name]
}

func (v *vocabulary) value(name string, value any, needsNumber bool) (number float64, err error) {
	f := v.facts[v.fact(name)]
	switch x := value.(type) {
	case string:
		if f.texts[x] == 0 {
			f.texts[x] = float64(len(f.texts) + 1)
		}
		number = f.texts[x]
	case bool:
		f.numeric = f.numeric || x
		if x {
			number = 1
		}
	case int:
		f.numeric = true
		number = float64(x)
	case float64:
		f.numeric, number = true, x
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return 0, fmt.Errorf("%s: %v is not a finite number", name, x)
		}
	default:
		return 0, fmt.Errorf("%s: a value must be true, false, a number or text", name)
	}

	if len(f.texts) > 0 && (f.numeric || needsNumber) {
		return 0, fmt.Errorf("%s is text, and is used as a number or a truth value too; min, max and delta need numbers", name)
	}
	return round(number), nil
}

// operators gives a bare value as its default operator.
func operators(value any, bare string) map[string]any {
	if object, ok := value.(map[string]any); ok {
		return object
	}
	return map[string]any{bare: value}
}

func (v *vocabulary) conditions(facts wire.Facts) (all []condition, err error) {
	flat, err := model.FlattenFacts(facts)
	for _, name := range model.SortedKeys(flat) {
		c := condition{fact: v.fact(name), low: math.Inf(-1), high: math.Inf(1), words: name}
		given := operators(flat[name], "eq")
		for _, operator := range model.SortedKeys(given) {
			value, errValue := v.value(name, given[operator], operator != "eq")
			if operator == "set" || operator == "delta" {
				errValue = fmt.Errorf("%s: a condition takes min, max or eq, not %s", name, operator)
			}

			err = errors.Join(err, errValue)
			if operator != "max" {
				c.low = max(c.low, value)
			}
			if operator != "min" {
				c.high = min(c.high, value)
			}
			c.words += fmt.Sprint(" ", map[string]string{"min": "≥", "max": "≤", "eq": "="}[operator], " ", given[operator])
		}
		all = append(all, c)
	}

	return all, err
}

func (v *vocabulary) effects(facts wire.Facts) (all []effect, err error) {
	flat, err := model.FlattenFacts(facts)
	for _, name := range model.SortedKeys(flat) {
		given := operators(flat[name], "set")
		operator := model.SortedKeys(given)[0]
		value, errValue := v.value(name, given[operator], operator == "delta")
		if len(given) > 1 || operator != "set" && operator != "delta" {
			errValue = fmt.Errorf("%s: an effect takes one of set and delta", name)
		}
		all = append(all, effect{v.fact(name), value, operator == "delta"})
		err = errors.Join(err, errValue)
	}

	return all, err
}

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
