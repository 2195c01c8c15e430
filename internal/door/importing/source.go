package importing

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// In a folder, only files with these names are tried. A file that is named on the command line always is.
	dataFile = lazyregexp.New(`(?i)\.(?:json|jsonl|ndjson|traj|csv|tsv|xml|db|sqlite3?)(?:\.gz|\.zst)?$`)
	// sideFile is what the coding agents and Harbor keep beside their logs. Some of it holds credentials.
	sideFile = lazyregexp.New(`(?:/(?:result|config)\.json|` + strings.Join(model.Without(agents.Each(func(a *agent.Agent) string { return a.SideFiles }), ""), "|") + `)$`)
)

// source is a file to import, or standard input.
type source struct {
	// path is empty for standard input.
	path string
	// inMemory marks a transcript or a database. These are read whole, and so can be read ahead of their turn.
	inMemory bool
	origin   transcript.Origin
}

// sources lists the files under a path. A folder that cannot be listed is a rejection.
func (job *Job) sources(ctx context.Context, root string) ([]*source, error) {
	if root == "-" {
		return []*source{{}}, nil
	}
	// The trailing separator makes the walk follow a link to a folder.
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator)
	}

	var found []*source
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
			found = append(found, &source{path: path})
		}
		return ctx.Err()
	})

	if others > 0 {
		note := fmt.Sprintf("%s: %s whose names are not those of logs", root, model.Count(others, "file"))
		job.Result.LeftOut = append(job.Result.LeftOut, note)
	}
	return found, err
}

// relate finds out which transcripts descend from which, and moves them behind their ancestors.
// A turn that a fork repeats is then stored from its original.
func relate(ctx context.Context, sources []*source) (transcript.Lineage, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range sources {
		group.Go(func() error {
			s.glance()
			return ctx.Err()
		})
	}

	if err := group.Wait(); err != nil {
		return nil, err
	}

	var origins []transcript.Origin
	for _, s := range sources {
		origins = append(origins, s.origin)
	}
	lineage := transcript.NewLineage(origins)

	slices.SortStableFunc(sources, func(a, b *source) int {
		_, generationA := lineage.Root(a.origin.Conversation)
		_, generationB := lineage.Root(b.origin.Conversation)
		return cmp.Compare(generationA, generationB)
	})
	return lineage, nil
}

// glance reads the start of a file. What goes wrong here goes wrong again, and is reported, when the file is read.
func (s *source) glance() {
	// A pipe can be read only once.
	info, err := os.Stat(s.path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}

	file, err := os.Open(s.path)
	if err != nil {
		return
	}
	defer file.Close()

	s.origin, s.inMemory = importer.Glance(file, s.path)
}

// Transcripts returns the coding agents' logs under some paths, each after its ancestors, and how their conversations are related.
func Transcripts(ctx context.Context, paths []string) (files []string, lineage transcript.Lineage, rejected []client.Rejection, err error) {
	var job Job
	var sources []*source
	for _, path := range paths {
		found, err := job.sources(ctx, path)
		if err != nil {
			return nil, nil, nil, err
		}
		sources = append(sources, found...)
	}

	lineage, err = relate(ctx, sources)
	for _, s := range model.Filter(sources, func(s *source) bool { return s.inMemory }) {
		files = append(files, s.path)
	}
	return files, lineage, job.Result.Rejected, err
}
