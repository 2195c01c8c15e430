package model

import "time"

// Quantity is something that runs record, as a place in Sums.
type Quantity int

// The quantities. Their order is stored, so new ones go last.
const (
	Runs Quantity = iota
	Score
	ScoreSquared
	Duration
	Cost
	Coverage
	quantities
)

// Sums has, for each quantity, how many runs recorded it and their total.
type Sums [2 * quantities]float64

// SumsOf counts one run.
func SumsOf(r *Run) (s Sums) {
	values := [quantities]*float64{Runs: new(1.0), Score: r.Score, Duration: r.Duration, Cost: r.Cost, Coverage: r.Coverage}
	if r.Score != nil {
		values[ScoreSquared] = new(*r.Score * *r.Score)
	}

	for q, value := range values {
		if value != nil {
			// The bound keeps one absurd record from overflowing a sum.
			s[2*q] = 1
			s[2*q+1] = min(1e12, max(-1e12, *value))
		}
	}
	return s
}

// Plus adds a multiple of other sums.
func (s Sums) Plus(other Sums, times float64) Sums {
	for i := range s {
		s[i] += times * other[i]
	}
	return s
}

// Count is how many runs recorded a quantity.
func (s Sums) Count(q Quantity) float64 { return s[2*q] }

// Mean is nil if none did.
func (s Sums) Mean(q Quantity) *float64 {
	if s.Count(q) < 1 {
		return nil
	}
	return new(s[2*q+1] / s.Count(q))
}

// Tally sums one agent type's runs of one task type and day, which one cycle took in.
type Tally struct {
	Night           int
	Day             time.Time
	Agent, TaskType string
	Sums            Sums
}

// Total adds tallies up.
func Total(tallies []Tally) (total Sums) {
	for _, t := range tallies {
		total = total.Plus(t.Sums, 1)
	}
	return total
}

// Vitals are the signs that a project's loop is alive. A zero time means never.
type Vitals struct {
	Enabled                                    bool
	CreatedAt, LastRun, OldestWaiting          time.Time
	LastCompleted, LastConsolidated, LastDream time.Time
	// LeftBehind counts the waiting runs that the last cycle should have taken in, and LastIntake those that it did.
	Backlog, LeftBehind, LastIntake int
	// LastError is set if the last cycle that ended failed.
	LastError string
	// Undreamed says that runs were taken in, and REM has not seen them.
	Undreamed bool
	// CutShortSince is when the first cycle since the last dream was woken, or failed.
	CutShortSince           time.Time
	FirstServed, LastRecall time.Time
	// Recalls counts the latest ones whose runs a cycle should have seen by now, and Quoted those whose runs it did see.
	Recalls, Quoted int
}

// CycleCosts sums a period's cycles.
type CycleCosts struct {
	Completed, Woken, Failed, Tokens int
	Milliseconds                     float64
}
