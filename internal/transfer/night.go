package transfer

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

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
