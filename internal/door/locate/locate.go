// Package locate finds the project that work in a folder belongs to.
//
// A project follows its repository: by the remote, else by the first commit, else by the path. The server ties those to a
// project. What it said is remembered on this machine, for when it is away and for folders that have since been removed.
// Work outside any repository has a project for each folder.
package locate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// historyLimit is for finding the first commit of a repository with a remote, which can do without it.
const historyLimit = 500 * time.Millisecond

// Place is what is known of a working tree.
type Place struct {
	// Tree is empty outside any repository.
	Tree        string `json:"tree"`
	Main        string `json:"main"`
	Remote      string `json:"remote,omitempty"`
	FirstCommit string `json:"firstCommit,omitempty"`
	// Spellings are other ways in which this clone writes its remote, such as with an SSH host alias.
	Spellings []string `json:"spellings,omitempty"`
	// Folder is set in place of all those for work that belongs to no known repository.
	Folder string `json:"folder,omitempty"`
	// Replaced is set once another repository has stood at this path, whose project the path's name may belong to.
	Replaced bool `json:"replaced,omitempty"`
	// Confirmed is the project that the server last named.
	Confirmed string `json:"project,omitempty"`

	// Others are further projects with this repository's data.
	Others []string `json:"-"`
}

// Apart is the place of work in a folder that belongs to no known repository.
func Apart(dir string) Place { return Place{Folder: gitrepo.RealPath(dir)} }

// Key is the same for all clones of a repository, and empty outside any.
func (p Place) Key() string { return p.repository().Key }

// Project is the confirmed project, or else the name that a new one would get.
func (p Place) Project() string { return cmp.Or(p.Confirmed, p.repository().Name) }

// Names lists every name that the place may go by, for settings that name projects.
func (p Place) Names() []string {
	r := p.repository()
	names := append(append(r.Former, p.formerNames()...), r.Name)

	// To exclude the default project is to exclude work outside any repository.
	if p.Folder != "" {
		names = append(names, model.DefaultProject)
	}
	return names
}

// PathName is the project's name by its path alone.
func (p Place) PathName() string { return gitrepo.Name(p.Main) }

// Checkouts returns the top of the working tree, and the repository's lasting checkout if that is another folder.
func (p Place) Checkouts() (root, main string) { return p.Tree, p.MainBeside(p.Tree) }

// MainBeside returns the repository's lasting checkout, unless that is the given tree or there is none on this machine.
func (p Place) MainBeside(tree string) string {
	if p.Main == "" || p.Main == gitrepo.RealPath(tree) || !exists(filepath.Join(p.Main, ".git")) {
		return ""
	}
	return p.Main
}

func (p Place) repository() client.Repository {
	var r client.Repository
	if p.Confirmed != "" {
		r.Former = append(r.Former, p.Confirmed)
	}
	if p.Main != "" && !p.Replaced {
		r.Former = append(r.Former, p.PathName())
	}

	switch {
	case p.Remote != "":
		r.Name = gitrepo.Name(p.Remote)
		r.Key = r.Name
	case p.FirstCommit != "":
		r.Name = gitrepo.NameFor(p.Main, p.FirstCommit)
		r.Key = "commit-" + model.Hash(p.FirstCommit)
	case p.Main != "":
		r.Name = p.PathName()
		r.Key = r.Name
	case p.Folder != "":
		r.Name = gitrepo.Name(p.Folder) + model.FolderSuffix
	default:
		r.Name = model.DefaultProject
	}

	return r
}

// Finder asks one server.
type Finder struct {
	API *client.Client
	// Dir holds what is remembered about that server's projects.
	Dir string
	// Writes says that the caller is about to store runs.
	Writes bool
}

func (f Finder) pathOf(tree string) string {
	return filepath.Join(f.Dir, "repositories", model.Hash(tree)+".json")
}

func (f Finder) markOf(folder string) string {
	return filepath.Join(f.Dir, "folders", model.Hash(folder))
}

// HasWork reports whether an agent on this machine has worked in a place outside any repository.
func (f Finder) HasWork(place Place) bool { return exists(f.markOf(place.Folder)) }

