package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ErrAnotherTurn means that two different turns of a conversation have one id. Neither is a copy of the other, so one would be lost.
var ErrAnotherTurn = errors.New("it is the id of another turn, which began at another time with another prompt")

func isAnotherTurn(old, next *model.Record) bool {
	was, is := firstText(old.Execution.Input, "task"), firstText(next.Execution.Input, "task")
	isSameConversation := old.Context.ConversationID != "" && old.Context.ConversationID == next.Context.ConversationID
	return isSameConversation && was != "" && is != "" && !old.Timestamp.Equal(next.Timestamp) &&
		!strings.Contains(was, is) && !strings.Contains(is, was) && !isSameOrRedacted(was, is)
}

// Replacement returns the body that takes the place of a stored one, or nil if the run may not replace it.
//
// It may if it has all the stored steps, and adds a step, the result of one that was unknown, or a correction.
// A turn of a conversation also may if it has more detail about the same steps, and lacks none that is stored,
// or if it hides a secret that its conversation showed only later.
func (p *Parsed) Replacement(stored []byte) (json.RawMessage, error) {
	old, err := Read(stored)
	if err != nil {
		return nil, err
	}
	if isAnotherTurn(&old, &p.Record) {
		return nil, ErrAnotherTurn
	}

	d := differenceOf(&old, &p.Record)
	hidesMore := isSameTurn(&old, &p.Record) && bytes.Count(p.Body, []byte(redact.Mark)) > bytes.Count(stored, []byte(redact.Mark))
	d.richer = d.richer || hidesMore
	if d.replaces() || namesItsConversation(&old, &p.Record) {
		return p.inheriting(&old)
	}

	// A body may have been stored with its outputs whole, and redacted by other rules.
	record, err := Decode(stored)
	if err != nil {
		return nil, err
	}

	wasCleaned := CleanRecord(record)
	if wasReduced := reduceSteps(record); !wasCleaned && !wasReduced {
		return nil, nil
	}
	reduced, err := Encode(record)
	if err != nil {
		return nil, err
	}

	old, err = Read(reduced)
	if d := differenceOf(&old, &p.Record); err != nil || !d.replaces() {
		return nil, err
	}
	return p.inheriting(&old)
}

// namesItsConversation reports whether a turn was stored without its conversation, and now comes with it, read at least as far.
func namesItsConversation(old, next *model.Record) bool {
	isSame := strings.HasPrefix(old.ID, old.AgentType+":") && old.AgentType == next.AgentType && old.Timestamp.Equal(next.Timestamp)
	return isSame && old.Context.ConversationID == "" && next.Context.ConversationID != "" && valueOf(next.Execution.Duration) >= valueOf(old.Execution.Duration)
}

// inheriting returns the body with what a second reading of a log cannot know: the recalls that the hook noted,
// and an outcome that was added to these very steps.
func (p *Parsed) inheriting(old *model.Record) (json.RawMessage, error) {
	record, err := Decode(p.Body)
	if err != nil {
		return nil, err
	}

	if len(old.RecallIDs) > 0 && len(p.RecallIDs) == 0 && p.RecallID == "" {
		record["recallIds"] = old.RecallIDs
	}
	if context, isObject := record["context"].(map[string]any); isObject && p.Context.ConversationID != "" {
		p.inheritContext(context, old.Context)

		// A fork that only repeats a turn does not take it from the conversation that it was stored in.
		if was := old.Context.ConversationID; was != "" && was != p.Context.ConversationID && len(p.Steps) == len(old.Steps) {
			context["conversation_id"] = was
			record["taskId"] = cmp.Or(old.TaskID, p.TaskID)
		}
	}

	body, err := Encode(record)
	if err != nil {
		return nil, err
	}

	var late wire.LateOutcome
	if p.Execution.Success == nil {
		late.Success = old.Execution.Success
	}
	if p.Outcome.QualityScore == nil {
		late.QualityScore = old.Outcome.QualityScore
	}
	if p.Outcome.UserFeedback == "" {
		late.UserFeedback = old.Outcome.UserFeedback
	}

	if len(p.Steps) > len(old.Steps) || late == (wire.LateOutcome{}) {
		return body, nil
	}
	return WithOutcome(body, late)
}

// inheritContext keeps what was known of a turn when it was stored: the advice that it got, its catches, a rewind, and folders that may be gone by now.
func (p *Parsed) inheritContext(context map[string]any, old wire.RunContext) {
	if len(old.PatternsUsed) > 0 {
		context["patterns_used"] = model.Set(slices.Concat(old.PatternsUsed, p.Context.PatternsUsed)...)
	}
	if old.Rewound {
		context["rewound"] = true
	}
	if len(old.Catches) > len(p.Context.Catches) {
		context["catches"] = old.Catches
	}

	if old.RepositoryRoot != "" && p.Context.RepositoryRoot == "" {
		context["repository_root"] = old.RepositoryRoot
	}
	if old.MainCheckout != "" && p.Context.MainCheckout == "" {
		context["main_checkout"] = old.MainCheckout
	}
}
