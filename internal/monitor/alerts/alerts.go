// Package alerts says what is wrong with a project now, and how to mend it.
package alerts

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// The kinds of alert.
const (
	NoCycle        = "no_cycle"
	FailingCycles  = "failing_cycles"
	Backlog        = "backlog"
	PatternGoneBad = "pattern_gone_bad"
	SuccessFell    = "success_fell"
	OpenRecalls    = "open_recalls"
)

// Kinds lists them.
var Kinds = []string{NoCycle, FailingCycles, Backlog, PatternGoneBad, SuccessFell, OpenRecalls}

const (
	day = 24 * time.Hour
	// Week is how long a lesson gone bad is alerted, and how long a link may be silent.
	Week = 7 * day
	// WatchedNights is how far back an agent's success is compared.
	WatchedNights = 30
	// falseAlarms is the chance on any night that a steady fleet seems to fall, shared among its agents and the windows.
	falseAlarms = 0.02
	// A fall is at least minFall, with minRuns outcomes on each side.
	minFall, minRuns = 0.05, 10
	minBacklog       = 100
	// Of minRecalls or more, fewer than one in quotedOneIn must come back for an alert.
	minRecalls, quotedOneIn = 20, 5
)

// windows are how many of an agent's latest nights are compared with those before.
var windows = []int{1, 3, 10}

// Check returns what is wrong now. The tallies are those of the watched nights, and goneBad the proven lessons retired this week.
func Check(now time.Time, v model.Vitals, tallies []model.Tally, goneBad []*model.Lesson) (alerts []wire.Alert) {
	raise := func(kind, subject, message, remedy string) {
		alerts = append(alerts, wire.Alert{Kind: kind, Subject: subject, Message: message, Remedy: remedy})
	}

	// A project that wakes from a quiet week gets one night first.
	if v.Enabled && v.Backlog > 0 && now.Sub(v.OldestWaiting) > day && now.Sub(v.LastCompleted) > 2*day && now.Sub(v.CreatedAt) > 2*day {
		raise(NoCycle, "", "No cycle has completed for 48 hours, with "+model.Count(v.Backlog, "run")+" waiting.",
			"Check the worker and the schedules with `nightlearn learning loop-health`, or run `nightlearn learn train`.")
	}
	if v.LastError != "" {
		raise(FailingCycles, "", "The last cycle failed: "+model.Shorten(v.LastError, 300), "See the worker's log, mend the cause, and run `nightlearn learn train`.")
	}
	if v.Enabled && v.LeftBehind > 0 && v.Backlog >= max(minBacklog, v.LastIntake) {
		raise(Backlog, "", fmt.Sprintf("The backlog is growing: %d runs wait, and the last cycle took in %d.", v.Backlog, v.LastIntake),
			"Cycles end early. Raise `schedule.maxDuration`, wake them less often, or run `nightlearn learn train`.")
	}

	if v.Recalls >= minRecalls && v.Quoted*quotedOneIn < v.Recalls {
		raise(OpenRecalls, "", fmt.Sprintf("Only %d of the last %d recalls came back with a run, so trials stand still.", v.Quoted, v.Recalls),
			"Have agents put the `recallId` in the run that they record, or ask with `preview`.")
	}

	for _, l := range goneBad {
		raise(PatternGoneBad, l.ID, fmt.Sprintf("Lesson %s was proven, and is now retired: %s.", l.ID, l.Reason),
			"It is no longer served. Look for what changed: `nightlearn patterns show "+l.ID+"`.")
	}

	byAgent := model.GroupBy(tallies, func(t model.Tally) string { return t.Agent })
	for _, agent := range model.SortedKeys(byAgent) {
		if f, fell := fallOf(byAgent[agent], falseAlarms/float64(len(byAgent)*len(windows))); fell {
			raise(SuccessFell, agent, fmt.Sprintf("The success of %s fell by %.0f points in its last %.0f runs, against earlier runs of the same task types.",
				agent, 100*f.size, f.runs), "Look for a change in its model, prompt or tools, and at the lessons that it was newly served.")
		}
	}
	return alerts
}

type fall struct{ size, z, runs float64 }

func fallOf(tallies []model.Tally, level float64) (fall, bool) {
	var nights []int
	for _, t := range tallies {
		if t.Sums.Count(model.Score) > 0 {
			nights = append(nights, t.Night)
		}
	}

	slices.Sort(nights)
	nights = slices.Compact(nights)
	for _, window := range windows {
		if window >= len(nights) {
			break
		}
		split := nights[len(nights)-window]
		f := compareNights(tallies, split, split)

		// The last night must be nearer the fallen level than the old one, or the agent has recovered.
		if f.size >= minFall && stats.Tail(f.z) < level && compareNights(tallies, split, nights[len(nights)-1]).size > f.size/2 {
			return f, true
		}
	}

	return fall{}, false
}

// compareNights compares the nights before one with those from another on, within task types.
func compareNights(tallies []model.Tally, before, from int) (f fall) {
	var weights, variance, earlier float64
	for _, own := range model.GroupBy(tallies, func(t model.Tally) string { return t.TaskType }) {
		old := model.Total(model.Filter(own, func(t model.Tally) bool { return t.Night < before }))
		now := model.Total(model.Filter(own, func(t model.Tally) bool { return t.Night >= from }))
		if a, b, both := old.Count(model.Score), now.Count(model.Score), old.Plus(now, 1); a > 0 && b > 0 {
			weight := a * b / (a + b)
			f.size += weight * (*old.Mean(model.Score) - *now.Mean(model.Score))
			variance += weight * (*both.Mean(model.ScoreSquared) - math.Pow(*both.Mean(model.Score), 2))
			weights += weight
			earlier += a
			f.runs += b
		}
	}

	if variance > 1e-9 && min(earlier, f.runs) >= minRuns {
		f.z = f.size / math.Sqrt(variance)
	}
	f.size /= max(1e-9, weights)
	return f
}
