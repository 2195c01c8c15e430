// Package health judges each link of the learning loop.
package health

import (
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
)

const day = 24 * time.Hour

// The states of a link.
const (
	OK      = "ok"
	Waiting = "waiting"
	Off     = "off"
	Broken  = "broken"
)

// MakeRoom is the remedy for a full disk.
const MakeRoom = "Free some space or enlarge the disk. Everything goes on by itself when there is room."

// Loop judges the links of a project's loop that the database can speak for.
type Loop struct {
	Now time.Time
	model.Vitals
	Alerts    []wire.Alert
	DreamsOff bool
}

// Links returns capture, consolidation, dreaming and outcomes.
func (l Loop) Links() []wire.Link {
	links := []wire.Link{l.capture(), l.consolidation(), l.dreaming(), l.outcomes()}
	for i, name := range []string{"capture", "consolidation", "dreaming", "outcomes"} {
		links[i].Name = name
	}
	return links
}

func link(state, detail, remedy string) wire.Link {
	return wire.Link{State: state, Detail: detail, Remedy: remedy}
}

func (l Loop) ago(t time.Time) string {
	switch since := l.Now.Sub(t); {
	case since < time.Minute:
		return "just now"
	case since < 2*time.Hour:
		return model.Count(int(since.Minutes()), "minute") + " ago"
	case since < 2*day:
		return model.Count(int(since.Hours()), "hour") + " ago"
	default:
		return model.Count(int(since/day), "day") + " ago"
	}
}

func (l Loop) alerted(kinds ...string) (wire.Link, bool) {
	i := slices.IndexFunc(l.Alerts, func(a wire.Alert) bool { return slices.Contains(kinds, a.Kind) })
	if i < 0 {
		return wire.Link{}, false
	}
	return link(Broken, l.Alerts[i].Message, l.Alerts[i].Remedy), true
}

func (l Loop) capture() wire.Link {
	const remedy = "Connect an agent with `nightlearn connect claude-code`, or send runs with `nightlearn import`. Check that it uses this project."
	switch {
	case l.LastRun.IsZero():
		return link(Broken, "No run has arrived.", remedy)
	case l.Now.Sub(l.LastRun) > alerts.Week:
		return link(Broken, "The last run arrived "+l.ago(l.LastRun)+".", remedy)
	default:
		return link(OK, "The last run arrived "+l.ago(l.LastRun)+".", "")
	}
}

func (l Loop) consolidation() wire.Link {
	broken, isBroken := l.alerted(alerts.FailingCycles, alerts.NoCycle, alerts.Backlog)
	switch {
	case !l.Enabled:
		return link(Broken, "Learning is off for this project.", "Run `nightlearn learn enable`.")
	case isBroken:
		return broken
	case l.LastConsolidated.IsZero():
		return link(Waiting, "No cycle has got this far yet.", "Wait for the night, or run `nightlearn learn train`.")
	default:
		return link(OK, "It last ran "+l.ago(l.LastConsolidated)+", and has "+model.Count(l.Backlog, "run")+" waiting.", "")
	}
}

func (l Loop) dreaming() wire.Link {
	switch {
	case l.DreamsOff:
		return link(Off, "`dream.proposer` is off.", "")
	case l.Undreamed && !l.CutShortSince.IsZero() && l.Now.Sub(l.CutShortSince) > 2*day:
		return link(Broken, "A cycle was cut short "+l.ago(l.CutShortSince)+", and none has finished REM since.",
			"Raise `schedule.maxDuration`, or run `nightlearn learn train`.")
	case l.LastDream.IsZero():
		return link(Waiting, "No cycle has got this far yet.", "")
	default:
		return link(OK, "It last ran "+l.ago(l.LastDream)+".", "")
	}
}

func (l Loop) outcomes() wire.Link {
	const remedy = "Have agents call `recall` before a task, and quote its `recallId` in the run."
	broken, isBroken := l.alerted(alerts.OpenRecalls)
	switch silent := l.Now.Sub(l.LastRecall) > alerts.Week; {
	case isBroken:
		return broken
	case l.FirstServed.IsZero():
		return link(Waiting, "No lesson is served yet.", "")
	case silent && l.Now.Sub(l.FirstServed) > 2*day:
		return link(Broken, "Lessons are served, and no agent has asked for them this week.", remedy)
	case silent:
		return link(Waiting, "No agent has asked for advice yet.", remedy)
	default:
		return link(OK, "An agent last asked for advice "+l.ago(l.LastRecall)+".", "")
	}
}
