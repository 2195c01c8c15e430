package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// keepNotes is how long the notes on a conversation are kept after its last event, in case it is resumed.
const keepNotes = 14 * 24 * time.Hour

// entry is a line in the notes on a turn. Hooks of parallel tool calls append to them at once.
type entry struct {
	// Offset is the transcript's size when the turn began, or when an earlier one did that may still get a late result.
	Offset   int64  `json:"offset,omitempty"`
	RecallID string `json:"recallId,omitempty"`
	Captured bool   `json:"captured,omitempty"`
	// Unsettled says that a captured turn has a step whose result, or the user's reason for refusing it, may still come.
	Unsettled bool `json:"unsettled,omitempty"`
}

// turnNotes is what the entries on a turn add up to.
type turnNotes struct {
	offset    int64
	recallIDs []string
	isBegun   bool
	// isCaptured is false for a turn that no event has ended, as when the user interrupted it.
	isCaptured  bool
	isUnsettled bool
}

func (h *Hook) notesPath() string {
	return filepath.Join(h.dir(), "turns", model.Hash(h.event.Session, h.event.Subagent))
}

func (h *Hook) note(e entry) error {
	if err := os.MkdirAll(filepath.Dir(h.notesPath()), 0o700); err != nil {
		return err
	}

	file, err := os.OpenFile(h.notesPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(e), file.Close())
}

func (h *Hook) readNotes() (turnNotes, error) {
	content, err := os.ReadFile(h.notesPath())
	if err != nil {
		return turnNotes{}, agent.UnlessGone(err)
	}

	notes := turnNotes{isBegun: true}
	for line := range bytes.Lines(content) {
		// A crash may have cut a line off.
		var e entry
		if json.Unmarshal(line, &e) != nil {
			continue
		}

		notes.offset = max(notes.offset, e.Offset)
		notes.recallIDs = append(notes.recallIDs, e.RecallID)
		if e.Captured {
			notes.isCaptured = true
			notes.isUnsettled = e.Unsettled
		}
	}

	return notes, nil
}

func (h *Hook) beginTurn() error {
	// A notification sets the agent to work on the same turn again.
	if transcript.IsNotification(h.event.Prompt) {
		return nil
	}

	previous, errNotes := h.readNotes()
	begin := entry{Offset: previous.offset}
	if info, err := os.Stat(h.event.Transcript); err == nil && !previous.isUnsettled {
		begin.Offset = info.Size()
	}
	return errors.Join(errNotes, os.RemoveAll(h.notesPath()), h.note(begin))
}

// changedTurns returns, oldest first, the turns that are not yet handed in as they now stand:
// the last one, and earlier ones to which it added a result or a correction, or which the user rewound past.
func (h *Hook) changedTurns() ([]*transcript.Turn, error) {
	notes, err := h.readNotes()
	if err != nil || !notes.isBegun && h.event.Moment != agent.TurnEnd {
		return nil, err
	}

	turns, errRead := h.Agent.Turns(h.event, notes.offset)
	turns = slices.DeleteFunc(turns, func(turn *transcript.Turn) bool { return turn.Err != nil || !turn.Prompted })
	if len(turns) == 0 {
		return nil, errors.Join(errRead, checkTurnSize(h, notes))
	}

	turns, errSecrets := h.withoutKnownSecrets(turns)
	last := turns[len(turns)-1]
	errCatches := noteCatches(h, last)
	turns = model.Filter(turns, func(turn *transcript.Turn) bool {
		return (turn == last || turn.Amended) && !h.memory.Has(capturedNote, fingerprint(turn))
	})

	// The prompt after an interrupted turn may say why, and so belongs to it.
	wasInterrupted := h.event.Moment == agent.Prompt && !notes.isCaptured
	errNote := h.note(entry{Captured: true, Unsettled: wasInterrupted || slices.ContainsFunc(last.Steps, isUnsettled)})
	return turns, errors.Join(errRead, errSecrets, errCatches, errNote, h.quoteAdvice(last, notes))
}

// checkTurnSize returns a loss if the turn began before the part of its transcript that a hook reads.
func checkTurnSize(h *Hook, notes turnNotes) error {
	info, err := os.Stat(h.event.Transcript)
	if err != nil || info.Size()-notes.offset <= agent.MaxRead {
		return agent.UnlessGone(err)
	}
	return agent.TooLong(h.event.Transcript)
}

// fingerprint changes whenever a turn gets something that the server would take in place of what it has.
func fingerprint(turn *transcript.Turn) string {
	content, err := capture.Encode([]any{turn.Steps, turn.Outcome, turn.Execution.Input, turn.Execution.Output, turn.Context.Corrections, turn.Context.Remarks, turn.Context.Rewound, turn.Context.Catches})
	if err != nil {
		panic(err) // All of it was decoded from JSON.
	}
	return model.Hash(turn.ID, string(content))
}

// quoteAdvice joins a turn to the trials of what it asked for, and names all that its context was told.
func (h *Hook) quoteAdvice(turn *transcript.Turn, notes turnNotes) error {
	briefings, errBriefings := h.memory.Values(briefingNote)
	told, errTold := h.memory.Values(toldNote)

	turn.RecallIDs = model.Without(append(briefings, notes.recallIDs...), "")
	turn.Context.PatternsUsed = model.Set(append(told, turn.Context.PatternsUsed...)...)
	return errors.Join(errBriefings, errTold)
}

func isUnsettled(step client.Step) bool {
	awaitsOutput := step.Result == client.StepExitedZero && step.Output == nil
	return awaitsOutput || step.Result == client.StepUnknown || step.Result == client.StepRefused && step.Correction == ""
}

func (h *Hook) clearOldNotes() (problems error) {
	for _, dir := range []string{filepath.Dir(h.notesPath()), filepath.Dir(string(h.memory)), journalsDir(h), typedDir(h.dir()), gate.Folder(h.Home)} {
		all, err := agent.List(dir)
		problems = errors.Join(problems, err)

		for _, notes := range all {
			if time.Since(notes.ModTime()) > keepNotes {
				problems = errors.Join(problems, os.RemoveAll(filepath.Join(dir, notes.Name())))
			}
		}
	}
	return problems
}
