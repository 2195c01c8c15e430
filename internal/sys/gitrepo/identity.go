package gitrepo

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// scpLike is git's short form of an SSH address, such as git@example.com:team/app.git.
var scpLike = lazyregexp.New(`^(?:[^@/]+@)?([^:/]+):(.+)$`)

// PlainRemote reduces a remote's address to its host and path, which are the same over SSH and HTTPS.
// It returns "" for a folder on this machine.
func PlainRemote(address string) string {
	var host, path string
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		host = parsed.Hostname()
		path = parsed.Path
	} else if parts := scpLike.FindStringSubmatch(address); parts != nil && !strings.Contains(address, "://") {
		host, path = parts[1], parts[2]
	}
	if host == "" {
		return ""
	}

	// Hosts that serve SSH under a name of its own put "ssh." before their usual one.
	host = strings.TrimPrefix(strings.TrimPrefix(host, "ssh."), "altssh.")
	return strings.ToLower(host + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git"))
}

// Remote returns the plain form of a working tree's origin, else of its first remote, else "".
func Remote(ctx context.Context, tree string) (string, error) {
	listing, err := git(ctx, tree, "remote", "--verbose")

	var first string
	for line := range strings.Lines(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		address, _, isFetch := strings.Cut(rest, " (fetch)")

		switch remote := PlainRemote(address); {
		case !isFetch || remote == "":
		case name == "origin":
			return remote, nil
		case first == "":
			first = remote
		}
	}

	return first, err
}

// FirstCommit returns the commit that the checked-out branch began with, or "" if it has none.
func FirstCommit(ctx context.Context, tree string) (string, error) {
	return git(ctx, tree, "rev-list", "--max-parents=0", "--first-parent", "--max-count=1", "HEAD", "--")
}

// HasCommit reports whether a repository holds a commit.
func HasCommit(ctx context.Context, tree, commit string) (bool, error) {
	kind, err := git(ctx, tree, "cat-file", "-t", "--end-of-options", commit)
	return kind == "commit", err
}

// git returns "" if git is absent or has no answer, as for a repository without commits. Only being cut short is an error.
func git(ctx context.Context, tree string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", filepath.Join(tree, ".git")}, args...)...)
	// A partial clone would otherwise ask its remote for a commit that it lacks.
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1")

	output, err := cmd.Output()
	if _, refused := errors.AsType[*exec.ExitError](err); refused || errors.Is(err, exec.ErrNotFound) {
		return "", ctx.Err()
	}
	return strings.TrimSpace(string(output)), err
}
