package activities

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/cycle/replay"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/topic"
)

// replaySize bounds the clustering, whose time grows with the square.
const replaySize = 2000

// N2Process replays runs, clusters their texts into topics, and mines them for candidates.
func (a *Activities) N2Process(ctx context.Context, c Cycle) (wire.Phase, error) {
	summarize := func(n map[string]int) string {
		if n["replayed"] == 0 {
			return "no new runs to learn from"
		}
		return fmt.Sprintf("replayed %s and found %s; made %s on %s and found %s", model.Count(n["replayed"], "run"),
			model.Count(n["topics"], "new topic"), model.Count(n["tests"], "test"), model.Count(n["runs"], "run"), model.Count(n["candidates"], "candidate"))
	}

	var current pass
	return a.runPhase(ctx, c, wire.N2, summarize, func(p *phase, ctx context.Context) error {
		return p.commit(ctx, func(cp *checkpoint) error { return p.process(ctx, cp, &current) })
	})
}

// pass is the new runs that N2 takes at once, with the history behind them. Its two checkpoints share one load.
type pass struct {
	loaded    bool
	after     int64
	through   int64
	deletions int64
	runs      []*model.Run
}

func (c *pass) load(ctx context.Context, cp *checkpoint, history int) error {
	if c.loaded && c.after == cp.Mined && c.deletions == cp.basis.Deletions {
		return nil
	}
	*c = pass{} // The last pass's runs may be freed before the next are read.

	through, err := run.PassEnd(ctx, cp.Project, cp.Mined, cp.Digested)
	if err != nil {
		return err
	}
	runs, err := run.History(ctx, cp.Project, cp.Mined, through, history)
	if err != nil {
		return err
	}

	*c = pass{loaded: true, after: cp.Mined, through: through, deletions: cp.basis.Deletions, runs: runs}
	return nil
}

// process does the next checkpoint of a pass. The stage keeps a pass from being clustered again after a crash,
// which could add topics that an undisturbed cycle would not.
func (p *phase) process(ctx context.Context, cp *checkpoint, current *pass) error {
	if cp.Mined == cp.Digested {
		cp.last = true
		_, err := p.relocateTopics(ctx, cp)
		return err
	}

	if err := current.load(ctx, cp, p.Settings.Learning.HistoryRuns); err != nil {
		return err
	}

	if cp.stage != cycle.Clustered {
		cp.stage = cycle.Clustered
		return p.findTopics(ctx, cp, current.runs)
	}

	cp.stage = cycle.Starting
	cp.Mined = current.through
	cp.Nights++
	cp.last = cp.Mined == cp.Digested
	return p.changeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error { return p.mine(ctx, cp, current.runs, ledger) })
}

// relocateTopics returns the known topics. Those that another embedder placed get new vectors.
func (p *phase) relocateTopics(ctx context.Context, cp *checkpoint) ([]model.Topic, error) {
	topics, err := run.Topics(ctx, cp.Project)
	if err != nil {
		return nil, err
	}

	var moved []model.Topic
	for i, t := range topics {
		if t.Embedder == p.Embedder.Name() {
			continue
		}

		vectors, err := p.Embedder.Embed(ctx, t.Exemplars)
		if err != nil {
			return nil, err
		}
		topics[i] = topic.Locate(t, p.Embedder.Name(), vectors)
		moved = append(moved, topics[i])
	}

	cp.write(func(tx *db.Project) error { return run.SaveTopics(ctx, tx, moved) })
	return topics, nil
}

func (p *phase) findTopics(ctx context.Context, cp *checkpoint, runs []*model.Run) error {
	known, err := p.relocateTopics(ctx, cp)
	if err != nil || len(runs) == 0 {
		return err
	}

	replayed, err := replayRuns(ctx, cp, runs)
	if err != nil {
		return err
	}

	vectors, err := p.textVectors(ctx, cp.Project, replayed)
	if err != nil {
		return err
	}

	found, err := topic.Discover(ctx, vectors, p.Embedder.Name(), known)
	if err != nil {
		return err
	}

	cp.counts["replayed"] += len(replayed)
	cp.counts["topics"] += len(found)
	cp.write(func(tx *db.Project) error { return run.SaveTopics(ctx, tx, found) })
	return nil
}

// replayRuns picks the runs that deserve it, and trains the learners of next steps on them.
func replayRuns(ctx context.Context, cp *checkpoint, runs []*model.Run) ([]*model.Run, error) {
	values, err := qvalue.At(ctx, cp.Project, nextstep.States(runs), nextstep.Scout)
	if err != nil {
		return nil, err
	}
	nextstep.MarkSurprise(runs, values)

	random := rand.New(rand.NewPCG(uint64(cp.Mined), uint64(cp.Nights)))
	replayed := replay.Select(runs, cp.Mined, replaySize, random)

	values, err = qvalue.At(ctx, cp.Project, nextstep.States(replayed), model.SortedKeys(nextstep.Learners)...)
	if err != nil {
		return nil, err
	}
	trained := nextstep.Train(replayed, cp.Mined, values)

	cp.write(func(tx *db.Project) error {
		changed, err := qvalue.Save(ctx, tx, trained, false)
		cp.counts["qValues"] += changed
		return err
	})
	return replayed, trainNetworks(ctx, cp, runs, random)
}

func trainNetworks(ctx context.Context, cp *checkpoint, runs []*model.Run, random *rand.Rand) error {
	if !nextstep.HasSteps(runs, cp.Mined) {
		return nil
	}

	networks, err := nextstep.TrainNetworks(ctx, runs, random)
	if err != nil {
		return err
	}

	cp.counts["networks"] += len(networks)
	cp.write(func(tx *db.Project) error { return nextstep.SaveStepNetworks(ctx, tx, networks) })
	return nil
}
