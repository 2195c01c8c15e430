package placing

import (
	"context"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/model"
)

// maxNeighbours bounds the clones that are read only because of where they lie.
const maxNeighbours = 200

// takeNeighbours adds the clones that no transcript names. People keep clones side by side, and a worktree beside its clone or its fellows.
// The disk is not searched any further.
func (s *search) takeNeighbours(ctx context.Context, known []Known) error {
	gone := model.Filter(s.unplaced(), func(v *visit) bool { return v.Dir != "" && !exists(v.Dir) })
	if len(gone) == 0 {
		return nil
	}

	var folders []string
	for _, v := range gone {
		folders = append(folders, nearestExisting(v.Dir))
	}
	for _, k := range known {
		if k.Place.Key() == "" {
			folders = append(folders, k.Dir)
		}
	}
	for _, r := range s.repositories {
		for _, clone := range r.clones {
			folders = append(folders, filepath.Dir(clone))
		}
	}

	trees := treesIn(folders)
	for _, tree := range trees[:min(len(trees), maxNeighbours)] {
		place, err := s.finder.Remembered(tree)
		if err != nil {
			return err
		}
		if _, err := s.repositoryOf(ctx, place); err != nil {
			return err
		}
	}
	return nil
}

func nearestExisting(path string) string {
	for !exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// treesIn returns the working trees that lie directly in some folders.
func treesIn(folders []string) (trees []string) {
	listed := map[string]bool{}
	for _, folder := range folders {
		if listed[folder] || !filepath.IsAbs(folder) {
			continue
		}
		listed[folder] = true

		// A folder that cannot be listed tells as little as an empty one.
		entries, err := os.ReadDir(folder)
		if err != nil {
			continue
		}
		for _, entry := range entries {
			if tree := filepath.Join(folder, entry.Name()); exists(filepath.Join(tree, ".git")) {
				trees = append(trees, tree)
			}
		}
	}
	return trees
}
