// Package cost says where a project's tokens and time went, and puts advice that could save some on trial.
package cost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cost/price"
	"github.com/nightlearn/nightlearn/internal/cost/usage"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/rules"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

const (
	// tipRuns is how many of the latest runs are searched for advice, and maxTips how much of it is on trial at once.
	tipRuns, maxTips = 5000, 3
	// tipPrior is the probability that such advice helps, if it does anything.
	tipPrior = 0.7
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{{Name: "usages", Forgotten: `t.id = ANY(f.runs)`, IsRemade: true}}

// Service is safe for concurrent use.
type Service struct{ Settings *config.Config }

// Costs adds up all stored runs from some time on, whether or not a cycle has taken them in.
func (s *Service) Costs(ctx context.Context, p *db.Project, from time.Time) (wire.Costs, error) {
	costs, _, err := s.OfLatest(ctx, p, from, math.MaxInt32)
	return costs, err
}

// OfLatest is Costs for a caller that cannot wait for more than some number of runs. It reports whether it has left out any that may count.
func (s *Service) OfLatest(ctx context.Context, p *db.Project, from time.Time, most int) (costs wire.Costs, isPartial bool, err error) {
	prices, errPrices := price.New(s.Settings.Monitor.Prices)
	files, errFiles := rules.Files(ctx, p)
	runs, errRuns := load(ctx, p, most)
	if err := errors.Join(errPrices, errFiles, errRuns); err != nil {
		return costs, false, err
	}

	isPartial = len(runs) == most && !runs[0].At.Before(from)
	runs = model.Filter(runs, func(u *usage.Usage) bool { return !u.At.Before(from) })
	return usage.Costs(runs, prices, rules.TokensAtStart(files.Items)), isPartial, nil
}

func load(ctx context.Context, p *db.Project, most int) ([]*usage.Usage, error) {
	stored, err := loadUsages(ctx, p, most)
	if err != nil {
		return nil, err
	}

	runs := make([]*usage.Usage, len(stored))
	for i, s := range stored {
		if runs[i], err = s.decode(); err != nil {
			return nil, fmt.Errorf("read run %q: %w", s.ID, err)
		}
	}
	slices.Reverse(runs)
	return runs, ctx.Err()
}

func (s storedUsage) decode() (*usage.Usage, error) {
	if s.Usage != nil {
		u := &usage.Usage{RunID: s.ID}
		return u, json.Unmarshal(s.Usage, u)
	}

	record, err := capture.Read(s.Body)
	record.ID = s.ID
	return usage.Of(&record, trail.Of(&record)), err
}

// Keep is this package's part of N1.
func Keep(batch []cycle.Derived) cycle.Saving {
	runs := db.Column(batch, func(d cycle.Derived) *usage.Usage { return usage.Of(d.Record, d.Trail) })
	return func(ctx context.Context, tx *db.Project) error { return saveUsages(ctx, tx, runs) }
}

// Advise is this package's part of N3. Only a trial can tell whether its advice saves more than it costs.
func Advise(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	runs, err := load(ctx, cp.Project, tipRuns)
	if err != nil {
		return err
	}

	const subject = "cost"
	open := len(model.Filter(m.Ledger.Lessons, func(l *model.Lesson) bool { return l.Subject == subject && l.Live() && l.Status != wire.Proven }))
	for _, tip := range usage.Tips(runs) {
		l := &model.Lesson{Kind: rule.Name, Subject: subject, Prior: tipPrior}
		l.Description, l.SupportingExperiences = tip.Text, tip.RunIDs
		l.Type, l.Source, l.Evidence.Metric = wire.EfficiencyOptimization, wire.FromExperience, wire.Tokens

		isKnown := slices.ContainsFunc(m.Ledger.Lessons, func(other *model.Lesson) bool { return other.ID == l.Key() })
		if isKnown || open >= maxTips {
			continue
		}
		if err := m.Ledger.Enter(l, "it may save tokens: "+tip.Reason); err != nil {
			return err
		}
		open++
		cp.Counts["tips"]++
	}
	return nil
}
