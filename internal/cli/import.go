package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	progressEvery = 2 * time.Second
	shownLines    = 50
)

// importing is one run of the import command.
type importing struct {
	*cli
	api          *client.Client
	dryRun       bool
	force        bool
	ledger       ledger
	destinations destinations
	// waiting holds the transcripts that have a folder yet to be placed, and waitingBytes the size of their turns.
	waiting      []*reading
	waitingBytes int
	// placesStored also places the stored turns that have no repository, and whose transcripts are gone.
	placesStored bool
	// projectNames holds the projects that turns may be moved out of, by each of their names. It is nil until it is needed.
	projectNames map[string]string
	// result is the capture reply for all files together, and where its runs came from and went.
	result struct {
		client.Receipt
		Projects map[string]int `json:"projects"`
		Formats  map[string]int `json:"formats"`
		// Unchanged counts the transcripts that were not read again. Their runs count as duplicates.
		Unchanged int `json:"unchanged"`
		// Moved counts the turns that were stored before, in default or kept apart, and are now in their projects.
		Moved int `json:"moved"`
		// Apart lists the folders of this import that could not be placed.
		Apart []lostFolder `json:"apart"`
		// Other counts what is new and is not a run, by kind.
		Other   map[string]int `json:"other"`
		LeftOut []string       `json:"leftOut"`
		DryRun  bool           `json:"dryRun,omitempty"`
	}
	capture config.Capture
	// empty counts the transcripts in which the agent answered no task.
	empty    int
	reported time.Time
}

func (c *cli) importFiles() *cobra.Command {
	job := &importing{cli: c}
	var experience string
	cmd := c.remote("import PATH...", "Import runs from files, folders or standard input (-)", cobra.MinimumNArgs(1),
		func(ctx context.Context, api *client.Client, paths []string) error {
			settings, err := config.Load(c.configFile)
			if err != nil {
				return err
			}

			job.api = api
			job.capture = settings.Capture
			if experience != "" {
				return job.outcome(ctx, experience, paths)
			}
			return job.run(ctx, paths)
		})

	cmd.Example = "  nightlearn import ~/.claude/projects\n  nightlearn import runs.jsonl.gz\n  nightlearn import report.xml --experience run-17"
	cmd.Flags().BoolVar(&job.dryRun, "dry-run", false, "show what would be read, with no server")
	cmd.Flags().BoolVar(&job.force, "force", false, "read transcripts again even if they have not changed")
	cmd.Flags().StringVar(&experience, "experience", "", "take JUnit reports as the outcome of this run")
	return cmd
}

func (job *importing) run(ctx context.Context, paths []string) error {
	if err := job.read(ctx, paths); err != nil {
		return err
	}

	r := &job.result
	if err := job.print(r, job.view); err != nil || len(r.Rejected) == 0 {
		return err
	}
	return fmt.Errorf("%d rejected; the rest was read", len(r.Rejected))
}

// read imports the paths, and fills in the result.
func (job *importing) read(ctx context.Context, paths []string) error {
	job.reported = time.Now()
	r := &job.result
	r.DryRun = job.dryRun
	r.Rejected = []client.Rejection{}
	r.LeftOut = []string{}
	r.Projects = map[string]int{}
	r.Formats = map[string]int{}
	r.Other = map[string]int{}
	r.Apart = []lostFolder{}

	if err := job.openDestinations(); err != nil {
		return err
	}

	// The ledger only saves time, so an import goes on without it.
	if !job.dryRun {
		if err := job.ledger.load(job.home, job.api.URL); err != nil {
			job.notef("every file is read, since the list of those imported earlier cannot be: %v", err)
		}
	}

	errImport := job.importPaths(ctx, paths)
	if err := job.ledger.save(); err != nil {
		job.notef("the next import will read these files again, since they could not be noted: %v", err)
	}
	if errImport != nil {
		return fmt.Errorf("stopped after at least %s; importing again is safe: %w", model.Count(r.Accepted, "run"), errImport)
	}

	if job.empty > 0 {
		r.LeftOut = append(r.LeftOut, "the transcripts: "+model.Count(job.empty, "file")+" in which the agent answered no task")
	}
	if job.namedProject() != "" || job.dryRun {
		return nil
	}

	var err error
	r.Apart, err = lostFolders(ctx, job.api, func(project string) bool {
		_, wasFilled := r.Projects[project]
		return wasFilled || job.placesStored
	})
	return err
}

func (job *importing) importPaths(ctx context.Context, paths []string) error {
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

func (job *importing) outcome(ctx context.Context, id string, paths []string) error {
	var reports []io.Reader
	for _, path := range paths {
		report, err := job.open(path)
		if err != nil {
			return err
		}
		defer report.Close()
		reports = append(reports, report)
	}

	outcome, err := importer.Outcome(reports...)
	if err == nil && !job.dryRun {
		_, err = job.api.SetOutcome(ctx, id, outcome)
	}

	return show(job.cli, func(p *page, o client.LateOutcome) {
		p.linef("Run %s: success %t, %s of the tests passed", id, *o.Success, percent(*o.QualityScore))
	})(outcome, err)
}

func (job *importing) reject(file string, line int, cause error) {
	job.result.Rejected = append(job.result.Rejected, client.Rejection{File: file, Line: line, Error: cause.Error()})
}

func (job *importing) view(p *page) {
	r := job.result
	if r.DryRun {
		p.linef("Dry run: nothing was stored, and duplicates are not known.")
	}

	p.linef("%d accepted, %s, %d rejected", r.Accepted, model.Count(r.Duplicates, "duplicate"), len(r.Rejected))
	for _, format := range model.SortedKeys(r.Formats) {
		p.linef("  read %s as %s", model.Count(r.Formats[format], "file"), format)
	}

	if r.Unchanged > 0 {
		p.linef("  skipped %s that had not changed", model.Count(r.Unchanged, "file"))
	}
	if r.Moved > 0 {
		p.linef("  moved %s from where an earlier import had put them", model.Count(r.Moved, "stored turn"))
	}
	if r.Skipped > 0 {
		p.linef("  %d skipped: forgotten, or excluded from capture", r.Skipped)
	}

	for _, project := range model.SortedKeys(r.Projects) {
		p.linef("  project %s: %d new", project, r.Projects[project])
	}
	for _, kind := range model.SortedKeys(r.Other) {
		p.linef("  %s: %d new", kind, r.Other[kind])
	}

	var lines []string
	for _, rejection := range r.Rejected {
		lines = append(lines, "rejected "+strings.TrimSuffix(fmt.Sprint(rejection.File, ":", rejection.Line), ":0")+": "+rejection.Error)
	}

	for _, note := range r.LeftOut {
		lines = append(lines, "left out of "+note)
	}
	for _, line := range lines[:min(len(lines), shownLines)] {
		p.linef("  %s", line)
	}

	if len(lines) > shownLines {
		p.linef("  and %d more; --format json lists them all", len(lines)-shownLines)
	}
	viewLost(p, r.Apart)
}
