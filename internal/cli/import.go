package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/importer"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	progressEvery   = 2 * time.Second
	shownRejections = 50
)

// importing is one run of the import command.
type importing struct {
	*cli
	api *client.Client
	// result is the capture reply for all files together, and the projects that they went into.
	result struct {
		client.Receipt
		Projects map[string]int `json:"projects"`
	}
	reported time.Time
}

func (c *cli) importFiles() *cobra.Command {
	cmd := c.remote("import PATH...", "Import runs from files, folders or standard input (-)", cobra.MinimumNArgs(1),
		func(ctx context.Context, api *client.Client, paths []string) error {
			job := &importing{cli: c, api: api, reported: time.Now()}
			job.result.Rejected, job.result.Projects = []client.Rejection{}, map[string]int{}
			for _, path := range paths {
				if err := job.path(ctx, path); err != nil {
					return fmt.Errorf("stopped after %s; importing again is safe: %w", model.Count(job.result.Accepted, "run"), err)
				}
			}
			if err := c.print(job.result, job.view); err != nil || len(job.result.Rejected) == 0 {
				return err
			}
			return fmt.Errorf("%d rejected; the rest is stored", len(job.result.Rejected))
		})
	cmd.Example = "  nightlearn import runs.jsonl.gz\n  my-agent --log | nightlearn import -"
	return cmd
}

func (job *importing) reject(file string, line int, cause error) {
	job.result.Rejected = append(job.result.Rejected, client.Rejection{File: file, Line: line, Error: cause.Error()})
}

// path imports a file or a folder. A bad file is a rejection; an error means that the server is gone.
func (job *importing) path(ctx context.Context, root string) error {
	if root == "-" {
		return job.stream(ctx, "standard input", job.in)
	}
	// The trailing separator makes the walk follow a link to a folder.
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator)
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			job.reject(path, 0, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir():
			file, err := os.Open(path)
			if err != nil {
				job.reject(path, 0, err)
				return nil
			}
			return errors.Join(job.stream(ctx, path, file), file.Close())
		}
		return ctx.Err()
	})
}

func (job *importing) stream(ctx context.Context, name string, r io.Reader) error {
	file, err := importer.Detect(r)
	if err != nil {
		job.reject(name, 0, err)
		return nil
	}
	if file.Export != nil {
		receipt, err := job.api.Restore(ctx, file.Export)
		if _, refused := errors.AsType[*client.Error](err); refused {
			job.reject(name, 0, err)
			return nil
		}
		job.add(name, job.api.Project, receipt)
		return err
	}
	batch, first := job.api.NewBatch(), len(job.result.Rejected)
	defer func() {
		job.add(name, job.api.Project, batch.Receipt)
		slices.SortStableFunc(job.result.Rejected[first:], func(a, b client.Rejection) int { return a.Line - b.Line })
	}()
	for item := range file.Items {
		if item.Err != nil {
			job.reject(name, item.Line, item.Err)
		} else if err := batch.Add(ctx, item.Line, item.Record); err != nil {
			return err
		}
		if time.Since(job.reported) > progressEvery {
			job.reported = time.Now()
			job.notef("%s: at record %d, %d accepted so far", name, item.Line, job.result.Accepted+batch.Receipt.Accepted)
		}
	}
	return batch.Flush(ctx)
}

func (job *importing) add(file, project string, receipt client.Receipt) {
	job.result.Accepted += receipt.Accepted
	job.result.Duplicates += receipt.Duplicates
	if receipt.Accepted+receipt.Duplicates > 0 {
		job.result.Projects[project] += receipt.Accepted
	}
	for _, rejection := range receipt.Rejected {
		rejection.File = file
		job.result.Rejected = append(job.result.Rejected, rejection)
	}
}

func (job *importing) view(p *page) {
	result := job.result
	p.linef("%d accepted, %s, %d rejected", result.Accepted, model.Count(result.Duplicates, "duplicate"), len(result.Rejected))
	for _, project := range model.SortedKeys(result.Projects) {
		p.linef("  project %s: %d new", project, result.Projects[project])
	}
	for _, r := range result.Rejected[:min(len(result.Rejected), shownRejections)] {
		p.linef("  rejected %s: %s", strings.TrimSuffix(fmt.Sprintf("%s:%d", r.File, r.Line), ":0"), r.Error)
	}
	if more := len(result.Rejected) - shownRejections; more > 0 {
		p.linef("  and %d more; --format json lists them all", more)
	}
}
