package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// Verdict is what one deed means for a check.
type Verdict struct {
	// CameUp is set if the deed was an occasion to keep the check, or to break it.
	CameUp bool
	// Breach says how the check was broken. It is empty if it was not.
	Breach string
	// Culprit is the forbidden command or line, or the file whose edit is forbidden or has left something owed.
	Culprit string
}

// Judge follows one conversation for one check.
type Judge struct {
	*Check
	// edited is the last file in the check's paths that was edited since the last deadline.
	edited string
	// isMet is set once the required command has run since that edit, or once the other file has been edited at all.
	isMet bool
}

// NewJudge starts a conversation.
func (c *Check) NewJudge() *Judge { return &Judge{Check: c} }

// See takes the conversation's next deed.
func (j *Judge) See(deed *trail.Deed) Verdict {
	if j.Never != nil {
		return j.seeProhibition(deed)
	}
	return j.Apply(j.EffectOf(deed), deed.File)
}

// Effect is what a deed does to a requirement. A hook keeps these between its events, and so need not keep any command.
type Effect string

// The effects. Most deeds have none.
const (
	// Incurs is an edit in the requirement's paths, and Meets the command or the edit that it asks for.
	Incurs Effect = "incurs"
	Meets  Effect = "meets"
	// FallsDue is its deadline. Lapses is an interruption, which takes the place of the end of a turn.
	FallsDue Effect = "falls-due"
	Lapses   Effect = "lapses"
)

// EffectOf returns "" for a prohibition.
func (c *Check) EffectOf(deed *trail.Deed) Effect {
	switch require := c.Require; {
	case require == nil || deed.Failed:
		return ""
	case deed.Kind == trail.Edit && len(require.Edit) > 0 && InPaths(require.Edit, deed.File), c.matches(deed):
		return Meets
	case deed.Kind == trail.Edit && InPaths(c.paths, deed.File):
		return Incurs
	case deed.Kind == trail.Interruption && require.Before == wire.BeforeFinish:
		return Lapses
	case Reaches(deed, require.Before):
		return FallsDue
	default:
		return ""
	}
}

// Apply takes the effect of the conversation's next deed, with the file if that was an edit.
func (j *Judge) Apply(effect Effect, file string) Verdict {
	switch effect {
	case Incurs:
		j.edited = file
		j.isMet = j.isMet && j.Require.Command == ""
	case Meets:
		j.isMet = true
	case Lapses:
		j.edited = ""
	case FallsDue:
		return j.reachDeadline()
	}
	return Verdict{}
}

// Owes reports whether reaching the deadline now would break the check.
func (j *Judge) Owes() bool { return j.edited != "" && !j.isMet }

var reached = map[wire.Deadline]string{wire.BeforeCommit: "committed", wire.BeforePush: "pushed", wire.BeforeFinish: "ended the turn"}

func (j *Judge) reachDeadline() Verdict {
	verdict := Verdict{CameUp: j.edited != ""}
	if j.Owes() {
		verdict.Culprit = j.edited
		verdict.Breach = fmt.Sprintf("%s after editing %s, and did not %s", reached[j.Require.Before], j.edited, Duty(j.Require))
	}

	j.edited = ""
	return verdict
}

// Reaches reports whether a deed is a deadline. A dry run is none.
func Reaches(deed *trail.Deed, deadline wire.Deadline) bool {
	if deadline == wire.BeforeFinish {
		return deed.Kind == trail.Finish
	}

	is := func(spelling string) bool { return startsWith(spelling, "git "+string(deadline)) }
	isDry := func(spelling string) bool {
		return strings.Contains(spelling, " --dry-run") || strings.Contains(spelling, " --help")
	}
	return slices.ContainsFunc(deed.Spellings, is) && !slices.ContainsFunc(deed.Spellings, isDry)
}

// startsWith reports whether a command begins with some whole words.
func startsWith(command, words string) bool {
	rest, found := strings.CutPrefix(command, words)
	return found && (words == "" || rest == "" || rest[0] == ' ')
}

// seeProhibition counts an attempt as a breach, even if it failed or the user refused it.
func (j *Judge) seeProhibition(deed *trail.Deed) Verdict {
	const shown = 120

	switch {
	case j.matches(deed):
		command := model.Shorten(deed.Spellings[0], shown)
		return Verdict{CameUp: true, Breach: "ran " + mining.Code(command), Culprit: deed.Spellings[0]}
	case j.command != nil:
		return Verdict{CameUp: slices.ContainsFunc(deed.Spellings, func(spelling string) bool { return startsWith(spelling, j.program) })}
	case deed.Kind != trail.Edit:
		return Verdict{}
	case !InPaths(j.paths, deed.File):
		return Verdict{CameUp: j.adds == nil}
	case j.adds == nil:
		return Verdict{CameUp: true, Breach: "edited " + deed.File, Culprit: deed.File}
	}

	for line := range strings.Lines(deed.Added) {
		if line = strings.TrimRight(line, "\r\n"); j.ForbidsLine(line) {
			breach := fmt.Sprintf("added %s to %s", mining.Code(model.Shorten(strings.TrimSpace(line), shown)), deed.File)
			return Verdict{CameUp: true, Breach: breach, Culprit: line}
		}
	}
	return Verdict{CameUp: true}
}

// ForbidsLine reports whether a line may not be added. It first looks for the words that any match must have, which is many times quicker than the pattern.
func (c *Check) ForbidsLine(line string) bool {
	lower := strings.ToLower(line)
	isAbsent := func(word string) bool { return !strings.Contains(lower, word) }
	mayMatch := slices.ContainsFunc(c.addsWords, func(words []string) bool { return !slices.ContainsFunc(words, isAbsent) })
	return mayMatch && c.adds.MatchString(line)
}
