package placing

import (
	"path"
	"slices"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// provingDigits is how many digits of hashes a repository must know. One hash of seven can match a large repository by chance.
const provingDigits = 14

// knownDigits adds up the lengths of the hashes that name commits of the repository.
func (r *repository) knownDigits(hashes []string) (digits int) {
	for _, hash := range hashes {
		if r.commits[hash] {
			digits += len(hash)
		}
	}
	return digits
}

// origin returns the remote of a visit's folder, which is empty if it names none or several.
func (v *visit) origin() locate.Place {
	var places []locate.Place
	for _, address := range v.Clues.Origins {
		place := locate.OfAddress(address)
		if place.Remote != "" && !slices.ContainsFunc(places, func(p locate.Place) bool { return p.Remote == place.Remote }) {
			places = append(places, place)
		}
	}

	if len(places) != 1 {
		return locate.Place{}
	}
	return places[0]
}

// byPresentTree keeps a visit in the repository that has its folder, unless the folder held another one at the time.
// A remote that differs does not show that by itself, since repositories are renamed and forked.
func (s *search) byPresentTree(v *visit) *repository {
	r := v.around
	if v.tree == "" {
		return nil
	}

	origin := v.origin().Remote
	hasSameName := origin != "" && path.Base(origin) == path.Base(r.place.Remote) && len(v.Clues.OwnCommits) == 0
	isSame := r.knownDigits(slices.Concat(v.Clues.OwnCommits, v.Clues.SeenCommits)) > 0 || r.hasFiles(v.Dir, v.Clues.Files) || hasSameName
	if r.isContradicted(v.Dir, v.Clues) && !isSame {
		v.around = nil
		return nil
	}

	v.Placing.Root = v.tree
	return r
}

// byRecordOrOwnCommit goes by what a clone on this machine knows of the visit itself. A known origin outweighs that,
// since forks share their commits and a folder may be used twice.
func (s *search) byRecordOrOwnCommit(v *visit) *repository {
	origin := v.origin().Remote
	if r := s.repositories.only(func(r *repository) bool { return origin != "" && r.place.Remote == origin && len(r.clones) > 0 }); r != nil {
		return r
	}

	all := slices.Concat(v.Clues.OwnCommits, v.Clues.SeenCommits)
	r := s.repositories.only(func(r *repository) bool {
		return r.knownDigits(v.Clues.OwnCommits) > 0 && r.knownDigits(model.Set(all...)) >= provingDigits
	})
	if r != nil && origin != "" {
		r.remotes = append(r.remotes, origin)
	}
	if r != nil || origin != "" {
		return r
	}

	return s.repositories.only(func(r *repository) bool { return r.worktreeAround(v.Dir) != "" && !r.lacksFiles(v.Dir, v.Clues.Files) })
}

func (r *repository) worktreeAround(dir string) string {
	resolved := gitrepo.RealPath(dir)
	for _, tree := range r.worktrees {
		if relative, isInside := within(tree, resolved); isInside {
			return above(dir, relative)
		}
	}
	return ""
}

// byOrigin also makes a repository of a remote that has no clone here, whose project a later clone will find.
func (s *search) byOrigin(v *visit) *repository {
	origin := v.origin()
	if origin.Remote == "" {
		return nil
	}
	if r := s.repositories.withRemote(origin.Remote); r != nil {
		return r
	}
	return s.repositories.of(origin)
}

func (s *search) bySeenCommits(v *visit) *repository {
	return s.repositories.only(func(r *repository) bool {
		return r.knownDigits(v.Clues.SeenCommits) >= provingDigits && !r.lacksFiles(v.Dir, v.Clues.Files)
	})
}

// byFolder follows the proven conversations in the same working tree, if they agree and this one shows nothing against them.
func (s *search) byFolder(v *visit) *repository {
	var found *repository
	for _, other := range s.proofs {
		// A tree that still exists may have held another repository's clone in a folder that is gone.
		isSameTree := other.Dir == v.Dir || contains(other.Placing.Root, v.Dir) && !exists(other.Placing.Root)
		if v.Dir == "" || !isSameTree {
			continue
		}

		if found != nil && found != other.found {
			return nil
		}
		found = other.found
	}

	if found == nil || found.isContradicted(v.Dir, v.Clues) {
		return nil
	}
	return found
}
