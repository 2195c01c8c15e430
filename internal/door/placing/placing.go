// Package placing finds the repository of a conversation whose folder is gone, from its clues and from what git still knows.
//
// A wrong placing is worse than none. A conversation is placed by one proof, or by two signs that agree, and is otherwise kept apart.
package placing

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Visit is one conversation's work in one folder.
type Visit struct {
	Dir   string
	Clues clues.Clues
	// Placing is set by Resolve.
	Placing Placing
}

// Placing is where a visit belongs.
type Placing struct {
	// Place is a repository, or else a folder that is kept apart.
	Place locate.Place `json:"place"`
	// Root is the top of the tree that the visit worked in, if that can be told.
	Root string `json:"root,omitempty"`
	// Proven is false if only signs point to the repository. Such a placing is no evidence for another.
	Proven bool `json:"proven,omitempty"`
}

// IsLost reports whether the visit's folder is gone and its repository was not found.
func (p Placing) IsLost() bool { return p.Place.Folder != "" && !exists(p.Place.Folder) }

// Known is a folder that was placed before.
type Known struct {
	Dir string
	Placing
}

// visit is a Visit while it is being placed.
type visit struct {
	*Visit
	// around is the repository that encloses the folder, if one does.
	around *repository
	// tree is the working tree that is, or is remembered to have been, around the folder itself.
	tree   string
	found  *repository
	proven bool
}

// search is one call of Resolve.
type search struct {
	finder       locate.Finder
	repositories repositories
	byMain       map[string]*repository
	// hashes are those of all the commits that the visits name.
	hashes []string
	// pending are the visits to place, and proofs all those with a proven repository, earlier ones included.
	pending, proofs []*visit
}

// Resolve places visits. The repositories that it considers are those of the known folders, the first preferred as a checkout,
// those that the finder remembers, those around the visits, those beside any of these, and those that the visits pushed to.
func Resolve(ctx context.Context, finder locate.Finder, visits []*Visit, known []Known) error {
	if len(visits) == 0 {
		return nil
	}

	s := &search{finder: finder, byMain: map[string]*repository{}}
	for _, v := range visits {
		s.hashes = append(append(s.hashes, v.Clues.OwnCommits...), v.Clues.SeenCommits...)
	}
	s.hashes = model.Set(s.hashes...)

	if err := s.takeKnown(ctx, known); err != nil {
		return err
	}
	if err := s.takeVisits(ctx, visits); err != nil {
		return err
	}
	if err := s.takeNeighbours(ctx, known); err != nil {
		return err
	}

	// Commits go first, since they tie a former remote to the repository for all the visits that name it.
	for _, prove := range []func(*visit) *repository{s.byPresentTree, s.byRecordOrOwnCommit, s.byOrigin, s.bySeenCommits} {
		for _, v := range s.pending {
			if v.found == nil {
				s.settle(v, prove(v))
			}
		}
	}

	s.findRoots()
	s.noteOpenedFiles()
	for _, v := range s.pending {
		if v.found == nil {
			s.settle(v, s.byFolder(v))
		}
	}

	for _, together := range model.GroupBy(s.unplaced(), func(v *visit) string { return v.Dir }) {
		s.placeBySigns(together)
	}

	s.findRoots()
	for _, v := range s.pending {
		v.finish()
	}
	return nil
}

// repositoryOf returns the repository of a working tree, which may be gone. Git is asked once about each main tree.
func (s *search) repositoryOf(ctx context.Context, place locate.Place) (*repository, error) {
	if place.Main == "" {
		return s.repositories.of(place), nil
	}
	if r := s.byMain[place.Main+place.FirstCommit]; r != nil {
		return r, nil
	}

	current, err := s.finder.Current(ctx, place)
	if err != nil {
		return nil, err
	}

	r := s.repositories.of(current)
	s.byMain[place.Main+place.FirstCommit] = r
	return r, s.repositories.add(ctx, current, s.hashes)
}

func (s *search) takeKnown(ctx context.Context, known []Known) error {
	remembered, err := s.finder.All()
	if err != nil {
		return err
	}

	known = slices.Clone(known)
	for _, place := range remembered {
		known = append(known, Known{Dir: place.Tree, Placing: Placing{Place: place, Root: place.Tree, Proven: true}})
	}

	for _, k := range known {
		if k.Place.Key() == "" {
			continue
		}

		r, err := s.repositoryOf(ctx, k.Place)
		if err != nil {
			return err
		}
		if k.Proven {
			s.proofs = append(s.proofs, &visit{Visit: &Visit{Dir: k.Dir, Placing: k.Placing}, found: r, proven: true})
		}
	}
	return nil
}

func (s *search) takeVisits(ctx context.Context, visits []*Visit) error {
	for _, v := range visits {
		around, err := s.finder.Remembered(v.Dir)
		if err != nil {
			return err
		}

		pending := &visit{Visit: v}
		if exists(v.Dir) || !exists(around.Tree) {
			pending.tree = around.Tree
		}
		if pending.tree != "" || around.Tree != "" && !isHome(around.Tree) {
			if pending.around, err = s.repositoryOf(ctx, around); err != nil {
				return err
			}
		}
		s.pending = append(s.pending, pending)
	}
	return nil
}

// isHome reports whether a tree is the user's home. A repository there holds their settings, and not the folders below it.
func isHome(tree string) bool {
	home, err := os.UserHomeDir()
	return err == nil && filepath.Clean(home) == tree
}

func (s *search) settle(v *visit, r *repository) {
	if r != nil {
		v.found, v.proven = r, true
		s.proofs = append(s.proofs, v)
	}
}

func (s *search) unplaced() []*visit {
	return model.Filter(s.pending, func(v *visit) bool { return v.found == nil })
}

func (v *visit) finish() {
	v.Placing.Proven = v.proven
	switch {
	case v.found != nil:
		v.Placing.Place = v.found.place
	case v.Placing.Root != "":
		v.Placing.Place = locate.Apart(v.Placing.Root)
	default:
		v.Placing.Place = locate.Apart(v.Dir)
	}
}

// within returns a path from a folder that it lies in or is.
func within(dir, path string) (relative string, isInside bool) {
	rest, found := strings.CutPrefix(path, dir)
	if dir == "" || !found || rest != "" && rest[0] != filepath.Separator {
		return "", false
	}
	return filepath.ToSlash(strings.TrimPrefix(rest, string(filepath.Separator))), true
}

func contains(dir, path string) bool {
	_, isInside := within(dir, path)
	return isInside
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
