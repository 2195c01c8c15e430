package gitrepo

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// scpLike is git's short form of an SSH address, such as git@example.com:team/app.git.
var scpLike = lazyregexp.New(`^(?:[^@/]+@)?([^:/]+):(.+)$`)

// PlainRemote reduces a remote's address to its host and path, which are the same over SSH and HTTPS.
// It returns "" for a folder on this machine.
func PlainRemote(address string) string { return SSHHosts{}.Remote(address) }

func splitAddress(address string) (host, path string, isSSH bool) {
	if parsed, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		return parsed.Hostname(), parsed.Path, strings.Contains(parsed.Scheme, "ssh")
	}
	if parts := scpLike.FindStringSubmatch(address); parts != nil && !strings.Contains(address, "://") {
		return parts[1], parts[2], true
	}
	return "", "", false
}

func plain(host, path string) string {
	if host == "" {
		return ""
	}

	// Hosts that serve SSH under a name of its own put "ssh." before their usual one.
	host = strings.TrimPrefix(strings.TrimPrefix(host, "ssh."), "altssh.")
	return strings.ToLower(host + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git"))
}

// Origin returns the address of a working tree's origin, else of its first remote on another machine, else "".
// Used is the address after git's url.insteadOf settings, and written the one before.
func Origin(ctx context.Context, tree string) (used, written string, err error) {
	names, addresses, err := listRemotes(ctx, tree)
	if err != nil || len(names) == 0 {
		return "", "", err
	}

	at := max(0, slices.Index(names, "origin"))
	all, err := git(ctx, tree, "config", "--get-all", "remote."+names[at]+".url")
	written, _, _ = strings.Cut(all, "\n")
	return addresses[at], written, err
}

// Remotes returns the addresses of all of a working tree's remotes on other machines.
func Remotes(ctx context.Context, tree string) ([]string, error) {
	_, addresses, err := listRemotes(ctx, tree)
	return addresses, err
}

func listRemotes(ctx context.Context, tree string) (names, addresses []string, err error) {
	listing, err := git(ctx, tree, "remote", "--verbose")
	for line := range strings.Lines(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		if address, _, isFetch := strings.Cut(rest, " (fetch)"); isFetch && PlainRemote(address) != "" {
			names = append(names, name)
			addresses = append(addresses, address)
		}
	}
	return names, addresses, err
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
	return gitReading(ctx, tree, "", args...)
}

func gitReading(ctx context.Context, tree, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", filepath.Join(tree, ".git")}, args...)...)
	// A partial clone would otherwise ask its remote for a commit that it lacks.
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1")
	cmd.Stdin = strings.NewReader(input)

	output, err := cmd.Output()
	if _, refused := errors.AsType[*exec.ExitError](err); refused || errors.Is(err, exec.ErrNotFound) {
		return "", ctx.Err()
	}
	return strings.TrimSpace(string(output)), err
}
