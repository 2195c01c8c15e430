package service

import (
	"context"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

// fleet builds the profiles, and checks that the named agent types have one.
func (p *Project) fleet(ctx context.Context, named ...string) (*transfer.Fleet, error) {
	profiles, err := cycle.Profiles(ctx, p.db)
	if err != nil {
		return nil, err
	}

	runs, err := run.History(ctx, p.db, math.MaxInt64, math.MaxInt64, transfer.ProfileRuns)
	if err != nil {
		return nil, err
	}

	fleet := transfer.NewFleet(profiles, mining.NewHistory(runs))
	for _, agent := range model.Without(named, "") {
		if err := fleet.Check(agent); err != nil {
			return nil, err
		}
	}
	return fleet, nil
}

// only is the one agent type named, else all of the others.
func only(named string, others []string) []string {
	if named != "" {
		return []string{named}
	}
	return others
}

// Transfer offers patterns to one agent type, or to every active one, and reports on each offer.
func (p *Project) Transfer(ctx context.Context, r wire.TransferRequest) (wire.Page[wire.Transfer], error) {
	fleet, err := p.fleet(ctx, r.From, r.To)
	if err != nil {
		return wire.Page[wire.Transfer]{}, err
	}

	var transfers []wire.Transfer
	err = p.edit(ctx, func(e editing) error {
		for _, id := range r.PatternIDs {
			l, err := e.Find(id)
			if err != nil {
				return err
			}
			for _, to := range only(r.To, model.Without(fleet.Active, r.From)) {
				transfers = append(transfers, fleet.Send(e.Ledger, l, r.From, to, p.settings.Transfer.Threshold))
			}
		}
		return nil
	})
	return whole(transfers, err)
}

// Transfers lists the copies that were made.
func (p *Project) Transfers(ctx context.Context, w Window, from, to string) (wire.Page[wire.Transfer], error) {
	copies, err := lesson.LoadPage(ctx, p.db, w, PatternFilter{Source: string(wire.FromTransfer), AgentType: to, From: from})
	page := wire.Page[wire.Transfer]{Items: []wire.Transfer{}, Next: copies.Next}
	for _, l := range copies.Items {
		page.Items = append(page.Items, transfer.Record(l))
	}
	return page, err
}

// TransferStatus counts transfers. Only a proven copy is a success; one that was merged into a broader pattern is not counted.
func (p *Project) TransferStatus(ctx context.Context) (wire.TransferStatus, error) {
	var status wire.TransferStatus
	lessons, err := lesson.All(ctx, p.db)
	for _, l := range model.Filter(lessons, func(l *model.Lesson) bool {
		return l.Origin != nil && !l.IsFromOtherProject() && l.Verdict != model.ByMerge
	}) {
		switch status.Transfers++; l.Status {
		case wire.Proven:
			status.Helped++
		case wire.Retired:
			status.Withdrawn++
		default:
			status.Undecided++
		}
	}

	if decided := status.Helped + status.Withdrawn; decided > 0 {
		status.SuccessRate = new(float64(status.Helped) / float64(decided))
	}
	return status, err
}

// Compatibility scores pairs of agent types, for a pattern that history alone supports.
// It covers the project's active agents or, until there are two, every profile.
func (p *Project) Compatibility(ctx context.Context, from, to string) (wire.Page[wire.Compatibility], error) {
	fleet, err := p.fleet(ctx, from, to)
	if err != nil {
		return wire.Page[wire.Compatibility]{}, err
	}

	agents := fleet.Active
	if len(agents) < 2 {
		agents = fleet.Known()
	}

	var scores []wire.Compatibility
	for _, source := range only(from, agents) {
		for _, target := range only(to, agents) {
			if source != target {
				scores = append(scores, fleet.Compatibility(source, target, stats.HistoryCeiling))
			}
		}
	}
	return whole(scores, nil)
}
