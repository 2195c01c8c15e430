// Package ranking learns which lessons help which tasks: a low-rank adapter on the query, and weights on the concept graph.
package ranking

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/recall"
)

const (
	// sharpness turns scores into logits.
	sharpness = 30
	// cutoff is the k of nDCG@k.
	cutoff = 5
)

// Ranker scores candidates. The zero Ranker goes by prior and plain cosine.
type Ranker struct {
	Adapter *Adapter `json:"adapter,omitempty"`
	// Paths weighs what reaches a candidate through the graph, by length of path and type of concept.
	Paths []float64 `json:"paths,omitempty"`
}

// Scores returns a score for each candidate.
func (r Ranker) Scores(q recall.Shortlist, graph *Graph) []float64 {
	scores := recall.PlainScores(r.Adapter.Apply(q.Agent, q.Meaning), q.Candidates)
	if r.Paths == nil {
		return scores
	}
	return reweigh(scores, graph.reach(q.Candidates, scores), r.Paths)
}

// order returns the places of the scores, best first.
func order(scores []float64) []int {
	places := make([]int, len(scores))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return places
}

// Example is a query of which it is known what helped.
type Example struct {
	recall.Shortlist
	TaskType string
	// Ordinal places it in time.
	Ordinal int64
	// Helped has the places of the candidates that did. It is not empty.
	Helped []int
}

// NDCG is the normalised discounted cumulative gain of the first five under some scores.
func (e Example) NDCG(scores []float64) float64 {
	var gain, ideal float64
	for rank, place := range order(scores)[:min(cutoff, len(scores))] {
		discount := 1 / math.Log2(float64(rank+2))
		if slices.Contains(e.Helped, place) {
			gain += discount
		}
		if rank < len(e.Helped) {
			ideal += discount
		}
	}

	return gain / ideal
}

// gradient is that of the loss by each candidate's logit. The loss is the cross-entropy of a softmax over the candidates.
func (e Example) gradient(scores []float64) []float64 {
	slopes := make([]float64, len(scores))
	top := slices.Max(scores)
	sum := 0.0
	for i, score := range scores {
		slopes[i] = math.Exp(sharpness * (score - top))
		sum += slopes[i]
	}

	for i := range slopes {
		slopes[i] /= sum
	}
	for _, place := range e.Helped {
		slopes[place] -= 1 / float64(len(e.Helped))
	}
	return slopes
}
