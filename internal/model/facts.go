package model

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
)

// FlattenFacts turns nested facts into dotted ones. An object of operators, such as {"min": 1}, is a value.
func FlattenFacts(facts wire.Facts) (wire.Facts, error) {
	flat := wire.Facts{}
	var walk func(prefix string, facts wire.Facts) error
	walk = func(prefix string, facts wire.Facts) error {
		for _, key := range SortedKeys(facts) {
			inner, nested := facts[key].(map[string]any)
			if nested && (len(inner) == 0 || len(Without(SortedKeys(inner), "min", "max", "eq", "set", "delta")) > 0) {
				if err := walk(prefix+key+".", inner); err != nil {
					return err
				}
			} else if _, twice := flat[prefix+key]; twice {
				return fmt.Errorf("%s is given twice", prefix+key)
			} else {
				flat[prefix+key] = facts[key]
			}
		}
		return nil
	}
	return flat, walk("", facts)
}
