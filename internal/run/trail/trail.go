// Package trail reduces a run to what checks are judged on: its commands and its edits, in order.
package trail

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Trail is one run's deeds.
type Trail struct {
	RunID string `json:"-"`
	// Task is shared by a conversation and its subagents, each of which has its own Conversation.
	Task         string    `json:"task"`
	Conversation string    `json:"conversation,omitempty"`
	Began        time.Time `json:"began"`
	Ended        time.Time `json:"ended"`
	// Dir is the run's folder, and Root the top of its repository if that is known.
	Dir  string `json:"dir,omitempty"`
	Root string `json:"root,omitempty"`

	Deeds       []Deed `json:"deeds,omitempty"`
	Steps       int    `json:"steps,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
	// AskedFor lists the everyday jobs that a short prompt asked for.
	AskedFor []model.Job  `json:"askedFor,omitempty"`
	Catches  []wire.Catch `json:"catches,omitempty"`
}

// Deed is a command, an edit of one file, the start of a subagent, or the end of a turn.
type Deed struct {
	Kind Kind `json:"kind"`
	// Step counts from 1.
	Step int `json:"step,omitempty"`
	// Spellings are a command as it was written, and then the other ways to write the same.
	Spellings []string  `json:"spellings,omitempty"`
	Job       model.Job `json:"job,omitempty"`
	// File is absolute, if the run's folder is known, until Within has made it relative to the repository.
	File  string `json:"file,omitempty"`
	Added string `json:"-"`

	// Failed marks a command that failed, and an edit that changed nothing. The user may also have refused it.
	Failed bool `json:"failed,omitempty"`
}

// Kind is the kind of a deed.
type Kind string

// The kinds. Only a Conversation has the last two.
const (
	Command      Kind = "command"
	Edit         Kind = "edit"
	Delegation   Kind = "delegation"
	Finish       Kind = "finish"
	Interruption Kind = "interruption"
)

// maxAskingPrompt is the longest prompt that is taken as a request for the jobs that it names.
const maxAskingPrompt = 200

// asksToRun tells "run the tests" and "lint it" from "fix the tests".
var asksToRun = lazyregexp.New(`(?i)\b(?:run|ran|did you|forgot)\b|^\W*(?:now |please )?(?:lint|format|fmt|test|type-?check)\b`)

// Of returns a run's trail.
func Of(record *model.Record) *Trail {
	t := &Trail{
		RunID: record.ID, Task: cmp.Or(record.TaskID, record.ID), Conversation: record.Context.ConversationID,
		Began: record.Timestamp, Ended: record.Timestamp, Dir: withSlashes(record.Context.WorkingDir), Root: withSlashes(record.Context.RepositoryRoot),
		Steps: len(record.Steps), Interrupted: wasInterrupted(record), Catches: record.Context.Catches,
	}
	if lasted := record.Execution.Duration; lasted != nil {
		t.Ended = t.Began.Add(time.Duration(*lasted) * time.Millisecond)
	}
	if prompt, _ := record.Execution.Input["task"].(string); len(prompt) <= maxAskingPrompt && asksToRun.MatchString(prompt) {
		t.AskedFor = feature.JobsAskedFor(prompt)
	}

	for i, step := range record.Steps {
		for _, deed := range OfStep(step, t.Dir) {
			deed.Step = i + 1
			t.Deeds = append(t.Deeds, deed)
		}
	}
	return t
}

// wasInterrupted also reads the signs of a recorder that does not set the flag.
func wasInterrupted(record *model.Record) bool {
	steps := record.Steps
	isAboutNoStep := func(words string) bool {
		return !slices.ContainsFunc(steps, func(step wire.Step) bool { return step.Correction == words })
	}
	endsRefused := len(steps) > 0 && steps[len(steps)-1].Result == wire.StepRefused
	return record.Context.Interrupted || endsRefused || slices.ContainsFunc(record.Context.Corrections, isAboutNoStep)
}

var delegating = lazyregexp.New(`(?i)^(?:task|agent|(?:spawn|invoke)_agent|delegate\w*)$`)

// OfStep returns the deeds of a step that began in a folder. One that Nightlearn stopped has none.
func OfStep(step wire.Step, dir string) []Deed {
	dir = cmp.Or(withSlashes(step.WorkingDir), dir)
	switch {
	case step.Result == wire.StepStopped:
		return nil
	case delegating.MatchString(step.Action):
		return []Deed{{Kind: Delegation}}
	case capture.IsEdit(step.Action) && !onlyViews(step):
		return editsOf(step, filesOfTool(step), dir, step.Error != "" || step.Result == wire.StepRefused)
	}

	var deeds []Deed
	for _, command := range feature.ScriptCommands(step) {
		if !command.WasReached {
			continue
		}

		failed := command.Failed || step.Result == wire.StepRefused
		deeds = append(deeds, Deed{Kind: Command, Spellings: spellingsOf(command.Command), Job: command.Job, Failed: failed})
		deeds = append(deeds, editsOf(step, filesOfCommand(step, command.Command), resolve(dir, command.Folder), failed)...)
	}
	return deeds
}

// AddedLines returns what each edit adds, which is stored apart from the trail.
func (t *Trail) AddedLines() []string {
	added := []string{}
	for _, deed := range t.Deeds {
		if deed.Kind == Edit {
			added = append(added, deed.Added)
		}
	}
	return added
}

// SetAddedLines puts back what AddedLines returned.
func (t *Trail) SetAddedLines(added []string) {
	for i := 0; i < len(t.Deeds) && len(added) > 0; i++ {
		if t.Deeds[i].Kind == Edit {
			t.Deeds[i].Added, added = added[0], added[1:]
		}
	}
}
