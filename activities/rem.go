package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/learn/dream"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/learn/vector"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

const (
	// Each kind of hypothesis may spend this part of N2's error budget.
	dreamShare       = 1.0 / 6
	rememberedDreams = 20
	steeringConcepts = 5
)

// REMDream updates the concept graph, dreams on it, and puts what holds on trial.
func (a *Activities) REMDream(ctx context.Context, c Cycle) (client.Phase, error) {
	summarize := func(n map[string]int) string {
		switch {
		case n["consulting"] > 0:
			return "asking the language model"
		case n["concepts"] == 0:
			return "no new runs to dream about"
		case n["outOfTime"] > 0:
			return "updated the concept graph; the dream ran out of time"
		case a.Settings.Dream.Proposer == "off":
			return "updated the concept graph; dreams are off"
		}
		return fmt.Sprintf("%s dreamed on %s; %d of %d hypotheses held, %d kept as untested",
			model.Count(n["agents"], "agent"), model.Count(n["concepts"], "concept"), n["insights"], n["hypotheses"], n["untested"])
	}
	var counselled *consultation
	withModel := func(n map[string]int) string { return summarize(n) + modelSummary(n) }
	return a.runPhase(ctx, c, client.REM, withModel, func(p *phase, ctx context.Context) (err error) {
		if counselled == nil {
			if counselled, err = p.consult(ctx); err != nil {
				return err
			}
		}
		return p.commit(ctx, func(s *step) error { return p.remPass(ctx, s, counselled) })
	})
}

// remPass takes the next runs into the graph. The last pass dreams.
func (p *phase) remPass(ctx context.Context, s *step, counselled *consultation) (err error) {
	delete(s.counts, "consulting")

	since := s.Dreamed
	s.Dreamed, err = s.PassEnd(ctx, since, s.Mined)
	if err != nil {
		return err
	}
	s.last = s.Dreamed == s.Mined

	nothingNew := since == s.Mined
	askedToDream := p.cycle.Dream != nil && since > 0
	if nothingNew && !askedToDream {
		return nil
	}

	return p.changeLessons(ctx, s, func(ledger *lifecycle.Ledger) error { return p.rem(ctx, s, ledger, since, counselled) })
}

func (p *phase) rem(ctx context.Context, s *step, ledger *lifecycle.Ledger, since int64, counselled *consultation) error {
	runs, err := s.Runs(ctx, since, s.Dreamed, p.Settings.Learning.HistoryRuns)
	if err != nil {
		return err
	}
	if _, err := p.assignTopics(ctx, s.Project, runs); err != nil {
		return err
	}

	maps.Copy(s.counts, counselled.counts)
	ledger.Reword(counselled.wordings)
	if s.counts["suggestedRules"], err = counselled.enterRules(ledger); err != nil {
		return err
	}

	concepts, edges, err := s.Graph(ctx)
	if err != nil {
		return err
	}
	d := &dream.Dream{Graph: dream.NewGraph(concepts, edges), History: mining.NewHistory(runs), Lessons: ledger.Lessons, Proposed: counselled.drafts}
	d.Recent = d.History.Where(func(r *mining.Row) bool { return r.Ordinal > since })
	if err := d.Graph.Learn(ctx, d.Recent, d.History, ledger.Lessons); err != nil {
		return err
	}

	vectors, err := p.saveGraph(ctx, s, d.Graph)
	if err != nil || !s.last || p.Settings.Dream.Proposer == "off" {
		return err
	}

	if len(d.Recent) == 0 {
		d.Recent = d.History
	}
	return p.dream(ctx, s, d, ledger, vectors)
}

// saveGraph embeds new concepts, links them by meaning, prunes, and stores what changed. It returns all vectors by concept id.
func (p *phase) saveGraph(ctx context.Context, s *step, graph *dream.Graph) (map[string][]float32, error) {
	vectors, err := s.ConceptVectors(ctx, p.Embedder.Name())
	if err != nil {
		return nil, err
	}
	fresh := model.Filter(graph.Concepts(), func(c model.Concept) bool { return vectors[c.ID] == nil })
	var contents []string
	for _, c := range fresh {
		contents = append(contents, c.Content)
	}
	byContent, err := p.Embedder.Embed(ctx, contents)
	if err != nil {
		return nil, err
	}
	for _, c := range fresh {
		vectors[c.ID] = byContent[c.Content]
	}
	graph.LinkSimilar(fresh, vectors)
	graph.Prune()
	changed, pruned, dropped := graph.Changes()
	s.counts["concepts"], s.counts["edges"] = len(graph.Concepts()), len(graph.Edges())

	s.write(func(tx *store.Project) error {
		if err := tx.SaveConcepts(ctx, fresh, p.Embedder.Name(), byContent); err != nil {
			return err
		}
		if err := tx.SaveEdges(ctx, changed, pruned); err != nil {
			return err
		}
		return tx.DeleteConcepts(ctx, dropped)
	})
	return vectors, nil
}

