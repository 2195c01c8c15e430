package capture

import (
	"reflect"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// difference is how a record differs from the stored one with its id.
type difference struct {
	// conflicts says that it tells of other events, or lacks an output or added lines that are stored.
	conflicts bool
	// goesOn says that it tells of later events: a step, a result, a correction, or more tokens.
	goesOn bool
	// richer and poorer say that it has more, or less, detail about the same events. Both may hold.
	richer, poorer bool
}

func differenceOf(old, next *model.Record) difference {
	if len(next.Steps) < len(old.Steps) {
		return difference{conflicts: true}
	}

	isTurn := isSameTurn(old, next)
	d := difference{goesOn: len(next.Steps) > len(old.Steps) || addsCorrection(old.Context.Corrections, next.Context.Corrections)}
	for i, step := range old.Steps {
		d.compareStep(step, next.Steps[i], isTurn)
	}

	// Only a transcript or a trajectory can be read again for more detail.
	if !isTurn {
		d.richer = false
		return d
	}

	d.compareTurn(old, next)
	return d
}

func (d *difference) replaces() bool {
	return !d.conflicts && (d.goesOn || d.richer && !d.poorer)
}

// isSameTurn reports whether two records are readings of one turn. A fork repeats a turn in another conversation, at the same time.
// The id of an imported trajectory follows from its content, so that is enough to know one by.
func isSameTurn(old, next *model.Record) bool {
	if strings.HasPrefix(old.ID, "atif-") || strings.HasPrefix(old.ID, "swe-") {
		return true
	}

	was, is := old.Context.ConversationID, next.Context.ConversationID
	return was != "" && is != "" && (was == is || old.Timestamp.Equal(next.Timestamp))
}

// weigh notes which of two readings has more of something.
func (d *difference) weigh(old, next float64) {
	d.richer = d.richer || next > old
	d.poorer = d.poorer || next < old
}

// weighPresence notes which of two readings has something that the other lacks.
func (d *difference) weighPresence(old, next bool) {
	d.richer = d.richer || next && !old
	d.poorer = d.poorer || old && !next
}

func (d *difference) compareTurn(old, next *model.Record) {
	was, is := valueOf(old.Outcome.Tokens), valueOf(next.Outcome.Tokens)
	d.goesOn = d.goesOn || is > was && old.Context.ConversationID == next.Context.ConversationID

	// Readings that do not split the tokens may have put a request under the next turn, so theirs are no reason to keep them.
	if is > was || old.Outcome.TokensByModel != nil {
		d.weigh(was, is)
	}

	d.weigh(float64(len(old.Context.Requests)), float64(len(next.Context.Requests)))
	d.weigh(float64(len(old.Context.Remarks)), float64(len(next.Context.Remarks)))
	d.weighPresence(old.Outcome.TokensByModel != nil, next.Outcome.TokensByModel != nil)
	d.weighPresence(old.Execution.Output != nil, next.Execution.Output != nil)

	// Of two replies, the later is the final one.
	if old.Execution.Output != nil && !reflect.DeepEqual(old.Execution.Output, next.Execution.Output) {
		d.weigh(valueOf(old.Execution.Duration), valueOf(next.Execution.Duration))
	}

	// A reading that lacks these is not poorer for it, since it inherits them.
	d.richer = d.richer || next.Context.Rewound && !old.Context.Rewound ||
		next.Context.Interrupted && !old.Context.Interrupted || len(next.Context.Catches) > len(old.Context.Catches) ||
		next.Context.RepositoryRoot != "" && old.Context.RepositoryRoot == "" ||
		next.Context.MainCheckout != "" && old.Context.MainCheckout == ""
}

func valueOf(figure *float64) float64 {
	if figure == nil {
		return 0
	}
	return *figure
}

func (d *difference) compareStep(old, next wire.Step, isTurn bool) {
	if wasJudged(old, next, isTurn) {
		old.Error = ""
		old.Result = next.Result
		d.richer = true
	}

	if was, is := withoutMiddle(old.Error), withoutMiddle(next.Error); (was == old.Error) != (is == next.Error) {
		d.weighPresence(was != old.Error, is != next.Error)
		old.Error, next.Error = was, is
	}

	wasUnknown := old.Result == wire.StepUnknown && old.Error == ""
	switch was, is := withoutDetail(old), withoutDetail(next); {
	case isSameOrRedacted(was, is):
	case completes(was, is):
		d.goesOn = true
	default:
		d.conflicts = true
	}

	// What a step had printed while it was running gives way to its result.
	if !wasUnknown || next.Result == wire.StepUnknown && next.Error == "" {
		d.compareOutput(old.Output, next.Output, isTurn)
	}

	d.conflicts = d.conflicts || old.AddedLines != nil && !isSameOrRedacted(old.AddedLines, next.AddedLines)
	d.weighPresence(old.AddedLines != nil, next.AddedLines != nil)
	d.weighPresence(old.WorkingDir != "", next.WorkingDir != "")
	d.weighPresence(old.Duration > 0, next.Duration > 0)
	d.weighPresence(old.ResultBytes > 0, next.ResultBytes > 0)
}

func (d *difference) compareOutput(old, next any, isTurn bool) {
	switch {
	case isSameOrRedacted(old, next):
	case old == nil && isTurn, old != nil && next != nil && isExcerptOf(outputText(old), outputText(next)):
		d.richer = true
	default:
		d.conflicts = true
	}
}

// withoutDetail returns what a step did and how that ended.
func withoutDetail(step wire.Step) wire.Step {
	return wire.Step{Action: step.Action, Input: step.Input, Error: step.Error, Result: step.Result, Correction: step.Correction}
}

// wasJudged reports whether a stored step has a verdict on its output, where the other has the output itself.
func wasJudged(old, next wire.Step, isTurn bool) bool {
	hasVerdict := old.Output == nil && (old.Result == "" || old.Result == wire.StepWorked)
	hasEvidence := next.Error == "" && (next.Result == wire.StepExitedZero || next.Result == "" && next.Output != nil)
	if !isTurn || !hasVerdict || !hasEvidence {
		return false
	}

	// An error that was not read from the output is the agent's own word that the call failed.
	firstLine, _, _ := strings.Cut(old.Error, "\n")
	return old.Error == "" || isExcerptOf(firstLine, outputText(next.Output)) || feature.Judged(next).Error != ""
}

// isExcerptOf reports whether an output has each line of an excerpt, which may have been cleaned of colours or cut off.
func isExcerptOf(excerpt, output string) bool {
	text := output + "\n" + feature.Excerpt(output)
	return !slices.ContainsFunc(strings.Split(withoutCutWords(excerpt), "\n"), func(line string) bool {
		return !strings.Contains(text, strings.TrimSuffix(line, " …"))
	})
}

// isSameOrRedacted reports whether a stored value differs from another at most where one of them was redacted.
func isSameOrRedacted(stored, next any) bool {
	if reflect.DeepEqual(stored, next) {
		return true
	}

	was, errStored := Encode(stored)
	is, errNext := Encode(next)
	return errStored == nil && errNext == nil && (redact.Hides(string(was), string(is)) || redact.Hides(string(is), string(was)))
}

// completes reports whether a step differs from a stored one only in what was not yet known.
func completes(old, next wire.Step) bool {
	if old.Correction == "" {
		old.Correction = next.Correction
	}

	switch {
	case old.Result == wire.StepUnknown && old.Error == "":
		old.Result = next.Result
		old.Error = next.Error
	case IsBareExit(old.Error) && strings.HasPrefix(next.Error, old.Error):
		old.Error = next.Error
	}

	return reflect.DeepEqual(old, next)
}

// IsBareExit reports whether an error is the line of an exit code with no output yet, as a background command's often is.
func IsBareExit(failure string) bool {
	return failure != "" && exitLine.FindString(failure) == failure
}

func addsCorrection(old, next []string) bool {
	dropped := slices.ContainsFunc(old, func(words string) bool { return !slices.Contains(next, words) })
	added := slices.ContainsFunc(next, func(words string) bool { return !slices.Contains(old, words) })
	return added && !dropped
}
