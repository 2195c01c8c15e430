package ranking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// improve trains rankers on what helped the runs, and puts in use those that beat the present one.
func (s *Service) improve(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	if !s.Settings.Learning.AdaptiveRecall {
		return nil
	}
	contents := recall.Contents{Lessons: m.Ledger.Served(), Topics: m.Topics, Embedder: s.Embedder.Name()}
	votes, errVotes := taskVotes(ctx, cp.Project)
	present, seen, errRanker := loadRanker(ctx, cp.Project, contents.Embedder)
	runs := labelled(m.Runs, votes)
	if err := errors.Join(errVotes, errRanker); err != nil || len(runs) < MinExamples {
		return err
	}

	taskVectors, errTasks := run.TextVectors(ctx, cp.Project, s.Embedder.Name(), runs)
	vectors, errVectors := lesson.Vectors(ctx, cp.Project, contents.Embedder, -1)
	concepts, edges, errGraph := dream.LoadGraph(ctx, cp.Project)
	if err := errors.Join(errTasks, errVectors, errGraph); err != nil {
		return err
	}

	contents.Vectors = vectors
	contents.Ranker = inUse{ranker: present}
	examples, err := examplesOf(ctx, runs, taskVectors, recall.NewCatalogue(contents))
	if err != nil {
		return err
	}

	won, err := Improve(ctx, present, seen, examples, NewGraph(concepts, edges), rand.New(rand.NewPCG(uint64(cp.Mined), 0)))
	if err != nil {
		return fmt.Errorf("train the ranking: %w", err)
	}

	cp.Write(func(tx *db.Project) error {
		// If a person has rolled the ranking back in the meantime, the new rankers are dropped.
		_, seenNow, err := loadRanker(ctx, tx, contents.Embedder)
		if err != nil || seenNow != seen {
			return err
		}

		for _, v := range won {
			if _, err := save(ctx, tx, contents.Embedder, cp.Mined, v.Ranker, v.Report); err != nil {
				return err
			}
			cp.Counts["rankings"]++
		}
		return nil
	})
	return nil
}

// labelled returns the latest run of each task of which it is known what helped. Feedback overrules what a run's outcome implies.
func labelled(runs []*model.Run, votes map[string]map[string]bool) (kept []*model.Run) {
	tasks := map[string]bool{}
	place := map[*model.Run]int{}
	perType := map[string]int{}
	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return cmp.Compare(b.Ordinal, a.Ordinal) }) {
		if voted := votes[run.Task]; voted != nil {
			run.Helped = model.Filter(model.Set(append(model.SortedKeys(voted), run.Helped...)...), func(id string) bool {
				helped, said := voted[id]
				return helped || !said
			})
		}
		if len(run.Helped) > 0 && run.Text != "" && !tasks[run.Task] {
			perType[run.TaskType]++
			kept = append(kept, run)
			tasks[run.Task] = true
			place[run] = perType[run.TaskType]
		}
	}
	slices.SortStableFunc(kept, func(a, b *model.Run) int { return place[a] - place[b] })
	return kept[:min(len(kept), MaxExamples)]
}

func examplesOf(ctx context.Context, runs []*model.Run, taskVectors map[string][]float32, catalogue *recall.Catalogue) (examples []Example, err error) {
	for _, run := range runs {
		query, err := catalogue.Candidates(run, taskVectors[run.Text])
		if err = errors.Join(err, throttle.Breathe(ctx)); err != nil {
			return nil, err
		}

		e := Example{Shortlist: query, TaskType: run.TaskType, Ordinal: run.Ordinal}
		for i, c := range query.Candidates {
			if slices.Contains(run.Helped, c.ID) {
				e.Helped = append(e.Helped, i)
			}
		}

		if len(e.Helped) > 0 && len(e.Helped) < len(query.Candidates) && query.Meaning != nil {
			examples = append(examples, e)
		}
	}
	return examples, nil
}
