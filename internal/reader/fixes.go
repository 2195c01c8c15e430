package reader

import (
	"context"
	"errors"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/llmassist"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const fixing = llmassist.DataOnly + `It has "errors" that a coding agent keeps running into, each with some "cases": the call that failed, and the calls that came next.
For each error, name the one command that gets past it, if the cases show one. Spell it as in the cases, without the operands that belong to one task.
Reply with one JSON object on each line, such as {"error": 2, "fix": "a command"}. Reply with nothing else, and with {} if no case shows a fix.`

const (
	askedErrorsAtOnce, casesPerError, callsPerCase = 8, 4, 6
	// searchedRuns is how many runs of each task type a fix is tried on.
	searchedRuns = 5000
	// fixPrior is the probability that a model's fix helps, once the gate has passed it.
	fixPrior = 0.7
)

type shownError struct {
	Error int        `json:"error"`
	Line  string     `json:"line"`
	Cases [][]string `json:"cases"`
}

// proposeFixes asks once about each recurring error that has no fix. What the model says is tried on history like any other fix.
func (a *asking) proposeFixes(ctx context.Context) error {
	misses, errMisses := lesson.NearMisses(ctx, a.cp.Project)
	asked, errAsked := askedErrors(ctx, a.cp.Project)
	misses = model.Filter(misses, func(miss wire.NearMiss) bool {
		return miss.Error != "" && !slices.Contains(asked, model.ErrorID(miss.Error))
	})
	if err := errors.Join(errMisses, errAsked); err != nil || len(misses) == 0 {
		return err
	}

	runs, err := run.History(ctx, a.cp.Project, a.cp.Digested, a.cp.Digested, searchedRuns)
	if err != nil {
		return err
	}
	conversations := mining.NewHistory(runs).Conversations()

	var shown []shownError
	for i, miss := range misses[:min(len(misses), askedErrorsAtOnce)] {
		shown = append(shown, shownError{i + 1, miss.Error, casesOf(miss.Error, conversations)})
	}

	type fix struct {
		Error int
		Fix   string
	}
	fixes, err := ask[fix](ctx, a, fixing, map[string]any{"errors": shown})
	if err != nil {
		return err
	}
	for _, e := range shown {
		a.errorIDs = append(a.errorIDs, model.ErrorID(e.Line))
	}

	gate, err := backtest.NewGate(ctx, conversations, a.minSupport)
	if err != nil {
		return err
	}
	for _, f := range fixes {
		if command := capture.Clean(f.Fix); f.Error >= 1 && f.Error <= len(shown) && command != "" && len(command) <= maxSentence {
			a.enterFix(shown[f.Error-1].Line, command, gate)
		}
	}
	return nil
}

func casesOf(signature string, conversations []*mining.Conversation) (cases [][]string) {
	for _, c := range slices.Backward(conversations) {
		at := slices.IndexFunc(c.Steps, func(step mining.PlacedStep) bool { return step.Failed && step.Error == signature })
		if at < 0 || len(cases) == casesPerError {
			continue
		}

		var calls []string
		for _, step := range c.Steps[at:] {
			for _, call := range step.Calls {
				if line := model.Shorten(call.String(), 120); len(calls) < callsPerCase && call.Result == model.CallFailed {
					calls = append(calls, line+" (failed)")
				} else if len(calls) < callsPerCase && call.Role != model.Looking {
					calls = append(calls, line)
				}
			}
		}
		cases = append(cases, calls)
	}
	return cases
}

func (a *asking) enterFix(signature, command string, gate *backtest.Gate) {
	l := &model.Lesson{Kind: recovery.Name, Subject: "proposed " + command, Prior: fixPrior, When: model.Conditions{Errors: []string{signature}}}
	l.Actions, l.Source = []string{command}, wire.FromDream
	l.Type, l.Evidence.Metric, l.Description = kinds.Of(l).Type(l), kinds.Of(l).Metric(), mining.Advice(l)

	verdict := kinds.Of(l).Backtest(l, gate)
	if verdict.WriteInto(l); verdict.Passes() && a.ledger.Propose(l, "a language model proposed it") != nil {
		a.cp.Counts["fixesProposed"]++
	}
}
