package mining

import (
	"cmp"
	"path"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Conversation is what an agent did in one context: the turns of a transcript in order, or a run that stands alone.
type Conversation struct {
	// Unit names the piece of evidence that it belongs to, which is its task. Subagents and retries are no separate evidence.
	Unit     string
	TaskType string
	Runs     []*Row
	Steps    []PlacedStep
}

// PlacedStep is a step together with its run.
type PlacedStep struct {
	*model.Step
	Run *Row
}

// FolderOf says where in the repository one of the step's calls was made.
func (s PlacedStep) FolderOf(call *model.Call) string {
	return feature.FolderOf(s.Run.Run, call, s.Run.top)
}

// findTops gives each run the top of its repository. Where git could not say, that is the outermost folder around its own
// in which some run began.
func (h History) findTops() {
	begunIn := map[string]bool{}
	for _, row := range h {
		begunIn[row.Dir] = row.Dir != feature.Home(row.Dir)
	}

	for _, row := range h {
		if row.top = row.Root; row.Root != "" {
			continue
		}

		row.top = feature.LikelyTop(row.Dir)
		for dir := row.top; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
			if begunIn[dir] {
				row.top = dir
			}
		}
	}
}

// Conversations returns the runs as conversations, oldest first.
func (h History) Conversations() []*Conversation {
	h.findTops()
	rows := slices.SortedFunc(slices.Values(h), func(a, b *Row) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.ID, b.ID))
	})

	var all []*Conversation
	open := map[[2]string]*Conversation{}
	for _, row := range rows {
		key := [2]string{row.Conversation, row.TaskType}
		c := open[key]
		if c == nil {
			c = &Conversation{Unit: row.Task, TaskType: row.TaskType}
			all = append(all, c)
		}
		if row.Conversation != "" {
			open[key] = c
		}

		c.Runs = append(c.Runs, row)
		for i := range row.Steps {
			c.Steps = append(c.Steps, PlacedStep{&row.Steps[i], row})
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
