package cycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// keptNearMisses is how many near misses a project remembers, the commonest first.
const keptNearMisses = 20

// mine looks through a pass's runs for lessons of every kind.
func (p *Phase) mine(ctx context.Context, cp *Checkpoint, runs []*model.Run, ledger *lifecycle.Ledger) error {
	topics, err := run.AssignTopics(ctx, cp.Project, p.Embedder.Name(), runs)
	if err != nil {
		return err
	}

	learning := p.Settings.Learning
	search := &kind.Search{
		History: mining.NewHistory(runs), Topics: topics, Known: ledger.Lessons,
		MinSupport: learning.MinSupport, Level: stats.Level(learning.FalseDiscoveryRate, cp.Nights),
	}

	withdrawn, err := renewLessons(ctx, ledger, search)
	if err != nil {
		return err
	}

	cp.Counts["runs"] += len(runs)
	cp.Counts["tests"] += search.Tests
	cp.Counts["withdrawn"] += withdrawn
	cp.Counts["candidates"] += ledger.Moved(wire.Candidate) - withdrawn

	nearMisses := commonest(search.NearMisses)
	cp.Write(func(tx *db.Project) error { return lesson.SaveNearMisses(ctx, tx, nearMisses) })

	return extend(ctx, cp, p.AfterMining, Material{Runs: runs, Topics: topics, Ledger: ledger})
}

// renewLessons retests the known lessons first, so that one which no longer holds cannot explain a new finding away.
func renewLessons(ctx context.Context, ledger *lifecycle.Ledger, search *kind.Search) (withdrawn int, err error) {
	if err := ledger.Retest(ctx, search.History); err != nil {
		return 0, fmt.Errorf("test the known lessons again: %w", err)
	}
	withdrawn = ledger.Moved(wire.Candidate)

	if err := kinds.FindAll(ctx, search); err != nil {
		return 0, fmt.Errorf("look for lessons: %w", err)
	}
	return withdrawn + ledger.Renew(search), nil
}

func commonest(nearMisses []wire.NearMiss) []wire.NearMiss {
	slices.SortStableFunc(nearMisses, func(a, b wire.NearMiss) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return nearMisses[:min(len(nearMisses), keptNearMisses)]
}
