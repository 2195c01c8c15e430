package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/importing"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

const shownLines = 50

func importCommand(c *cli) *cobra.Command {
	var runID string
	var dryRun, force bool

	cmd := c.remote("import PATH...", "Import runs from files, folders or standard input (-)", cobra.MinimumNArgs(1),
		func(ctx context.Context, api *client.Client, paths []string) error {
			if runID != "" {
				return importOutcome(ctx, c, api, runID, paths, dryRun)
			}

			job, err := c.newImport(api)
			if err != nil {
				return err
			}
			job.DryRun, job.Force = dryRun, force
			if err := job.Read(ctx, paths); err != nil {
				return err
			}

			if err := show(c, viewImport)(job.Result, nil); err != nil || len(job.Result.Rejected) == 0 {
				return err
			}
			return fmt.Errorf("%d rejected; the rest was read", len(job.Result.Rejected))
		})

	cmd.Example = "  nightlearn import ~/.claude/projects\n  nightlearn import runs.jsonl.gz\n  nightlearn import report.xml --experience run-17"
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be read, with no server")
	cmd.Flags().BoolVar(&force, "force", false, "read transcripts again even if they have not changed")
	cmd.Flags().StringVar(&runID, "experience", "", "take JUnit reports as the outcome of this run")
	return cmd
}

func (c *cli) newImport(api *client.Client) (*importing.Job, error) {
	settings, errSettings := c.settings()
	finder, errFinder := c.finder(api)

	job := &importing.Job{API: api, NamedProject: c.namedProject(), Capture: settings.Capture, Home: c.home, Finder: finder, In: c.in, Notef: c.notef}
	return job, errors.Join(errSettings, errFinder)
}

func importOutcome(ctx context.Context, c *cli, api *client.Client, id string, paths []string, dryRun bool) error {
	var reports []io.Reader
	for _, path := range paths {
		report, err := c.open(path)
		if err != nil {
			return err
		}
		defer report.Close()
		reports = append(reports, report)
	}

	outcome, err := importer.Outcome(reports...)
	if err == nil && !dryRun {
		_, err = api.SetOutcome(ctx, id, outcome)
	}

	return show(c, func(p *page, o client.LateOutcome) {
		p.linef("Run %s: success %t, %s of the tests passed", id, *o.Success, percent(*o.QualityScore))
	})(outcome, err)
}

func viewImport(p *page, r importing.Result) {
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

const (
	// shownFolders is how many folders that are kept apart are named at a time.
	shownFolders = 5

	howToPlace = "To place them, run `nightlearn init` inside a clone of their repository. " +
		"Or say where one belongs with `nightlearn projects merge %s PROJECT`; `nightlearn projects list` has the names."
)

func describeLost(lost []importing.LostFolder) string {
	turns := 0
	for _, f := range lost {
		turns += f.Turns
	}
	return fmt.Sprintf("Kept apart, since the folder is gone and its repository was not found: %s from %s.", model.Count(turns, "turn"), model.Count(len(lost), "folder"))
}

func viewLost(p *page, lost []importing.LostFolder) {
	if len(lost) == 0 {
		return
	}

	p.wrap("", describeLost(lost))
	for _, f := range lost[:min(len(lost), shownFolders)] {
		p.linef("  %s: %s, in project %s", cmp.Or(f.Folder, "no folder is named"), model.Count(f.Turns, "turn"), f.Project)
	}
	if len(lost) > shownFolders {
		p.linef("  and %d more; --format json lists them all", len(lost)-shownFolders)
	}
	p.wrap("", fmt.Sprintf(howToPlace, lost[0].Project))
}

// examineHistory is the doctor's findings on stored turns that have no repository. It has none if all are placed.
func (c *cli) examineHistory(ctx context.Context, api *client.Client) (links []client.Link) {
	// Other findings say that the server is away.
	if api.Ready(ctx) != nil || c.namedProject() != "" {
		return nil
	}
	waiting := func(detail, remedy string) {
		links = append(links, client.Link{Name: "history", State: health.Waiting, Detail: detail, Remedy: remedy})
	}

	lost, errLost := importing.LostFolders(ctx, api, func(string) bool { return true })
	if len(lost) > 0 {
		waiting(describeLost(lost), fmt.Sprintf("The most are from %s. "+howToPlace, cmp.Or(lost[0].Folder, "logs that name no folder"), lost[0].Project))
	}

	isMixed, errMixed := importing.HasTurnsInDefault(ctx, api)
	if isMixed {
		waiting("Project default holds coding agents' turns, whose lessons their hooks do not serve.", "`nightlearn init` moves them to their repositories and folders.")
	}

	if err := errors.Join(errLost, errMixed); err != nil {
		waiting("It is not known whether all turns are placed: "+err.Error(), "")
	}
	return links
}
