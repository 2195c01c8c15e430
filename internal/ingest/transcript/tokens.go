package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client"
)

// unknownModel stands for the model of a request whose log does not name it.
const unknownModel = "unknown"

// request is one request to a model, and the tokens that it used.
type request struct {
	model string
	client.TokenCounts
}

// charge is what one message of the log used. Most are one request.
type charge struct {
	requests []request
	// stated is the log's own total, which may come without the kinds.
	stated int64
}

func (c *charge) total() int64 {
	var sum int64
	for _, r := range c.requests {
		sum += r.Total()
	}
	return cmp.Or(max(0, c.stated), sum)
}

// countTokens writes the sums of a turn's charges into its outcome.
func (t *Turn) countTokens() {
	var total int64
	byModel := map[string]client.TokenCounts{}
	for _, c := range t.charges {
		total += c.total()

		for _, r := range c.requests {
			if r.Total() > 0 {
				name := cmp.Or(r.model, unknownModel)
				r.Requests = 1
				byModel[name] = byModel[name].Plus(r.TokenCounts)
			}
		}
	}

	if total > 0 {
		t.Outcome.Tokens = new(float64(total))
	}
	if len(byModel) > 0 {
		t.Outcome.TokensByModel = byModel
	}
}

// count reads a number of tokens. A damaged log may hold anything there.
func count(value gjson.Result) int64 {
	const most = 1 << 40
	return min(max(0, value.Int()), most)
}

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

	if listed.total() < plain.total() {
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
func codexCounts(usage gjson.Result) client.TokenCounts {
	read, written := count(usage.Get("cached_input_tokens")), count(usage.Get("cache_write_input_tokens"))
	input := max(0, count(usage.Get("input_tokens"))-read-written)
	return client.TokenCounts{Input: input, CacheWrite: written, CacheRead: read, Output: count(usage.Get("output_tokens"))}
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
	spent := client.TokenCounts{
		Input: max(0, now.Input-before.Input), CacheWrite: max(0, now.CacheWrite-before.CacheWrite),
		CacheRead: max(0, now.CacheRead-before.CacheRead), Output: max(0, now.Output-before.Output),
	}
	if last := info.Get("last_token_usage"); last.Exists() {
		stated, spent = count(last.Get("total_tokens")), codexCounts(last)
	}

	c.totalTokens, c.totalCounts = total, now
	if c.open != nil {
		c.open.charges = append(c.open.charges, &charge{requests: []request{{c.model, spent}}, stated: stated})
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
