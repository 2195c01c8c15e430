package transcript

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// Request is one request to a model, and the tokens that it used.
type Request struct {
	Model string
	wire.TokenCounts
}

// Charge is what one message of the log used. Most are one request.
type Charge struct {
	Requests []Request
	// Stated is the log's own total, which may come without the kinds.
	Stated int64
	// AfterSteps counts the turn's steps that came before the message.
	AfterSteps int
}

// Charge adds a message that comes after the turn's steps so far.
func (t *Turn) Charge(used *Charge) {
	used.AfterSteps = len(t.Calls)
	t.Charges = append(t.Charges, used)
}

// Total adds up the tokens of all kinds.
func (c *Charge) Total() int64 {
	var sum int64
	for _, r := range c.Requests {
		sum += r.Total()
	}
	return cmp.Or(max(0, c.Stated), sum)
}

// countTokens writes the sums of a turn's charges into its outcome, and the size of each message's prompt into its context.
func (t *Turn) countTokens() {
	var total int64
	for _, c := range t.Charges {
		total += c.Total()

		// A later request of one message is an advisor's or a compaction's, or repeats the first one's prompt.
		if prompt := c.Requests[0].Total() - c.Requests[0].Output; prompt > 0 && len(t.Context.Requests) < maxRequests {
			t.Context.Requests = append(t.Context.Requests, wire.Request{AfterSteps: c.AfterSteps, PromptTokens: prompt})
		}

		for _, r := range c.Requests {
			capture.AddRequest(&t.Outcome, r.Model, r.TokenCounts)
		}
	}

	if total > 0 {
		t.Outcome.Tokens = new(float64(total))
	}
}

// Count reads a number of tokens.
func Count(value gjson.Result) int64 { return capture.TokenCount(value.Float()) }
