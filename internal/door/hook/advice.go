package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	lessonsOnTask = 3
	lessonsOnCall = 2
	maxPrompt     = 2000
	// Claude Code replaces added context of over 10,000 characters with the name of a file. An answer has at most a briefing
	// and one more piece of advice, which share that. More would be too much for any agent.
	maxBriefingBytes, maxAdviceBytes = 6000, 3800

	stopOpening = transcript.StopMark + " once, because of earlier work in this project. If you need this very call, make it again and it will run."
)

// recall asks the server, or else the snapshot. What was told before is left out only afterwards:
// both arms of a trial must ask alike, or their turns would not be counted alike.
func (h *Hook) recall(ctx context.Context, request client.RecallRequest) (client.Advice, error) {
	request.AgentType = h.Agent.Name
	request.ConversationID = h.event.Conversation
	request.WorkingDir, request.RepositoryRoot = h.event.Dir, h.place.Tree
	request.Unasked = true

	// The snapshot shows which lessons this checkout does not need. It may be days old when a conversation begins, so it is renewed first.
	var errRefresh, errNeedless error
	if request.Briefing > 0 || !agent.Exists(h.snapshotPath(h.project)) {
		errRefresh = h.refreshSnapshot(ctx)
	}
	request.Except, errNeedless = h.needless(request)

	advice, err := h.askForAdvice(ctx, request)
	return advice, errors.Join(errRefresh, errNeedless, err)
}

func (h *Hook) askForAdvice(ctx context.Context, request client.RecallRequest) (client.Advice, error) {
	var advice client.Advice
	err := h.ask(ctx, func(ctx context.Context) (err error) {
		advice, err = h.in(h.project).Recall(ctx, request)
		return err
	})
	if err != nil {
		lessons, errSnapshot := h.recallOffline(request)
		return client.Advice{Patterns: lessons}, errors.Join(err, errSnapshot)
	}

	// A briefing bears on every turn of its context.
	if request.Briefing > 0 {
		_, err := h.memory.Add(briefingNote, advice.RecallID)
		return advice, err
	}
	return advice, h.note(entry{RecallID: advice.RecallID})
}

// tell words the lessons that this context has not heard yet.
func (h *Hook) tell(ctx context.Context, request client.RecallRequest) (string, error) {
	advice, errRecall := h.recall(ctx, request)

	room := maxAdviceBytes
	if request.Briefing > 0 {
		room = maxBriefingBytes
	}

	unheard := model.Filter(advice.Patterns, func(l client.Pattern) bool { return !h.memory.Has(toldNote, l.ID) })
	unheard, err := addEach(h.memory, toldNote, fitting(unheard, room))
	return recall.Text(unheard, transcript.Tag), errors.Join(errRecall, err)
}

// fitting returns the best lessons whose text fits in some bytes. The others are not noted as told, and so can come up later.
func fitting(lessons []client.Pattern, room int) (fit []client.Pattern) {
	for _, l := range lessons {
		if len(recall.Text(append(fit, l), transcript.Tag)) <= room {
			fit = append(fit, l)
		}
	}
	return fit
}

func (h *Hook) brief(ctx context.Context) (string, error) {
	var errForget error
	if h.event.IsEmptied {
		errForget = h.forgetContext()
	}

	if h.Agent.BriefsWithPrompt {
		_, err := h.memory.Add(briefingDueNote, "")
		return "", errors.Join(errForget, err)
	}

	briefing, err := h.giveBriefing(ctx)
	return briefing, errors.Join(errForget, err)
}

func (h *Hook) giveBriefing(ctx context.Context) (string, error) {
	if err := h.memory.Remove(briefingDueNote, ""); err != nil || h.Settings.Hooks.BriefingTokens == 0 {
		return "", err
	}

	briefing, err := h.tell(ctx, client.RecallRequest{Briefing: h.Settings.Hooks.BriefingTokens})
	return withRememberLine(h, briefing), err
}

// forgetContext follows a compaction, after which the agent may have lost anything that it was told.
func (h *Hook) forgetContext() error {
	errClear := h.memory.Clear(toldNote, stoppedNote)
	_, err := h.memory.Add(briefingDueNote, "")
	return errors.Join(errClear, err)
}

