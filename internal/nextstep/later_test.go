package nextstep

import (
	"cmp"
	"encoding/json"
	"flag"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

var corpora = flag.String("corpora", "", "files or folders of runs or transcripts, between commas, for BenchmarkLaterRuns")

// habit names the baseline, which suggests the commonest command.
const habit = "habit"

// readRuns returns the runs under a path, oldest first. Runs with no time are in a random order that keeps each task's together.
func readRuns(tb testing.TB, root string) (runs []*model.Run) {
	tb.Helper()
	require.NoError(tb, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			runs = append(runs, readFile(tb, path)...)
		}
		return err
	}))

	slices.SortStableFunc(runs, func(a, b *model.Run) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(model.Chance(a.Task), model.Chance(b.Task)))
	})
	for i, run := range runs {
		run.Ordinal = int64(i + 1)
	}
	return runs
}

func readFile(tb testing.TB, path string) (runs []*model.Run) {
	tb.Helper()
	in, err := os.Open(path)
	require.NoError(tb, err)
	defer in.Close()

	file, err := importer.Detect(in, path)
	if err != nil {
		tb.Logf("%s is left out: %v", path, err)
		return nil
	}

	for item := range file.Items {
		if item.Record != nil {
			var e model.Record
			require.NoError(tb, json.Unmarshal(item.Record, &e))
			runs = append(runs, feature.Derive(&e))
		}
	}
	return runs
}

// decision is a step of a later run at which the learners had a choice.
type decision struct {
	task, place string
	// followed says, by algorithm, whether the agent took its first suggestion.
	followed map[string]bool
	worked   float64
}

func decisionsOf(run *model.Run, l learned) (decisions []decision) {
	for i := range run.Steps {
		before, step := *run, *run
		before.Steps = run.Steps[:i]
		step.Steps = run.Steps[i : i+1]
		taken, _ := Walk(&step)
		if len(taken) == 0 {
			continue
		}

		choices := l.advise(Base, &before)
		if len(choices) < 2 {
			continue
		}

		commonest := slices.MaxFunc(choices, func(a, b wire.QValue) int { return cmp.Or(a.Visits-b.Visits, cmp.Compare(a.Action, b.Action)) })
		d := decision{task: run.Task, place: run.Agent + commonest.State, followed: map[string]bool{habit: commonest.Action == taken[0].Action}}
		for _, algorithm := range algorithms {
			d.followed[algorithm] = l.advise(algorithm, &before)[0].Action == taken[0].Action
		}

		if !taken[0].Failed {
			d.worked = 1
		}
		decisions = append(decisions, d)
	}
	return decisions
}

// laterDecisions cuts runs into fifths, and tests each fifth on what those before it taught. A task that was trained on is not tested.
func laterDecisions(tb testing.TB, runs []*model.Run) (decisions []decision) {
	tb.Helper()
	const parts = 5

	for part := 1; part < parts; part++ {
		earlier := runs[:part*len(runs)/parts]
		trainedOn := model.GroupBy(earlier, func(run *model.Run) string { return run.Task })
		l := learn(tb, earlier, rand.New(rand.NewPCG(uint64(part), 3)))

		for _, run := range runs[len(earlier) : (part+1)*len(runs)/parts] {
			if trainedOn[run.Task] == nil {
				decisions = append(decisions, decisionsOf(run, l)...)
			}
		}
	}
	return decisions
}

// hits is the share of decisions at which the agent took an algorithm's first suggestion, and it worked.
func hits(decisions []decision, algorithm string) (share float64) {
	for _, d := range decisions {
		if d.followed[algorithm] {
			share += d.worked / float64(len(decisions))
		}
	}
	return share
}

// gain says how much more often a step worked where the agent took an algorithm's suggestion than on average for that agent in that state.
// Its margin is for 95%, with the steps of one task as one piece of evidence.
func gain(decisions []decision, algorithm string) (mean, margin float64) {
	surplus := map[string]float64{}
	counts := map[string]float64{}
	total := 0.0
	for _, alike := range model.GroupBy(decisions, func(d decision) string { return d.place }) {
		usual := 0.0
		for _, d := range alike {
			usual += d.worked / float64(len(alike))
		}

		for _, d := range model.Filter(alike, func(d decision) bool { return d.followed[algorithm] }) {
			surplus[d.task] += d.worked - usual
			counts[d.task]++
			mean += d.worked - usual
			total++
		}
	}

	mean /= total
	for task, sum := range surplus {
		margin += math.Pow(sum-mean*counts[task], 2)
	}
	return mean, 1.96 * math.Sqrt(margin) / total
}

// BenchmarkLaterRuns scores each learner on real runs that came after those it was trained on.
func BenchmarkLaterRuns(b *testing.B) {
	if *corpora == "" {
		b.Skip("name the runs with -corpora")
	}

	for name := range strings.SplitSeq(*corpora, ",") {
		b.Run(filepath.Base(name), func(b *testing.B) {
			decisions := laterDecisions(b, readRuns(b, name))
			require.NotEmpty(b, decisions, "the runs have no steps to choose between")

			for _, algorithm := range append([]string{habit}, algorithms...) {
				mean, margin := gain(decisions, algorithm)
				b.Logf("%-15s taken and worked at %4.1f%% of %d steps; worked %+.1f ± %.1f points more often than usual",
					algorithm, 100*hits(decisions, algorithm), len(decisions), 100*mean, 100*margin)
			}
		})
	}
}
