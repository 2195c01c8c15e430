package placing

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// minSigns is how many signs must point to a repository.
	minSigns = 2
	// minSiblings is how many proven folders show that their parent is where one repository's worktrees are made.
	minSiblings = 2
	// namingFolders is how many of a path's last folders may bear the repository's name, as in shop/fix-login.
	namingFolders = 2
	// minStrangeCommits is how many listed commits a repository must not know for that to speak against it.
	minStrangeCommits = 3
)

// usualBranches are in any repository, and so tell of none.
var usualBranches = []string{"HEAD", "main", "master", "trunk", "develop", "development", "dev", "staging", "release", "next", "gh-pages"}

// placeBySigns places the visits to one folder together, if signs point to one repository more than to any other.
// Failing that, a folder that was removed from inside a repository belongs to it.
func (s *search) placeBySigns(visits []*visit) {
	dir := visits[0].Dir
	if dir == "" || exists(dir) {
		return
	}

	var pooled clues.Clues
	for _, v := range visits {
		pooled.Add(v.Clues)
	}

	ofSiblings := s.ofSiblings(dir)
	counts := map[*repository]int{}
	most := minSigns
	for _, r := range s.repositories {
		counts[r] = r.countSigns(dir, pooled, r == ofSiblings)
		most = max(most, counts[r])
	}
	best := s.repositories.only(func(r *repository) bool { return counts[r] == most })

	for _, v := range visits {
		if v.around != nil && !v.around.isStranger(dir, v.Clues) {
			v.found = v.around
		}
		if best != nil && !best.isContradicted(dir, v.Clues) && !s.wasReused(dir) {
			v.found = best
		}
	}
}

// wasReused reports whether a folder is proven to have held two repositories.
func (s *search) wasReused(dir string) bool {
	there := model.Filter(s.proofs, func(v *visit) bool { return v.Dir == dir })
	return slices.ContainsFunc(there, func(v *visit) bool { return v.found != there[0].found })
}

func (r *repository) countSigns(dir string, c clues.Clues, hasSiblings bool) int {
	isOwnBranch := func(branch string) bool { return r.branches[branch] && !slices.Contains(usualBranches, branch) }
	folders := strings.Split(strings.ToLower(filepath.ToSlash(dir)), "/")

	// Where a folder lies and what it is called are only one sign, since a folder of clones may be named after one of them.
	byPath := hasSiblings || model.Overlap(r.names(), folders[max(0, len(folders)-namingFolders):])
	signs := []bool{
		byPath,
		r.hasFiles(dir, c.Files),
		slices.ContainsFunc(c.Branches, isOwnBranch),
		slices.ContainsFunc(c.Linked, r.hasAddress),
		r.knownDigits(slices.Concat(c.OwnCommits, c.SeenCommits)) > 0,
	}
	return len(model.Filter(signs, func(holds bool) bool { return holds }))
}

func (r *repository) hasAddress(address string) bool {
	remote := locate.OfAddress(address).Remote
	return remote != "" && (remote == r.place.Remote || slices.Contains(r.remotes, remote))
}

// isContradicted reports whether clues speak against the repository.
func (r *repository) isContradicted(dir string, c clues.Clues) bool {
	pushedElsewhere := r.place.Remote != "" && len(c.Origins) > 0 && !slices.ContainsFunc(c.Origins, r.hasAddress)
	return pushedElsewhere || r.lacksFiles(dir, c.Files)
}

// isStranger reports whether a folder inside the repository was a clone of another: git listed commits there, and it knows none.
func (r *repository) isStranger(dir string, c clues.Clues) bool {
	return len(c.SeenCommits) >= minStrangeCommits && len(r.clones) > 0 && r.knownDigits(slices.Concat(c.OwnCommits, c.SeenCommits)) == 0 &&
		!r.hasFiles(dir, c.Files)
}

// ofSiblings returns the repository of the proven working trees beside a folder, if there are enough and they all agree.
func (s *search) ofSiblings(dir string) *repository {
	var found *repository
	siblings := map[string]bool{}
	for _, other := range s.proofs {
		if other.Dir == dir || filepath.Dir(other.Dir) != filepath.Dir(dir) {
			continue
		}

		if found != nil && found != other.found {
			return nil
		}
		found = other.found
		siblings[other.Dir] = true
	}

	if len(siblings) < minSiblings {
		return nil
	}
	return found
}
