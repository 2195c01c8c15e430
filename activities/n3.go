package activities

import (
	"context"
	"fmt"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/transfer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// trialWindow is how many of a pattern's latest observations are weighed.
const trialWindow = 20_000

// N3Consolidate weighs trials, admits candidates, merges, transfers and sweeps.
func (a *Activities) N3Consolidate(ctx context.Context, c Cycle) (client.Phase, error) {
	summarize := func(n map[string]int) string {
		summary := fmt.Sprintf("%d admitted, %d proven, %d retired, %d merged, %d transferred",
			n["admitted"], n["proven"], n["retired"], n["merged"], n["transferred"])
		for _, extra := range [][2]string{{"held", "held for a person"}, {"waiting", "waiting for the next cycle"}, {"sweptRuns", "old runs swept"}} {
			if n[extra[0]] > 0 {
				summary += fmt.Sprintf(", %d %s", n[extra[0]], extra[1])
			}
		}
		return summary
	}

	return a.runPhase(ctx, c, client.N3, summarize, func(p *phase, ctx context.Context) error {
		return p.commit(ctx, func(s *step) error {
			if s.stage == store.Consolidated {
				s.last = true
				return p.sweep(ctx, s)
			}

			s.stage = store.Consolidated
			return p.changeLessons(ctx, s, func(ledger *lifecycle.Ledger) error { return p.consolidate(ctx, s, ledger) })
		})
	})
}

func (p *phase) consolidate(ctx context.Context, s *step, ledger *lifecycle.Ledger) error {
	if err := judge(ctx, s, ledger); err != nil {
		return err
	}
	ledger.HoldHazards()
	ledger.FollowWithdrawals()
	s.counts["retired"] = ledger.Moved(client.Retired)

	s.counts["admitted"], s.counts["waiting"] = ledger.Admit(p.Settings.Learning.MaxPatternsPerCycle)
	s.counts["merged"] = ledger.Merge()
	if err := p.transfer(ctx, s, ledger); err != nil {
		return err
	}

	s.counts["held"] = ledger.Moved(client.Held)
	return nil
}

// sweep deletes at once and not in the commit, since it may take long and is safe to repeat.
func (p *phase) sweep(ctx context.Context, s *step) (err error) {
	s.counts["sweptRuns"], s.counts["sweptInsights"], err = p.project.Sweep(ctx, p.Settings.Retention)
	if err != nil {
		return err
	}

	// The step must not take its own deletions for someone else's.
	after, err := s.Basis(ctx)
	s.basis.Deletions = after.Deletions
	return err
}

func judge(ctx context.Context, s *step, ledger *lifecycle.Ledger) error {
	observed, err := s.Observed(ctx)
	if err != nil {
		return err
	}

	for _, l := range ledger.Served() {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		var observations []model.Observation
		if observed[l.ID] {
			if observations, err = s.Observations(ctx, l.ID, l.Trial.Since, trialWindow); err != nil {
				return err
			}
		}

		before := l.Status
		if ledger.Judge(l, observations, s.Nights); l.Status == client.Proven && before != client.Proven {
			s.counts["proven"]++
		}
	}

	return nil
}

func (p *phase) transfer(ctx context.Context, s *step, ledger *lifecycle.Ledger) error {
	if !p.Settings.Transfer.Enabled {
		return nil
	}

	var neighbours []transfer.Neighbour
	if p.Settings.Transfer.AcrossRepositories {
		byProject, err := s.RecoveriesElsewhere(ctx)
		if err != nil {
			return err
		}

		for _, project := range model.SortedKeys(byProject) {
			for _, l := range byProject[project] {
				neighbours = append(neighbours, transfer.Neighbour{Project: project, Lesson: l})
			}
		}
	}

	if len(ledger.Served())+len(neighbours) == 0 {
		return nil
	}

	profiles, err := s.Profiles(ctx)
	if err != nil {
		return err
	}
	runs, err := s.Runs(ctx, s.Digested, s.Digested, transfer.ProfileRuns)
	if err != nil {
		return err
	}

	history := mining.NewHistory(runs)
	s.counts["transferred"] = transfer.NewFleet(profiles, history).Spread(ledger, p.Settings.Transfer.Threshold)
	s.counts["transferred"] += ledger.TakeOffers(transfer.Offers(history, neighbours))
	return nil
}