func (p *phase) dream(ctx context.Context, s *step, d *dream.Dream, ledger *lifecycle.Ledger, vectors map[string][]float32) error {
	request, err := p.prepareDream(ctx, s, d, vectors)
	if err != nil {
		return err
	}
	limited := ctx
	if request.Minutes > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, time.Duration(request.Minutes*float64(time.Minute)))
		defer cancel()
	}
	findings, record, err := d.Run(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		s.counts["outOfTime"] = 1
		return nil
	} else if err != nil {
		return err
	}
	record.ID, record.About, record.CreatedAt = p.cycle.ID, request.About, time.Now().UTC()
	if record.Insights, err = p.keep(ctx, s, findings, ledger); err != nil {
		return err
	}
	s.counts["agents"] = record.Agents
	for tally := range maps.Values(record.Hypotheses) {
		s.counts["hypotheses"] += tally.Tested
	}

	s.write(func(tx *store.Project) error {
		if err := tx.SaveActivations(ctx, d.Graph.Concepts()); err != nil {
			return err
		}
		return tx.SaveDream(ctx, record)
	})
	return nil
}

func (p *phase) prepareDream(ctx context.Context, s *step, d *dream.Dream, vectors map[string][]float32) (request client.DreamRequest, err error) {
	learning := p.Settings.Learning
	d.Settings, d.MinSupport, d.Level = p.Settings.Dream, learning.MinSupport, dreamShare*stats.Level(learning.FalseDiscoveryRate, s.Nights)
	// A night's seed follows from its runs, so a retried night dreams the same dream. One that is asked for is new each time.
	source := fmt.Sprint(s.Dreamed, s.Nights)
	if p.cycle.Dream != nil {
		request, source = *p.cycle.Dream, p.cycle.ID
		request.About = capture.Clean(request.About)
	}
	if d.Seed = request.Seed; d.Seed == 0 {
		d.Seed = 1 + int64(model.Chance(source)*1e9)
	}
	if request.About != "" {
		about, err := p.Embedder.Embed(ctx, []string{request.About})
		if err != nil {
			return request, err
		}
		similarity := map[string]float64{}
		for _, c := range d.Graph.Concepts() {
			similarity[c.ID] = vector.Dot(about[request.About], vectors[c.ID])
		}
		d.About = dream.Nearest(similarity, steeringConcepts)
	}
	past, err := s.Dreams(ctx, store.Window{Limit: rememberedDreams})
	if err != nil {
		return request, err
	}
	d.Past = past.Items
	d.Insights, err = s.KnownInsights(ctx)
	return request, err
}

// keep stores the findings as insights, and puts the tested ones on trial within what N3 left of the cycle's budget.
func (p *phase) keep(ctx context.Context, s *step, findings []dream.Finding, ledger *lifecycle.Ledger) (int, error) {
	var insights []store.StoredInsight
	for _, f := range findings {
		f.Insight.DreamID, f.Insight.CreatedAt = p.cycle.ID, time.Now().UTC()
		if !f.Insight.Tested {
			insights = append(insights, store.StoredInsight{Insight: f.Insight, Lesson: f.Lesson})
			s.counts["untested"]++
		} else if l := ledger.Propose(f.Lesson, "dreamed, and borne out by the runs"); l != nil {
			f.Insight.PatternID = l.ID
			insights = append(insights, store.StoredInsight{Insight: f.Insight})
			s.counts["insights"]++
		}
	}
	cycle, err := s.Cycle(ctx, p.cycle.ID)
	if err != nil {
		return 0, err
	}
	budget := p.Settings.Learning.MaxPatternsPerCycle
	for _, earlier := range cycle.Phases {
		budget -= earlier.Counts["admitted"]
	}
	s.counts["admitted"], _ = ledger.Admit(budget)
	s.counts["merged"] = ledger.Merge()

	s.write(func(tx *store.Project) error { return saveUndecided(ctx, tx, insights) })
	return len(insights), nil
}

// saveUndecided leaves out the insights that a person has decided on during the dream.
func saveUndecided(ctx context.Context, tx *store.Project, insights []store.StoredInsight) error {
	stored, err := tx.KnownInsights(ctx)
	if err != nil {
		return err
	}

	undecided := model.Filter(insights, func(i store.StoredInsight) bool {
		old, known := stored[i.Insight.ID]
		return !known || old.Status == client.Pending
	})
	return tx.SaveInsights(ctx, undecided...)
}
