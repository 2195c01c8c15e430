package placing

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// minMatchingFiles is how many of a conversation's files a repository must have for that to be a sign.
	minMatchingFiles = 3
	// minMissingFiles is how many it must lack, with none that it has, for that to speak against it.
	minMissingFiles = 5
)

// usualStems name files that many repositories have in the same place, since a language or a framework asks for them.
var usualStems = []string{
	"__init__", "__main__", "_app", "_document", "api", "app", "application", "button", "cli", "client", "config", "conftest", "constants",
	"db", "errors", "globals", "helpers", "index", "layout", "lib", "main", "middleware", "mod", "models", "package", "page", "readme", "root",
	"route", "router", "routes", "schema", "server", "settings", "setup", "style", "styles", "tsconfig", "types", "urls", "util", "utils", "views",
}

// isTelling reports whether a path from the top of a tree could tell one repository from another.
func isTelling(relative string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(relative)), ".")
	return strings.Contains(relative, "/") && !strings.HasPrefix(relative, ".") && !slices.Contains(usualStems, stem)
}

// fit says how well the files in a folder suit a repository.
type fit struct {
	// root is the top of the tree, at or above the folder, from which the repository has the most of them.
	root string
	// telling counts the files that could tell one repository from another. This one has matching of them.
	telling, matching int
}

func (r *repository) fitOf(dir string, files []string) fit {
	files = model.Filter(files, func(file string) bool { return contains(dir, file) })

	var best fit
	most := 0
	for root := dir; filepath.IsAbs(root) && root != filepath.Dir(root); root = filepath.Dir(root) {
		at := fit{root: root}
		found := 0
		for _, file := range files {
			relative, _ := within(root, file)
			if isTelling(relative) {
				at.telling++
			}
			if r.files[relative] {
				found++
			}
			if isTelling(relative) && r.files[relative] {
				at.matching++
			}
		}

		// Of two roots that fit alike, the outer one matches longer paths, which is less likely by chance.
		switch {
		case found > 0 && found >= most:
			best, most = at, found
		case root == dir:
			best.telling = at.telling
		}
	}
	return best
}

func (r *repository) hasFiles(dir string, files []string) bool {
	f := r.fitOf(dir, files)
	return f.matching >= minMatchingFiles && 2*f.matching >= f.telling
}

// lacksFiles reports whether the repository has none of a good many files, and not even the folder of any.
func (r *repository) lacksFiles(dir string, files []string) bool {
	f := r.fitOf(dir, files)
	if len(r.files) == 0 || f.matching > 0 || f.telling < minMissingFiles {
		return false
	}

	folders := map[string]bool{}
	for _, file := range files {
		if relative, isInside := within(cmp.Or(f.root, dir), file); isInside && strings.Count(relative, "/") > 1 {
			folders[path.Dir(relative)] = true
		}
	}
	for _, files := range []map[string]bool{r.files, r.opened} {
		for file := range files {
			if folders[path.Dir(file)] {
				return false
			}
		}
	}
	return true
}

// noteOpenedFiles learns from the proven visits which files a repository has besides those that git tracks.
func (s *search) noteOpenedFiles() {
	for _, v := range s.proofs {
		for _, file := range v.Clues.Files {
			if relative, isInside := within(cmp.Or(v.Placing.Root, v.Dir), file); isInside {
				v.found.opened[relative] = true
			}
		}
	}
}

// findRoots tells the top of each visit's tree from its own clues, or else from another visit that it lies within.
func (s *search) findRoots() {
	for _, v := range s.pending {
		if v.Placing.Root == "" {
			v.Placing.Root = v.ownRoot()
		}
	}

	others := slices.Concat(s.pending, s.proofs)
	for _, v := range model.Filter(s.pending, func(v *visit) bool { return v.Placing.Root == "" }) {
		for _, other := range others {
			root := other.Placing.Root
			if other.found == v.found && len(root) > len(v.Placing.Root) && contains(root, v.Dir) && !exists(root) {
				v.Placing.Root = root
			}
		}
	}
}

func (v *visit) ownRoot() string {
	if v.found == nil {
		if exists(v.Dir) {
			return ""
		}
		return rootByTracked(v.Dir, v.Clues)
	}

	if tree := v.found.worktreeAround(v.Dir); tree != "" {
		return tree
	}
	if root := rootByTracked(v.Dir, v.Clues); root != "" {
		return root
	}
	return v.found.fitOf(v.Dir, v.Clues.Files).root
}

// rootByTracked compares the files that were opened with the paths that git printed, and so needs no clone.
func rootByTracked(dir string, c clues.Clues) string {
	printed := &repository{files: map[string]bool{}}
	for _, tracked := range c.Tracked {
		printed.files[tracked] = true
	}
	return printed.fitOf(dir, c.Files).root
}

// above returns the folder from which a relative path leads to dir.
func above(dir, relative string) string {
	return filepath.Clean(strings.TrimSuffix(filepath.Clean(dir), filepath.FromSlash(relative)))
}
