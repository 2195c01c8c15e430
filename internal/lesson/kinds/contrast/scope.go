package contrast

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	// minScopeTasks is the least that could give a significant comparison.
	minScopeTasks = 16
	// An attribute with more values than this is an identifier, not a kind of task.
	maxValues = 30
	maxErrors = 20
)

// breadth orders scopes from the plainest claim to the most particular.
type breadth int

const (
	wholeType breadth = iota
	partOfType
	acrossTypes
)

// scope is a set of runs that a lesson could be about, with the conditions that select it.
type scope struct {
	model.Lesson
	breadth breadth
	rows    mining.History
}

// scopes lists each task type, its parts by attribute, topic, error and agent, and all types together.
func scopes(h mining.History, topics []model.Topic) []scope {
	var scopes []scope
	byType := h.ByTaskType()
	for _, taskType := range model.SortedKeys(byType) {
		rows := byType[taskType]
		if rows.Tasks() < minScopeTasks {
			continue
		}

		whole := model.Lesson{Pattern: wire.Pattern{TaskTypes: mining.TypeScope(taskType)}}
		scopes = append(scopes, scope{whole, wholeType, rows})
		for _, part := range parts(rows, topics) {
			part.TaskTypes = whole.TaskTypes
			if within := rows.Under(&part); within.Tasks() >= minScopeTasks && len(within) < len(rows)*9/10 {
				scopes = append(scopes, scope{part, partOfType, within})
			}
		}
	}

	if len(byType) > 1 {
		scopes = append(scopes, scope{breadth: acrossTypes, rows: h})
	}
	return scopes
}

func parts(h mining.History, topics []model.Topic) []model.Lesson {
	var parts []model.Lesson
	add := func(when model.Conditions) { parts = append(parts, model.Lesson{When: when}) }
	for _, key := range h.Frequent(minScopeTasks, func(r *mining.Row) []string { return model.SortedKeys(r.Attributes) }) {
		values := model.Without(h.Frequent(minScopeTasks, func(r *mining.Row) []string { return []string{r.Attributes[key]} }), "")
		for _, value := range values[:min(len(values), maxValues)] {
			add(model.Conditions{Attribute: key, Value: value})
			// With two values this would repeat the other; with many it would repeat the whole.
			if len(values) > 2 && len(values) <= 5 {
				add(model.Conditions{Attribute: key, Value: value, Negated: true})
			}
		}
	}

	for _, topic := range topics {
		add(model.Conditions{Topic: topic.ID, TopicLabel: topic.Label})
	}
	signatures := h.Frequent(minScopeTasks, func(r *mining.Row) []string { return r.Errors })
	for _, signature := range signatures[:min(len(signatures), maxErrors)] {
		add(model.Conditions{Errors: []string{signature}})
	}

	for _, agent := range model.SortedKeys(h.ByAgent()) {
		parts = append(parts, model.Lesson{Pattern: wire.Pattern{AgentTypes: []string{agent}}})
	}
	return parts
}
