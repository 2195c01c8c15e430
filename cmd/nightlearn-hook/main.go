// Nightlearn-hook is a quick front for `nightlearn`, for the hooks that run on every tool call.
//
// It takes the same arguments, ends at once if an event needs no answer, and otherwise hands over to the nightlearn beside it.
package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/internal/agent/gate"
)

// A hook always exits 0, since an agent takes any other status for a verdict on its call.
func main() {
	if err := run(os.Args[1:]); err != nil {
		println("nightlearn-hook:", err.Error())
	}
}

func run(args []string) error {
	payload, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if gate.NeedsNoAnswer(homeOf(args), payload) {
		return nil
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}

	full := exec.Command(filepath.Join(filepath.Dir(self), "nightlearn"), args...) //nolint:noctx // The full hook has its own time limit.
	full.Stdin = bytes.NewReader(payload)
	full.Stdout = os.Stdout
	full.Stderr = os.Stderr
	return full.Run()
}

func homeOf(args []string) string {
	if i := slices.Index(args, "--home"); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	if home := os.Getenv("NIGHTLEARN_HOME"); home != "" {
		return home
	}
	return filepath.Join(os.Getenv("HOME"), ".nightlearn")
}
