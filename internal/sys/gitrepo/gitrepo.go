// Package gitrepo finds the git repository around a folder, and what all its clones have in common.
package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var unsafe = lazyregexp.New(`[^a-z0-9._-]+`)

// Around returns the working tree around a folder, and the main tree of its repository. They differ in a worktree.
// The folder itself need not exist any more.
func Around(dir string) (tree, main string, found bool) {
	if !filepath.IsAbs(dir) {
		return "", "", false
	}

	for dir = filepath.Clean(dir); ; dir = filepath.Dir(dir) {
		if main, found := mainTree(dir); found {
			return dir, main, true
		}
		if dir == filepath.Dir(dir) {
			return "", "", false
		}
	}
}

// RealPath resolves the links in as much of a path as still exists.
func RealPath(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}

	path = filepath.Clean(path)
	if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// Name makes a project name of a path or a remote. It ends in a hash, so that two repositories of one name are two projects.
func Name(location string) string { return NameFor(location, location) }

// NameFor takes the readable part of a name from a location, and the hash from something else that identifies the repository.
func NameFor(location, identity string) string {
	base := location[strings.LastIndexAny(location, `/\`)+1:]
	slug := strings.Trim(unsafe.ReplaceAllString(strings.ToLower(base), "-"), "-.")
	return cmp.Or(slug[:min(len(slug), 48)], "repo") + "-" + model.Hash(identity)[:6]
}

// mainTree reads git's own files, since a hook has no time to start git.
func mainTree(dir string) (root string, found bool) {
	marker := filepath.Join(dir, ".git")
	if _, err := os.Stat(marker); err != nil {
		return "", false
	}

	// In a worktree, .git is a file that points to a folder that in turn points to the shared one.
	if own, linked := follow(marker, "gitdir:"); linked {
		if shared, linked := follow(filepath.Join(own, "commondir"), ""); linked {
			dir = strings.TrimSuffix(shared, string(filepath.Separator)+".git")
		}
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir, true
}

func follow(file, prefix string) (target string, linked bool) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", false
	}

	target = strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), true
}

// Within returns a file's path inside the repository or worktree around it, or its name alone if there is none.
func Within(file string) string {
	tree, _, found := Around(filepath.Dir(file))
	if !found {
		return filepath.Base(file)
	}
	return filepath.ToSlash(strings.TrimPrefix(file[len(tree):], string(filepath.Separator)))
}
