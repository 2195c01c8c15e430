package dream

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/internal/cycle/replay"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// Each agent dreams this many episodes alone, and as many again primed by related agents.
	episodesPerRound = 60
	// A small fleet dreams more each, so that one agent's concepts are still covered.
	minEpisodes = 600
	// A very large fleet dreams less each, down to one episode, so that its dream ends.
	maxEpisodes = 6000

	patternsPerRun = 20
)

func descending(a, b float64) int { return cmp.Compare(b, a) }

// dreamer is one agent type's part in a dream.
type dreamer struct {
	taskTypes []string
	// seeds lists the concepts of its most notable recent runs, with repeats.
	seeds  []int
	random *rand.Rand

	seeded   map[int]float64
	together map[[2]int]float64
	mean     levels
}

// association is a pair of concepts that were active together.
type association struct {
	a, b     model.Concept
	strength float64
}

func (d *Dream) dreamers(n *network) []*dreamer {
	var runs []*model.Run
	for _, row := range d.Recent {
		runs = append(runs, row.Run)
	}

	priorities := replay.Priorities(runs)
	byAgent := d.Recent.ByAgent()
	var all []*dreamer
	for i, agent := range model.SortedKeys(byAgent) {
		rows := slices.Clone(byAgent[agent])
		slices.SortStableFunc(rows, func(a, b *mining.Row) int { return descending(priorities[a.Run], priorities[b.Run]) })
		who := &dreamer{
			taskTypes: model.SortedKeys(rows.ByTaskType()), random: rand.New(rand.NewPCG(uint64(d.Seed), uint64(i))),
			seeded: map[int]float64{}, together: map[[2]int]float64{},
		}

		ids := d.About
		if len(ids) == 0 {
			ids = d.seedsOf(rows[:(len(rows)+9)/10])
		}

		for _, id := range ids {
			if index, known := n.index[id]; known {
				who.seeds = append(who.seeds, index)
			}
		}

		if len(who.seeds) > 0 {
			all = append(all, who)
		}
	}

	return all
}

func (d *Dream) seedsOf(rows mining.History) (ids []string) {
	patterns := map[string][]string{}
	for taskType := range rows.ByTaskType() {
		for _, l := range d.Lessons {
			if id := model.PatternConcept.ID(l.ID); d.Graph.concepts[id] != nil && model.Admits(l.TaskTypes, taskType) {
				patterns[taskType] = append(patterns[taskType], id)
			}
		}
	}

	for i, row := range rows {
		techniques, errors := d.Graph.conceptsOf(row.Run)
		ids = append(append(append(ids, techniques...), errors...), model.Domain.ID(row.TaskType))
		// Many lessons take turns, or they would crowd out the run's own concepts.
		own := patterns[row.TaskType]
		for j := range min(len(own), patternsPerRun) {
			ids = append(ids, own[(i*patternsPerRun+j)%len(own)])
		}
	}

	return ids
}

// associate lets every agent dream, a few at a time: first alone, and then primed by those that share a task type.
// It returns the co-activations, strongest first, and leaves the mean activations in the graph.
func (d *Dream) associate(ctx context.Context) (associations []association, agents int, err error) {
	n := d.Graph.network()
	dreamers := d.dreamers(n)
	fleet := max(1, len(dreamers))
	episodes := max(1, minEpisodes/fleet, min(episodesPerRound, maxEpisodes/fleet))

	for range 2 {
		heard := echoesOf(dreamers)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(d.Settings.AgentsAtOnce)
		for _, who := range dreamers {
			group.Go(func() error { return d.round(ctx, n, who, heard.priming(who), episodes) })
		}

		if err := group.Wait(); err != nil {
			return nil, 0, err
		}
	}

	seeded := map[int]float64{}
	together := map[[2]int]float64{}
	mean := levels{}
	for _, who := range dreamers {
		addTo(seeded, who.seeded)
		addTo(together, who.together)
		addTo(mean, who.mean)
	}

	for i, c := range n.concepts {
		d.Graph.concepts[c.ID].Activation = mining.Round(mean[i] / float64(fleet))
	}
	pairs := slices.SortedFunc(maps.Keys(together), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	for _, pair := range pairs {
		// Per episode that began at either end, or common concepts would always win.
		strength := together[pair] / (seeded[pair[0]] + seeded[pair[1]] + 2)
		associations = append(associations, association{n.concepts[pair[0]], n.concepts[pair[1]], strength})
	}
	slices.SortStableFunc(associations, func(a, b association) int { return descending(a.strength, b.strength) })
	return associations, len(dreamers), nil
}

func addTo[K comparable](sum, more map[K]float64) {
	for key, value := range more {
		sum[key] += value
	}
}

func (d *Dream) round(ctx context.Context, n *network, who *dreamer, primed levels, episodes int) error {
	who.mean = levels{}
	for range episodes {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		seed := who.seeds[who.random.IntN(len(who.seeds))]
		who.seeded[seed]++
		active := n.episode(seed, primed, d.Settings, who.random)
		for i, level := range active {
			if who.mean[i] += level / float64(episodes); i != seed {
				who.together[[2]int{min(i, seed), max(i, seed)}] += level * active[seed]
			}
		}
	}

	return nil
}

// shuffled returns every pair of concepts that has a chance of being a hypothesis, in random order.
// It is the baseline that spreading activation is measured against.
func (d *Dream) shuffled() []association {
	const most = 200_000
	random := rand.New(rand.NewPCG(uint64(d.Seed), 0))
	concepts := d.Graph.Concepts()
	var all []association
	for i, a := range concepts {
		for _, b := range concepts[i+1:] {
			all = append(all, association{a: a, b: b})
		}
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), most)]
}
