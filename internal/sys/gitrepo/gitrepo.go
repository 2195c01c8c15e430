// Package gitrepo names the project that a folder belongs to.
package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

var unsafe = regexp.MustCompile(`[^a-z0-9._-]+`)

// Project returns the name of the git repository around a folder, or "" if there is none.
// The name ends in a hash of the repository's path, so that two folders of one name are two projects.
// Its worktrees and subfolders all give the same name, also when they have since been deleted.
func Project(dir string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	for dir = filepath.Clean(dir); ; dir = filepath.Dir(dir) {
		if root, found := mainTree(dir); found {
			return Name(root)
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// Name is the project name of a repository at a path.
func Name(root string) string {
	base := root[strings.LastIndexAny(root, `/\`)+1:]
	slug := strings.Trim(unsafe.ReplaceAllString(strings.ToLower(base), "-"), "-.")
	return cmp.Or(slug[:min(len(slug), 48)], "repo") + "-" + model.Hash(root)[:6]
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
	if target = strings.TrimSpace(strings.TrimPrefix(string(text), prefix)); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), true
}

// Within returns a file's path inside the repository or worktree around it, or its name alone if there is none.
func Within(file string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if _, found := mainTree(dir); found {
			return filepath.ToSlash(strings.TrimPrefix(file[len(dir):], string(filepath.Separator)))
		}
		if dir == filepath.Dir(dir) {
			return filepath.Base(file)
		}
	}
}
