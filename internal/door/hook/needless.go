package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
)

// This file finds the lessons that only the hook can know to be needless, since only it sees the agent's own checkout.

// maxInstructionBytes bounds an instruction file that is read.
const maxInstructionBytes = 1 << 20

// needless returns the ids of the lessons that rely on something which this checkout lacks. Before any call is made,
// it adds those that the agent's instruction files have. A stop or an answer to an error shows that those were not enough.
func (h *Hook) needless(request client.RecallRequest) (ids []string, err error) {
	lessons, err := h.readSnapshot()
	if err != nil || len(lessons) == 0 {
		return nil, err
	}

	var instructions recall.Instructions
	if request.Step == nil && request.Error == "" {
		instructions, err = h.instructions()
	}

	checkout, errOpen := h.openCheckout()
	if checkout != nil {
		defer func() { err = errors.Join(err, checkout.Close()) }()
	}

	for _, l := range lessons {
		gone := ""
		if checkout != nil && !l.Pinned {
			var errGone error
			gone, errGone = backtest.Gone(l, checkout.FS())
			err = errors.Join(err, errGone)
		}
		if gone != "" || instructions.Say(l) {
			ids = append(ids, l.ID)
		}
	}
	return ids, errors.Join(err, errOpen)
}

// openCheckout returns nil outside any repository, and in one that has since been removed.
func (h *Hook) openCheckout() (*os.Root, error) {
	if h.place.Tree == "" || !agent.Exists(h.place.Tree) {
		return nil, nil
	}
	return os.OpenRoot(h.place.Tree)
}

// instructions reads the files that the agent loads by itself: the user's own, and those from its folder up to the repository's top.
func (h *Hook) instructions() (recall.Instructions, error) {
	userHome, problems := os.UserHomeDir()

	folders := []string{h.Agent.Folder(userHome)}
	for dir := filepath.Clean(h.event.Dir); filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
		if h.place.Tree == "" || !strings.HasPrefix(dir, h.place.Tree+string(filepath.Separator)) {
			break
		}
	}

	var texts []string
	read := func(path string) string {
		text, err := readInstructionFile(path)
		problems = errors.Join(problems, err)
		texts = append(texts, text)
		return text
	}

	for _, folder := range folders {
		for _, name := range h.Agent.InstructionFiles {
			path := filepath.Join(folder, name)
			for _, reference := range rule.References(read(path)) {
				read(filepath.Join(filepath.Dir(path), reference))
			}
		}
	}
	return recall.NewInstructions(texts...), problems
}

// readInstructionFile returns nothing for a file that is absent, or that no agent would load.
func readInstructionFile(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() > maxInstructionBytes) {
		return "", nil
	}

	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the instruction file: %w", err)
	}
	return text.Decode(content), nil
}
