package config

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Capture says what is never recorded. Each entry may have the wildcards * and ?.
type Capture struct {
	ExcludeProjects []string `yaml:"excludeProjects"`
	// ExcludeFolders are absolute, or start with ~/. Each covers what is under it.
	ExcludeFolders []string `yaml:"excludeFolders"`
}

// Excludes reports whether work in a project, or in one of some folders, is not to be recorded.
func (c Capture) Excludes(project string, folders ...string) bool {
	return slices.ContainsFunc(c.ExcludeProjects, func(pattern string) bool { return matches(pattern, project) }) || c.excludesAny(folders)
}

func (c Capture) excludesAny(folders []string) bool {
	if len(c.ExcludeFolders) == 0 || len(folders) == 0 {
		return false
	}

	patterns := c.folderPatterns()
	return slices.ContainsFunc(folders, func(folder string) bool {
		return slices.ContainsFunc(spellingsOf(folder), func(spelling string) bool { return liesUnder(spelling, patterns) })
	})
}

// ExcludesFoldersOf reports whether a run worked in an excluded folder. It is enough that one of its steps went there.
func (c Capture) ExcludesFoldersOf(run *wire.Experience) bool {
	if len(c.ExcludeFolders) == 0 {
		return false
	}

	paths := []string{run.Context.WorkingDir}
	for _, step := range run.Steps {
		dir := cmp.Or(step.WorkingDir, run.Context.WorkingDir)
		paths = append(append(paths, dir), pathsIn(fmt.Sprint(step.Input), dir)...)
	}

	// A worktree may be gone by now, or lie on another machine.
	if root, main := run.Context.RepositoryRoot, run.Context.MainCheckout; root != "" && main != "" {
		for _, inTree := range model.Set(paths...) {
			if rest, isInTree := strings.CutPrefix(inTree+"/", root+"/"); isInTree {
				paths = append(paths, path.Join(main, rest))
			}
		}
	}
	return c.excludesAny(model.Set(paths...))
}

var pathLike = lazyregexp.New(`(?:^|[\s"'=:(\[])((?:~|\.\.)?/[^\s"';&|)\]]+)`)

// pathsIn returns the paths in a call's text that lead out of its folder.
func pathsIn(text, dir string) []string {
	var paths []string
	for _, match := range pathLike.FindAllStringSubmatch(text, -1) {
		if named := withHome(match[1]); path.IsAbs(named) {
			paths = append(paths, named)
		} else {
			paths = append(paths, path.Join(dir, named))
		}
	}
	return paths
}

// folderPatterns returns the excluded folders as they are written, and the places that those among them which are links lead to.
func (c Capture) folderPatterns() []string {
	var patterns []string
	for _, folder := range c.ExcludeFolders {
		pattern := path.Clean(withHome(folder))
		patterns = append(patterns, pattern, gitrepo.RealPath(pattern))

		// A pattern that is broken is a plain name, and has been resolved as one.
		if found, err := filepath.Glob(pattern); err == nil {
			for _, match := range found {
				patterns = append(patterns, gitrepo.RealPath(match))
			}
		}
	}
	return patterns
}

// spellingsOf returns a path as it is, with its links followed, and as it lies in its repository's main checkout.
func spellingsOf(folder string) []string {
	resolved := gitrepo.RealPath(folder)
	spellings := []string{folder, resolved}
	if tree, main, found := gitrepo.Around(resolved); found {
		spellings = append(spellings, main+strings.TrimPrefix(resolved, tree))
	}
	return spellings
}

func liesUnder(folder string, patterns []string) bool {
	for dir := path.Clean(folder); path.IsAbs(dir); dir = path.Dir(dir) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, dir) }) {
			return true
		}
		if dir == "/" {
			break
		}
	}
	return false
}

// matches takes a pattern that is broken for a plain name.
func matches(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return pattern == name || matched && err == nil
}

func withHome(folder string) string {
	rest, isInHome := strings.CutPrefix(folder, "~/")
	if home, err := os.UserHomeDir(); isInHome && err == nil {
		return filepath.Join(home, rest)
	}
	return folder
}

func (c Capture) check() error {
	for _, folder := range c.ExcludeFolders {
		if !path.IsAbs(withHome(folder)) {
			return fmt.Errorf("capture.excludeFolders: %q must be an absolute path, or start with ~/ for a user who has a home", folder)
		}
	}
	return nil
}
