package contrast

import (
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// table is a scope's runs indexed by action, so that comparing every action reads the runs only once.
type table struct {
	samples, scratch []stats.Sample
	// did and advised list positions in samples, in order.
	did, advised map[string][]int
}

func tabulate(h mining.History, metric model.Metric) *table {
	t := &table{did: map[string][]int{}, advised: map[string][]int{}}
	for _, row := range h {
		outcome, known := row.Measure(metric)
		if !known {
			continue
		}

		for _, action := range row.Actions {
			t.did[action] = append(t.did[action], len(t.samples))
		}
		for _, action := range row.Advised {
			t.advised[action] = append(t.advised[action], len(t.samples))
		}
		t.samples = append(t.samples, row.Sample(outcome))
	}

	return t
}

// compare gives what History.Compare does for following one action.
func (t *table) compare(action string) stats.Comparison {
	did := t.did[action]
	advised := t.advised[action]
	t.scratch = t.scratch[:0]
	for i, sample := range t.samples {
		sample.Exposed = len(did) > 0 && did[0] == i
		if sample.Exposed {
			did = did[1:]
		}
		if len(advised) > 0 && advised[0] == i {
			advised = advised[1:]
		} else {
			t.scratch = append(t.scratch, sample)
		}
	}

	return stats.Compare(t.scratch)
}
