package dream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/llmassist"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/llm"
)

const (
	// A cycle rewords a few lessons, and shows the model some tasks of each.
	rewordedPerCycle = 20
	tasksPerLesson   = 6
	// consultedRuns is how many of each task type the model's hypotheses are drawn from.
	consultedRuns = 1000
)

// consultation is what a language model gave a cycle.
type consultation struct {
	drafts []*model.Lesson
	// rules are free text, which only a trial can test.
	rules    []*model.Lesson
	wordings map[string]model.Wording
	counts   map[string]int
}

// consult asks the language model, if there is one. It holds no lock, and the model's failure is not the cycle's.
func consult(ctx context.Context, p *cycle.Phase) (*consultation, error) {
	c := &consultation{wordings: map[string]model.Wording{}, counts: map[string]int{}}
	settings := p.Settings.LanguageModel
	if !settings.IsOn() {
		return c, nil
	}

	digested, err := announceConsultation(ctx, p)
	if err != nil || digested == 0 {
		return c, err
	}

	chat, errChat := cycle.NewChat(p.Settings, p.Pool)
	runs, errRuns := run.History(ctx, p.Project, digested, digested, consultedRuns)
	lessons, errLessons := lesson.All(ctx, p.Project)
	if err := errors.Join(errChat, errRuns, errLessons); err != nil {
		return nil, err
	}

	limited, cancel := context.WithTimeout(ctx, min(settings.MaxDuration, cycle.TimeLeft(ctx)/4))
	defer cancel()

	err = c.ask(limited, chat.Ask, lessons, runs)
	c.counts["tokens"] = chat.Tokens
	switch {
	case errors.Is(err, llm.ErrBudget):
		c.counts["outOfTokens"] = 1
	case err != nil && ctx.Err() == nil:
		slog.Warn("the language model failed; lessons keep their plain descriptions", "error", err)
		c.counts["modelFailed"] = 1
	}

	return c, ctx.Err()
}

// announceConsultation shows that the model is being asked, and returns the last run to ask about. That is 0 if there is nothing to ask.
func announceConsultation(ctx context.Context, p *cycle.Phase) (digested int64, err error) {
	err = p.Commit(ctx, func(cp *cycle.Checkpoint) error {
		if cp.Dreamed < cp.Mined || p.Cycle.Dream != nil {
			digested = cp.Digested
			cp.Counts["consulting"] = 1
		}
		return nil
	})
	return digested, err
}

// ask puts the questions in the order of their worth, since the night's tokens may run out.
func (c *consultation) ask(ctx context.Context, ask llmassist.Ask, lessons []*model.Lesson, runs []*model.Run) (err error) {
	history := mining.NewHistory(runs)
	if c.rules, err = llmassist.Suggest(ctx, ask, history, lessons); err != nil {
		return err
	}
	if c.drafts, err = llmassist.Propose(ctx, ask, history); err != nil {
		return err
	}
	return c.reword(ctx, ask, lessons, runs)
}

// enterRules puts the model's rules on trial, or holds them if they are hazardous.
func (c *consultation) enterRules(ledger *lifecycle.Ledger) (entered int, err error) {
	for _, l := range c.rules {
		l.Description = capture.Clean(l.Description)

		// A conflict means that the ledger has this rule, or has had it.
		switch err := ledger.Enter(l, "suggested by the language model from the runs that it cites"); {
		case err == nil:
			entered++
		case !errors.Is(err, model.ErrConflict):
			return entered, err
		}
	}
	return entered, nil
}

func (c *consultation) reword(ctx context.Context, ask llmassist.Ask, lessons []*model.Lesson, runs []*model.Run) error {
	texts := map[string]string{}
	for _, run := range runs {
		texts[run.ID] = model.Shorten(run.Text, 200)
	}

	lessons = model.Filter(lessons, func(l *model.Lesson) bool {
		isOwnWording := l.Source != wire.FromPerson && l.Source != wire.FromImport && !l.Traits().IsQuoted
		return l.Status.Served() && isOwnWording && l.Wording.Of != model.Hash(l.Description)
	})

	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int { return cmp.Compare(b.Confidence, a.Confidence) })
	for _, l := range lessons[:min(len(lessons), rewordedPerCycle)] {
		var tasks []string
		for _, id := range l.SupportingExperiences {
			if texts[id] != "" && len(tasks) < tasksPerLesson {
				tasks = append(tasks, texts[id])
			}
		}

		text, rounds, err := llmassist.Reword(ctx, ask, l, tasks)
		c.counts["rounds"] += rounds
		if err != nil {
			return err
		}

		c.wordings[l.ID] = model.Wording{Of: model.Hash(l.Description), Text: text}
		if text == "" {
			c.counts["refusedWordings"]++
		} else {
			c.counts["reworded"]++
		}
	}

	return nil
}

// modelSummary tells what came of the consultation, if there was one.
func modelSummary(n map[string]int) (summary string) {
	if n["reworded"]+n["refusedWordings"] > 0 {
		summary = fmt.Sprintf("; the language model reworded %s, and %d failed the check", model.Count(n["reworded"], "lesson"), n["refusedWordings"])
	}
	if n["suggestedRules"] > 0 {
		summary += "; the language model suggested " + model.Count(n["suggestedRules"], "rule")
	}

	switch {
	case n["modelFailed"] > 0:
		summary += "; the language model failed or was too slow (see the worker's log)"
	case n["outOfTokens"] > 0:
		summary += "; the night's tokens are spent"
	}
	return summary
}
