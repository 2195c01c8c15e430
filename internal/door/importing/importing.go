// Package importing sends files of runs to a server. It finds the project of each transcript, and skips the files that have not changed.
package importing

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/model"
)

const progressEvery = 2 * time.Second

// Result is the capture reply for all files together, and where its runs came from and went.
type Result struct {
	client.Receipt
	Projects map[string]int `json:"projects"`
	Formats  map[string]int `json:"formats"`
	// Unchanged counts the transcripts that were not read again. Their runs count as duplicates.
	Unchanged int `json:"unchanged"`
	// Moved counts the turns that were stored before, in default or kept apart, and are now in their projects.
	Moved int `json:"moved"`
	// Apart lists the folders of this import that could not be placed.
	Apart []LostFolder `json:"apart"`
	// Other counts what is new and is not a run, by kind.
	Other   map[string]int `json:"other"`
	LeftOut []string       `json:"leftOut"`
	DryRun  bool           `json:"dryRun,omitempty"`
}

// Job is one import.
type Job struct {
	// API's project is where runs go that are no coding agent's turns.
	API *client.Client
	// NamedProject, if the user chose one, takes the turns too.
	NamedProject string
	Capture      config.Capture
	// Home is Nightlearn's own folder, and Finder finds the projects of folders.
	Home   string
	Finder locate.Finder
	// In is read for the path "-". Notef reports progress.
	In    io.Reader
	Notef func(format string, args ...any)

	DryRun bool
	// Force reads transcripts again even if they have not changed.
	Force bool
	// PlacesStored also places the stored turns that have no repository, and whose transcripts are gone.
	PlacesStored bool

	Result Result

	ledger       ledger
	destinations destinations
	// waiting holds the transcripts that have a folder yet to be placed, and waitingBytes the size of their turns.
	waiting      []*reading
	waitingBytes int
	// projectNames holds the projects that turns may be moved out of, by each of their names. It is nil until it is needed.
	projectNames map[string]string
	// empty counts the transcripts in which the agent answered no task.
	empty    int
	reported time.Time
}

// Read imports the paths, and fills in the result.
func (job *Job) Read(ctx context.Context, paths []string) error {
	job.reported = time.Now()
	r := &job.Result
	r.DryRun = job.DryRun
	r.Rejected = []client.Rejection{}
	r.LeftOut = []string{}
	r.Projects = map[string]int{}
	r.Formats = map[string]int{}
	r.Other = map[string]int{}
	r.Apart = []LostFolder{}

	job.openDestinations()

	// The list of imported files only saves time, so an import goes on without it.
	if !job.DryRun {
		if err := job.ledger.load(job.Home, job.API.URL); err != nil {
			job.Notef("every file is read, since the list of those imported earlier cannot be: %v", err)
		}
	}

	errImport := job.importPaths(ctx, paths)
	if err := job.ledger.save(); err != nil {
		job.Notef("the next import will read these files again, since they could not be noted: %v", err)
	}
	if errImport != nil {
		return fmt.Errorf("stopped after at least %s; importing again is safe: %w", model.Count(r.Accepted, "run"), errImport)
	}

	if job.empty > 0 {
		r.LeftOut = append(r.LeftOut, "the transcripts: "+model.Count(job.empty, "file")+" in which the agent answered no task")
	}
	if job.NamedProject != "" || job.DryRun {
		return nil
	}

	var err error
	r.Apart, err = LostFolders(ctx, job.API, func(project string) bool {
		_, wasFilled := r.Projects[project]
		return wasFilled || job.PlacesStored
	})
	return err
}

func (job *Job) importPaths(ctx context.Context, paths []string) error {
	var sources []*source
	for _, path := range paths {
		found, err := job.sources(ctx, path)
		if err != nil {
			return err
		}
		sources = append(sources, found...)
	}

	lineage, err := relate(ctx, sources)
	if err != nil {
		return err
	}
	if err := job.importAll(ctx, sources, lineage); err != nil {
		return err
	}
	return job.deliverWaiting(ctx, lineage)
}

func (job *Job) reject(file string, line int, cause error) {
	job.Result.Rejected = append(job.Result.Rejected, client.Rejection{File: file, Line: line, Error: cause.Error()})
}
