package gitcopy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Repository is a user's repository. Only CreateBranch writes to it.
type Repository struct {
	// Root is its top folder. Paths of files are relative to that.
	Root string
	// Prefix is the folder within it that was opened: empty, or ending in a slash.
	Prefix string

	git git
}

// RootOf returns the top folder of the repository around a folder, or "" if there is none.
func RootOf(dir string) string {
	for dir, err := filepath.Abs(dir); err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return ""
}

// Open finds the repository around a folder.
func Open(ctx context.Context, dir string) (*Repository, error) {
	output, err := git{dir: dir}.line(ctx, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "%s cannot be read as a git repository: %w", dir, err)
	}

	root, prefix, _ := strings.Cut(output, "\n")
	return &Repository{Root: root, Prefix: prefix, git: git{dir: root}}, nil
}

// Head returns the commit that is checked out.
func (r *Repository) Head(ctx context.Context) (string, error) {
	commit, err := r.git.line(ctx, nil, "rev-parse", "--verify", "HEAD^{commit}")
	if err != nil {
		return "", model.Errorf(model.ErrInvalid, "%s has no commit yet: %w", r.Root, err)
	}
	return commit, nil
}

// Commit is one step of the history.
type Commit struct {
	Hash string
	// Parent is empty for the first commit, and at the end of a shallow clone.
	Parent  string
	Time    time.Time
	Message string
	Files   []wire.ChangedFile
}

// Log returns the latest commits, up to a given one, that changed something under the prefix, without merges, newest first.
func (r *Repository) Log(ctx context.Context, from string, most int) ([]Commit, error) {
	// Neither a message nor a path can hold a NUL, so two in a row, before a hash, can only start a commit.
	output, err := r.git.run(ctx, nil, "log", "--no-merges", "--no-renames", "--no-notes", "--no-color", "--full-diff", "--numstat", "-z",
		"--encoding=UTF-8", "--format=%x00%x00%H %at %P%x00%B", "--max-count="+strconv.Itoa(most), from, "--", "./"+r.Prefix)
	if err != nil {
		return nil, err
	}

	var commits []Commit
	for entry := range strings.SplitSeq(string(output), "\x00\x00\x00") {
		header, rest, _ := strings.Cut(strings.TrimLeft(entry, "\x00"), "\x00")
		if header == "" {
			continue
		}

		commit, err := readCommit(header, rest)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}

	return commits, nil
}

func readCommit(header, rest string) (Commit, error) {
	words := strings.SplitN(header, " ", 3)
	if len(words) < 3 {
		return Commit{}, fmt.Errorf("git log printed %q in place of a commit", model.Shorten(header, 80))
	}
	seconds, err := strconv.ParseInt(words[1], 10, 64)
	if err != nil {
		return Commit{}, fmt.Errorf("the time of commit %s: %w", words[0], err)
	}

	message, changes, _ := strings.Cut(rest, "\x00")
	return Commit{
		Hash: words[0], Parent: words[2], Time: time.Unix(seconds, 0).UTC(),
		Message: strings.ToValidUTF8(strings.TrimSpace(message), "\ufffd"), Files: readNumstat(changes),
	}, nil
}

// readNumstat reads the output of --numstat -z. A binary file has no lines to count.
func readNumstat(text string) (files []wire.ChangedFile) {
	for entry := range strings.SplitSeq(text, "\x00") {
		fields := strings.SplitN(strings.TrimPrefix(entry, "\n"), "\t", 3)
		if len(fields) < 3 {
			continue
		}

		added, _ := strconv.Atoi(fields[0])
		removed, _ := strconv.Atoi(fields[1])
		files = append(files, wire.ChangedFile{Path: fields[2], Added: added, Removed: removed})
	}
	return files
}

// Diff returns what a commit changed in some files, as a patch.
func (r *Repository) Diff(ctx context.Context, commit string, paths []string) ([]byte, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	return r.git.run(ctx, nil, append([]string{"diff-tree", "-r", "--patch", "--binary", "--no-renames", commit + "^", commit, "--"}, paths...)...)
}

// HasBranch reports whether a local branch exists.
func (r *Repository) HasBranch(ctx context.Context, name string) (bool, error) {
	found, err := r.git.line(ctx, nil, "for-each-ref", "--format=%(refname)", "refs/heads/"+name)
	return found != "", err
}

// NewBranch is a patch on a commit, to be kept under a name.
type NewBranch struct {
	Name, Base, Message string
	Patch               []byte
}

// CreateBranch adds a branch with one commit, and returns that commit and its files. It leaves the checkout, the index and all
// other branches alone. Asking again gives the same commit, and a branch of that name with other content is an error.
func (r *Repository) CreateBranch(ctx context.Context, b NewBranch) (commit string, files []wire.ChangedFile, err error) {
	tree, err := r.patchedTree(ctx, b.Base, b.Patch)
	if err != nil {
		return "", nil, err
	}

	commit, err = r.branchWith(ctx, b, tree)
	if err != nil {
		return "", nil, err
	}

	changes, err := r.git.run(ctx, nil, "diff-tree", "-r", "--numstat", "-z", "--no-renames", b.Base, commit)
	return commit, readNumstat(string(changes)), err
}

func (r *Repository) patchedTree(ctx context.Context, base string, patch []byte) (tree string, err error) {
	dir, err := os.MkdirTemp("", "nightlearn-index-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	aside := git{dir: r.Root, variables: []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}}
	if err := aside.do(ctx, "read-tree", base); err != nil {
		return "", err
	}
	if _, err := aside.run(ctx, patch, "apply", "--cached"); err != nil {
		return "", err
	}
	return aside.line(ctx, nil, "write-tree")
}

func (r *Repository) branchWith(ctx context.Context, b NewBranch, tree string) (commit string, err error) {
	ref := "refs/heads/" + b.Name
	existing, err := r.git.line(ctx, nil, "for-each-ref", "--format=%(objectname) %(tree)", ref)
	if err != nil {
		return "", err
	}
	if commit, itsTree, exists := strings.Cut(existing, " "); exists {
		if itsTree != tree {
			return "", model.Errorf(model.ErrConflict, "%s already has a branch %s, with other content", r.Root, b.Name)
		}
		return commit, nil
	}

	commit, err = r.git.line(ctx, []byte(b.Message), "commit-tree", "-p", b.Base, tree)
	if err != nil {
		return "", err
	}
	// With an empty old value, git refuses to move a branch that exists.
	return commit, r.git.do(ctx, "update-ref", ref, commit, "")
}
