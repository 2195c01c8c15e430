package cycle

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/nightlearn/nightlearn/internal/run/trail"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/outline"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Batches are small, because the work on an unfinished batch is lost when the cycle is woken.
const runsPerBatch, bytesPerBatch, textsPerBatch, textBytesPerBatch = 1000, 1 << 20, 64, 4000

const outdatedPerBatch = 200

// maxTries is in how many cycles a run may fail before it is set aside.
const maxTries = 3

// N1Capture takes in new runs: it derives their features, closes the trials that they quote, and embeds their texts.
func (wk *Worker) N1Capture(ctx context.Context, c Request) (wire.Phase, error) {
	summarize := func(n map[string]int) string {
		summary := fmt.Sprintf("took in %s and embedded %s", model.Count(n["runs"], "run"), model.Count(n["embedded"], "text"))
		if n["setAside"] > 0 {
			summary += fmt.Sprintf("; set aside %s that kept failing", model.Count(n["setAside"], "run"))
		}
		if wk.Embedder.Name() == (embedding.Lexical{}).Name() {
			summary += " (by their words: the model is not in use)"
		}
		return summary
	}

	if err := run.AnalyzeIfFlooded(ctx, wk.Pool, c.Project); err != nil {
		return wire.Phase{}, err
	}
	return wk.RunPhase(ctx, c, wire.N1, summarize, func(p *Phase, ctx context.Context) error {
		return p.Commit(ctx, func(cp *Checkpoint) error {
			pending, err := run.Backlog(ctx, cp.Project, c.ID, runsPerBatch, bytesPerBatch)
			if err != nil {
				return err
			}
			if len(pending) > 0 {
				return p.digest(ctx, cp, pending)
			}

			outdated, err := run.OutdatedRuns(ctx, cp.Project, feature.Version, outdatedPerBatch)
			if err != nil {
				return err
			}
			if len(outdated) > 0 {
				return p.deriveAgain(ctx, cp, outdated)
			}

			return p.embedTexts(ctx, cp)
		})
	})
}

func (p *Phase) digest(ctx context.Context, cp *Checkpoint, pending []run.Pending) error {
	var runs []*model.Run
	var done []run.Pending
	var amended []string
	var batch []Derived
	quoted := map[*model.Run]*model.Record{}

	for _, item := range pending {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}

		d, cause := derive(item.ID, item.Body)
		if cause != nil {
			markFailed(ctx, cp, item.ID, cause)
			continue
		}

		cp.Digested++
		run := d.Run
		d.Revision = item.Revision
		run.Ordinal = cp.Digested
		run.Night = cp.Nights + 1

		runs = append(runs, run)
		done = append(done, item)
		batch = append(batch, d)
		quoted[run] = d.Record
		if item.Revision > 1 {
			amended = append(amended, item.ID)
		}
	}
	cp.Counts["runs"] += len(runs)
	outlines := outline.Of(runs...)
	p.keepDetails(ctx, cp, batch)

	cp.Write(func(tx *db.Project) error {
		observations, err := serving.CloseTrials(ctx, tx, runs, quoted)
		if err != nil {
			return err
		}
		cp.Counts["observations"] += len(observations)

		if err := serving.SaveObservations(ctx, tx, observations); err != nil {
			return err
		}
		if err := run.Tally(ctx, tx, runs, amended); err != nil {
			return err
		}
		if err := run.Save(ctx, tx, runs, feature.Version); err != nil {
			return err
		}

		if err := run.SaveOutlines(ctx, tx, outlines); err != nil {
			return err
		}
		for _, listener := range p.OnDigest {
			if err := listener(ctx, tx, runs); err != nil {
				return err
			}
		}
		return run.MarkDigested(ctx, tx, done)
	})
	return nil
}

func markFailed(ctx context.Context, cp *Checkpoint, id string, cause error) {
	cp.Write(func(tx *db.Project) error {
		setAside, err := run.MarkFailed(ctx, tx, id, capture.Clean(cause.Error()), maxTries)
		if setAside {
			cp.Counts["setAside"]++
		}
		return err
	})
}

// deriveAgain brings runs whose features are of an older version up to date, and has N2 look at them again.
func (p *Phase) deriveAgain(ctx context.Context, cp *Checkpoint, outdated []run.Outdated) error {
	var runs []*model.Run
	var batch []Derived
	for _, old := range outdated {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}

		run := old.Run
		if d, err := derive(old.Run.ID, old.Body); err != nil {
			slog.Warn("a run keeps its old features", "run", old.Run.ID, "error", capture.Clean(err.Error()))
		} else {
			run = d.Run
			batch = append(batch, d)
		}

		run.Ordinal = old.Ordinal
		run.Night = old.Run.Night
		run.Advised = old.Run.Advised
		run.Helped = old.Run.Helped
		runs = append(runs, run)
	}

	// Marking the last run as unmined makes N2 run again, and N2 then reads the earlier runs too.
	cp.Mined = max(0, min(cp.Mined, cp.Digested-1))
	cp.Counts["derivedAgain"] += len(runs)
	outlines := outline.Of(runs...)
	cp.Write(func(tx *db.Project) error { return run.Save(ctx, tx, runs, feature.Version) })
	cp.Write(func(tx *db.Project) error { return run.SaveOutlines(ctx, tx, outlines) })
	p.keepDetails(ctx, cp, batch)
	return nil
}

// keepDetails queues what the other features keep of some runs.
func (p *Phase) keepDetails(ctx context.Context, cp *Checkpoint, batch []Derived) {
	for _, keep := range p.OnDerive {
		save := keep(batch)
		cp.Write(func(tx *db.Project) error { return save(ctx, tx) })
	}
}

// derive turns even a panic into one record's error, so that no record can stop a project's learning.
func derive(id string, body []byte) (d Derived, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()

	record, err := capture.Read(body)
	if err != nil {
		return d, err
	}

	record.ID = id
	d = Derived{Record: &record, Run: feature.Derive(&record), Trail: trail.Of(&record)}
	d.Run.ID = id
	return d, nil
}

// embedTexts embeds a batch of the texts that are new, or whose vectors came from another embedder.
func (p *Phase) embedTexts(ctx context.Context, cp *Checkpoint) error {
	texts, err := run.Unembedded(ctx, cp.Project, p.Embedder.Name(), textsPerBatch)
	cp.Last = len(texts) == 0
	if err != nil || cp.Last {
		return err
	}

	n := 0
	for size := 0; n < len(texts) && size < textBytesPerBatch; n++ {
		size += len(texts[n])
	}

	vectors, err := p.Embedder.Embed(ctx, texts[:n])
	if err != nil {
		return fmt.Errorf("embed task texts: %w", err)
	}

	cp.Counts["embedded"] += n
	cp.Write(func(tx *db.Project) error { return run.SaveVectors(ctx, tx, p.Embedder.Name(), vectors) })
	return nil
}
