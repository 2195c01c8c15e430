package activities

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/learn/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/learn/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
)

// keptNearMisses is how many near misses a project remembers, the commonest first.
const keptNearMisses = 20

// mineSteps finds recoveries, corrections and practices, renews them in the ledger, and returns what came close.
func mineSteps(ctx context.Context, ledger *lifecycle.Ledger, history mining.History, minSupport int) (withdrawn int, near []client.NearMiss, err error) {
	conversations := history.Conversations()
	miner, err := recovery.NewMiner(ctx, conversations, minSupport)
	if err != nil {
		return 0, nil, err
	}
	recoveries, err := miner.Find(ctx)
	if err != nil {
		return 0, nil, err
	}

	// An error that a person has given a fix needs no warning, and is no near miss.
	written := model.Filter(ledger.Lessons, func(l *model.Lesson) bool { return l.Source == client.FromPerson && l.Live() })
	hasFix := func(signature string) bool {
		return slices.ContainsFunc(written, func(l *model.Lesson) bool { return feature.Mentions(feature.Forms(signature), l.When.Errors) })
	}
	found := slices.DeleteFunc(recoveries.Lessons, func(l *model.Lesson) bool { return len(l.Actions) == 0 && hasFix(l.When.Errors[0]) })
	near = slices.DeleteFunc(recoveries.NearMisses, func(miss client.NearMiss) bool { return hasFix(miss.Error) })

	found = append(found, correction.Find(conversations)...)
	practices, nearPractices := practice.Find(conversations, practice.Options{
		MinSupport: minSupport,
		Against:    slices.Concat(found, written),
		Served:     ledger.Served(),
	})

	findings := lifecycle.Findings{Lessons: append(found, practices...), Ceased: recoveries.Ceased, RunIDs: map[string]bool{}}
	for _, row := range history {
		findings.RunIDs[row.ID] = true
	}
	withdrawn = ledger.Renew(findings)
	ledger.Anticipate(miner.Anticipate)

	near = append(near, nearPractices...)
	slices.SortStableFunc(near, func(a, b client.NearMiss) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return withdrawn, near[:min(len(near), keptNearMisses)], nil
}
