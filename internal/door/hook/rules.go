package hook

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/door/enforce"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// followFor is the time that the start of a conversation gives to following the instruction files. What is left over is sent with the next.
const followFor = 2 * time.Second

func journalsDir(h *Hook) string { return filepath.Join(h.dir(), "journals") }

// guardOf always returns a guard, if only one without rules.
func guardOf(h *Hook) (*enforce.Guard, error) {
	lessons, errSnapshot := h.readSnapshot()
	if !h.Settings.Hooks.StopCalls {
		lessons = nil
	}

	journal := filepath.Join(journalsDir(h), model.Hash(h.event.Conversation))
	guard, err := enforce.New(lessons, h.Agent.Name, h.event.Dir, cmp.Or(h.place.Tree, h.event.Dir), journal)
	return guard, errors.Join(errSnapshot, err)
}

// beginGuardedTurn returns what the agent must be told of its last turn.
func beginGuardedTurn(ctx context.Context, h *Hook) (string, error) {
	if h.event.IsSubagent() || transcript.IsNotification(h.event.Prompt) {
		return "", nil
	}

	// A rule that was accepted since the last turn holds in this one.
	errRefresh := h.refreshSnapshot(ctx)
	guard, errGuard := guardOf(h)
	reminder, err := guard.BeginTurn(h.event.Prompt)
	return reminder, errors.Join(errRefresh, errGuard, err)
}

func ruleAgainstCall(h *Hook) (reason string, err error) {
	guard, errGuard := guardOf(h)

	step, call := h.event.Step, h.event.Call()
	step.AddedLines = capture.AddedLines(call.Tool, transcript.Arguments(call.Input))
	reason, err = guard.BeforeCall(step)
	return reason, errors.Join(errGuard, err)
}

func noteCall(h *Hook) error {
	guard, err := guardOf(h)
	return errors.Join(err, guard.AfterCall(h.event.Step))
}

// ruleAgainstEnding leaves what a subagent owes to the agent that started it.
func ruleAgainstEnding(h *Hook) (reason string, err error) {
	if h.event.Moment != agent.TurnEnd || h.event.IsSubagent() || h.event.IsInterruption {
		return "", nil
	}

	guard, errGuard := guardOf(h)
	reason, err = guard.EndTurn(!h.Agent.EndsUnasked)
	return reason, errors.Join(errGuard, err)
}

// noteCatches gives a turn the breaches that were found in it and in its subagents.
func noteCatches(h *Hook, turn *transcript.Turn) error {
	if h.event.IsSubagent() {
		return nil
	}

	guard, err := guardOf(h)
	turn.Context.Catches = guard.Catches()
	return err
}

// followInstructions imports the instruction files that have changed. A worktree's are one branch's, and so are left alone.
func followInstructions(ctx context.Context, h *Hook) error {
	if h.event.Moment != agent.ContextStart || h.event.IsSubagent() || !h.contact.answered || h.place.Tree == "" || h.place.Tree != h.place.Main {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, followFor)
	defer cancel()

	repository, err := instruction.Open(ctx, h.place.Tree)
	if err != nil {
		return err
	}
	_, err = repository.Follow(ctx, h.in(h.project), false)

	// An agent's token on a team's server may not change rules.
	if refusal, isRefused := errors.AsType[*client.Error](err); isRefused && refusal.Status == http.StatusForbidden {
		return nil
	}
	return err
}
