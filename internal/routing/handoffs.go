package routing

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A graph with fewer edges than minEdges is not judged. One that criticalCut lost edges would split is critical.
	minEdges, criticalCut = 5, 1
	// maxAgents bounds the cut, whose time grows with the cube. The best connected agents are kept.
	maxAgents = 300
)

// HandOffs builds the graph of agents that follow one another on a task, and finds its minimum cut.
func HandOffs(runs []*model.Run) wire.HandOffs {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	edges := map[[2]string]bool{}
	degree := map[string]int{}
	last := map[string]string{}
	for _, run := range runs {
		before := cmp.Or(last[run.Task], run.Agent)
		if edge := [2]string{min(before, run.Agent), max(before, run.Agent)}; before != run.Agent && !edges[edge] {
			edges[edge] = true
			degree[before]++
			degree[run.Agent]++
		}
		last[run.Task] = run.Agent
	}

	graph := wire.HandOffs{Agents: len(degree), Edges: len(edges)}
	if len(edges) < minEdges {
		return graph
	}

	agents := slices.SortedFunc(maps.Keys(degree), func(a, b string) int { return cmp.Or(degree[b]-degree[a], cmp.Compare(a, b)) })
	agents = agents[:min(len(agents), maxAgents)]
	weights := make([][]int, len(agents))
	for i, a := range agents {
		weights[i] = make([]int, len(agents))
		for j, b := range agents {
			if edges[[2]string{min(a, b), max(a, b)}] {
				weights[i][j] = 1
			}
		}
	}

	graph.MinCut = new(minCut(weights))
	graph.Critical = *graph.MinCut <= criticalCut
	return graph
}

// minCut is the Stoer-Wagner algorithm. It consumes the matrix.
func minCut(weights [][]int) int {
	best := math.MaxInt
	nodes := make([]int, len(weights))
	for i := range nodes {
		nodes[i] = i
	}

	for ; len(nodes) > 1; nodes = nodes[:len(nodes)-1] {
		// Order the nodes so that each is the most tightly tied to those before it.
		ties := make([]int, len(weights))
		for i := range nodes {
			for j := i + 1; j < len(nodes); j++ {
				if ties[nodes[j]] > ties[nodes[i]] {
					nodes[i], nodes[j] = nodes[j], nodes[i]
				}
			}
			for _, later := range nodes[i+1:] {
				ties[later] += weights[nodes[i]][later]
			}
		}

		// No cut between the last two is less than the last one's ties, so they can be merged.
		kept := nodes[len(nodes)-2]
		merged := nodes[len(nodes)-1]
		best = min(best, ties[merged])
		for _, other := range nodes {
			weights[kept][other] += weights[merged][other]
			weights[other][kept] = weights[kept][other]
		}
	}

	return best
}
