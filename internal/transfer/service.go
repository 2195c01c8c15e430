package transfer

import (
	"context"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// Service passes lessons between agent types and between projects.
type Service struct {
	*core.Core
}

// Register adds the feature to the core.
func Register(c *core.Core) *Service {
	s := &Service{c}
	c.Phases.AfterAdmitting = append(c.Phases.AfterAdmitting, s.spread)
	return s
}

// loadFleet builds the profiles, and checks that the named agent types have one.
func loadFleet(ctx context.Context, p *db.Project, named ...string) (*Fleet, error) {
	profiles, err := cycle.Profiles(ctx, p)
	if err != nil {
		return nil, err
	}

	runs, err := run.History(ctx, p, math.MaxInt64, math.MaxInt64, ProfileRuns)
	if err != nil {
		return nil, err
	}

	fleet := NewFleet(profiles, mining.NewHistory(runs))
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

// Offer offers lessons to one agent type, or to every active one, and reports on each offer.
func (s *Service) Offer(ctx context.Context, p *db.Project, r wire.TransferRequest) (wire.Page[wire.Transfer], error) {
	fleet, err := loadFleet(ctx, p, r.From, r.To)
	if err != nil {
		return wire.Page[wire.Transfer]{}, err
	}

	var transfers []wire.Transfer
	err = s.Lessons.Edit(ctx, p, func(e lesson.Editing) error {
		for _, id := range r.PatternIDs {
			l, err := e.Find(id)
			if err != nil {
				return err
			}
			for _, to := range only(r.To, model.Without(fleet.Active, r.From)) {
				transfers = append(transfers, fleet.Send(e.Ledger, l, r.From, to, s.Settings.Transfer.Threshold))
			}
		}
		return nil
	})
	return db.Whole(transfers, err)
}

// List lists the copies that were made.
func List(ctx context.Context, p *db.Project, w db.Window, from, to string) (wire.Page[wire.Transfer], error) {
	copies, err := lesson.LoadPage(ctx, p, w, lesson.Filter{Source: string(wire.FromTransfer), AgentType: to, From: from})
	page := wire.Page[wire.Transfer]{Items: []wire.Transfer{}, Next: copies.Next}
	for _, l := range copies.Items {
		page.Items = append(page.Items, record(l))
	}
	return page, err
}

// Status counts transfers. Only a proven copy is a success; one that was merged into a broader lesson is not counted.
func Status(ctx context.Context, p *db.Project) (wire.TransferStatus, error) {
	var status wire.TransferStatus
	lessons, err := lesson.All(ctx, p)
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

// Compatibilities scores pairs of agent types, for a lesson that history alone supports.
// It covers the project's active agents or, until there are two, every profile.
func Compatibilities(ctx context.Context, p *db.Project, from, to string) (wire.Page[wire.Compatibility], error) {
	fleet, err := loadFleet(ctx, p, from, to)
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
	return db.Whole(scores, nil)
}

// spread offers each served lesson to the agent types that it may suit, and takes up the offers of other projects.
func (s *Service) spread(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	if !s.Settings.Transfer.Enabled {
		return nil
	}

	// A server with a token may be several people's, and their home folders may have one name.
	var neighbours []Neighbour
	if s.Settings.Transfer.AcrossRepositories && s.Settings.Server.Token == "" {
		byProject, err := recoveriesElsewhere(ctx, cp.Project)
		if err != nil {
			return err
		}

		for _, project := range model.SortedKeys(byProject) {
			for _, l := range byProject[project] {
				neighbours = append(neighbours, Neighbour{Project: project, Lesson: l})
			}
		}
	}

	if len(m.Ledger.Served())+len(neighbours) == 0 {
		return nil
	}

	profiles, err := cycle.Profiles(ctx, cp.Project)
	if err != nil {
		return err
	}
	runs, err := run.History(ctx, cp.Project, cp.Digested, cp.Digested, ProfileRuns)
	if err != nil {
		return err
	}

	history := mining.NewHistory(runs)
	cp.Counts["transferred"] = NewFleet(profiles, history).Spread(m.Ledger, s.Settings.Transfer.Threshold)
	cp.Counts["transferred"] += m.Ledger.TakeOffers(Offers(history, neighbours))
	return nil
}
