package agents

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// loss is an error that says that a turn was not recorded. Nobody reads a hook's errors, so the user is told of these.
type loss struct{ error }

func (l loss) Unwrap() error { return l.error }

// noticeOfLoss keeps the loss among an event's problems, if there is one, and returns the latest that the user has not been told of.
// The end of a turn is no moment at which every agent shows a message, so it waits for the next prompt.
func (h *Hook) noticeOfLoss(problems error) (string, error) {
	path := filepath.Join(h.dir(), "loss.txt")
	if lost, isLost := errors.AsType[loss](problems); isLost {
		if err := writeState(path, fmt.Appendf(nil, "Nightlearn did not record a turn of %s: %v.", h.Agent.Title, lost)); err != nil {
			return "", err
		}
	}
	if !h.event.isUserLooking() {
		return "", nil
	}

	notice, err := os.ReadFile(path)
	if err != nil {
		return "", unlessGone(err)
	}
	return string(notice), unlessGone(os.Remove(path))
}
