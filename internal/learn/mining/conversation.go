package mining

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Conversation is what an agent did in one context: the turns of a transcript in order, or a run that stands alone.
type Conversation struct {
	// Unit names the piece of evidence that it belongs to. Each context of a transcript meets a mistake afresh,
	// and so counts by itself; other runs count by their task.
	Unit     string
	TaskType string
	Runs     []*Row
	Steps    []Step
}

// Step is a move together with its run.
type Step struct {
	*model.Move
	Run *Row
}

// Conversations returns the runs as conversations, oldest first.
func (h History) Conversations() []*Conversation {
	rows := slices.SortedFunc(slices.Values(h), func(a, b *Row) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.ID, b.ID))
	})

	var all []*Conversation
	open := map[[2]string]*Conversation{}
	for _, row := range rows {
		key := [2]string{row.Conversation, row.TaskType}
		c := open[key]
		if c == nil {
			c = &Conversation{Unit: cmp.Or(row.Conversation, row.Task), TaskType: row.TaskType}
			all = append(all, c)
		}
		if row.Conversation != "" {
			open[key] = c
		}

		c.Runs = append(c.Runs, row)
		for i := range row.Steps {
			c.Steps = append(c.Steps, Step{&row.Steps[i], row})
		}
	}

	return all
}

// Noun is what the conversation's unit is called in a lesson.
func (c *Conversation) Noun() string {
	if c.Runs[0].Conversation != "" {
		return "conversation"
	}
	return "task"
}

// Credit names the runs that a lesson was learned from, with their agents and folders. The latest come first.
func Credit(l *model.Lesson, rows []*Row) {
	const maxFolders = 8

	l.SupportingExperiences = nil
	l.Learners = nil
	l.Folders = nil
	for _, row := range slices.Backward(rows) {
		if len(l.SupportingExperiences) < maxExamples && !slices.Contains(l.SupportingExperiences, row.ID) {
			l.SupportingExperiences = append(l.SupportingExperiences, row.ID)
		}
		if len(l.Folders) < maxFolders && row.Dir != "" && !slices.Contains(l.Folders, row.Dir) {
			l.Folders = append(l.Folders, row.Dir)
		}
		l.Learners = append(l.Learners, row.Agent)
	}
	l.Learners = model.Set(l.Learners...)
}
