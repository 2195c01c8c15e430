package match

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// fixReach is how many steps after an error are searched for the call that worked, and maxBetween how much of what came between is named.
const fixReach, maxBetween = 25, 4

// fixOf finds the first later call that does what a failed one tried, and is known to have got past its error. A red test may be past it.
func fixOf(run *model.Run, failedAt int) *wire.MatchFix {
	steps := run.Steps
	if failedAt >= len(steps) || steps[failedAt].Culprit() == nil {
		return nil
	}
	failed, culprit := steps[failedAt], steps[failedAt].Culprit()
	standIns := standInsFor(run, failedAt)

	fix := &wire.MatchFix{}
	for at := failedAt + 1; at < min(len(steps), failedAt+fixReach); at++ {
		step := steps[at]
		for i, call := range step.Calls {
			isSame := call.Head == culprit.Head || call.Job != "" && call.Job == culprit.Job || slices.Contains(standIns, &step.Calls[i])
			isPast := call.Result == model.CallWorked || call.Result == model.CallFailed && step.Finding && !failed.Finding

			switch {
			case isSame && isPast:
				fix.Step, fix.Command = at+1, model.Shorten(call.String(), maxExcerpt)
				return fix
			case !isSame && call.Result == model.CallWorked && call.Role == model.Acting && !call.Tool && len(fix.Ran) < maxBetween:
				fix.Ran = append(fix.Ran, model.Shorten(call.String(), maxExcerpt))
			}
		}

		if !step.Failed && len(fix.Edited) < maxBetween {
			fix.Edited = model.Set(append(fix.Edited, step.Wrote...)...)
		}
	}
	return nil
}

// standInsFor returns the calls that plainly took the place of a failed one, as a cycle would read them.
func standInsFor(run *model.Run, failedAt int) (calls []*model.Call) {
	for _, c := range mining.NewHistory([]*model.Run{run}).Conversations() {
		for _, e := range model.Filter(episode.Of(c), func(e *episode.Episode) bool { return e.At == failedAt }) {
			for _, s := range e.Sightings {
				if s.Link > episode.Followed && s.Shape != episode.Prepared {
					calls = append(calls, s.Call)
				}
			}
		}
	}
	return calls
}
