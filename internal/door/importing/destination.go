package importing

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/door/placing"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
)

// destination is where the turns that worked in one folder go.
type destination struct {
	project    string
	isExcluded bool
	// root is the top of the working tree, and main the lasting checkout if that is another folder.
	root, main string
}

// placings says where each folder of one transcript belongs.
type placings map[string]placing.Placing

// destinations asks git about each folder once, and the server about each place. Files are read on several goroutines.
type destinations struct {
	mu     sync.Mutex
	finder locate.Finder
	// trees holds what is known of each folder without looking into a transcript.
	trees     map[string]locate.Place
	confirmed map[[4]string]locate.Place
}

func (job *Job) openDestinations() {
	d := &job.destinations
	d.trees = map[string]locate.Place{}
	d.confirmed = map[[4]string]locate.Place{}

	d.finder = job.Finder
	d.finder.API = job.API
	d.finder.Writes = true
}

// placingOf places a folder that is in a repository, or that was seen in one before it went. Any other needs its transcript's clues.
func (d *destinations) placingOf(ctx context.Context, dir string) (found placing.Placing, isKnown bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	place, wasAsked := d.trees[dir]
	if !wasAsked {
		if place, err = d.finder.Certain(ctx, dir); err != nil {
			return found, false, err
		}
		d.trees[dir] = place
	}
	return placing.Placing{Place: place, Root: place.Tree, Proven: true}, place.Tree != "", nil
}

// destinationOf returns the project of a folder that has been placed.
func (job *Job) destinationOf(ctx context.Context, dir string, p placing.Placing) (destination, error) {
	to := destination{project: job.NamedProject, root: p.Root, main: p.Place.MainBeside(p.Root)}
	if to.project != "" {
		to.isExcluded = job.Capture.Excludes(to.project, dir)
		return to, nil
	}

	place := p.Place
	isExcluded := func() bool {
		return slices.ContainsFunc(place.Names(), func(name string) bool { return job.Capture.Excludes(name, dir) })
	}

	var err error
	if !job.DryRun && !isExcluded() {
		place, err = job.destinations.confirm(ctx, place)
	}
	to.project, to.isExcluded = place.Project(), isExcluded()
	return to, err
}

func (d *destinations) confirm(ctx context.Context, place locate.Place) (locate.Place, error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	key := [4]string{place.Tree, place.Key(), place.Folder, place.Confirmed}
	if confirmed, found := d.confirmed[key]; found {
		return confirmed, nil
	}

	if err := d.finder.Confirm(ctx, &place); err != nil {
		return place, err
	}
	d.confirmed[key] = place
	return place, nil
}

// route says where an item goes, and adds its working tree to a turn.
func (d *delivery) route(ctx context.Context, item importer.Item) (importer.Item, destination, error) {
	if !d.file.Live || item.Record == nil {
		return item, destination{project: d.API.Project, isExcluded: d.Capture.Excludes(d.API.Project, item.Dir) || d.entersExcluded(item)}, nil
	}

	// A file that was read a second time may have grown into another folder.
	found, isPlaced := d.placings[item.Dir]
	if !isPlaced {
		item.Err = errors.New("the transcript changed while it was imported; import it again")
		return item, destination{}, nil
	}

	to, err := d.destinationOf(ctx, item.Dir, found)
	item = item.InCheckout(to.root, to.main)
	to.isExcluded = to.isExcluded || d.entersExcluded(item)
	return item, to, err
}

// entersExcluded reports whether any step of a run went to an excluded folder. A record that is no run is the server's to reject.
func (d *delivery) entersExcluded(item importer.Item) bool {
	var run client.Experience
	return len(d.Capture.ExcludeFolders) > 0 && json.Unmarshal(item.Record, &run) == nil && d.Capture.ExcludesFoldersOf(&run)
}
