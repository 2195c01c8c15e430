package cycle

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle/replay"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/topic"
)

// replaySize bounds the clustering, whose time grows with the square.
const replaySize = 2000

// N2Process replays runs, clusters their texts into topics, and mines them for candidates.
func (wk *Worker) N2Process(ctx context.Context, c Request) (wire.Phase, error) {
	summarize := func(n map[string]int) string {
		if n["replayed"] == 0 {
			return "no new runs to learn from"
		}
		return fmt.Sprintf("replayed %s and found %s; made %s on %s and found %s", model.Count(n["replayed"], "run"),
			model.Count(n["topics"], "new topic"), model.Count(n["tests"], "test"), model.Count(n["runs"], "run"), model.Count(n["candidates"], "candidate"))
	}

	var current pass
	return wk.RunPhase(ctx, c, wire.N2, summarize, func(p *Phase, ctx context.Context) error {
		return p.Commit(ctx, func(cp *Checkpoint) error { return p.process(ctx, cp, &current) })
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

func (c *pass) load(ctx context.Context, cp *Checkpoint, history int) error {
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
func (p *Phase) process(ctx context.Context, cp *Checkpoint, current *pass) error {
	if cp.Mined == cp.Digested {
		cp.Last = true
		_, err := p.relocateTopics(ctx, cp)
		return err
	}

	if err := current.load(ctx, cp, p.Settings.Learning.HistoryRuns); err != nil {
		return fmt.Errorf("load the runs: %w", err)
	}

	if cp.stage != Clustered {
		cp.stage = Clustered
		return p.findTopics(ctx, cp, current.runs)
	}

	cp.stage = Starting
	cp.Mined = current.through
	cp.Nights++
	cp.Last = cp.Mined == cp.Digested
	return p.ChangeLessons(ctx, cp, func(ledger *lifecycle.Ledger) error { return p.mine(ctx, cp, current.runs, ledger) })
}

// relocateTopics returns the known topics. Those that another embedder placed get new vectors.
func (p *Phase) relocateTopics(ctx context.Context, cp *Checkpoint) ([]model.Topic, error) {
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
			return nil, fmt.Errorf("embed the topics: %w", err)
		}
		topics[i] = topic.Locate(t, p.Embedder.Name(), vectors)
		moved = append(moved, topics[i])
	}

	cp.Write(func(tx *db.Project) error { return run.SaveTopics(ctx, tx, moved) })
	return topics, nil
}

func (p *Phase) findTopics(ctx context.Context, cp *Checkpoint, runs []*model.Run) error {
	known, err := p.relocateTopics(ctx, cp)
	if err != nil || len(runs) == 0 {
		return err
	}

	replayed, err := p.replay(ctx, cp, runs)
	if err != nil {
		return fmt.Errorf("replay the runs: %w", err)
	}

	vectors, err := run.TextVectors(ctx, cp.Project, p.Embedder.Name(), replayed)
	if err != nil {
		return err
	}

	found, err := topic.Discover(ctx, vectors, p.Embedder.Name(), known)
	if err != nil {
		return fmt.Errorf("find topics: %w", err)
	}

	cp.Counts["replayed"] += len(replayed)
	cp.Counts["topics"] += len(found)
	cp.Write(func(tx *db.Project) error { return run.SaveTopics(ctx, tx, found) })
	return nil
}

// replay picks the runs that deserve another look, and lets other features learn from them.
func (p *Phase) replay(ctx context.Context, cp *Checkpoint, runs []*model.Run) ([]*model.Run, error) {
	m := Material{Runs: runs, Random: rand.New(rand.NewPCG(uint64(cp.Mined), uint64(cp.Nights)))}
	if err := extend(ctx, cp, p.BeforeReplay, m); err != nil {
		return nil, err
	}

	m.Replayed = replay.Select(runs, cp.Mined, replaySize, m.Random)
	return m.Replayed, extend(ctx, cp, p.AfterReplay, m)
}
