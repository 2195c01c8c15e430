package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Capture says what is never recorded. Each entry may have the wildcards * and ?.
type Capture struct {
	ExcludeProjects []string `yaml:"excludeProjects"`
	// ExcludeFolders are absolute, or start with ~/. Each covers what is under it.
	ExcludeFolders []string `yaml:"excludeFolders"`
}

// Excludes reports whether work in a project, or in a folder if that is known, is not to be recorded.
func (c Capture) Excludes(project, folder string) bool {
	if slices.ContainsFunc(c.ExcludeProjects, func(pattern string) bool { return matches(pattern, project) }) {
		return true
	}

	for _, pattern := range c.ExcludeFolders {
		pattern = path.Clean(withHome(pattern))
		for dir := path.Clean(folder); path.IsAbs(dir); dir = path.Dir(dir) {
			if matches(pattern, dir) {
				return true
			}
			if dir == "/" {
				break
			}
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