// All returns the working trees that are remembered, which may be gone.
func (f Finder) All() ([]Place, error) {
	dir := filepath.Dir(f.pathOf(""))
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the remembered repositories: %w", err)
	}

	var places []Place
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}

		place, err := readPlace(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// Remembered returns what is known of a folder without running git or asking the server.
func (f Finder) Remembered(dir string) (Place, error) {
	// A worktree that was removed, or a repository that was moved, is known only from memory.
	for gone := filepath.Clean(dir); filepath.IsAbs(gone) && !exists(gone); gone = filepath.Dir(gone) {
		if place, err := f.read(gone); err != nil || place.Tree != "" {
			return place, err
		}
	}

	tree, main, found := gitrepo.Around(dir)
	if !found {
		return Apart(dir), nil
	}

	place, err := f.read(tree)
	place.Tree, place.Main = tree, main
	return place, err
}

func (f Finder) read(tree string) (Place, error) { return readPlace(f.pathOf(tree)) }

func readPlace(path string) (Place, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Place{}, nil
	}
	if err != nil {
		return Place{}, err
	}

	var place Place
	if err := json.Unmarshal(content, &place); err != nil {
		return Place{}, fmt.Errorf("%s is damaged, and can be deleted: %w", path, err)
	}
	return place, nil
}

// Inspect is Remembered, brought up to date with what git says.
func (f Finder) Inspect(ctx context.Context, dir string) (Place, error) {
	place, err := f.Remembered(dir)
	if err != nil || !exists(place.Tree) {
		return place, err
	}

	used, written, err := gitrepo.Origin(ctx, place.Tree)
	if err != nil {
		return place, err
	}
	place.setRemote(used, written)
	return place, place.checkFirstCommit(ctx)
}

// Certain is Inspect, except that it does not take a folder that is gone for part of the repository around it.
// That folder may have been a worktree, or a clone of something else.
func (f Finder) Certain(ctx context.Context, dir string) (Place, error) {
	place, err := f.Remembered(dir)
	if err != nil || exists(place.Tree) && !exists(dir) {
		return Apart(dir), err
	}
	return f.Inspect(ctx, dir)
}

// Current brings a place from an earlier time up to date, as its main tree if that still holds the same repository.
func (f Finder) Current(ctx context.Context, place Place) (Place, error) {
	for _, tree := range []string{place.Main, place.Tree} {
		if !exists(filepath.Join(tree, ".git")) {
			continue
		}

		current, err := f.Inspect(ctx, tree)
		if err != nil || place.FirstCommit == "" || place.FirstCommit == current.FirstCommit || place.Key() == current.Key() {
			return current, err
		}

		// Another repository has taken the folder.
		return Place{Remote: place.Remote, FirstCommit: place.FirstCommit, Confirmed: place.Confirmed}, nil
	}
	return place, nil
}

// checkFirstCommit notices a folder that has come to hold another repository. A remote may change, but commits stay.
func (p *Place) checkFirstCommit(ctx context.Context) error {
	if p.FirstCommit != "" {
		isSame, err := gitrepo.HasCommit(ctx, p.Tree, p.FirstCommit)
		if err != nil || isSame {
			return err
		}
	}

	search := ctx
	if p.Remote != "" {
		var cancel context.CancelFunc
		search, cancel = context.WithTimeout(ctx, historyLimit)
		defer cancel()
	}

	first, err := gitrepo.FirstCommit(search, p.Tree)
	if errors.Is(err, context.DeadlineExceeded) {
		return ctx.Err()
	}
	if err != nil || first == "" {
		return err
	}

	if p.FirstCommit != "" {
		p.Replaced = true
		p.Confirmed = ""
	}
	p.FirstCommit = first
	return nil
}

// Confirm asks the server for a place's project, and remembers the answer.
func (f Finder) Confirm(ctx context.Context, place *Place) error {
	repository := place.repository()
	if repository.Key == "" {
		return f.markWork(*place)
	}

	repository.Former = append(repository.Former, place.formerNames()...)
	repository.Remember = f.Writes
	located, err := f.API.Locate(ctx, repository)
	if err != nil {
		return err
	}

	place.Confirmed = located.Project
	place.Others = located.Others
	return errors.Join(f.remember(*place), f.tieSpellings(ctx, *place))
}

func (f Finder) markWork(place Place) error {
	if !f.Writes || !exists(place.Folder) || f.HasWork(place) {
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(f.markOf(place.Folder)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(f.markOf(place.Folder), nil, 0o600)
}

func (f Finder) remember(place Place) error {
	known, err := f.read(place.Tree)
	place.Others = nil
	if err != nil || place.Tree == "" || reflect.DeepEqual(known, place) {
		return err
	}

	content, err := json.Marshal(place)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.pathOf(place.Tree)), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(f.pathOf(place.Tree), 0o600, content)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
