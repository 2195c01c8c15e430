package importing

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/door/placing"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// maxWaitingBytes bounds the turns that are held in memory until their folders are placed. Further files are read a second time.
const maxWaitingBytes = 256 << 20

// visit is a conversation's work in one folder, with the ids of its turns.
type visit struct {
	placing.Visit
	runs []string
	// heldBy is set for stored turns whose transcript is gone, and names the project that has them.
	heldBy string
}

// place notes where the folders of a transcript belong, and gathers the clues about those that cannot be told at once.
func (job *Job) place(ctx context.Context, r *reading) error {
	r.placings = placings{}
	r.unplaced = map[string]*visit{}

	for item := range r.file.Items {
		if item.Record == nil {
			continue
		}

		if r.unplaced[item.Dir] == nil {
			r.unplaced[item.Dir] = &visit{Visit: placing.Visit{Dir: item.Dir}}
		}
		u := r.unplaced[item.Dir]
		u.Clues.Add(item.Clues)
		u.runs = append(u.runs, item.ID)
	}

	r.visits = maps.Clone(r.unplaced)
	for dir, u := range r.unplaced {
		found, isKnown, err := job.destinations.placingOf(ctx, dir)
		if err != nil {
			return err
		}

		// The folder may have held another repository at the time.
		earlier, wasImported := job.ledger.placing(r.absolute, dir)
		isDoubtful := found.Place.HasOtherRemote(u.Clues.Origins) || wasImported && earlier.Place.Key() != found.Place.Key()
		if isKnown && !isDoubtful {
			r.placings[dir] = found
			delete(r.unplaced, dir)
		}
	}

	if len(r.unplaced) == 0 || !r.inMemory {
		return nil
	}

	// A file that cannot be read again is rejected, which does not stop the others.
	ofLog, errFile := importer.CluesOfLog(r.path)
	r.errFile = errFile
	for dir, u := range r.unplaced {
		if found := ofLog[dir]; found != nil {
			u.Clues.Add(*found)
		}
	}
	return nil
}

// postpone keeps a transcript until all have been read, since each may tell where another's folder belongs.
func (job *Job) postpone(r *reading) {
	job.waiting = append(job.waiting, r)
	for item := range r.file.Items {
		job.waitingBytes += len(item.Record)
	}

	if job.waitingBytes > maxWaitingBytes && r.inMemory {
		r.file = nil
	}
}

// deliverWaiting places the folders that are left, and delivers their transcripts.
func (job *Job) deliverWaiting(ctx context.Context, lineage transcript.Lineage) error {
	stored, err := job.strayTurns(ctx)
	if err != nil {
		return fmt.Errorf("list the stored turns that have no repository: %w", err)
	}
	if err := job.placeWaiting(ctx, stored); err != nil {
		return fmt.Errorf("find the repositories of folders that are gone: %w", err)
	}
	if err := job.moveWaiting(ctx, stored); err != nil {
		return fmt.Errorf("move runs to their projects: %w", err)
	}

	for _, r := range job.waiting {
		if r.file == nil {
			r.file, r.errFile = readWhole(r.path, lineage)
		}

		r.unplaced = nil
		if err := job.deliver(ctx, r); err != nil {
			return err
		}
		r.file = nil
	}
	return nil
}

func (job *Job) placeWaiting(ctx context.Context, stored []*visit) error {
	var visits []*placing.Visit
	for _, u := range stored {
		visits = append(visits, &u.Visit)
	}
	for _, r := range job.waiting {
		for _, dir := range model.SortedKeys(r.unplaced) {
			visits = append(visits, &r.unplaced[dir].Visit)
		}
	}
	if len(visits) == 0 {
		return nil
	}

	known, err := job.knownFolders(ctx)
	if err != nil {
		return err
	}
	if err := placing.Resolve(ctx, job.destinations.finder, visits, known); err != nil {
		return err
	}

	for _, r := range job.waiting {
		for dir, u := range r.unplaced {
			// A log that names no folder is kept apart by where it lies, since agents file their logs by folder.
			if u.Placing.Place.Key() == "" && dir == "" && r.absolute != "" {
				u.Placing.Place = locate.Apart(filepath.Dir(r.absolute))
			}
			r.placings[dir] = u.Placing
		}
	}
	return nil
}

// knownFolders lists the working folder, the folders of this import's other transcripts, and those that earlier imports placed.
func (job *Job) knownFolders(ctx context.Context) ([]placing.Known, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}

	var known []placing.Known
	for _, dir := range append([]string{here}, model.SortedKeys(job.destinations.trees)...) {
		found, isKnown, err := job.destinations.placingOf(ctx, dir)
		if err != nil {
			return nil, err
		}
		if !isKnown {
			found = placing.Placing{}
		}
		if isKnown || dir == here {
			known = append(known, placing.Known{Dir: dir, Placing: found})
		}
	}

	for _, path := range model.SortedKeys(job.ledger.earlier) {
		file := job.ledger.earlier[path]
		for _, dir := range model.SortedKeys(file.Placings) {
			known = append(known, placing.Known{Dir: dir, Placing: file.Placings[dir]})
		}
	}
	return known, nil
}
