// Package locate finds the project that work in a folder belongs to.
//
// A project follows its repository: by the remote, else by the first commit, else by the path. The server ties those to a
// project. What it said is remembered on this machine, for when it is away and for folders that have since been removed.
package locate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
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
	// Replaced is set once another repository has stood at this path, whose project the path's name may belong to.
	Replaced bool `json:"replaced,omitempty"`
	// Confirmed is the project that the server last named.
	Confirmed string `json:"project,omitempty"`

	// Others are further projects with this repository's data.
	Others []string `json:"-"`
}

// Project is the confirmed project, or else the name that a new one would get.
func (p Place) Project() string { return cmp.Or(p.Confirmed, p.repository().Name) }

// Names lists every name that the place may go by, for settings that name projects.
func (p Place) Names() []string {
	r := p.repository()
	return append(r.Former, r.Name)
}

// PathName is the project's name by its path alone, which is all that earlier releases knew.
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
		return Place{}, nil
	}

	place, err := f.read(tree)
	place.Tree, place.Main = tree, main
	return place, err
}

func (f Finder) read(tree string) (Place, error) {
	content, err := os.ReadFile(f.pathOf(tree))
	if errors.Is(err, fs.ErrNotExist) {
		return Place{}, nil
	}
	if err != nil {
		return Place{}, err
	}

	var place Place
	if err := json.Unmarshal(content, &place); err != nil {
		return Place{}, fmt.Errorf("%s is damaged, and can be deleted: %w", f.pathOf(tree), err)
	}
	return place, nil
}

// Inspect is Remembered, brought up to date with what git says. The remote, which may be empty, stands in for a folder that is gone.
func (f Finder) Inspect(ctx context.Context, dir, remote string) (Place, error) {
	place, err := f.Remembered(dir)
	if err != nil {
		return place, err
	}

	if place.Tree == "" {
		place.Remote = gitrepo.PlainRemote(remote)
		return place, nil
	}
	if !exists(place.Tree) {
		return place, nil
	}

	if place.Remote, err = gitrepo.Remote(ctx, place.Tree); err != nil {
		return place, err
	}
	return place, place.checkFirstCommit(ctx)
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
		return nil
	}

	repository.Remember = f.Writes
	located, err := f.API.Locate(ctx, repository)

	// The server of an earlier release knows projects by their paths.
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusNotFound && place.Main != "" {
		located = client.Located{Project: place.PathName()}
		err = nil
	}
	if err != nil {
		return err
	}

	place.Confirmed = located.Project
	place.Others = located.Others
	return f.remember(*place)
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
