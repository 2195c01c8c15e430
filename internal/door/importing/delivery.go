package importing

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/archive"
)

const itemsPerRequest = 500

// delivery sends one file's items where they belong.
type delivery struct {
	*Job
	name     string
	file     *importer.File
	placings placings

	batches map[string]*client.Batch
	// turns are those that were sent, for the ledger.
	turns       []sentTurn
	hasExcluded bool
	// conflicts holds the lines of the turns that the server has with other content.
	conflicts map[int]bool
	// trajectories holds, by line, the id and the grade of each.
	trajectories map[int]importer.Item
	patterns     []client.ImportedPattern
	qValues      []client.QValue
	library      client.Library
	// traces is the file's own spans, by which a trace that comes in several documents is counted once.
	traces                                   otlp.Traces
	changedTraces, knownTraces, brokenTraces int
}

func (job *Job) stream(ctx context.Context, name, path string, r io.Reader) error {
	file, err := importer.Detect(r, path)
	if err != nil {
		job.reject(name, 0, err)
		return nil
	}
	if !file.Live {
		return job.newDelivery(name, file).send(ctx)
	}

	// A transcript from a pipe is kept whole, since its folders must be placed before it is sent.
	file.Items = slices.Values(slices.Collect(file.Items))
	piped := &reading{source: &source{path: name}, file: file}
	piped.errServer = job.place(ctx, piped)
	return job.deliver(ctx, piped)
}

func (job *Job) newDelivery(name string, file *importer.File) *delivery {
	return &delivery{
		Job: job, name: name, file: file,
		batches: map[string]*client.Batch{}, conflicts: map[int]bool{}, trajectories: map[int]importer.Item{}, traces: otlp.Traces{},
	}
}

func (d *delivery) send(ctx context.Context) error {
	d.Result.Formats[d.file.Format]++
	if d.file.Export != nil {
		return d.restore(ctx)
	}

	first := len(d.Result.Rejected)
	items := 0
	for item := range d.file.Items {
		items++
		if err := cmp.Or(d.take(ctx, item), ctx.Err()); err != nil {
			d.countSent()
			return err
		}
		if time.Since(d.reported) > progressEvery {
			d.reported = time.Now()
			d.Notef("Still reading %s, at record %d.", d.name, item.Line)
		}
	}

	if d.file.Live && items == 0 {
		d.empty++
	}

	err := d.finish(ctx)
	slices.SortStableFunc(d.Result.Rejected[first:], func(a, b client.Rejection) int { return a.Line - b.Line })
	return err
}

// refused turns the server's refusal of a request into a rejection of this file's part.
func (d *delivery) refused(line int, err error) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && slices.Contains([]int{400, 409, 413, 422}, refusal.Status) {
		d.reject(d.name, line, err)
		return nil
	}
	return err
}

func (d *delivery) restore(ctx context.Context) error {
	if !d.DryRun {
		receipt, err := d.API.Restore(ctx, d.file.Export)
		d.count(d.API.Project, receipt)
		return d.refused(0, err)
	}

	for entry, err := range archive.Read(d.file.Export) {
		if err != nil {
			d.reject(d.name, 0, err)
		} else if entry.Table != "" {
			d.count(d.API.Project, client.Receipt{Accepted: 1})
		}
	}
	return nil
}

// take passes one item of the file on, by its kind. Patterns, Q-values and library entries are held until the file ends.
func (d *delivery) take(ctx context.Context, item importer.Item) error {
	item, to, err := d.route(ctx, item)
	if err != nil {
		return err
	}

	switch {
	case item.Err != nil:
		d.reject(d.name, item.Line, item.Err)
	case item.LeftOut != "":
		d.Result.LeftOut = append(d.Result.LeftOut, d.name+": "+item.LeftOut)
	case to.isExcluded:
		d.hasExcluded = true
		d.Result.Skipped++
	case item.Pattern != nil:
		d.patterns = append(d.patterns, *item.Pattern)
	case item.QValue != nil:
		d.qValues = append(d.qValues, *item.QValue)
	case item.Library != nil:
		d.library.Actions = append(d.library.Actions, item.Library.Actions...)
		d.library.Goals = append(d.library.Goals, item.Library.Goals...)
	case item.Traces != nil:
		return d.takeTraces(ctx, item)
	case d.DryRun:
		d.checkRun(to.project, item)
	default:
		return d.sendRun(ctx, to.project, item)
	}

	return nil
}

// checkRun counts a run as the server would, and sends nothing.
func (d *delivery) checkRun(project string, item importer.Item) {
	if _, err := capture.Parse(item.Record, time.Now()); err != nil {
		d.reject(d.name, item.Line, err)
		return
	}
	d.count(project, client.Receipt{Accepted: 1})
}

// sendRun adds a run to its project's batch.
func (d *delivery) sendRun(ctx context.Context, project string, item importer.Item) error {
	if d.file.Live {
		hash, err := capture.Hash(item.Record)
		if err != nil {
			return err
		}
		d.turns = append(d.turns, sentTurn{RunRef: client.RunRef{ID: item.ID, Hash: hash}, dir: item.Dir, line: item.Line})
	}
	if item.Grade != nil {
		d.trajectories[item.Line] = importer.Item{ID: item.ID, Grade: item.Grade}
	}

	if d.batches[project] == nil {
		d.batches[project] = d.API.In(project).NewBatch()
	}
	return d.batches[project].Add(ctx, item.Line, item.Record)
}

