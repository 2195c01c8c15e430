package recall

import "github.com/nightlearn/nightlearn/internal/vector"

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
