package llmassist

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	askedTypes, shownActions, shownTasks, rulesPerType = 3, 30, 5, 4
	// minTasks is how many tasks must have an action for a rule on it to be testable.
	minTasks = 8
)

const proposing = DataOnly + `It has some "tasks" that coding agents did, and the "actions" that they chose from.
Guess up to four rules that make such tasks succeed. A rule uses one action, or two that need each other, or avoids one.
Reply with one JSON object on each line, such as {"use": ["an action"]} or {"avoid": ["an action"]}, and spell the actions as given.`

var object = lazyregexp.New(`\{[^{}]*\}`)

// Propose asks for rules on the commonest task types, and returns as drafts those that the runs could test.
// The model is shown no outcome, so the runs are a fair test of its guesses.
func Propose(ctx context.Context, ask Ask, history mining.History) (drafts []*model.Lesson, err error) {
	byType := history.ByTaskType()
	types := history.Frequent(2*minTasks, func(r *mining.Row) []string { return []string{r.TaskType} })
	for _, taskType := range types[:min(len(types), askedTypes)] {
		actions := byType[taskType].Frequent(minTasks, func(r *mining.Row) []string { return r.Actions })
		tasks := byType[taskType].Frequent(1, func(r *mining.Row) []string { return []string{model.Shorten(r.Text, 200)} })
		actions = actions[:min(len(actions), shownActions)]
		if len(actions) == 0 {
			continue
		}

		reply, err := ask(ctx, proposing, map[string]any{"taskType": taskType, "tasks": tasks[:min(len(tasks), shownTasks)], "actions": actions})
		if err != nil {
			return drafts, err
		}

		for _, text := range object.FindAllString(reply, rulesPerType) {
			var rule struct{ Use, Avoid []string }
			wellFormed := json.Unmarshal([]byte(text), &rule) == nil
			use := model.Set(rule.Use...)
			avoid := model.Set(rule.Avoid...)
			shaped := slices.Contains([][2]int{{1, 0}, {2, 0}, {0, 1}}, [2]int{len(use), len(avoid)})
			if wellFormed && shaped && len(model.Without(slices.Concat(use, avoid), actions...)) == 0 {
				drafts = append(drafts, &model.Lesson{Kind: contrast.Name, Pattern: wire.Pattern{
					TaskTypes: mining.TypeScope(taskType), Actions: use, Avoid: avoid, Evidence: wire.Evidence{Metric: wire.Success},
				}})
			}
		}
	}

	return drafts, nil
}
