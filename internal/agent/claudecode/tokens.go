package claudecode

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// claudeCharge reads a message's usage. Where that lists iterations, they are the requests:
// its own figures leave out those of an advisor and of a compaction.
func claudeCharge(model string, usage gjson.Result) *transcript.Charge {
	whole, iterations := claudeRequest(model, usage)
	plain := &transcript.Charge{Requests: []transcript.Request{whole}}

	listed := &transcript.Charge{}
	for _, iteration := range iterations.Array() {
		r, _ := claudeRequest(model, iteration)
		listed.Requests = append(listed.Requests, r)
	}

	if len(listed.Requests) == 0 || listed.Total() < plain.Total() {
		return plain
	}
	return listed
}

func claudeRequest(model string, usage gjson.Result) (r transcript.Request, iterations gjson.Result) {
	for key, value := range usage.ForEach {
		switch key.Str {
		case "input_tokens":
			r.Input = transcript.Count(value)
		case "cache_creation_input_tokens":
			r.CacheWrite = transcript.Count(value)
		case "cache_read_input_tokens":
			r.CacheRead = transcript.Count(value)
		case "output_tokens":
			r.Output = transcript.Count(value)
		case "model":
			model = cmp.Or(value.Str, model)
		case "iterations":
			iterations = value
		}
	}

	r.Model = strings.Clone(model)
	return r, iterations
}
