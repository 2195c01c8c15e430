package activities

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// keptNearMisses is how many near misses a project remembers, the commonest first.
const keptNearMisses = 20

// mine learns from a pass's runs: lessons of every kind, hand-offs between agents, and the ranking of advice.
func (p *phase) mine(ctx context.Context, cp *checkpoint, runs []*model.Run, ledger *lifecycle.Ledger) error {
	topics, err := p.assignTopics(ctx, cp.Project, runs)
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

	cp.counts["runs"] += len(runs)
	cp.counts["tests"] += search.Tests
	cp.counts["withdrawn"] += withdrawn
	cp.counts["candidates"] += ledger.Moved(wire.Candidate) - withdrawn

	nearMisses := commonest(search.NearMisses)
	cp.write(func(tx *db.Project) error { return lesson.SaveNearMisses(ctx, tx, nearMisses) })

	handOffs := routing.HandOffs(runs)
	cp.write(func(tx *db.Project) error { return routing.SaveHandOffs(ctx, tx, handOffs) })
	past := routing.FromHistory(runs)
	cp.write(func(tx *db.Project) error { return routing.SaveRouteHistory(ctx, tx, past) })

	return p.improveRanking(ctx, cp, runs, recall.Contents{Lessons: ledger.Served(), Topics: topics})
}

// renewLessons retests the known lessons first, so that one which no longer holds cannot explain a new finding away.
func renewLessons(ctx context.Context, ledger *lifecycle.Ledger, search *kind.Search) (withdrawn int, err error) {
	if err := ledger.Retest(ctx, search.History); err != nil {
		return 0, err
	}
	withdrawn = ledger.Moved(wire.Candidate)

	if err := kinds.FindAll(ctx, search); err != nil {
		return 0, err
	}
	return withdrawn + ledger.Renew(search), nil
}

func commonest(nearMisses []wire.NearMiss) []wire.NearMiss {
	slices.SortStableFunc(nearMisses, func(a, b wire.NearMiss) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return nearMisses[:min(len(nearMisses), keptNearMisses)]
}
