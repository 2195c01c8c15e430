package gitrepo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Commits returns those of the hashes, which may be abbreviated, that name a commit of a repository.
func Commits(ctx context.Context, tree string, hashes []string) (map[string]bool, error) {
	kinds, err := gitReading(ctx, tree, strings.Join(hashes, "\n")+"\n", "cat-file", "--batch-check=%(objecttype)")

	found := map[string]bool{}
	for i, kind := range strings.Split(kinds, "\n") {
		if kind == "commit" && i < len(hashes) {
			found[hashes[i]] = true
		}
	}
	return found, err
}

// Branches returns the names of a repository's own branches, and of those that it has seen on its remotes.
func Branches(ctx context.Context, tree string) (map[string]bool, error) {
	refs, err := git(ctx, tree, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")

	names := map[string]bool{}
	for ref := range strings.FieldsSeq(refs) {
		name, isOwn := strings.CutPrefix(ref, "refs/heads/")
		if !isOwn {
			_, name, _ = strings.Cut(strings.TrimPrefix(ref, "refs/remotes/"), "/")
		}
		names[name] = true
	}
	return names, err
}

// Files returns the paths, from the top of the tree, of the files in the commit that is checked out.
func Files(ctx context.Context, tree string) (map[string]bool, error) {
	listing, err := git(ctx, tree, "ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")

	paths := map[string]bool{}
	for path := range strings.SplitSeq(listing, "\x00") {
		if path != "" {
			paths[path] = true
		}
	}
	return paths, err
}

// Worktrees returns the folders of the worktrees that a main tree, or a bare repository, has a record of.
// A folder that was merely deleted keeps its record until git prunes it.
func Worktrees(main string) (folders []string) {
	for _, records := range []string{filepath.Join(main, ".git", "worktrees"), filepath.Join(main, "worktrees")} {
		// Most repositories have no such folder, and one that cannot be read tells as little.
		entries, err := os.ReadDir(records)
		if err != nil {
			continue
		}

		for _, entry := range entries {
			if marker, linked := follow(filepath.Join(records, entry.Name(), "gitdir"), ""); linked {
				folders = append(folders, filepath.Dir(marker))
			}
		}
	}
	return folders
}

// WorkingFiles returns the sorted paths of the files in a working tree that git tracks, or does not ignore.
func WorkingFiles(ctx context.Context, tree string) ([]string, error) {
	listing, err := git(ctx, tree, "-C", tree, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	paths := strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// Ignored returns those of some paths that git ignores, whether or not they exist.
func Ignored(ctx context.Context, tree string, paths []string) ([]string, error) {
	listing, err := gitReading(ctx, tree, strings.Join(paths, "\x00"), "-C", tree, "check-ignore", "-z", "--stdin")
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), err
}

var blamedLine = lazyregexp.New(`(?m)^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:author.*\n){2}author-time (\d+)$`)

// LineTimes returns, by line number, when each committed line of a file was last changed. A shallow clone does not know.
func LineTimes(ctx context.Context, tree, file string) (map[int]time.Time, error) {
	if isShallow, err := git(ctx, tree, "rev-parse", "--is-shallow-repository"); isShallow != "false" {
		return nil, err
	}
	blame, err := git(ctx, tree, "-C", tree, "blame", "--line-porcelain", "--no-textconv", "-w", "-M", "--", file)

	times := map[int]time.Time{}
	for _, match := range blamedLine.FindAllStringSubmatch(blame, -1) {
		line, errLine := strconv.Atoi(match[2])
		seconds, errTime := strconv.ParseInt(match[3], 10, 64)
		if err = errors.Join(err, errLine, errTime); strings.Trim(match[1], "0") != "" {
			times[line] = time.Unix(seconds, 0).UTC()
		}
	}
	return times, err
}
