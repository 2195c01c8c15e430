package trial

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// A change is a fall this clear in the served tasks' outcomes, or in the effect itself.
	fallZ, effectFallZ = 4, 3
	minChangeTasks     = 15
	// stillHelpsZ is the score from which the tasks after a change speak for the lesson by themselves.
	stillHelpsZ = 1
	// maxAlibi bounds the odds that Alibi gives either way, since agents choose whether to follow a lesson.
	maxAlibi = 10
)

// Change returns the cycle from which to compare again, if outcomes are plainly worse than they were.
//
// A proven lesson's holdout is too small to show harm quickly, but harm shows at once in the many served tasks.
// Other causes show there too, so a change only calls for a closer look.
func (r Reading) Change() (cycle int, found bool) {
	cycles := slices.Compact(slices.Clone(r.cycles))
	worst := float64(fallZ)
	effectFell := false
	for back := 1; back < len(cycles); back += (back + 3) / 4 {
		split, _ := slices.BinarySearch(r.cycles, cycles[len(cycles)-back])
		if fall := r.fall(split, minChangeTasks, func(i int) bool { return r.units[i].Served }).Z(); fall > worst {
			cycle = cycles[len(cycles)-back]
			worst = fall
			found = true
		}

		// An effect that is smaller than it was, but still plain, is no reason to withhold the lesson.
		after := stats.Weigh(r.units[split:])
		effectFell = effectFell || after.Z() < stillHelpsZ && stats.Weigh(r.units[:split]).Exceeds(after.Comparison) > effectFallZ
	}

	// Tasks that were picked for showing a low effect cannot also be the test of it.
	if effectFell && !found {
		return cycles[len(cycles)-1] + 1, true
	}
	return cycle, found
}

// Alibi returns the odds that something other than the lesson made outcomes fall from a cycle on, or 1 if nothing tells.
//
// A fall shows in the trials of all lessons that the same tasks get. But a lesson that has turned cannot hurt the tasks
// that did not follow it, so if those fell too, the cause lies elsewhere. This is no randomised comparison, and decides nothing alone.
func (r Reading) Alibi(cycle int) float64 {
	split, _ := slices.BinarySearch(r.cycles, cycle)
	followers := r.fall(split, minChangeTasks, func(i int) bool { return r.followed[i] })
	if followers.Effect <= 0 {
		return 1
	}

	// The arms are read apart, since an agent that ignores advice is unlike one that got none.
	withheld := r.fall(split, 1, func(i int) bool { return !r.followed[i] && !r.units[i].Served })
	ignored := r.fall(split, 1, func(i int) bool { return !r.followed[i] && r.units[i].Served })

	// Whatever else it was hits the withheld tasks in full. An outage also hits those that ignored the lesson,
	// but another lesson hits them only by half or so, since they tend to ignore that one too.
	odds := oddsOfFall(withheld, followers.Effect) * (oddsOfFall(ignored, followers.Effect) + oddsOfFall(ignored, followers.Effect/2)) / 2
	return min(maxAlibi, max(1.0/maxAlibi, odds))
}

// oddsOfFall is how many times likelier a comparison is if outcomes fell by some size than if they did not fall.
func oddsOfFall(seen stats.Comparison, size float64) float64 {
	const mostLog = 100
	if seen.SE == 0 {
		return 1
	}

	expected := size / seen.SE
	return math.Exp(min(mostLog, expected*(seen.Z()-expected/2)))
}

// fall says by how much some of the tasks did better before a place than from there on. It is empty if too few came before,
// or fewer than least came after.
func (r Reading) fall(split, least int, counts func(task int) bool) stats.Comparison {
	var before, after []float64
	for i, u := range r.units {
		switch {
		case !counts(i):
		case i < split:
			before = append(before, u.Outcome)
		default:
			after = append(after, u.Outcome)
		}
	}
	if len(before) < minChangeTasks || len(after) < least {
		return stats.Comparison{}
	}

	variance := max(1e-12, stat.Variance(slices.Concat(before, after), nil))
	return stats.Comparison{
		Effect: stat.Mean(before, nil) - stat.Mean(after, nil),
		SE:     math.Sqrt(variance/float64(len(before)) + variance/float64(len(after))),
	}
}
