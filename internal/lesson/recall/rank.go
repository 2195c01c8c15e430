package recall

import (
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	errorWeight, evidenceWeight, provenWeight, sizeWeight = 1, 0.4, 0.15, 0.15
	// pinnedWeight gives a pinned lesson its place before the others, except those that answer an error.
	pinnedWeight = 0.9
	// largeEffect is the effectiveness that earns all of sizeWeight.
	largeEffect = 0.2
	// variety is how much likeness to a lesson already chosen counts against another (maximal marginal relevance).
	variety = 0.15
	// Of very many lessons that apply, this many of the nearest in meaning and as many of the best supported are ranked.
	shortlisted = 100
)

// shortlist returns the places that are worth ranking, and the query that ranks them.
func (c *Catalogue) shortlist(places []int, q Query, taskVector []float32) ([]int, Shortlist) {
	answersError := func(place int) bool { return q.Error != "" && len(c.Lessons[place].When.Errors) > 0 }
	if len(places) > 2*shortlisted {
		nearest := c.index.Nearest(c.Ranker.Adapt(q.Agent, taskVector), shortlisted, places)
		places = slices.Concat(places[:shortlisted], nearest, model.Filter(places, answersError))
		slices.Sort(places)
		places = slices.Compact(places)
	}

	query := Shortlist{Agent: q.Agent, Meaning: taskVector}
	for _, place := range places {
		l := c.Lessons[place]
		prior := evidenceWeight*l.Confidence + sizeWeight*min(1, l.Effectiveness/largeEffect)
		if l.Status == wire.Proven {
			prior += provenWeight
		}
		if answersError(place) {
			prior += errorWeight
		}
		if l.IsNeverWithheld() {
			prior += pinnedWeight
		}
		query.Candidates = append(query.Candidates, Candidate{ID: l.ID, Vector: c.vectors[place], Prior: prior})
	}

	return places, query
}

// vary picks k places by their scores, less their likeness to those already picked.
func (c *Catalogue) vary(places []int, scores []float64, k int) (chosen []int) {
	likeness := make([]float64, len(places))
	for len(chosen) < min(k, len(places)) {
		best := 0
		for i := range places {
			if scores[i]-variety*likeness[i] > scores[best]-variety*likeness[best] {
				best = i
			}
		}

		chosen = append(chosen, places[best])
		scores[best] = math.Inf(-1)
		for i, place := range places {
			likeness[i] = max(likeness[i], vector.Dot(c.vectors[place], c.vectors[places[best]]))
		}
	}

	return chosen
}

// meaningWeight is what the cosine counts for, beside a candidate's prior.
const meaningWeight = 0.3

// Shortlist is a task, with the lessons that could be told for it.
type Shortlist struct {
	Agent string
	// Meaning is the vector of the task's text.
	Meaning    []float32
	Candidates []Candidate
}

// Candidate is a lesson whose conditions hold.
type Candidate struct {
	ID     string
	Vector []float32
	// Prior is the part of its score that comes from evidence.
	Prior float64
}

// Ranker orders a shortlist. Package ranking trains one for a project.
type Ranker interface {
	// Adapt moves a task's vector towards the lessons that have helped with such tasks.
	Adapt(agent string, meaning []float32) []float32
	// Scores returns a score for each candidate.
	Scores(Shortlist) []float64
}

// PlainRanker goes by evidence and by closeness of meaning alone.
type PlainRanker struct{}

// Adapt changes nothing.
func (PlainRanker) Adapt(_ string, meaning []float32) []float32 { return meaning }

// Scores adds each candidate's cosine to its prior.
func (PlainRanker) Scores(s Shortlist) []float64 { return PlainScores(s.Meaning, s.Candidates) }

// PlainScores are those of the PlainRanker.
func PlainScores(meaning []float32, candidates []Candidate) []float64 {
	scores := make([]float64, len(candidates))
	for i, c := range candidates {
		scores[i] = c.Prior + meaningWeight*vector.Dot(meaning, c.Vector)
	}
	return scores
}
