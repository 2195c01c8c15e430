package hook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
)

// slowFor is how long runs may wait in the spool before a server that only answers late counts as away.
const slowFor = 10 * time.Minute

// contact is how one event's requests went.
type contact struct {
	// deadline is set by the first request.
	deadline time.Time
	answered bool
	failure  error
}

// ask makes a request within what is left of the event's patience.
func (h *Hook) ask(ctx context.Context, request func(context.Context) error) error {
	if h.contact.deadline.IsZero() {
		h.contact.deadline = time.Now().Add(h.Settings.Hooks.Patience)
	}
	ctx, cancel := context.WithDeadline(ctx, h.contact.deadline)
	defer cancel()

	err := request(ctx)
	if err == nil {
		h.contact.answered = true
	} else if h.contact.failure == nil {
		h.contact.failure = err
	}
	return err
}

// noticeOfAbsence tells the user that the server is away, once for each absence, at a moment when they are looking.
func (h *Hook) noticeOfAbsence() (string, error) {
	notes := agent.Notes(h.dir())
	const absenceNote agent.NoteKind = "absence"

	if h.contact.answered {
		return "", notes.Remove(absenceNote, "told")
	}

	if h.contact.failure == nil || !h.event.IsUserLooking() {
		return "", nil
	}

	if errors.Is(h.contact.failure, context.DeadlineExceeded) {
		waiting, err := agent.List(spoolDir(h))
		if err != nil || len(waiting) == 0 || time.Since(waiting[0].ModTime()) < slowFor {
			return "", err
		}
	}

	if isNew, err := notes.Add(absenceNote, "told"); !isNew {
		return "", err
	}
	return absenceText(h.API.URL, h.contact.failure), nil
}

func absenceText(server string, failure error) string {
	const meanwhile = "Until then your work is kept on this machine, and nothing new is learned."

	refusal, refused := errors.AsType[*client.Error](failure)
	switch {
	case refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden):
		return fmt.Sprintf("Nightlearn at %s refuses this agent. Set NIGHTLEARN_TOKEN where the agent starts. %s", server, meanwhile)
	case refused || errors.Is(failure, context.DeadlineExceeded):
		return fmt.Sprintf("Nightlearn at %s is not answering as it should. `nightlearn doctor` says why. %s", server, meanwhile)
	default:
		return fmt.Sprintf("Nightlearn is not running at %s. `nightlearn service install` starts it, now and after each reboot. %s", server, meanwhile)
	}
}

// noticeOfLoss keeps the loss among an event's problems, if there is one, and returns the latest that the user has not been told of.
// The end of a turn is no moment at which every agent shows a message, so it waits for the next prompt.
func (h *Hook) noticeOfLoss(problems error) (string, error) {
	path := filepath.Join(h.dir(), "loss.txt")
	if lost, isLost := errors.AsType[agent.Loss](problems); isLost {
		if err := WriteState(path, fmt.Appendf(nil, "Nightlearn did not record a turn of %s: %v.", h.Agent.Title, lost)); err != nil {
			return "", err
		}
	}
	if !h.event.IsUserLooking() {
		return "", nil
	}

	notice, err := os.ReadFile(path)
	if err != nil {
		return "", agent.UnlessGone(err)
	}
	return string(notice), agent.UnlessGone(os.Remove(path))
}
