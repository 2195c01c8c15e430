package importing

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const readingGCPercent = 400

// reading is a source that is being read ahead of its turn.
type reading struct {
	*source
	// done is closed once the other fields are set.
	done chan struct{}

	// unchanged is set, and file is not, if the server has everything that the file held at its last import.
	unchanged *importedFile
	file      *importer.File
	stamp     fileStamp
	absolute  string
	// A transcript's folders are in placings once it is known where they belong, and until then in unplaced.
	placings placings
	unplaced map[string]*visit
	// visits holds its work in each folder, placed or not.
	visits map[string]*visit
	// isMoved is set once its turns have left the projects that earlier imports put them in.
	isMoved bool
	// errFile is a reason to reject the file, and errServer one to stop.
	errFile, errServer error
}

// importAll reads transcripts on every core, and delivers the sources one by one in their order.
func (job *Job) importAll(ctx context.Context, sources []*source, lineage transcript.Lineage) error {
	// Reading makes much garbage and keeps little, so the collector would otherwise run all the time.
	usual := debug.SetGCPercent(readingGCPercent)
	defer debug.SetGCPercent(usual)

	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The queue's length bounds how many files are read, or held, at a time.
	queue := make(chan *reading, 2*runtime.GOMAXPROCS(0))
	readers.Go(func() {
		defer close(queue)
		for _, s := range sources {
			r := &reading{source: s, done: make(chan struct{})}
			select {
			case queue <- r:
				readers.Go(func() { job.readAhead(ctx, r, lineage) })
			case <-ctx.Done():
				return
			}
		}
	})

	for r := range queue {
		<-r.done
		if err := job.deliver(ctx, r); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (job *Job) readAhead(ctx context.Context, r *reading, lineage transcript.Lineage) {
	defer close(r.done)
	if !r.inMemory {
		return
	}

	if r.absolute, r.errFile = filepath.Abs(r.path); r.errFile != nil {
		return
	}

	// The stamp is taken first, so that what is written during the reading counts as a change.
	r.stamp, r.errFile = stampOf(r.path)
	if r.errFile != nil {
		return
	}
	r.unchanged, r.errServer = job.unchanged(ctx, r.absolute, r.stamp)
	if r.unchanged != nil || r.errServer != nil {
		return
	}

	r.file, r.errFile = readWhole(r.path, lineage)
	if r.errFile == nil && r.file.Live {
		r.errServer = job.place(ctx, r)
	}
}

func readWhole(path string, lineage transcript.Lineage) (*importer.File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()

	file, err := importer.Detect(in, path)
	if err != nil {
		return nil, err
	}
	file.Lineage = lineage
	file.Items = slices.Values(slices.Collect(file.Items))
	return file, nil
}

// deliver imports one source. A bad file is a rejection; an error means that the server is gone.
func (job *Job) deliver(ctx context.Context, r *reading) error {
	switch {
	case r.errServer != nil:
		return r.errServer
	case r.errFile != nil:
		job.reject(r.path, 0, r.errFile)
		return nil
	case r.unchanged != nil:
		job.countUnchanged(r.unchanged)
		return nil
	case len(r.unplaced) > 0:
		job.postpone(r)
		return nil
	case r.file != nil:
		if err := job.moveAhead(ctx, r); err != nil {
			return fmt.Errorf("move the stored turns of %s to their project: %w", r.path, err)
		}
		return job.sendAndRemember(ctx, r)
	case r.path == "":
		return job.stream(ctx, "standard input", "", job.In)
	}

	in, err := os.Open(r.path)
	if err != nil {
		job.reject(r.path, 0, err)
		return nil
	}
	defer in.Close()
	return job.stream(ctx, r.path, r.path, in)
}
