package llmassist

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	// The model reads this many runs from each end of a task type, and this many that their user corrected.
	runsPerEnd, correctedRuns = 3, 6
	shownSteps                = 25
	maxRuleBytes              = 240
	// maxOpenRules is how many of a model's rules are on trial or held at once. Each costs every prompt some tokens.
	maxOpenRules = 3
	// rulePrior is the probability that a model's rule helps, if it does anything.
	rulePrior = 0.7
)

const suggesting = DataOnly + `It has "runs" of a coding agent that went well or badly, what their user said against some, and the "known" rules.
Suggest up to three new rules that would make later tasks here go better. A rule is one plain sentence of advice that holds beyond one task.
Reply with one JSON object on each line, such as {"rule": "a sentence", "runs": ["the ids of the runs that show it"]}. Reply with nothing else, and with {} if the runs show no rule.`

// shownRun is a run as the model reads it.
type shownRun struct {
	ID          string   `json:"id"`
	Went        string   `json:"went"`
	Task        string   `json:"task,omitempty"`
	Steps       []string `json:"steps,omitempty"`
	Corrections []string `json:"corrections,omitempty"`
}

// Suggest shows the model a few contrasting runs and the user's corrections, and returns its rules that cite them.
// The model has seen how those runs went, so only a trial can tell whether a rule is any good.
func Suggest(ctx context.Context, ask Ask, history mining.History, known []*model.Lesson) ([]*model.Lesson, error) {
	open := model.Filter(known, func(l *model.Lesson) bool {
		return l.Traits().IsWritten && l.Source == wire.FromDream && l.Live() && l.Status != wire.Proven
	})
	room := maxOpenRules - len(open)

	var drafts []*model.Lesson
	byType := history.ByTaskType()
	types := history.Frequent(1, func(r *mining.Row) []string { return []string{r.TaskType} })
	for _, taskType := range types[:min(len(types), askedTypes)] {
		shown := contrasting(byType[taskType])
		if len(shown) == 0 || len(drafts) >= room {
			continue
		}

		said := saidAlready(slices.Concat(known, drafts), taskType)
		reply, err := ask(ctx, suggesting, map[string]any{"taskType": taskType, "runs": shown, "known": said})
		if err != nil {
			return drafts, err
		}

		for _, l := range rulesIn(reply, shown, said) {
			if len(drafts) < room {
				l.TaskTypes = mining.TypeScope(taskType)
				drafts = append(drafts, l)
			}
		}
	}

	return drafts, nil
}

// contrasting picks the best and the worst of the runs that have steps, and the latest that were corrected.
func contrasting(rows mining.History) []shownRun {
	rows = rows.Where(func(r *mining.Row) bool { return len(r.Steps) > 0 || len(r.Corrections) > 0 })
	slices.SortStableFunc(rows, func(a, b *mining.Row) int { return b.Time.Compare(a.Time) })

	var shown []shownRun
	show := func(rows mining.History, most int, went string) {
		for _, row := range rows[:min(len(rows), most)] {
			if !slices.ContainsFunc(shown, func(r shownRun) bool { return r.ID == row.ID }) {
				shown = append(shown, shownRunOf(row, went))
			}
		}
	}
	show(rows.Where(func(r *mining.Row) bool { return len(r.Corrections) > 0 }), correctedRuns, "corrected")

	slices.SortStableFunc(rows, func(a, b *mining.Row) int { return cmp.Compare(trouble(b), trouble(a)) })
	if len(rows) >= 2*runsPerEnd && trouble(rows[0]) > trouble(rows[len(rows)-1]) {
		show(rows, runsPerEnd, "badly")

		// Of the runs that went well, the longest have the most to show.
		well := rows.Where(func(r *mining.Row) bool { return trouble(r) == trouble(rows[len(rows)-1]) })
		slices.SortStableFunc(well, func(a, b *mining.Row) int { return min(len(b.Steps), shownSteps) - min(len(a.Steps), shownSteps) })
		show(well, runsPerEnd, "well")
	}
	return shown
}

// trouble ranks a run by its outcome if it has one, and then by its steps that failed for another reason than red tests.
func trouble(r *mining.Row) float64 {
	const outcomeWeight = 100

	mistakes := model.Filter(r.Steps, func(step model.Step) bool { return step.Failed && !step.Finding })
	return outcomeWeight*(1-*cmp.Or(r.Score, new(1.0))) + float64(len(mistakes))
}

func shownRunOf(row *mining.Row, went string) shownRun {
	run := shownRun{ID: row.ID, Went: went, Task: model.Shorten(row.Text, 200), Corrections: row.Corrections}
	for _, step := range row.Steps {
		var calls []string
		for _, call := range step.Calls {
			if call.Role != model.Looking || step.Failed {
				calls = append(calls, call.String())
			}
		}

		if len(calls) == 0 || len(run.Steps) == shownSteps {
			continue
		}

		line := model.Shorten(strings.Join(calls, "; "), 120)
		switch {
		case step.Refused:
			line += " (refused)"
		case step.Failed:
			line += " (failed: " + model.Shorten(step.Error, 100) + ")"
		}
		run.Steps = append(run.Steps, line)
	}

	return run
}

// saidAlready lists the latest advice that a task type has or has had, so that the model does not repeat it.
func saidAlready(known []*model.Lesson, taskType string) []string {
	const most = 30

	said := []string{}
	for _, l := range slices.Backward(known) {
		if model.Admits(l.TaskTypes, taskType) && (l.Status.Served() || l.Traits().IsWritten) && len(said) < most {
			said = append(said, model.Shorten(l.Description, maxRuleBytes))
		}
	}
	return said
}

// rulesIn returns the rules of a reply that are short, new, and cite only runs that were shown.
func rulesIn(reply string, shown []shownRun, said []string) []*model.Lesson {
	var ids []string
	for _, run := range shown {
		ids = append(ids, run.ID)
	}

	var rules []*model.Lesson
	for _, text := range object.FindAllString(reply, -1) {
		var suggested struct {
			Rule string
			Runs []string
		}
		if json.Unmarshal([]byte(text), &suggested) != nil {
			continue
		}

		sentence := strings.Join(strings.Fields(suggested.Rule), " ")
		isCited := len(suggested.Runs) > 0 && len(model.Without(suggested.Runs, ids...)) == 0
		if sentence == "" || len(sentence) > maxRuleBytes || !isCited || slices.ContainsFunc(said, func(old string) bool { return repeats(sentence, old) }) {
			continue
		}

		l := &model.Lesson{Kind: rule.Name, Prior: rulePrior}
		l.Type = wire.Rule
		l.Source = wire.FromDream
		l.Evidence.Metric = wire.Tokens
		l.Description = sentence
		l.SupportingExperiences = model.Set(suggested.Runs...)
		rules = append(rules, l)
		said = append(said, sentence)
	}

	return rules
}

// repeats reports whether nearly all the words of a sentence are in an older one.
func repeats(sentence, old string) bool {
	words := feature.Words(sentence)
	return 5*len(model.Without(words, feature.Words(old)...)) <= len(words)
}
