package cycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// trialWindow is how many of a lesson's latest observations are weighed.
const trialWindow = 20_000

// N3Consolidate weighs trials, admits candidates, merges, transfers and sweeps.
func (wk *Worker) N3Consolidate(ctx context.Context, c Request) (wire.Phase, error) {
	summarize := func(n map[string]int) string {
		summary := fmt.Sprintf("%d admitted, %d proven, %d retired, %d merged, %d transferred",
			n["admitted"], n["proven"], n["retired"], n["merged"], n["transferred"])
		for _, extra := range [][2]string{
			{"held", "held for a person"}, {"stale", "withdrawn for a missing script or file"}, {"waiting", "waiting for the next cycle"},
			{"checked", "rules given a check"}, {"proposed", "checks proposed"},
			{"messagesRead", "messages read"}, {"tokens", "tokens used"}, {"preferencesServed", "preferences served"}, {"preferencesHeld", "preferences held"},
			{"fixesProposed", "fixes proposed"}, {"modelFailed", "question that the language model did not answer"},
			{"outOfTokens", "question left for a night with tokens"}, {"sweptRuns", "old runs swept"},
		} {
			if n[extra[0]] > 0 {
				summary += fmt.Sprintf(", %d %s", n[extra[0]], extra[1])
			}
		}
		return summary
	}

	return wk.RunPhase(ctx, c, wire.N3, summarize, func(p *Phase, ctx context.Context) error {
		return p.Commit(ctx, func(cp *Checkpoint) error {
			switch extended := strings.Count(string(cp.stage), "+"); {
			case cp.stage == Starting:
				cp.stage = Consolidated
				return p.ChangeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error { return p.consolidate(ctx, cp, ledger) })
			case extended < len(p.AfterConsolidating):
				return p.extendOnce(ctx, cp, p.AfterConsolidating[extended])
			default:
				cp.Last = true
				return p.sweep(ctx, cp)
			}
		})
	})
}

func (p *Phase) extendOnce(ctx context.Context, cp *Checkpoint, extension Extension) error {
	err := p.ChangeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error {
		return extension(ctx, cp, Material{Ledger: ledger, Trigger: p.Cycle.Trigger})
	})
	if !cp.Again {
		cp.stage += "+"
	}
	return err
}

func (p *Phase) consolidate(ctx context.Context, cp *Checkpoint, ledger *lifecycle.Ledger) error {
	if err := judge(ctx, cp, ledger); err != nil {
		return fmt.Errorf("weigh the trials: %w", err)
	}
	ledger.HoldHazards()
	ledger.FollowWithdrawals()
	cp.Counts["retired"] = ledger.Moved(wire.Retired)

	if err := followCheckouts(ctx, cp, ledger); err != nil {
		return fmt.Errorf("hold the lessons against the checkout: %w", err)
	}
	cp.Counts["admitted"], cp.Counts["waiting"] = ledger.Admit(p.Settings.Learning.MaxPatternsPerCycle)
	cp.Counts["merged"] = ledger.Merge()
	if err := extend(ctx, cp, p.AfterAdmitting, Material{Ledger: ledger}); err != nil {
		return err
	}

	cp.Counts["held"] = ledger.Moved(wire.Held)
	return nil
}

// sweep deletes at once and not in the commit, since it may take long and is safe to repeat.
func (p *Phase) sweep(ctx context.Context, cp *Checkpoint) error {
	if err := lesson.NoteCitedRuns(ctx, p.Project, p.Settings.Retention.RunDays); err != nil {
		return err
	}
	deleted, err := p.Tables.Sweep(ctx, p.Project, p.Settings.Retention)
	if err == nil && deleted["experiences"] > 0 {
		err = run.DeleteUnusedTexts(ctx, p.Project)
	}
	if err != nil {
		return err
	}
	cp.Counts["sweptRuns"], cp.Counts["sweptInsights"] = deleted["experiences"], deleted["insights"]

	// The sweep raised the count of deletions. Without this, the commit would take that for a concurrent change and start again.
	after, err := cp.Basis(ctx)
	cp.basis.Deletions = after.Deletions
	return err
}

func judge(ctx context.Context, cp *Checkpoint, ledger *lifecycle.Ledger) error {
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
			cp.Counts["proven"]++
		}
	}

	return nil
}

// The working trees of a project's latest checkoutRuns runs are looked at, up to maxCheckouts of them.
const checkoutRuns, maxCheckouts = 50, 4

// followCheckouts withdraws the lessons whose script or file has left the repository, if that lies on the worker's machine.
func followCheckouts(ctx context.Context, cp *Checkpoint, ledger *lifecycle.Ledger) error {
	if len(ledger.Lessons) == 0 {
		return nil
	}
	runs, err := run.History(ctx, cp.Project, cp.Digested, cp.Digested, checkoutRuns)
	if err != nil {
		return err
	}

	// A checkout that cannot be read is only logged. The lessons stay as they are, and the cycle goes on.
	if cp.Counts["stale"], err = followTrees(ledger, latestTrees(runs)); err != nil {
		slog.Warn("some lessons could not be held against the checkout", "error", err)
	}
	return nil
}

func followTrees(ledger *lifecycle.Ledger, trees []string) (withdrawn int, err error) {
	var checkouts []fs.FS
	for _, tree := range trees {
		root, errOpen := os.OpenRoot(tree)
		if errOpen != nil {
			return 0, errOpen
		}
		defer func() { err = errors.Join(err, root.Close()) }()
		checkouts = append(checkouts, root.FS())
	}
	return ledger.FollowCheckouts(checkouts)
}

// latestTrees returns the working trees that some runs were made in and that still exist, the latest first.
func latestTrees(runs []*model.Run) []string {
	var trees, seen []string
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return b.Time.Compare(a.Time) }) {
		for _, dir := range model.Without([]string{run.Root, run.Checkout, run.Dir}, seen...) {
			seen = append(seen, dir)
			if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && filepath.IsAbs(dir) && !slices.Contains(trees, dir) {
				trees = append(trees, dir)
			}
		}
	}
	return trees[:min(len(trees), maxCheckouts)]
}
