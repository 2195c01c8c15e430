package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/agent"
)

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