func (d *delivery) takeTraces(ctx context.Context, item importer.Item) error {
	batch, err := otlp.FromJSON(item.Traces)
	if err != nil {
		return err
	}
	for id, spans := range batch.Traces {
		d.traces[id] = append(d.traces[id], spans...)
	}

	if d.DryRun {
		if batch.BadSpans > 0 {
			d.count(d.API.Project, client.Receipt{Rejected: []client.Rejection{{Line: item.Line, Error: batch.Fault()}}})
		}
		return nil
	}

	receipt, err := d.API.ImportTraces(ctx, item.Traces)
	d.changedTraces += receipt.Accepted
	d.knownTraces = max(d.knownTraces, receipt.Accepted+receipt.Duplicates)
	d.brokenTraces += len(receipt.Rejected) + receipt.Skipped
	if batch.BadSpans > 0 && err == nil {
		d.brokenTraces-- // The bad spans are one rejection, and their traces may be stored.
	}

	for i := range receipt.Rejected {
		receipt.Rejected[i].Line = item.Line
	}
	d.count(d.API.Project, client.Receipt{Rejected: receipt.Rejected, Skipped: receipt.Skipped})
	return d.refused(item.Line, err)
}

// countSent adds what the server has acknowledged to the result, also if the rest of the file will not be sent.
func (d *delivery) countSent() {
	for project, batch := range d.batches {
		d.count(project, batch.Receipt)
	}
}

func (d *delivery) flush(ctx context.Context) error {
	defer d.countSent()

	for _, batch := range d.batches {
		if err := batch.Flush(ctx); err != nil {
			return err
		}
		if err := d.regrade(ctx, &batch.Receipt); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) finish(ctx context.Context) error {
	if err := d.flush(ctx); err != nil {
		return err
	}

	runs := len(model.Filter(model.SortedKeys(d.traces), func(id string) bool { return otlp.Run(id, d.traces[id]) != nil }))
	runs = max(runs, d.knownTraces) // The server may have a trace's other spans.
	if others := len(d.traces) - runs; others > 0 {
		d.Result.LeftOut = append(d.Result.LeftOut, d.name+": "+model.Count(others, "trace")+" with no GenAI or OpenInference span")
	}

	runs = max(0, runs-d.brokenTraces)
	if d.DryRun || d.changedTraces > runs {
		d.changedTraces = runs
	}
	d.count(d.API.Project, client.Receipt{Accepted: d.changedTraces, Duplicates: runs - d.changedTraces})

	for patterns := range slices.Chunk(d.patterns, itemsPerRequest) {
		err := d.sendOther("candidate lessons", len(patterns), func() (client.Receipt, error) { return d.API.ImportPatterns(ctx, patterns) })
		if err != nil {
			return err
		}
	}

	for values := range slices.Chunk(d.qValues, itemsPerRequest) {
		if err := d.sendOther("Q-values", len(values), func() (client.Receipt, error) { return d.API.ImportQValues(ctx, values...) }); err != nil {
			return err
		}
	}

	if n := len(d.library.Actions) + len(d.library.Goals); n > 0 {
		return d.sendOther("actions and goals", n, func() (client.Receipt, error) { return d.API.ExtendLibrary(ctx, d.library) })
	}
	return nil
}

// regrade handles the trajectories that the server has with other content, as when they were graded after their import,
// or read by another version of the reader. The stored run stands, and gets the grade.
func (d *delivery) regrade(ctx context.Context, receipt *client.Receipt) error {
	var rejected []client.Rejection
	for _, rejection := range receipt.Rejected {
		item, isTrajectory := d.trajectories[rejection.Line]
		if !isTrajectory || !rejection.Conflict {
			rejected = append(rejected, rejection)
			continue
		}

		receipt.Duplicates++
		if *item.Grade == (client.LateOutcome{}) {
			continue
		}
		if _, err := d.API.SetOutcome(ctx, item.ID, *item.Grade); err != nil {
			return err
		}
		d.Result.Other["outcomes of stored runs"]++
	}

	receipt.Rejected = rejected
	return nil
}

// sendOther delivers n things that are not runs.
func (d *delivery) sendOther(kind string, n int, send func() (client.Receipt, error)) error {
	if d.DryRun {
		d.Result.Other[kind] += n
		return nil
	}
	receipt, err := send()
	d.Result.Other[kind] += receipt.Accepted
	d.count(d.API.Project, client.Receipt{Rejected: receipt.Rejected})
	return d.refused(0, err)
}

func (d *delivery) count(project string, receipt client.Receipt) {
	for _, rejection := range receipt.Rejected {
		rejection.File = d.name
		if d.file.Live && rejection.Conflict {
			d.conflicts[rejection.Line] = true
			receipt.Duplicates++
		} else {
			d.Result.Rejected = append(d.Result.Rejected, rejection)
		}
	}

	d.Result.Skipped += receipt.Skipped
	d.Result.Accepted, d.Result.Duplicates = d.Result.Accepted+receipt.Accepted, d.Result.Duplicates+receipt.Duplicates
	if receipt.Accepted+receipt.Duplicates > 0 {
		d.Result.Projects[project] += receipt.Accepted
	}
}
