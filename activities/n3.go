package activities

import (
	"context"
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

// trialWindow is how many of a pattern's latest observations are weighed.
const trialWindow = 20_000

// N3Consolidate weighs trials, admits candidates, merges, transfers and sweeps.
func (a *Activities) N3Consolidate(ctx context.Context, c Cycle) (wire.Phase, error) {
	summarize := func(n map[string]int) string {
		summary := fmt.Sprintf("%d admitted, %d proven, %d retired, %d merged, %d transferred",
			n["admitted"], n["proven"], n["retired"], n["merged"], n["transferred"])
		for _, extra := range [][2]string{
			{"held", "held for a person"}, {"stale", "withdrawn for a missing script or file"}, {"waiting", "waiting for the next cycle"}, {"sweptRuns", "old runs swept"},
		} {
			if n[extra[0]] > 0 {
				summary += fmt.Sprintf(", %d %s", n[extra[0]], extra[1])
			}
		}
		return summary
	}

	return a.runPhase(ctx, c, wire.N3, summarize, func(p *phase, ctx context.Context) error {
		return p.commit(ctx, func(cp *checkpoint) error {
			if cp.stage == cycle.Consolidated {
				cp.last = true
				return p.sweep(ctx, cp)
			}

			cp.stage = cycle.Consolidated
			return p.changeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error { return p.consolidate(ctx, cp, ledger) })
		})
	})
}

func (p *phase) consolidate(ctx context.Context, cp *checkpoint, ledger *lifecycle.Ledger) error {
	if err := judge(ctx, cp, ledger); err != nil {
		return err
	}
	ledger.HoldHazards()
	ledger.FollowWithdrawals()
	cp.counts["retired"] = ledger.Moved(wire.Retired)

	if err := followCheckouts(ctx, cp, ledger); err != nil {
		return err
	}
	cp.counts["admitted"], cp.counts["waiting"] = ledger.Admit(p.Settings.Learning.MaxPatternsPerCycle)
	cp.counts["merged"] = ledger.Merge()
	if err := p.transfer(ctx, cp, ledger); err != nil {
		return err
	}

	cp.counts["held"] = ledger.Moved(wire.Held)
	return nil
}

// sweep deletes at once and not in the commit, since it may take long and is safe to repeat.
func (p *phase) sweep(ctx context.Context, cp *checkpoint) (err error) {
	cp.counts["sweptRuns"], cp.counts["sweptInsights"], err = project.Sweep(ctx, p.project, p.Settings.Retention)
	if err != nil {
		return err
	}

	// The checkpoint must not take its own deletions for someone else's.
	after, err := cp.Basis(ctx)
	cp.basis.Deletions = after.Deletions
	return err
}

func judge(ctx context.Context, cp *checkpoint, ledger *lifecycle.Ledger) error {
	observed, err := serving.Observed(ctx, cp.Project)
	if err != nil {
		return err
	}

	for _, l := range ledger.Served() {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		var observations []model.Observation
		if observed[l.ID] {
			if observations, err = serving.Observations(ctx, cp.Project, l.ID, l.Trial.Since, trialWindow); err != nil {
				return err
			}
		}

		before := l.Status
		if ledger.Judge(l, observations, cp.Nights); l.Status == wire.Proven && before != wire.Proven {
			cp.counts["proven"]++
		}
	}

	return nil
}

func (p *phase) transfer(ctx context.Context, cp *checkpoint, ledger *lifecycle.Ledger) error {
	if !p.Settings.Transfer.Enabled {
		return nil
	}

	// A server with a token may be several people's, and their home folders may have one name.
	var neighbours []transfer.Neighbour
	if p.Settings.Transfer.AcrossRepositories && p.Settings.Server.Token == "" {
		byProject, err := transfer.RecoveriesElsewhere(ctx, cp.Project)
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

	profiles, err := cycle.Profiles(ctx, cp.Project)
	if err != nil {
		return err
	}
	runs, err := run.History(ctx, cp.Project, cp.Digested, cp.Digested, transfer.ProfileRuns)
	if err != nil {
		return err
	}

	history := mining.NewHistory(runs)
	cp.counts["transferred"] = transfer.NewFleet(profiles, history).Spread(ledger, p.Settings.Transfer.Threshold)
	cp.counts["transferred"] += ledger.TakeOffers(transfer.Offers(history, neighbours))
	return nil
}
