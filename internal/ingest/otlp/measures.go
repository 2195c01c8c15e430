package otlp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const maxScores = 100

var (
	// faultName matches evaluations of something bad. Some tools score its presence as 1, and others its absence.
	faultName = lazyregexp.New(`(?i)hallucinat|toxic|harm|bias|violen|hate|jailbreak|injection|leak|pii|refus|frustrat|risk|error`)

	labelScores = map[string]float64{"pass": 1, "passed": 1, "correct": 1, "fail": 0, "failed": 0, "incorrect": 0}
)

var (
	modelKeys = []string{"gen_ai.response.model", "llm.model_name", "ai.response.model", "gen_ai.request.model", "ai.model.id"}

	promptKeys = []string{
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "gen_ai.aggregated_usage.input_tokens",
		"llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens",
	}
	outputKeys = []string{
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gen_ai.aggregated_usage.output_tokens",
		"llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens",
	}
	cacheWriteKeys = []string{
		"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens",
	}
	cacheReadKeys = []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"llm.token_count.prompt_details.cache_read", "ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens",
	}
)

// tokensOf does not add cached or reasoning tokens, which all three conventions count within input and output.
func tokensOf(a attributes) *float64 {
	return cmp.Or(
		a.amount("llm.token_count.total", "gen_ai.usage.total_tokens", "llm.usage.total_tokens", "ai.usage.totalTokens", "ai.usage.tokens"),
		sum(a.amount(promptKeys...), a.amount(outputKeys...)),
	)
}

func tokenKindsOf(a attributes) wire.TokenCounts {
	of := func(keys []string) float64 { return *cmp.Or(a.amount(keys...), new(0.0)) }
	return capture.SplitPrompt(of(promptKeys), of(cacheWriteKeys), of(cacheReadKeys), of(outputKeys))
}

func costOf(a attributes) *float64 {
	return cmp.Or(
		a.amount("nightlearn.cost_usd", "llm.cost.total", "operation.cost", "gen_ai.usage.cost"),
		sum(a.amount("llm.cost.prompt"), a.amount("llm.cost.completion")),
	)
}

// sum is nil if all of the amounts are.
func sum(amounts ...*float64) *float64 {
	var total *float64
	for _, amount := range amounts {
		if amount != nil {
			total = cmp.Or(total, new(0.0))
			*total += *amount
		}
	}
	return total
}

// scoresOf returns the evaluations on a span that judge the run. Those of a single tool call do not.
func scoresOf(role string, a attributes, events []*trace.Span_Event) (scores []float64) {
	add := func(name string, score *float64, label string) {
		if fromLabel, known := labelScores[strings.ToLower(label)]; known && score == nil {
			score = &fromLabel
		}
		if score != nil && *score >= 0 && *score <= 1 && !faultName.MatchString(name) && len(scores) < maxScores {
			scores = append(scores, *score)
		}
	}

	addList := func(prefix, noun string) {
		items := a.indexed(prefix + noun + "s.")
		for _, index := range slices.Sorted(maps.Keys(items)) {
			add(items[index].text(noun+".name"), items[index].amount(noun+".score"), items[index].text(noun+".label"))
		}
	}

	addGenAI := func(a attributes) {
		add(a.text("gen_ai.evaluation.name"), a.amount("gen_ai.evaluation.score.value"), a.text("gen_ai.evaluation.score.label"))
	}

	addList("trace.", "evaluation")
	addList("trace.", "annotation")
	if role == roleTool {
		return scores
	}

	addList("", "evaluation")
	addList("", "annotation")
	addGenAI(a)
	for _, event := range events {
		addGenAI(attributesOf(event.GetAttributes()))
	}

	if role == roleEvaluator && len(scores) == 0 {
		verdict := gjson.Parse(a.text("output.value"))

		var score *float64
		if number := verdict.Get("score"); number.Type == gjson.Number {
			score = &number.Num
		}
		add(verdict.Get("name").Str, score, verdict.Get("label").Str)
	}
	return scores
}

// total adds up a measure over spans, outer ones first, without those that only repeat the sum of others.
func total(spans []model.Span, byID map[string]*model.Span, measure func(model.Span) *float64) *float64 {
	var amounts []*float64
	for _, span := range withOwnMeasure(spans, byID, measure) {
		amounts = append(amounts, measure(span))
	}
	return sum(amounts...)
}

// withOwnMeasure returns the spans whose measure is not the sum of others'.
func withOwnMeasure(spans []model.Span, byID map[string]*model.Span, measure func(model.Span) *float64) (own []model.Span) {
	measured := model.Filter(spans, func(s model.Span) bool { return measure(s) != nil })

	// The AI SDK puts a tool's span under the model call that asked for it, whose tokens do not include a subagent's.
	isSum := map[string]bool{}
	for _, span := range measured {
		for above := byID[span.Parent]; above != nil && !isSum[above.ID] && above.Role != roleTool; above = byID[above.Parent] {
			isSum[above.ID] = true
		}
	}

	for i, span := range measured {
		// The spans between an agent and its model calls may be missing, so the times must tell too.
		holdsCalls := span.Role != roleModel && i+1 < len(measured) && measured[i+1].Role == roleModel && measured[i+1].Start.Before(span.End)
		if !isSum[span.ID] && !holdsCalls {
			own = append(own, span)
		}
	}
	return own
}

func meanScore(spans []model.Span) *float64 {
	total, count := 0.0, 0
	for _, span := range spans {
		for _, score := range span.Scores {
			total += score
			count++
		}
	}

	if count == 0 {
		return nil
	}
	return new(total / float64(count))
}
