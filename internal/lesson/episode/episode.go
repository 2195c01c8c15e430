// Package episode follows each failed call to its end, and notes the ways in which the agent may have got past it.
//
// A failure that an edit mends is work, and one that a plain retry mends is chance. What is noted for the others is only a guess.
// Package backtest decides whether history bears a guess out.
package episode

import (
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Ending says how an episode ended.
type Ending int

// The endings.
const (
	LeftOpen      Ending = iota
	MendedByEdit         // files were changed, and then the call worked
	PassedOnRetry        // nothing was changed, and the call worked
	GotPast              // the call worked after a fix
)

// Episode is one failure, and what the agent did about it.
type Episode struct {
	*mining.Conversation
	// At is the place of the failed step in the conversation.
	At     int
	Failed *model.Call

	Ending    Ending
	Sightings []*Sighting
}

// Of follows each failure of a conversation.
func Of(c *mining.Conversation) []*Episode {
	var episodes []*Episode
	for at, step := range c.Steps {
		failed := step.Culprit()
		if failed == nil || len(step.Lines) == 0 {
			continue
		}

		// A coding agent's editor has rules of its own, which say nothing about the repository.
		if failed.Role == model.Editing && failed.Words[0] != "git" {
			continue
		}

		e := &Episode{Conversation: c, At: at, Failed: failed}
		e.follow()

		// The same goes for its planner and its reader, unless they reject a word or say what to do.
		isOwnTool := failed.Tool && failed.Role != model.Acting && step.Absent == "" && step.MissingFile == ""
		if step.Blocked || isOwnTool {
			e.Sightings = model.Filter(e.Sightings, (*Sighting).IsSuggested)
		}
		if failed.Role != model.Planning || len(e.Sightings) > 0 {
			episodes = append(episodes, e)
		}
	}

	return episodes
}

// Step returns the step that failed.
func (e *Episode) Step() mining.PlacedStep { return e.Steps[e.At] }

// Folder says where in the repository the failed call was made.
func (e *Episode) Folder() string { return e.Step().FolderOf(e.Failed) }

// Absent is the program, tool, flag or other word of the failed call that the error rejects, if it rejects one.
func (e *Episode) Absent() string { return e.Step().Absent }

// IsProgramAbsent reports whether the failed call's program or tool does not exist.
func (e *Episode) IsProgramAbsent() bool { return e.Absent() != "" && e.Absent() == e.Failed.Words[0] }

// IsWrapperAbsent reports whether a program that the failed call was started through, such as timeout, does not exist.
func (e *Episode) IsWrapperAbsent() bool { return slices.Contains(e.Failed.Wrappers, e.Absent()) }

// IsFinding reports whether the failure is about the code, and not about the call.
func (e *Episode) IsFinding() bool { return e.Step().Finding && e.Absent() == "" }

// IsMistake reports whether the failure was neither work nor chance, as far as its conversation shows.
func (e *Episode) IsMistake() bool {
	isScratchWork := e.Failed.Role == model.Trying && !e.IsProgramAbsent()
	return !e.IsFinding() && !isScratchWork && e.Ending != MendedByEdit && e.Ending != PassedOnRetry
}

// Subject names the failed call as briefly as its error allows.
func (e *Episode) Subject() string {
	switch absent := e.Absent(); {
	case e.IsWrapperAbsent():
		return absent
	case e.IsProgramAbsent(), e.Failed.Role == model.Trying:
		return e.Failed.Words[0]
	case feature.IsFlag(absent) && !e.Failed.Tool:
		return e.Failed.Head + " " + absent
	default:
		return e.Failed.Head
	}
}

// Conversations counts the separate conversations that some episodes lie in.
func Conversations(episodes []*Episode) int {
	return len(model.GroupBy(episodes, func(e *Episode) string { return e.Unit }))
}

func sameCall(a, b *model.Call) bool {
	return slices.Equal(a.Words, b.Words) && slices.Equal(a.Variables, b.Variables) && slices.Equal(a.Wrappers, b.Wrappers) &&
		a.Dir == b.Dir && maps.Equal(a.Arguments, b.Arguments) && maps.Equal(a.Forms, b.Forms)
}
