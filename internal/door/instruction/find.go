package instruction

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// maxHops is how deep agents follow one file's reference to another.
const maxHops = 5

// reading gathers files, each of them once.
type reading struct {
	files    []*File
	problems error
}

// WithReferences returns a file and those that it makes its agent load. It may return them together with an error.
func WithReferences(f *File) ([]*File, error) {
	var r reading
	r.add(f, maxHops)
	return r.files, r.problems
}

// Find returns the instruction files among a repository's files, with those that they refer to and some that are known already.
// It may return them together with an error about others.
func Find(tree string, files, known []string) ([]*File, error) {
	names := model.Filter(files, func(name string) bool {
		_, isLoaded := folderOf(name)
		return isLoaded && isOwn(name)
	})

	// A file that is loaded both at the top and in a folder holds everywhere, so the outer ones go first.
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) })

	var r reading
	for _, name := range slices.Concat(names, known) {
		if f := r.read(tree, filepath.Join(tree, name)); f != nil {
			r.add(f, maxHops)
		}
	}
	return r.files, r.problems
}

// read returns nil for a file that is not there. Anyone may have written the repository, so it follows nothing that leads out of it.
func (r *reading) read(top, file string) *File {
	info, err := os.Stat(file)
	if _, isInside := within(top, file); !isInside || errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}

	f, err := Read(file)
	r.problems = errors.Join(r.problems, err)
	return f
}

func (r *reading) add(f *File, hops int) {
	// A copy is as good as a link.
	isSame := func(other *File) bool {
		return other.Name == f.Name || other.Content == f.Content && other.Folder == f.Folder
	}
	if at := slices.IndexFunc(r.files, isSame); at >= 0 {
		same := r.files[at]
		same.Links = model.Without(model.Set(slices.Concat(same.Links, f.Links, []string{f.Name})...), same.Name)
		return
	}

	r.files = append(r.files, f)
	for _, reference := range rule.References(f.Content) {
		if hops == 0 || filepath.IsAbs(reference) {
			continue
		}

		folder, err := filepath.Abs(filepath.Dir(f.Path))
		r.problems = errors.Join(r.problems, err)
		if loaded := r.read(f.top(), filepath.Join(gitrepo.RealPath(folder), reference)); loaded != nil {
			loaded.Folder = f.Folder
			r.add(loaded, hops-1)
		}
	}
}
