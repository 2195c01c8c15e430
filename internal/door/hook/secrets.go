package hook

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// withoutKnownSecrets hides, in the turns at the end of a transcript, the secrets that its earlier turns have shown.
// If these turns show a new one, it also returns the earlier turns that were handed in with it.
func (h *Hook) withoutKnownSecrets(turns []*transcript.Turn) ([]*transcript.Turn, error) {
	notes := agent.Notes(filepath.Join(h.dir(), "contexts", model.Hash(h.event.Conversation, "")))

	var known redact.Known
	noted, problems := notes.Values(secretNote)
	for _, fingerprint := range noted {
		problems = errors.Join(problems, known.Restore(fingerprint))
	}

	hasNew := false
	for _, turn := range turns {
		known.Merge(turn.Secrets)
	}
	for _, fingerprint := range model.Without(known.Fingerprints(), noted...) {
		_, err := notes.Add(secretNote, fingerprint)
		problems = errors.Join(problems, err)
		hasNew = true
	}

	if hasNew {
		all, err := h.Agent.Turns(h.event, 0)
		problems = errors.Join(problems, err)

		earlier := model.Filter(all, func(turn *transcript.Turn) bool {
			isLatest := slices.ContainsFunc(turns, func(other *transcript.Turn) bool { return other.ID == turn.ID })
			return turn.Err == nil && turn.Prompted && !isLatest && (capture.HideInTurn(&turn.Record, &known) || turn.HadSecret)
		})
		turns = append(earlier, turns...)
	}

	for _, turn := range turns {
		if capture.HideInTurn(&turn.Record, &known) || turn.HadSecret {
			turn.Amended = true
		}
	}
	return turns, problems
}
