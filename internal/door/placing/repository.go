package placing

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// repository is one that a conversation may have worked in, with all that its clones on this machine know.
type repository struct {
	place locate.Place
	// clones are the main trees that still exist.
	clones []string
	// remotes are those of all its clones, and any that it is found to have had.
	remotes []string

	// commits holds only those that some conversation names.
	commits, branches, files map[string]bool
	worktrees                []string
	// opened holds the files that its proven conversations opened, which git may ignore.
	opened map[string]bool
}

// names returns what the repository and its folders are called.
func (r *repository) names() []string {
	var names []string
	for _, location := range append([]string{r.place.Remote, r.place.Main}, r.clones...) {
		if location != "" {
			names = append(names, strings.ToLower(filepath.Base(location)))
		}
	}
	return names
}

func (r *repository) read(ctx context.Context, clone locate.Place, hashes []string) error {
	remotes, errRemotes := gitrepo.Remotes(ctx, clone.Tree)
	commits, errCommits := gitrepo.Commits(ctx, clone.Tree, hashes)
	branches, errBranches := gitrepo.Branches(ctx, clone.Tree)
	files, errFiles := gitrepo.Files(ctx, clone.Tree)

	r.clones = append(r.clones, clone.Main)
	r.remotes = append(r.remotes, locate.PlainRemotes(remotes)...)
	r.worktrees = append(r.worktrees, gitrepo.Worktrees(clone.Main)...)
	r.commits, r.branches, r.files = union(r.commits, commits), union(r.branches, branches), union(r.files, files)
	return errors.Join(errRemotes, errCommits, errBranches, errFiles)
}

func union(a, b map[string]bool) map[string]bool {
	for key := range a {
		b[key] = true
	}
	return b
}

// repositories holds each repository once, however many clones it has.
type repositories []*repository

// of returns the repository of a place, which it adds if that is new.
func (all *repositories) of(place locate.Place) *repository {
	if at := slices.IndexFunc(*all, func(r *repository) bool { return r.place.Key() == place.Key() }); at >= 0 {
		return (*all)[at]
	}

	*all = append(*all, &repository{place: place, opened: map[string]bool{}})
	return (*all)[len(*all)-1]
}

// add takes in a working tree, which may be gone. The first that still exists stands for its repository.
func (all *repositories) add(ctx context.Context, place locate.Place, hashes []string) error {
	r := all.of(place)
	if !exists(place.Tree) || slices.Contains(r.clones, place.Main) {
		return nil
	}

	if len(r.clones) == 0 {
		r.place = place
	}
	return r.read(ctx, place, hashes)
}

// only returns the one repository that passes a test, or nil if none or several do.
func (all repositories) only(passes func(*repository) bool) *repository {
	var found *repository
	for _, r := range all {
		if !passes(r) {
			continue
		}
		if found != nil {
			return nil
		}
		found = r
	}
	return found
}

// withRemote prefers the repository that is known by a remote to one that merely has it too, as a fork has its upstream.
func (all repositories) withRemote(remote string) *repository {
	if r := all.only(func(r *repository) bool { return r.place.Remote == remote }); r != nil {
		return r
	}
	return all.only(func(r *repository) bool { return slices.Contains(r.remotes, remote) })
}
