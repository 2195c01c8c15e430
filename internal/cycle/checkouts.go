package cycle

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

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

	// A checkout that cannot be read shows nothing, and is no reason to stop a cycle.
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
