package otlp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// RunID is the id of a trace's run.
func RunID(traceID string) string { return "trace-" + traceID }

// Run builds a trace's run from the spans that have arrived, or returns nil if none of them is an agent's.
// A span that ended well says nothing of the task, so success is known only from an error or from nightlearn.success.
func Run(traceID string, all []model.Span) *model.Record {
	// Outer spans come first.
	all = slices.SortedFunc(slices.Values(all), func(a, b model.Span) int {
		return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End), cmp.Compare(a.ID, b.ID))
	})
	byID := make(map[string]*model.Span, len(all))
	for i := range all {
		byID[all[i].ID] = &all[i]
	}

	spans := withoutJudges(all)
	outermost := slices.IndexFunc(spans, func(s model.Span) bool { return s.Role != "" })
	if outermost < 0 {
		return nil
	}

	run := &model.Record{ID: RunID(traceID), Timestamp: spans[0].Start}
	end := spans[0].End
	for i, span := range spans {
		if span.End.After(end) {
			end = span.End
		}
		run.RecallIDs = append(run.RecallIDs, strings.FieldsFunc(span.Fields["recallId"], separatesIDs)...)

		isWholeRun := span.Root || i == outermost && span.Role != roleModel
		switch {
		case span.Role == roleTool && !repeatsCall(span, byID[span.Parent]):
			run.Steps = append(run.Steps, stepOf(span))
		case span.Role != roleTool && span.Error != "" && isWholeRun:
			run.Execution.Success = new(false)
			run.Context.ErrorsEncountered = []string{span.Error}
		}
	}

	run.RecallIDs = model.Set(run.RecallIDs...)
	run.Execution.Duration = new(float64(max(0, end.Sub(run.Timestamp).Milliseconds())))
	if reply := finalReply(spans); reply != "" {
		run.Execution.Output = reply
	}

	tokens := func(s model.Span) *float64 { return s.Tokens }
	run.Outcome.Tokens = total(spans, byID, tokens)
	for _, span := range withOwnMeasure(spans, byID, tokens) {
		capture.AddRequest(&run.Outcome, span.Fields["model"], span.TokenKinds)
	}

	run.Outcome.CostUSD = total(spans, byID, func(s model.Span) *float64 { return s.Cost })
	run.Outcome.QualityScore = meanScore(all)
	describe(run, firstFields(spans), firstFields(all))
	return run
}

// withoutJudges leaves out the evaluators and what they called, which is no work of the agent's.
func withoutJudges(spans []model.Span) (work []model.Span) {
	judging := map[string]bool{}
	for _, span := range spans {
		if span.Role == roleEvaluator || judging[span.Parent] {
			judging[span.ID] = true
		} else {
			work = append(work, span)
		}
	}
	return work
}

// separatesIDs lets several ids come as words or as a list.
func separatesIDs(r rune) bool { return strings.ContainsRune(" \t\n,[]\"", r) }

// repeatsCall reports whether two instrumentations have each made a span of one call.
func repeatsCall(span model.Span, parent *model.Span) bool {
	return parent != nil && parent.Role == roleTool && parent.ID != span.ID && parent.Fields["tool"] == span.Fields["tool"]
}

// firstFields returns each field as the outermost span that has it gives it.
func firstFields(spans []model.Span) map[string]string {
	first := map[string]string{}
	for _, span := range spans {
		for field, value := range span.Fields {
			if span.Role != roleTool || field != "input" {
				first[field] = cmp.Or(first[field], value)
			}
		}
	}
	return first
}

// describe fills in what the agent's spans say of the run, and the verdict, which an evaluator's span may give too.
func describe(run *model.Record, fields, verdict map[string]string) {
	name := func(choices ...string) string {
		return model.Shorten(cmp.Or(choices...), capture.MaxNameBytes-len("…"))
	}

	// This is what OpenTelemetry calls a service that was given no name.
	if strings.HasPrefix(fields["service"], "unknown_service") {
		delete(fields, "service")
	}
	run.AgentType = name(fields["agentType"], fields["agent"], fields["workflow"], fields["service"], fields["framework"], "agent")
	run.TaskType = name(fields["taskType"])
	run.TaskID = name(fields["taskId"], fields["conversation"])
	run.RouteID = name(fields["routeId"])

	if task := cmp.Or(fields["task"], fields["input"]); task != "" {
		run.Execution.Input = map[string]any{"task": task}
	}
	if success, err := strconv.ParseBool(verdict["success"]); err == nil {
		run.Execution.Success = &success
	}
	if score, err := strconv.ParseFloat(verdict["quality"], 64); err == nil && score >= 0 && score <= 1 {
		run.Outcome.QualityScore = &score
	}
}
