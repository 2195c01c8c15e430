package episode

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Shape is the way in which a fix differs from the call that failed.
type Shape string

// The shapes.
const (
	Replaced      Shape = "instead"   // another program or tool does the same job
	Prepared      Shape = "first"     // a step is done first, and then the same call works
	Renamed       Shape = "file"      // the same call on a file of another name
	WithVariable  Shape = "variable"  // the same call with a variable set
	Unwrapped     Shape = "unwrapped" // the same call without a program that it was started through
	WithFlag      Shape = "flag"      // the same call with a flag added
	WithoutWord   Shape = "without"   // the same call without a flag, an argument or an item of a list
	FewerOperands Shape = "fewer"     // the same call with fewer operands
	Quoted        Shape = "quoted"    // the same call with its patterns in quotes
	InFolder      Shape = "folder"    // the same call in another folder
	WithArgument  Shape = "argument"  // the same tool with an argument added or changed
)

// Link says how closely one conversation ties a call to the failure before it.
type Link int

// The links, from the loosest to the closest.
const (
	// Followed is for a call that merely came next.
	Followed Link = iota
	// Differed is for a call with the same purpose, and a change that the error says nothing about.
	Differed
	// Answered is for a change that the error points to, or that has no other purpose than to mend the call.
	Answered
)

// Attempt is a call that came after a failure.
type Attempt struct {
	*model.Call
	// At is the place of its step in the conversation, and Place its own place in that step.
	At, Place int
}

// Sighting is one time that a call seems to have got an agent past an error.
type Sighting struct {
	Attempt
	Episode *Episode

	Shape Shape
	// What is the new thing: the head, variable, flag, argument, folder or file. For WithoutWord it is the word that went.
	What string
	Link Link
	// AfterEdit is set if files were changed in between, so that only other conversations can show that it was needed.
	AfterEdit bool
	// SetsValue is set if the fix is the very value that a tool's argument was given, and not any value of that form.
	SetsValue bool
	// Respells is set if What is another way to start an absent program, with the arguments left as they were.
	Respells bool
}

// Step returns the step that has the sighting's call.
func (s *Sighting) Step() mining.PlacedStep { return s.Episode.Steps[s.At] }

// Subject is the same for all sightings of one fix. A flag, an argument or a folder belongs to its command.
func (s *Sighting) Subject() string {
	subject := strings.TrimSpace(string(s.Shape) + " " + s.What)
	if s.ChangesCall() {
		subject += " of " + s.Head
	}
	if s.SetsValue {
		subject += " to " + s.Arguments[s.What]
	}
	if s.IsOtherOperand() {
		subject += " by " + strings.Join(model.Without(feature.Operands(s.Call), s.Episode.Failed.Words...), " ")
	}
	return subject
}

// ChangesCall reports whether the fix is a change to the failed call that means nothing for any other command.
func (s *Sighting) ChangesCall() bool {
	return !slices.Contains([]Shape{Replaced, Prepared, Renamed, WithVariable, Unwrapped}, s.Shape)
}

// IsOtherOperand reports whether the fix gives a command another operand in place of one that it rejected.
func (s *Sighting) IsOtherOperand() bool {
	return s.Shape == WithoutWord && slices.Contains(feature.Operands(s.Episode.Failed), s.What)
}

// IsSpellingOf reports whether two fixes start the same program through the same launcher, as `npx tsc` and `npx -y tsc` do.
func (s *Sighting) IsSpellingOf(other *Sighting) bool {
	a, b := strings.Fields(s.What), strings.Fields(other.What)
	return s.Respells && other.Respells && a[0] == b[0] && a[len(a)-1] == b[len(b)-1]
}

// SetUp returns the commands that change the shell in the script of a preparation, up to and including it.
func (s *Sighting) SetUp() []model.Call {
	if s.Shape != Prepared {
		return nil
	}
	return model.Filter(s.Step().Calls[:s.Place+1], func(c model.Call) bool { return c.Role == model.Setting })
}

// isInScriptOfRetry reports whether a preparation has the failed command after it in its own script.
func (s *Sighting) isInScriptOfRetry() bool {
	return slices.ContainsFunc(s.Step().Calls[s.Place+1:], func(c model.Call) bool { return c.Head == s.Episode.Failed.Head })
}

// Mark returns the mark by which a call shows that it has the fix already, or "" if the fix adds nothing to a call.
func (s *Sighting) Mark() string {
	switch {
	case s.Shape == Prepared && !s.Tool:
		return feature.HeadMark(s.Head)
	case s.Shape == WithVariable:
		return feature.VariableMark(s.What)
	case s.Shape == WithFlag:
		return feature.WordMark(s.What)
	case s.Shape == InFolder:
		return feature.FolderMark(s.What)
	case s.Shape == WithArgument && s.Episode.Failed.Arguments[s.What] == "":
		return feature.ArgumentMark(s.What)
	case s.Shape == WithArgument && s.ChangesForm():
		return feature.FormMark(s.What, s.Forms[s.What])
	default:
		return ""
	}
}

// ChangesForm reports whether a tool's argument became another type of value, such as a list.
func (s *Sighting) ChangesForm() bool {
	return s.Forms[s.What] != "" && s.Forms[s.What] != s.Episode.Failed.Forms[s.What]
}

// IsSuggested reports whether the error itself says to do what the agent did.
func (s *Sighting) IsSuggested() bool {
	remedy := s.Episode.Step().Remedy
	if s.Shape == Replaced || s.Shape == Prepared {
		return suggests(remedy, s.Call, s.Episode.Failed)
	}
	return s.Shape != WithoutWord && s.Shape != Unwrapped && feature.HasWord(remedy, s.What)
}

// suggests reports whether an error's remedy names a call other than the one that failed.
func suggests(remedy string, call, failed *model.Call) bool {
	switch {
	case remedy == "", call.Head == failed.Head:
		return false
	case call.Tool:
		return feature.HasWord(remedy, feature.OwnName(call.Head))
	case strings.Contains(call.Head, " "):
		return feature.HasWord(remedy, call.Head)
	default:
		// A program's name alone may be an ordinary word of the sentence.
		return len(call.Words) > 1 && feature.HasWord(remedy, call.Words[0]+" "+call.Words[1])
	}
}

// AllRespell reports whether each sighting only starts an absent program in another way.
func AllRespell(sightings []*Sighting) bool {
	return len(sightings) > 0 && !slices.ContainsFunc(sightings, func(s *Sighting) bool { return !s.Respells })
}

// Episodes returns the episodes of some sightings.
func Episodes(sightings []*Sighting) []*Episode {
	episodes := make([]*Episode, len(sightings))
	for i, s := range sightings {
		episodes[i] = s.Episode
	}
	return episodes
}

// Seen counts the separate conversations that have one of the sightings with at least a given link.
func Seen(sightings []*Sighting, least Link) int {
	return Conversations(Episodes(model.Filter(sightings, func(s *Sighting) bool { return s.Link >= least })))
}

// IsFixOf reports whether the sighting is of what a lesson advises.
func (s *Sighting) IsFixOf(l *model.Lesson) bool {
	if l.Subject != "" {
		return s.Subject() == l.Subject
	}
	return slices.ContainsFunc(l.Actions, func(action string) bool { return feature.Does(s.Call, action) })
}
