package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/internal/cost/usage"
	"github.com/nightlearn/nightlearn/internal/door/importing"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/run/typed"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// reduced is all that is kept of a turn. It is what a cycle's first phase would store.
type reduced struct {
	// steps and order tell the copies of a turn apart: the fullest is kept, and then the earliest.
	steps, order int

	run   *model.Run
	trail *trail.Trail
	typed *typed.Turn
	usage *usage.Usage
}

// reading is the turns that have been read so far, by id.
type reading struct {
	*Job
	mu    sync.Mutex
	turns map[string]*reduced
	// problems name the files and lines that could not be read.
	problems []string
}

func (r *reading) readAll(ctx context.Context, paths []string) (files int, err error) {
	found, lineage, rejected, err := importing.Transcripts(ctx, paths)
	if err != nil {
		return 0, err
	}
	for _, rejection := range rejected {
		r.problems = append(r.problems, rejection.File+": "+rejection.Error)
	}

	found = model.Filter(found, r.mayConcern)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	done := 0
	for order, path := range found {
		readers.Go(func() error {
			err := r.read(path, order, lineage)

			r.mu.Lock()
			defer r.mu.Unlock()
			if err != nil {
				r.problems = append(r.problems, fmt.Sprintf("%s: %v", path, err))
			}
			done++
			r.Progress(done, len(found))
			return ctx.Err()
		})
	}
	return len(found), readers.Wait()
}

var firstFolder = lazyregexp.New(`"cwd": ?("(?:[^"\\]|\\.)*")`)

// mayConcern passes over a transcript whose start names a folder of another repository. Reading will say what is wrong with a file.
func (r *reading) mayConcern(path string) bool {
	const glanced = 64 << 10
	if r.Belongs == nil {
		return true
	}

	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()

	start, err := io.ReadAll(io.LimitReader(file, glanced))
	found := firstFolder.FindSubmatch(start)
	isDatabase := bytes.HasPrefix(start, []byte("SQLite"))
	return err != nil || found == nil || isDatabase || r.Belongs(gjson.ParseBytes(found[1]).Str)
}

func (r *reading) read(path string, order int, lineage transcript.Lineage) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()

	file, err := importer.Detect(in, path)
	if err != nil {
		return err
	}
	if file.Turns == nil {
		return errors.New("it is no coding agent's transcript")
	}

	var firstProblem error
	for _, turn := range file.Turns() {
		if turn.Err != nil {
			firstProblem = cmp.Or(firstProblem, fmt.Errorf("line %d: %w", turn.Line, turn.Err))
		} else if r.Belongs == nil || r.Belongs(turn.Context.WorkingDir) {
			turn.TaskID, _ = lineage.Root(turn.TaskID)
			r.keep(&turn.Record, order)
		}
	}
	return firstProblem
}

func (r *reading) keep(record *model.Record, order int) {
	isBetter := func() bool {
		old := r.turns[record.ID]
		return old == nil || len(record.Steps) > old.steps || len(record.Steps) == old.steps && order < old.order
	}

	r.mu.Lock()
	isWanted := isBetter()
	r.mu.Unlock()
	if !isWanted {
		return
	}

	record.Context.RepositoryRoot = r.RootOf(record.Context.WorkingDir)
	t := trail.Of(record)
	turn := &reduced{steps: len(record.Steps), order: order, run: feature.Derive(record), trail: t, typed: typed.Of(record, t), usage: usage.Of(record, t)}
	turn.run.ID = record.ID
	r.slim(t)

	r.mu.Lock()
	defer r.mu.Unlock()
	if isBetter() {
		r.turns[record.ID] = turn
	}
}
