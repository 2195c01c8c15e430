package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

const (
	// HookSeconds is the agent's own limit on the hook, far above what it takes.
	HookSeconds = 5
	// QuickHook is the small program that is used for the hooks if it stands beside the main one.
	QuickHook            = "nightlearn-hook"
	createdNote NoteKind = "created"
)

// Setup says how an agent is to call Nightlearn.
type Setup struct {
	UserHome string
	// Home is Nightlearn's own folder.
	Home    string
	Program string
	// Flags go to the hook and to the MCP server.
	Flags []string
	// UsesToken says that the server is called with a token.
	UsesToken bool
	// Repository is the one that the user is in, if any.
	Repository string
	// AllTools gives the agent every MCP tool.
	AllTools bool
	// Remove takes Nightlearn out again.
	Remove bool
}

// HookWords returns the command line of an agent's hook.
func (s Setup) HookWords(agent string) []string {
	program := s.Program

	// The quick hook looks for the main program beside itself, under its usual name.
	if quick := filepath.Join(filepath.Dir(program), QuickHook); filepath.Base(program) == "nightlearn" && Exists(quick) {
		program = quick
	}
	return slices.Concat([]string{program, "hook", agent}, s.Flags)
}

// ServerArgs returns the arguments that start the MCP server for an agent.
func (s Setup) ServerArgs(agent string) []string {
	if s.AllTools {
		return slices.Concat([]string{"mcp", "--in-folder"}, s.Flags)
	}
	return slices.Concat([]string{"mcp", "--agent", agent}, s.Flags)
}

// Edit is what connecting does to one file. A file that does not exist is given as "".
type Edit struct {
	Path  string
	Apply func(before string) (after string, err error)
	// IsOurs marks a file that holds nothing of the user's.
	IsOurs bool
}

// Change is a settings file before and after. A file whose After is empty is deleted.
type Change struct {
	Path          string
	Before, After string
}

// Plan returns the changes that connect the agent, or that disconnect it. A file that needs no change is not listed.
func (a *Agent) Plan(s Setup) ([]Change, error) {
	var changes []Change
	for _, e := range a.Edits(s) {
		change, err := s.plan(e)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; nothing was changed", e.Path, err)
		}
		if change.After != change.Before {
			changes = append(changes, change)
		}
	}

	return changes, nil
}

func (s Setup) plan(e Edit) (Change, error) {
	content, err := os.ReadFile(e.Path)
	if UnlessGone(err) != nil {
		return Change{}, err
	}
	change := Change{Path: e.Path, Before: string(content), After: string(content)}

	// The edits see plain text, and the file keeps its own kind of line ends.
	mark, plain, isEditable := text.CutMark(change.Before)
	if !isEditable {
		return change, errors.New("it is not UTF-8")
	}
	hasReturns := strings.Contains(plain, "\r\n")
	plain = strings.ReplaceAll(plain, "\r\n", "\n")

	after, err := e.Apply(plain)
	if err != nil || after == plain {
		return change, err
	}

	if bare := strings.TrimSpace(after); bare == "" || bare == "{}" {
		if e.IsOurs || s.created().Has(createdNote, model.Hash(e.Path)) {
			return Change{Path: e.Path, Before: change.Before}, nil
		}
		after = bare + "\n"
	}
	if hasReturns {
		after = strings.ReplaceAll(after, "\n", "\r\n")
	}

	change.After = mark + after
	return change, nil
}

// created remembers the files that did not exist before connecting, so that disconnecting leaves none behind.
func (s Setup) created() Notes { return Notes(filepath.Join(s.Home, "hook", "connected")) }

// Apply makes a change.
func (s Setup) Apply(change Change) error {
	if change.After == "" {
		return errors.Join(os.Remove(change.Path), s.created().Remove(createdNote, model.Hash(change.Path)))
	}

	if !Exists(change.Path) {
		if _, err := s.created().Add(createdNote, model.Hash(change.Path)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(change.Path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(change.Path, 0o600, []byte(change.After))
}