// dueBriefing returns the briefing if it was held back, or if a compaction has come since the last one.
func (h *Hook) dueBriefing(ctx context.Context) (string, error) {
	if h.event.Compactions > 0 {
		isNew, err := h.memory.Add(compactionNote, fmt.Sprint(h.event.Compactions))
		if isNew {
			err = h.forgetContext()
		}
		if err != nil {
			return "", err
		}
	}

	if !h.memory.Has(briefingDueNote, "") {
		return "", nil
	}
	return h.giveBriefing(ctx)
}

func (h *Hook) adviseOnTask(ctx context.Context) (string, error) {
	briefing, errBriefing := h.dueBriefing(ctx)
	if strings.TrimSpace(h.event.Prompt) == "" || transcript.IsNotification(h.event.Prompt) {
		return briefing, errBriefing
	}

	task := map[string]any{"task": redact.Shorten(h.event.Prompt, maxPrompt)}
	advice, err := h.tell(ctx, client.RecallRequest{K: lessonsOnTask, Input: task})
	return paragraphs(briefing, advice), errors.Join(errBriefing, err)
}

func (h *Hook) adviseOnResult(ctx context.Context) (string, error) {
	briefing, errBriefing := h.dueBriefing(ctx)

	step := h.event.Step
	if step.Error == "" && step.Output == nil {
		return briefing, errBriefing
	}

	request := client.RecallRequest{K: lessonsOnCall, Error: step.Error, ErrorOnly: true}
	if step.Action != "" {
		request.Step = &step
	}

	// A step whose output shows no failure would be taken for one that is about to be made.
	if recall.QueryOf(request).Error == "" {
		return briefing, errBriefing
	}

	advice, err := h.tell(ctx, request)
	return paragraphs(briefing, advice), errors.Join(errBriefing, err)
}

// reasonToStop stops a call at most once for each lesson, and never stops the same call twice.
func (h *Hook) reasonToStop(ctx context.Context) (string, error) {
	call := model.Hash(h.event.Step.Action, fmt.Sprint(h.event.Step.Input))
	if !h.Settings.Hooks.StopCalls || h.memory.Has(stoppedNote, call) {
		return "", nil
	}

	advice, errRecall := h.recall(ctx, client.RecallRequest{K: lessonsOnCall, Step: &h.event.Step})
	lessons, err := addEach(h.memory, stoppedNote, advice.Patterns)
	if err == nil && len(lessons) > 0 {
		_, err = h.memory.Add(stoppedNote, call)
	}

	// If the stop could not be noted, the call runs. Otherwise it would be stopped again at every try.
	if err != nil || len(lessons) == 0 {
		return "", errors.Join(errRecall, err)
	}

	unheard, err := addEach(h.memory, toldNote, lessons)
	return stopReason(lessons, unheard), errors.Join(errRecall, err)
}

// stopReason only points to the lessons that the agent has heard already.
func stopReason(lessons, unheard []client.Pattern) string {
	lines := []string{stopOpening}
	for _, l := range lessons {
		if slices.ContainsFunc(unheard, func(other client.Pattern) bool { return other.ID == l.ID }) {
			continue
		}

		line := "See the earlier note " + transcript.Tag(l.ID)
		if len(l.Actions) > 0 {
			line += ", which has " + mining.Code(strings.Join(l.Actions, "; "))
		}
		lines = append(lines, line+".")
	}

	return strings.TrimSpace(strings.Join(append(lines, recall.Text(unheard, transcript.Tag)), "\n"))
}

func paragraphs(texts ...string) string { return strings.Join(model.Without(texts, ""), "\n\n") }

// addEach notes lessons, and returns those that were not known to be noted before.
func addEach(m agent.Notes, kind agent.NoteKind, lessons []client.Pattern) (fresh []client.Pattern, problems error) {
	for _, l := range lessons {
		isNew, err := m.Add(kind, l.ID)
		if isNew || err != nil {
			fresh = append(fresh, l)
		}
		problems = errors.Join(problems, err)
	}
	return fresh, problems
}
