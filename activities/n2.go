package activities

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/nextstep"
	"github.com/nightlearn/nightlearn/internal/learn/replay"
	"github.com/nightlearn/nightlearn/internal/learn/topic"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

// replaySize bounds the clustering, whose time grows with the square.
const replaySize = 2000

// N2Process replays runs, clusters their texts into topics, and mines them for candidates.
func (a *Activities) N2Process(ctx context.Context, c Cycle) (client.Phase, error) {
	summarize := func(n map[string]int) string {
		if n["replayed"] == 0 {
			return "no new runs to learn from"
		}
		return fmt.Sprintf("replayed %s and found %s; made %s on %s and found %s", model.Count(n["replayed"], "run"),
			model.Count(n["topics"], "new topic"), model.Count(n["tests"], "test"), model.Count(n["runs"], "run"), model.Count(n["candidates"], "candidate"))
	}

	var current pass
	return a.runPhase(ctx, c, client.N2, summarize, func(p *phase, ctx context.Context) error {
		return p.commit(ctx, func(s *step) error { return p.process(ctx, s, &current) })
	})
}

// pass is the new runs that N2 takes at once, with the history behind them. Its two steps share one load.
type pass struct {
	loaded    bool
	after     int64
	through   int64
	deletions int64
	runs      []*model.Run
}

func (c *pass) load(ctx context.Context, s *step, history int) error {
	if c.loaded && c.after == s.Mined && c.deletions == s.basis.Deletions {
		return nil
	}
	*c = pass{} // The last pass's runs may be freed before the next are read.

	through, err := s.PassEnd(ctx, s.Mined, s.Digested)
	if err != nil {
		return err
	}
	runs, err := s.Runs(ctx, s.Mined, through, history)
	if err != nil {
		return err
	}

	*c = pass{loaded: true, after: s.Mined, through: through, deletions: s.basis.Deletions, runs: runs}
	return nil
}

// process does the next step of a pass. The stage keeps a pass from being clustered again after a crash,
// which could add topics that an undisturbed night would not.
func (p *phase) process(ctx context.Context, s *step, current *pass) error {
	if s.Mined == s.Digested {
		s.last = true
		_, err := p.relocateTopics(ctx, s)
		return err
	}

	if err := current.load(ctx, s, p.Settings.Learning.HistoryRuns); err != nil {
		return err
	}

	if s.stage != store.Clustered {
		s.stage = store.Clustered
		return p.findTopics(ctx, s, current.runs)
	}

	s.stage = store.Starting
	s.Mined = current.through
	s.Nights++
	s.last = s.Mined == s.Digested
	return p.changeLessons(ctx, s, func(ledger *lifecycle.Ledger) error { return p.mine(ctx, s, current.runs, ledger) })
}

// relocateTopics returns the known topics. Those that another embedder placed get new vectors.
func (p *phase) relocateTopics(ctx context.Context, s *step) ([]model.Topic, error) {
	topics, err := s.Topics(ctx)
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

	s.write(func(tx *store.Project) error { return tx.SaveTopics(ctx, moved) })
	return topics, nil
}

func (p *phase) findTopics(ctx context.Context, s *step, runs []*model.Run) error {
	known, err := p.relocateTopics(ctx, s)
	if err != nil || len(runs) == 0 {
		return err
	}

	replayed, err := replayRuns(ctx, s, runs)
	if err != nil {
		return err
	}

	vectors, err := p.textVectors(ctx, s.Project, replayed)
	if err != nil {
		return err
	}

	found, err := topic.Discover(ctx, vectors, p.Embedder.Name(), known)
	if err != nil {
		return err
	}

	s.counts["replayed"] += len(replayed)
	s.counts["topics"] += len(found)
	s.write(func(tx *store.Project) error { return tx.SaveTopics(ctx, found) })
	return nil
}

// replayRuns picks the runs that deserve it, and trains the learners of next steps on them.
func replayRuns(ctx context.Context, s *step, runs []*model.Run) ([]*model.Run, error) {
	values, err := s.QValuesAt(ctx, nextstep.States(runs), nextstep.Scout)
	if err != nil {
		return nil, err
	}
	nextstep.MarkSurprise(runs, values)

	random := rand.New(rand.NewPCG(uint64(s.Mined), uint64(s.Nights)))
	replayed := replay.Select(runs, s.Mined, replaySize, random)

	values, err = s.QValuesAt(ctx, nextstep.States(replayed), model.SortedKeys(nextstep.Learners)...)
	if err != nil {
		return nil, err
	}
	trained := nextstep.Train(replayed, s.Mined, values)

	s.write(func(tx *store.Project) error {
		changed, err := tx.SaveQValues(ctx, trained, false)
		s.counts["qValues"] += changed
		return err
	})
	return replayed, trainNetworks(ctx, s, runs, random)
}

func trainNetworks(ctx context.Context, s *step, runs []*model.Run, random *rand.Rand) error {
	if !nextstep.HasSteps(runs, s.Mined) {
		return nil
	}

	networks, err := nextstep.TrainNetworks(ctx, runs, random)
	if err != nil {
		return err
	}

	s.counts["networks"] += len(networks)
	s.write(func(tx *store.Project) error { return tx.SaveStepNetworks(ctx, networks) })
	return nil
}
