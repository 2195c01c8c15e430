package activities

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/ranking"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// improveRanking trains rankers on what helped the runs, and puts in use those that beat the present one.
func (p *phase) improveRanking(ctx context.Context, cp *checkpoint, runs []*model.Run, contents recall.Contents) error {
	if !p.Settings.Learning.AdaptiveRecall {
		return nil
	}
	contents.Embedder = p.Embedder.Name()
	votes, errVotes := ranking.TaskVotes(ctx, cp.Project)
	present, seen, errRanker := ranking.LoadRanker(ctx, cp.Project, contents.Embedder)
	runs = labelled(runs, votes)
	if err := errors.Join(errVotes, errRanker); err != nil || len(runs) < ranking.MinExamples {
		return err
	}

	taskVectors, errTasks := p.textVectors(ctx, cp.Project, runs)
	vectors, errVectors := lesson.Vectors(ctx, cp.Project, contents.Embedder, -1)
	concepts, edges, errGraph := dream.LoadGraph(ctx, cp.Project)
	if err := errors.Join(errTasks, errVectors, errGraph); err != nil {
		return err
	}

	contents.Vectors = vectors
	contents.Ranker = present
	examples, err := examplesOf(ctx, runs, taskVectors, recall.NewCatalogue(contents))
	if err != nil {
		return err
	}

	won, err := ranking.Improve(ctx, present, seen, examples, ranking.NewGraph(concepts, edges), rand.New(rand.NewPCG(uint64(cp.Mined), 0)))
	if err != nil {
		return err
	}

	cp.write(func(tx *db.Project) error {
		// A person's rollback in the meantime stands.
		_, seenNow, err := ranking.LoadRanker(ctx, tx, contents.Embedder)
		if err != nil || seenNow != seen {
			return err
		}

		for _, v := range won {
			if _, err := ranking.Save(ctx, tx, contents.Embedder, cp.Mined, v.Ranker, v.Report); err != nil {
				return err
			}
			cp.counts["rankings"]++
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
	return kept[:min(len(kept), ranking.MaxExamples)]
}

func examplesOf(ctx context.Context, runs []*model.Run, taskVectors map[string][]float32, catalogue *recall.Catalogue) (examples []ranking.Example, err error) {
	for _, run := range runs {
		query, err := catalogue.Candidates(run, taskVectors[run.Text])
		if err = errors.Join(err, throttle.Breathe(ctx)); err != nil {
			return nil, err
		}

		e := ranking.Example{Query: query, TaskType: run.TaskType, Ordinal: run.Ordinal}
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
