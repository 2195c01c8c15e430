package dream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	// Each kind of hypothesis may spend this part of N2's error budget.
	dreamShare       = 1.0 / 6
	rememberedDreams = 20
	steeringConcepts = 5
)

// run dreams on the graph, keeps what it finds, and records the dream.
func (d *dreaming) run(ctx context.Context) error {
	request := d.request()
	if err := d.prepare(ctx, request); err != nil {
		return fmt.Errorf("prepare the dream: %w", err)
	}

	findings, record, err := d.runWithin(ctx, request.Minutes)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		d.checkpoint.Counts["outOfTime"] = 1
		return nil
	}
	if err != nil {
		return err
	}

	record.ID = d.phase.Cycle.ID
	record.About = request.About
	record.CreatedAt = time.Now().UTC()
	record.Insights = d.keep(ctx, findings)
	d.record(ctx, record)

	return d.admit(ctx)
}

// request returns what a person asked of the dream, with a seed. A cycle's seed follows from its runs,
// so a retried cycle dreams the same dream. One that is asked for is new each time.
func (d *dreaming) request() wire.DreamRequest {
	var request wire.DreamRequest
	source := fmt.Sprint(d.checkpoint.Dreamed, d.checkpoint.Nights)

	if asked := d.phase.Cycle.Dream; asked != nil {
		request = *asked
		request.About = capture.Clean(request.About)
		source = d.phase.Cycle.ID
	}

	if request.Seed == 0 {
		request.Seed = 1 + int64(model.Chance(source)*1e9)
	}
	return request
}

func (d *dreaming) prepare(ctx context.Context, request wire.DreamRequest) (err error) {
	settings := d.phase.Settings
	d.Settings = settings.Dream
	d.MinSupport = settings.Learning.MinSupport
	d.Level = dreamShare * stats.Level(settings.Learning.FalseDiscoveryRate, d.checkpoint.Nights)
	d.Seed = request.Seed

	// A dream that a person asked for may have no new runs, and then starts from all of them.
	if len(d.Recent) == 0 {
		d.Recent = d.History
	}
	if request.About != "" {
		if d.About, err = d.conceptsNear(ctx, request.About); err != nil {
			return err
		}
	}

	past, err := List(ctx, d.checkpoint.Project, db.Window{Limit: rememberedDreams})
	if err != nil {
		return err
	}
	d.Past = past.Items

	d.Insights, err = knownInsights(ctx, d.checkpoint.Project)
	return err
}

func (d *dreaming) conceptsNear(ctx context.Context, text string) ([]string, error) {
	vectors, err := d.phase.Embedder.Embed(ctx, []string{text})
	if err != nil {
		return nil, err
	}

	similarity := map[string]float64{}
	for _, c := range d.Graph.Concepts() {
		similarity[c.ID] = vector.Dot(vectors[text], d.vectors[c.ID])
	}
	return nearest(similarity, steeringConcepts), nil
}

// runWithin has no limit for 0 minutes.
func (d *dreaming) runWithin(ctx context.Context, minutes float64) ([]Finding, wire.Dream, error) {
	if minutes > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(minutes*float64(time.Minute)))
		defer cancel()
	}
	return d.Run(ctx)
}

// keep stores the findings as insights, proposes the tested ones as lessons, and returns how many it stored.
func (d *dreaming) keep(ctx context.Context, findings []Finding) int {
	var insights []StoredInsight
	for _, f := range findings {
		f.Insight.DreamID = d.phase.Cycle.ID
		f.Insight.CreatedAt = time.Now().UTC()

		if !f.Insight.Tested {
			insights = append(insights, StoredInsight(f))
			d.checkpoint.Counts["untested"]++
			continue
		}

		if l := d.ledger.Propose(f.Lesson, "dreamed, and borne out by the runs"); l != nil {
			f.Insight.PatternID = l.ID
			insights = append(insights, StoredInsight{Insight: f.Insight})
			d.checkpoint.Counts["insights"]++
		}
	}

	d.checkpoint.Write(func(tx *db.Project) error { return saveUndecided(ctx, tx, insights) })
	return len(insights)
}

// saveUndecided leaves out the insights that a person has decided on during the dream.
func saveUndecided(ctx context.Context, tx *db.Project, insights []StoredInsight) error {
	stored, err := knownInsights(ctx, tx)
	if err != nil {
		return err
	}

	undecided := model.Filter(insights, func(i StoredInsight) bool {
		old, known := stored[i.Insight.ID]
		return !known || old.Status == wire.Pending
	})
	return saveInsights(ctx, tx, undecided...)
}

func (d *dreaming) record(ctx context.Context, record wire.Dream) {
	d.checkpoint.Counts["agents"] = record.Agents
	for _, tally := range record.Hypotheses {
		d.checkpoint.Counts["hypotheses"] += tally.Tested
	}

	d.checkpoint.Write(func(tx *db.Project) error { return saveActivations(ctx, tx, d.Graph.Concepts()) })
	d.checkpoint.Write(func(tx *db.Project) error { return saveDream(ctx, tx, record) })
}

// admit puts the proposed lessons on trial, within what N3 left of the cycle's budget.
func (d *dreaming) admit(ctx context.Context) error {
	listed, err := cycle.Load(ctx, d.checkpoint.Project, d.phase.Cycle.ID)
	if err != nil {
		return err
	}

	budget := d.phase.Settings.Learning.MaxPatternsPerCycle
	for _, earlier := range listed.Phases {
		budget -= earlier.Counts["admitted"]
	}

	d.checkpoint.Counts["admitted"], _ = d.ledger.Admit(budget)
	d.checkpoint.Counts["merged"] = d.ledger.Merge()
	return nil
}
