package cli

import (
	"context"
	"slices"
	"sync"
)

// destination is where the turns that worked in one folder go.
type destination struct {
	project    string
	isExcluded bool
	// root is the top of the working tree, and main the lasting checkout if that is another folder.
	root, main string
}

// destinations asks about each folder once. Files are read on several goroutines.
type destinations struct {
	mu    sync.Mutex
	known map[[2]string]destination
}

// destinationOf goes by the remote, which may be empty, only if the folder is gone and was never seen.
func (job *importing) destinationOf(ctx context.Context, dir, remote string) (destination, error) {
	d := &job.destinations
	d.mu.Lock()
	defer d.mu.Unlock()

	key := [2]string{dir, remote}
	if known, found := d.known[key]; found {
		return known, nil
	}

	found, err := job.findDestination(ctx, dir, remote)
	if err != nil {
		return destination{}, err
	}

	if d.known == nil {
		d.known = map[[2]string]destination{}
	}
	d.known[key] = found
	return found, nil
}

func (job *importing) findDestination(ctx context.Context, dir, remote string) (destination, error) {
	finder, err := job.finder(job.api)
	if err != nil {
		return destination{}, err
	}
	finder.API = job.api
	finder.Writes = true

	place, err := finder.Inspect(ctx, dir, remote)
	if err != nil {
		return destination{}, err
	}

	root, main := place.Checkouts()
	if named := job.namedProject(); named != "" {
		return destination{project: named, isExcluded: job.capture.Excludes(named, dir), root: root, main: main}, nil
	}

	isExcluded := func() bool {
		return slices.ContainsFunc(place.Names(), func(name string) bool { return job.capture.Excludes(name, dir) })
	}
	if !job.dryRun && !isExcluded() {
		err = finder.Confirm(ctx, &place)
	}
	return destination{project: place.Project(), isExcluded: isExcluded(), root: root, main: main}, err
}
