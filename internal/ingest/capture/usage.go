package capture

import (
	"cmp"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// unknownModel stands for the model of a request whose log does not name it.
const unknownModel = "unknown"

// TokenCount reads a number of tokens. A damaged log may hold anything there.
func TokenCount(stated float64) int64 {
	const most = 1 << 40
	if math.IsNaN(stated) {
		return 0
	}
	return int64(min(max(0, stated), most))
}

// SplitPrompt returns the tokens of a request whose stated prompt includes the cached ones.
func SplitPrompt(prompt, cacheWrite, cacheRead, output float64) wire.TokenCounts {
	counts := wire.TokenCounts{CacheWrite: TokenCount(cacheWrite), CacheRead: TokenCount(cacheRead), Output: TokenCount(output)}
	counts.Input = max(0, TokenCount(prompt)-counts.CacheWrite-counts.CacheRead)
	return counts
}

// AddRequest adds the tokens of one request to a model's share of an outcome.
func AddRequest(outcome *wire.Outcome, modelName string, used wire.TokenCounts) {
	if used.Total() == 0 {
		return
	}
	if outcome.TokensByModel == nil {
		outcome.TokensByModel = map[string]wire.TokenCounts{}
	}

	name := cmp.Or(model.Shorten(modelName, MaxNameBytes), unknownModel)
	used.Requests = 1
	outcome.TokensByModel[name] = outcome.TokensByModel[name].Plus(used)
}
