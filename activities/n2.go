package activities

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/nextstep"
	"github.com/nightlearn/nightlearn/internal/learn/recall"
	"github.com/nightlearn/nightlearn/internal/learn/replay"
	"github.com/nightlearn/nightlearn/internal/learn/routing"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/learn/topic"
	"github.com/nightlearn/nightlearn/internal/model"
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
	return a.runPhase(ctx, c, client.N2, summarize, func(p *phase, ctx context.Context) error {
		var runs []*model.Run
		var from, through int64
		err := p.commit(ctx, func(s *step) (err error) {
			if from, through = s.Mined, min(s.Digested, s.Mined+runsPerPass); through > from {
				if runs, err = s.Runs(ctx, from, through, a.Settings.Learning.HistoryRuns); err != nil {
					return err
				}
			}
			return p.findTopics(ctx, s, runs)
		})
		if err != nil {
			return err
		}
		return p.commit(ctx, func(s *step) (err error) {
			if s.Mined == from && through > from {
				s.Mined, s.Nights = through, s.Nights+1
				err = p.mine(ctx, s, runs)
			}
			s.last = s.Mined == s.Digested
			return err
		})
	})
}

func (p *phase) findTopics(ctx context.Context, s *step, runs []*model.Run) error {
	embedder := p.Embedder.Name()
	topics, err := s.Topics(ctx)
	if err != nil {
		return err
	}
	var changed []model.Topic
	for i, t := range topics {
		if t.Embedder != embedder {
			vectors, err := p.Embedder.Embed(ctx, t.Exemplars)
			if err != nil {
				return err
			}
			topics[i] = topic.Locate(t, embedder, vectors)
			changed = append(changed, topics[i])
		}
	}
	// Once for each pass: clustering again after a crash could add topics that an undisturbed night would not.
	if len(runs) > 0 && s.counts["passes"] == s.counts["mined"] {
		replayed, err := replayRuns(ctx, s, runs)
		if err != nil {
			return err
		}
		vectors, err := p.textVectors(ctx, s.Project, replayed)
		if err != nil {
			return err
		}
		found, err := topic.Discover(ctx, vectors, embedder, topics)
		if err != nil {
			return err
		}
		changed = append(changed, found...)
		s.counts["passes"]++
		s.counts["replayed"] += len(replayed)
		s.counts["topics"] += len(found)
	}
	return s.SaveTopics(ctx, changed)
}

// replayRuns picks the runs that deserve it, and trains the learners of next steps on them.
func replayRuns(ctx context.Context, s *step, runs []*model.Run) ([]*model.Run, error) {
	values, err := s.QValuesAt(ctx, nextstep.States(runs), nextstep.Scout)
	if err != nil {
		return nil, err
	}
	nextstep.MarkSurprise(runs, values)
	replayed := replay.Select(runs, s.Mined, replaySize, rand.New(rand.NewPCG(uint64(s.Mined), uint64(s.Nights))))
	if values, err = s.QValuesAt(ctx, nextstep.States(replayed), model.SortedKeys(nextstep.Learners)...); err != nil {
		return nil, err
	}
	trained, err := s.SaveQValues(ctx, nextstep.Train(replayed, s.Mined, values), false)
	s.counts["qValues"] += trained
	return replayed, err
}

func (p *phase) mine(ctx context.Context, s *step, runs []*model.Run) error {
	topics, err := p.assignTopics(ctx, s.Project, runs)
	if err != nil {
		return err
	}
	ledger, err := p.openLedger(ctx, s.Project)
	if err != nil {
		return err
	}
	history, learning := mining.NewHistory(runs), p.Settings.Learning
	if err := ledger.Retest(ctx, history); err != nil {
		return err
	}
	withdrawn := ledger.Moved(client.Candidate)
	options := mining.Options{
		MinSupport: learning.MinSupport, Level: stats.Level(learning.FalseDiscoveryRate, s.Nights), Topics: topics, Known: ledger.Lessons,
	}
	contrasts, tests, err := history.Contrasts(ctx, options)
	if err != nil {
		return err
	}
	for _, found := range contrasts {
		ledger.Propose(found, "found in the runs")
	}

	dropped, nearMisses, err := mineSteps(ctx, ledger, history, learning.MinSupport)
	if err != nil {
		return err
	}
	if err := s.SaveNearMisses(ctx, nearMisses); err != nil {
		return err
	}

	withdrawn += dropped
	s.counts["mined"]++
	s.counts["runs"] += len(runs)
	s.counts["tests"] += tests
	s.counts["withdrawn"] += withdrawn
	s.counts["candidates"] += ledger.Moved(client.Candidate) - withdrawn
	if err := s.SaveHandOffs(ctx, routing.HandOffs(runs)); err != nil {
		return err
	}
	if err := p.saveLedger(ctx, s.Project, ledger); err != nil {
		return err
	}
	return p.improveRanking(ctx, s, runs, recall.Stock{Lessons: ledger.Served(), Topics: topics})
}
