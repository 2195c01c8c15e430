package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// request is one request to a model, and the tokens that it used.
type request struct {
	model string
	wire.TokenCounts
}

// charge is what one message of the log used. Most are one request.
type charge struct {
	requests []request
	// stated is the log's own total, which may come without the kinds.
	stated int64
	// afterSteps counts the turn's steps that came before the message.
	afterSteps int
}

// charge adds a message that comes after the turn's steps so far.
func (t *Turn) charge(used *charge) {
	used.afterSteps = len(t.calls)
	t.charges = append(t.charges, used)
}

func (c *charge) total() int64 {
	var sum int64
	for _, r := range c.requests {
		sum += r.Total()
	}
	return cmp.Or(max(0, c.stated), sum)
}

// countTokens writes the sums of a turn's charges into its outcome, and the size of each message's prompt into its context.
func (t *Turn) countTokens() {
	var total int64
	for _, c := range t.charges {
		total += c.total()

		// A later request of one message is an advisor's or a compaction's, or repeats the first one's prompt.
		if prompt := c.requests[0].Total() - c.requests[0].Output; prompt > 0 && len(t.Context.Requests) < maxRequests {
			t.Context.Requests = append(t.Context.Requests, wire.Request{AfterSteps: c.afterSteps, PromptTokens: prompt})
		}

		for _, r := range c.requests {
			capture.AddRequest(&t.Outcome, r.model, r.TokenCounts)
		}
	}

	if total > 0 {
		t.Outcome.Tokens = new(float64(total))
	}
}

func count(value gjson.Result) int64 { return capture.TokenCount(value.Float()) }

// claudeCharge reads a message's usage. Where that lists iterations, they are the requests:
// its own figures leave out those of an advisor and of a compaction.
func claudeCharge(model string, usage gjson.Result) *charge {
	whole, iterations := claudeRequest(model, usage)
	plain := &charge{requests: []request{whole}}

	listed := &charge{}
	for _, iteration := range iterations.Array() {
		r, _ := claudeRequest(model, iteration)
		listed.requests = append(listed.requests, r)
	}

	if len(listed.requests) == 0 || listed.total() < plain.total() {
		return plain
	}
	return listed
}

func claudeRequest(model string, usage gjson.Result) (r request, iterations gjson.Result) {
	for key, value := range usage.ForEach {
		switch key.Str {
		case "input_tokens":
			r.Input = count(value)
		case "cache_creation_input_tokens":
			r.CacheWrite = count(value)
		case "cache_read_input_tokens":
			r.CacheRead = count(value)
		case "output_tokens":
			r.Output = count(value)
		case "model":
			model = cmp.Or(value.Str, model)
		case "iterations":
			iterations = value
		}
	}

	r.model = strings.Clone(model)
	return r, iterations
}

// codexCounts reads a usage of Codex, whose input includes the cached tokens and whose output includes the reasoning.
func codexCounts(usage gjson.Result) wire.TokenCounts {
	of := func(kind string) float64 { return usage.Get(kind).Float() }
	return capture.SplitPrompt(of("input_tokens"), of("cache_write_input_tokens"), of("cached_input_tokens"), of("output_tokens"))
}

// countTokens adds the last request's tokens. The event is repeated when only the rate limits have changed.
func (c *codex) countTokens(info gjson.Result) {
	sofar := info.Get("total_token_usage")
	total := count(sofar.Get("total_tokens"))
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
		stated, spent = count(last.Get("total_tokens")), codexCounts(last)
	}

	c.totalTokens, c.totalCounts = total, now
	if c.open != nil {
		// The event follows the calls that its request made.
		used := &charge{requests: []request{{c.model, spent}}, stated: stated, afterSteps: c.open.chargedSteps}
		c.open.charges = append(c.open.charges, used)
		c.open.chargedSteps = len(c.open.calls)
	}
}

// geminiCharge reads a message of Gemini CLI, whose input includes the cached tokens and whose output leaves out the thoughts.
func geminiCharge(message gjson.Result) *charge {
	tokens := message.Get("tokens").Map()

	r := request{model: strings.Clone(message.Get("model").Str)}
	r.CacheRead = count(tokens["cached"])
	r.Input = max(0, count(tokens["input"])-r.CacheRead) + count(tokens["tool"])
	r.Output = count(tokens["output"]) + count(tokens["thoughts"])
	return &charge{requests: []request{r}, stated: count(tokens["total"])}
}

// opencodeCharge reads a message of opencode. Whether its output includes the reasoning depends on the version, and its total tells.
func opencodeCharge(info gjson.Result) *charge {
	tokens := info.Get("tokens")
	total := count(tokens.Get("total"))

	r := request{model: strings.Clone(info.Get("modelID").Str)}
	r.Input = count(tokens.Get("input"))
	r.CacheWrite = count(tokens.Get("cache.write"))
	r.CacheRead = count(tokens.Get("cache.read"))
	r.Output = count(tokens.Get("output"))
	if r.Total() != total {
		r.Output += count(tokens.Get("reasoning"))
	}
	return &charge{requests: []request{r}, stated: total}
}
