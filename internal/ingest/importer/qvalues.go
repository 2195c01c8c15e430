package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// qValue reads a line of `q-values export`.
func qValue(data []byte) ([]Item, error) {
	record, err := capture.Decode(data)
	fields := map[string]string{}
	for name, value := range record {
		if value != nil {
			fields[name] = fmt.Sprint(value)
		}
	}
	return []Item{parseQValue(fields)}, err
}

// qeValue keeps whatever name agentic-qe's algorithm has. Version 2 names none, as it has only Q-learning.
func qeValue(r qeRow) Item {
	return parseQValue(map[string]string{
		"algorithm": cmp.Or(r["algorithm"], "q-learning"), "agent": r["agent_id"], "state": r["state_key"], "action": r["action_key"],
		"value": r["q_value"], "visits": cmp.Or(r["visits"], r["update_count"]), "lastReward": r["last_reward"],
	})
}

func parseQValue(fields map[string]string) Item {
	var err error
	number := func(name, absent string, least, most float64) float64 {
		value, cause := strconv.ParseFloat(cmp.Or(strings.TrimSpace(fields[name]), absent), 64)
		if cause != nil || math.IsNaN(value) || value < least || value > most {
			err = errors.Join(err, fmt.Errorf("%s: %q is not a number from %g to %g", name, model.Shorten(fields[name], 40), least, most))
		}
		return value
	}

	v := wire.QValue{
		Algorithm: fields["algorithm"], Agent: fields["agent"], State: fields["state"], Action: fields["action"],
		Value: number("value", "", -1e15, 1e15), Visits: int(number("visits", "0", 0, 2e9)), LastReward: number("lastReward", "0", -1e15, 1e15),
	}

	if v.Algorithm == "" {
		err = errors.New("algorithm: a Q-value needs one")
	}
	return Item{QValue: &v, Err: err}
}
