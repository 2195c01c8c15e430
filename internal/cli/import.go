package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	progressEvery = 2 * time.Second
	shownLines    = 50
)

var (
	// In a folder, only files with these names are tried. A file that is named on the command line always is.
	dataFile = regexp.MustCompile(`(?i)\.(?:json|jsonl|ndjson|csv|tsv|xml|db|sqlite3?)(?:\.gz|\.zst)?$`)
	// sideFile is what Claude Code and Harbor keep beside their logs.
	sideFile = regexp.MustCompile(`(?:\.meta\.json|/(?:sessions-index|result|config)\.json|/tool-results/[^/]*)$`)
)

// importing is one run of the import command.
type importing struct {
	*cli
	api    *client.Client
	dryRun bool
	// result is the capture reply for all files together, and where its runs came from and went.
	result struct {
		client.Receipt
		Projects map[string]int `json:"projects"`
		Formats  map[string]int `json:"formats"`
		// Other counts what is new and is not a run, by kind.
		Other   map[string]int `json:"other"`
		LeftOut []string       `json:"leftOut"`
		DryRun  bool           `json:"dryRun,omitempty"`
	}
	reported time.Time
}

func (c *cli) importFiles() *cobra.Command {
	job := &importing{cli: c}
	var experience string
	cmd := c.remote("import PATH...", "Import runs from files, folders or standard input (-)", cobra.MinimumNArgs(1),
		func(ctx context.Context, api *client.Client, paths []string) error {
			if job.api, job.reported = api, time.Now(); experience != "" {
				return job.outcome(ctx, experience, paths)
			}
			r := &job.result
			r.Rejected, r.LeftOut, r.DryRun = []client.Rejection{}, []string{}, job.dryRun
			r.Projects, r.Formats, r.Other = map[string]int{}, map[string]int{}, map[string]int{}
			for _, path := range paths {
				if err := job.path(ctx, path); err != nil {
					return fmt.Errorf("stopped after %s; importing again is safe: %w", model.Count(r.Accepted, "run"), err)
				}
			}
			if err := c.print(r, job.view); err != nil || len(r.Rejected) == 0 {
				return err
			}
			return fmt.Errorf("%d rejected; the rest was read", len(r.Rejected))
		})
	cmd.Example = "  nightlearn import ~/.claude/projects\n  nightlearn import runs.jsonl.gz\n  nightlearn import report.xml --experience run-17"
	cmd.Flags().BoolVar(&job.dryRun, "dry-run", false, "show what would be read, with no server")
	cmd.Flags().StringVar(&experience, "experience", "", "take JUnit reports as the outcome of this run")
	return cmd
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

// path imports a file or a folder. A bad file is a rejection; an error means that the server is gone.
func (job *importing) path(ctx context.Context, root string) error {
	if root == "-" {
		return job.stream(ctx, "standard input", "", job.in)
	}
	// The trailing separator makes the walk follow a link to a folder.
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator)
	}
	others := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			job.reject(path, 0, err)
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case entry.IsDir():
		case path != root && (!dataFile.MatchString(path) || sideFile.MatchString(path) || strings.HasPrefix(entry.Name(), ".")):
			others++
		default:
			file, err := os.Open(path)
			if err != nil {
				job.reject(path, 0, err)
				break
			}
			return errors.Join(job.stream(ctx, path, path, file), file.Close())
		}
		return ctx.Err()
	})
	if others > 0 {
		job.result.LeftOut = append(job.result.LeftOut, fmt.Sprintf("%s: %s whose names are not those of logs", root, model.Count(others, "file")))
	}
	return err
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
}
