package capture

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Replacement returns the body that takes the place of a stored one, or nil if the experience may not replace it.
// It may if it has all the stored steps, and adds a step, the result of one that was unknown, a correction, or a turn's last tokens.
func (p *Parsed) Replacement(stored []byte) (json.RawMessage, error) {
	old, err := Read(stored)
	if err != nil {
		return nil, err
	}
	if goesOn(&old, &p.Experience) {
		return p.inheriting(&old)
	}

	// A body may have been stored with its outputs whole, and redacted by other rules.
	record, err := Decode(stored)
	if err != nil {
		return nil, err
	}

	CleanRecord(record)
	reduceSteps(record)
	reduced, err := Encode(record)
	if err != nil {
		return nil, err
	}

	old, err = Read(reduced)
	if err != nil || !goesOn(&old, &p.Experience) {
		return nil, err
	}
	return p.inheriting(&old)
}

func goesOn(old, next *model.Experience) bool {
	if len(next.Steps) < len(old.Steps) {
		return false
	}

	adds := len(next.Steps) > len(old.Steps)
	for i, step := range old.Steps {
		if reflect.DeepEqual(step, next.Steps[i]) || isRedactionOf(step, next.Steps[i]) {
			continue
		}
		if !completes(step, next.Steps[i]) {
			return false
		}
		adds = true
	}

	return adds || addsCorrection(old.Context.Corrections, next.Context.Corrections) || addsTokens(old, next)
}

// addsTokens reports whether a turn of a conversation has used more tokens, as one does that was stored before its closing answer.
func addsTokens(old, next *model.Experience) bool {
	isSameTurn := old.Context.ConversationID != "" && old.Context.ConversationID == next.Context.ConversationID
	return isSameTurn && next.Outcome.Tokens != nil && (old.Outcome.Tokens == nil || *next.Outcome.Tokens > *old.Outcome.Tokens)
}

// isRedactionOf reports whether a stored step differs from another only where it was redacted.
func isRedactionOf(stored, next client.Step) bool {
	redacted, errStored := Encode(stored)
	whole, errNext := Encode(next)
	return errStored == nil && errNext == nil && redact.Hides(string(redacted), string(whole))
}

// completes reports whether a step differs from a stored one only in what was not yet known.
func completes(old, next client.Step) bool {
	if old.Correction == "" {
		old.Correction = next.Correction
	}

	switch {
	case old.Result == client.StepUnknown && old.Error == "":
		// More output from a step that is still unknown settles nothing.
		if next.Result != client.StepUnknown || next.Error != "" {
			old.Output = next.Output
		}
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

// inheriting returns the body with what a second reading of a log cannot know: the recalls that the hook noted,
// and an outcome that was added to these very steps.
func (p *Parsed) inheriting(old *model.Experience) (json.RawMessage, error) {
	body := p.Body
	if len(old.RecallIDs) > 0 && len(p.RecallIDs) == 0 && p.RecallID == "" {
		record, err := Decode(body)
		if err != nil {
			return nil, err
		}

		record["recallIds"] = old.RecallIDs
		body, err = Encode(record)
		if err != nil {
			return nil, err
		}
	}

	var late client.LateOutcome
	if p.Execution.Success == nil {
		late.Success = old.Execution.Success
	}
	if p.Outcome.QualityScore == nil {
		late.QualityScore = old.Outcome.QualityScore
	}
	if p.Outcome.UserFeedback == "" {
		late.UserFeedback = old.Outcome.UserFeedback
	}

	if len(p.Steps) > len(old.Steps) || late == (client.LateOutcome{}) {
		return body, nil
	}
	return WithOutcome(body, late)
}
