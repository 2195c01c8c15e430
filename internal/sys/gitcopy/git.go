// Package gitcopy reads a user's repository, and makes copies of it for agents to work in.
//
// A copy is a repository of its own, and not a worktree. So it shares no objects, branches or hooks with the user's,
// has no remote to push to, and holds nothing that came after its commit.
package gitcopy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

// The author of Nightlearn's commits. The domain is reserved, so the address is nobody's.
const authorName, authorEmail = "Nightlearn", "nightlearn@nightlearn.invalid"

// plainGit turns off whatever in the user's settings would run programs, wait for a person or change files on their way.
var plainGit = []string{
	"--literal-pathspecs",
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.autocrlf=false", "-c", "core.splitIndex=false",
	"-c", "commit.gpgSign=false", "-c", "log.showSignature=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	"-c", "apply.whitespace=nowarn", "-c", "protocol.version=2", "-c", "protocol.file.allow=always",
}

var plainVariables = []string{
	"GIT_AUTHOR_NAME=" + authorName, "GIT_AUTHOR_EMAIL=" + authorEmail, "GIT_COMMITTER_NAME=" + authorName, "GIT_COMMITTER_EMAIL=" + authorEmail,
	"GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=1", "GIT_OPTIONAL_LOCKS=0",
}

// placeVariables would send git to another repository than the one that is meant.
var placeVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}

// git runs git in one place.
type git struct {
	dir       string
	variables []string
	hold      *os.File
}

func (g git) run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	inherited := model.Filter(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(placeVariables, name)
	})

	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat(plainGit, args)...)
	cmd.Dir = g.dir
	cmd.Env = slices.Concat(inherited, plainVariables, g.variables)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &complaint
	if g.hold != nil {
		cmd.ExtraFiles = []*os.File{g.hold}
	}

	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, model.Shorten(strings.TrimSpace(complaint.String()), 500))
	}
	return output, nil
}

func (g git) do(ctx context.Context, args ...string) error {
	_, err := g.run(ctx, nil, args...)
	return err
}

// line returns the one line that a command prints.
func (g git) line(ctx context.Context, input []byte, args ...string) (string, error) {
	output, err := g.run(ctx, input, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

// paths returns what a command prints with -z.
func (g git) paths(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.run(ctx, nil, args...)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), err
}

func joinPaths(paths []string) []byte { return []byte(strings.Join(paths, "\x00") + "\x00") }
