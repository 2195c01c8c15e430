package dream

import (
	"context"
	"fmt"
	"maps"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// REMDream updates the concept graph, dreams on it, and puts what holds on trial.
func (s *Service) REMDream(ctx context.Context, c cycle.Request) (wire.Phase, error) {
	// The language model is asked once, however many passes follow.
	var answers *consultation

	return s.Phases.RunPhase(ctx, c, wire.REM, s.summarizeREM, func(p *cycle.Phase, ctx context.Context) (err error) {
		if answers == nil {
			if answers, err = consult(ctx, p); err != nil {
				return err
			}
		}
		return p.Commit(ctx, func(cp *cycle.Checkpoint) error { return s.remPass(ctx, p, cp, answers) })
	})
}

func (s *Service) summarizeREM(counts map[string]int) string {
	var summary string
	switch {
	case counts["consulting"] > 0:
		summary = "asking the language model"
	case counts["concepts"] == 0:
		summary = "no new runs to dream about"
	case counts["outOfTime"] > 0:
		summary = "updated the concept graph; the dream ran out of time"
	case !s.dreamsAreOn():
		summary = "updated the concept graph; dreams are off"
	default:
		summary = fmt.Sprintf("%s dreamed on %s; %d of %d hypotheses held, %d kept as untested",
			model.Count(counts["agents"], "agent"), model.Count(counts["concepts"], "concept"), counts["insights"], counts["hypotheses"], counts["untested"])
	}

	return summary + modelSummary(counts)
}

func (s *Service) dreamsAreOn() bool { return s.Settings.Dream.Proposer != "off" }

// remPass takes the next runs into the graph. The last pass dreams.
func (s *Service) remPass(ctx context.Context, p *cycle.Phase, cp *cycle.Checkpoint, answers *consultation) (err error) {
	delete(cp.Counts, "consulting")

	since := cp.Dreamed
	cp.Dreamed, err = run.PassEnd(ctx, cp.Project, since, cp.Mined)
	if err != nil {
		return err
	}
	cp.Last = cp.Dreamed == cp.Mined

	nothingNew := since == cp.Mined
	askedToDream := p.Cycle.Dream != nil && since > 0
	if nothingNew && !askedToDream {
		return nil
	}

	return p.ChangeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error {
		if err := answers.applyTo(ledger, cp.Counts); err != nil {
			return err
		}

		d := &dreaming{phase: p, checkpoint: cp, ledger: ledger, Dream: Dream{Lessons: ledger.Lessons, Proposed: answers.drafts}}
		if err := d.takeIn(ctx, since); err != nil {
			return fmt.Errorf("grow the concept graph: %w", err)
		}
		if !cp.Last || !s.dreamsAreOn() {
			return nil
		}
		return d.run(ctx)
	})
}

// applyTo gives the ledger the model's wordings and rules.
func (c *consultation) applyTo(ledger *lifecycle.Ledger, counts map[string]int) (err error) {
	maps.Copy(counts, c.counts)
	ledger.Reword(c.wordings)

	counts["suggestedRules"], err = c.enterRules(ledger)
	return err
}

// dreaming is one pass of REM.
type dreaming struct {
	Dream
	phase      *cycle.Phase
	checkpoint *cycle.Checkpoint
	ledger     *lifecycle.Ledger
	// vectors has those of all concepts, by their ids.
	vectors map[string][]float32
}

// takeIn grows the concept graph by the runs that came after a point, and stores what changed.
func (d *dreaming) takeIn(ctx context.Context, since int64) error {
	runs, err := run.History(ctx, d.checkpoint.Project, since, d.checkpoint.Dreamed, d.phase.Settings.Learning.HistoryRuns)
	if err != nil {
		return err
	}
	if _, err := run.AssignTopics(ctx, d.checkpoint.Project, d.phase.Embedder.Name(), runs); err != nil {
		return err
	}
	d.History = mining.NewHistory(runs)
	d.Recent = d.History.Where(func(r *mining.Row) bool { return r.Ordinal > since })

	concepts, edges, err := LoadGraph(ctx, d.checkpoint.Project)
	if err != nil {
		return err
	}
	d.Graph = NewGraph(concepts, edges)
	if err := d.Graph.Learn(ctx, d.Recent, d.History, d.ledger.Lessons); err != nil {
		return err
	}

	if err := d.linkNewConcepts(ctx); err != nil {
		return err
	}
	d.pruneGraph(ctx)
	return nil
}

// linkNewConcepts embeds the concepts that have no vector yet, and links them to those of like meaning.
func (d *dreaming) linkNewConcepts(ctx context.Context) (err error) {
	embedder := d.phase.Embedder
	if d.vectors, err = conceptVectors(ctx, d.checkpoint.Project, embedder.Name()); err != nil {
		return err
	}

	fresh := model.Filter(d.Graph.Concepts(), func(c model.Concept) bool { return d.vectors[c.ID] == nil })
	var contents []string
	for _, c := range fresh {
		contents = append(contents, c.Content)
	}

	byContent, err := embedder.Embed(ctx, contents)
	if err != nil {
		return fmt.Errorf("embed the concepts: %w", err)
	}
	for _, c := range fresh {
		d.vectors[c.ID] = byContent[c.Content]
	}

	d.Graph.LinkSimilar(fresh, d.vectors)
	d.checkpoint.Write(func(tx *db.Project) error { return saveConcepts(ctx, tx, fresh, embedder.Name(), byContent) })
	return nil
}

func (d *dreaming) pruneGraph(ctx context.Context) {
	d.Graph.Prune()
	d.checkpoint.Counts["concepts"] = len(d.Graph.Concepts())
	d.checkpoint.Counts["edges"] = len(d.Graph.Edges())

	changed, pruned, dropped := d.Graph.Changes()
	d.checkpoint.Write(func(tx *db.Project) error { return saveEdges(ctx, tx, changed, pruned) })
	d.checkpoint.Write(func(tx *db.Project) error { return deleteConcepts(ctx, tx, dropped) })
}
