package codex

import (
	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// codexCounts reads a usage of Codex, whose input includes the cached tokens and whose output includes the reasoning.
func codexCounts(usage gjson.Result) wire.TokenCounts {
	of := func(kind string) float64 { return usage.Get(kind).Float() }
	return capture.SplitPrompt(of("input_tokens"), of("cache_write_input_tokens"), of("cached_input_tokens"), of("output_tokens"))
}

// countTokens adds the last request's tokens. The event is repeated when only the rate limits have changed.
func (c *reader) countTokens(info gjson.Result) {
	sofar := info.Get("total_token_usage")
	total := transcript.Count(sofar.Get("total_tokens"))
	if total == 0 || total == c.totalTokens {
		return
	}

	// Older rollouts have only the running totals.
	now, before := codexCounts(sofar), c.totalCounts
	stated := total - c.totalTokens
	spent := wire.TokenCounts{
		Input: max(0, now.Input-before.Input), CacheWrite: max(0, now.CacheWrite-before.CacheWrite),
		CacheRead: max(0, now.CacheRead-before.CacheRead), Output: max(0, now.Output-before.Output),
	}
	if last := info.Get("last_token_usage"); last.Exists() {
		stated, spent = transcript.Count(last.Get("total_tokens")), codexCounts(last)
	}

	c.totalTokens, c.totalCounts = total, now
	if c.Open != nil {
		// The event follows the calls that its request made.
		used := &transcript.Charge{Requests: []transcript.Request{{Model: c.model, TokenCounts: spent}}, Stated: stated, AfterSteps: c.Open.ChargedSteps}
		c.Open.Charges = append(c.Open.Charges, used)
		c.Open.ChargedSteps = len(c.Open.Calls)
	}
}
