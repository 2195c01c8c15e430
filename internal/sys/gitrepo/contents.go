package gitrepo

import (
	"context"
	"os"
	"path/filepath"
	"strings"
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
