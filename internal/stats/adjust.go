package stats

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"
)

const (
	// maxFacts is how many of the commonest facts a prediction uses.
	maxFacts = 32
	// fittedTasks is how many of the first tasks the regression is fitted to. From then on it only follows drift, averaging over as many.
	fittedTasks = 300
)

// penalties hold a fact's coefficient back: hardly, where facts tell most of a task's size, or firmly, where they tell nothing.
var penalties = []float64{0.3, 30}

// Adjust predicts each unit's outcome from its known facts and from other units, so that the differences between tasks
// do not drown the difference between the arms. No prediction has seen its own unit's outcome, so none biases the comparison.
func Adjust(units []Unit) {
	if len(units) == 0 {
		return
	}

	columns := commonFacts(units)
	rows := make([][]int, len(units))
	for i, u := range units {
		rows[i] = columnsOf(u, columns)
	}

	first := min(len(units), fittedTasks)
	var best ridge
	for i, penalty := range penalties {
		if fit := fitRidge(units[:first], rows, len(columns)+1, penalty); i == 0 || fit.loss < best.loss {
			best = fit
		}
	}

	for i := range units[:first] {
		units[i].Expected = best.leftOut[i]
		units[i].Weight = best.trust[i]
	}

	for i := first; i < len(units); i++ {
		units[i].Expected = best.predict(rows[i])
		units[i].Weight = 1
		for _, column := range rows[i] {
			best.coefficients[column] += (units[i].Outcome - units[i].Expected) / fittedTasks
		}
	}
}

// commonFacts numbers, from 1, the commonest facts that some tasks have and others lack.
func commonFacts(units []Unit) map[string]int {
	counts := map[string]int{}
	for _, u := range units {
		for _, fact := range u.Known {
			counts[fact]++
		}
	}

	facts := slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(fact string) bool { return counts[fact] < 2 || counts[fact] == len(units) })
	slices.SortStableFunc(facts, func(a, b string) int { return counts[b] - counts[a] })

	columns := map[string]int{}
	for _, fact := range facts[:min(len(facts), maxFacts)] {
		columns[fact] = len(columns) + 1
	}
	return columns
}

// columnsOf lists the columns in which a unit has a 1. Column 0 is the intercept.
func columnsOf(u Unit, columns map[string]int) []int {
	row := []int{0}
	for _, fact := range u.Known {
		if column, isCommon := columns[fact]; isCommon && !slices.Contains(row, column) {
			row = append(row, column)
		}
	}
	return row
}

// ridge is a regression of outcomes on facts.
type ridge struct {
	coefficients []float64
	// leftOut holds what the other units predict for each one, and trust how exact that is, from 0 to 1.
	leftOut, trust []float64
	// loss is the squared error of those predictions.
	loss float64
}

func fitRidge(units []Unit, rows [][]int, columns int, penalty float64) ridge {
	// The intercept's penalty only keeps a single unit from being fitted exactly.
	const interceptPenalty = 1e-6

	gram := mat.NewSymDense(columns, nil)
	sums := mat.NewVecDense(columns, nil)
	for column := range columns {
		gram.SetSym(column, column, penalty)
	}
	gram.SetSym(0, 0, interceptPenalty)

	for i, u := range units {
		for at, a := range rows[i] {
			sums.SetVec(a, sums.AtVec(a)+u.Outcome)
			for _, b := range rows[i][at:] {
				gram.SetSym(a, b, gram.At(a, b)+1)
			}
		}
	}

	var inverse mat.Dense
	if err := inverse.Inverse(gram); err != nil {
		// The penalties keep the matrix far from singular, whatever the facts are.
		panic(err)
	}
	var coefficients mat.VecDense
	coefficients.MulVec(&inverse, sums)

	fit := ridge{coefficients: coefficients.RawVector().Data}
	for i, u := range units {
		leverage := 0.0
		for _, a := range rows[i] {
			for _, b := range rows[i] {
				leverage += inverse.At(a, b)
			}
		}

		miss := (u.Outcome - fit.predict(rows[i])) / (1 - leverage)
		fit.leftOut = append(fit.leftOut, u.Outcome-miss)
		fit.trust = append(fit.trust, 1-leverage)
		fit.loss += miss * miss
	}

	return fit
}

func (r ridge) predict(row []int) (expected float64) {
	for _, column := range row {
		expected += r.coefficients[column]
	}
	return expected
}
