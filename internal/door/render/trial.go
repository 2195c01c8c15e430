package render

import (
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Verdict words what a comparison shows.
func Verdict(v wire.Verdict) string {
	return map[wire.Verdict]string{wire.Helps: "helps", wire.Harms: "harms", wire.NoEffect: "no effect", wire.Undecided: "not yet known"}[v]
}

// Standing says how far a served pattern's trial is, or why it has none. For a proven one it explains evidence that seems to say otherwise.
// It is empty if there is nothing to say.
func Standing(p wire.Pattern) string {
	switch progress := p.Evidence.Progress; {
	case !p.Status.Served():
		return ""
	case p.Pinned:
		return "Pinned: it is never withheld."
	case p.Enforcement.IsOn():
		return "It is enforced, so it is never withheld."
	case p.Evidence.Metric == wire.Corrections:
		return "The user asked for it, so it is never withheld."
	case p.Status == wire.Proven:
		return Caveat(p)
	case progress == nil:
		return "Its trial has compared no task yet."
	default:
		return "Its trial has " + Progress(*progress)
	}
}

// Caveat explains why a pattern is proven although one of its intervals includes no effect. It is empty for any other.
func Caveat(p wire.Pattern) string {
	isUnclear := func(e *wire.Estimate) bool { return e != nil && e.Low <= 0 }

	switch e := p.Evidence; {
	case p.Status != wire.Proven:
		return ""
	case e.Recent != nil:
		return "It was proven earlier, and then outcomes fell, so the tasks since then are being compared again. It is retired if they speak against it."
	case isUnclear(e.Trial):
		return "It was proven earlier, when its interval lay above no effect. Later tasks have made that unclear again. " +
			"It stays proven, and some tasks still go without it, until they show that it harms."
	case isUnclear(e.History):
		return "History alone did not show that it helps. The proof is the trial's."
	default:
		return ""
	}
}

// Progress says how many tasks a comparison has, and how many more it needs.
func Progress(p wire.Progress) string {
	text := model.Count(p.Tasks, "task")
	switch {
	case p.MoreTasks == 0:
		return text + "."
	case p.Days == 0:
		return fmt.Sprintf("%s, and needs roughly %d more.", text, p.MoreTasks)
	default:
		return fmt.Sprintf("%s, and needs roughly %d more: about %s at this pace.", text, p.MoreTasks, model.Count(int(p.Days), "day"))
	}
}

// Worth answers whether Nightlearn is worth it in a project.
func Worth(w wire.Worth) string {
	if w.Off && len(w.Estimates) == 0 {
		return "It is not measured, since every task gets advice. Set `trials.control` above 0 to measure it."
	}

	answer := map[wire.Verdict]string{
		wire.Helps: "Yes.", wire.Harms: "No: tasks go worse with its advice.",
		wire.NoEffect: "No: its advice makes no difference worth having.", wire.Undecided: "It is not known yet.",
	}[w.Verdict]

	if len(w.Estimates) > 0 {
		answer += " Tasks that got advice, against those that got none: " + Estimate("", &w.Estimates[0]) + "."
	}
	if w.Verdict == wire.Undecided && !w.Off {
		answer += " The comparison has " + Progress(w.Progress)
	}
	return answer
}

// TrackRecord says what a lesson's backtest counted, beyond what its description tells. It is empty if there is no more to say.
func TrackRecord(p wire.Pattern) string {
	r := p.Evidence.Backtest
	if r == nil {
		return ""
	}

	var sentences []string
	say := func(isSo bool, format string, arguments ...any) {
		if isSo {
			sentences = append(sentences, fmt.Sprintf(format, arguments...))
		}
	}

	isWarning := len(p.Actions)+len(p.Said) == 0
	say(len(p.Said) > 0, "The user said it in %s, and what followed confirmed it in %d.", model.Count(r.Occasions, "conversation"), r.Worked)
	say(isWarning, "It has no fix, so it stops no call.")
	say(!isWarning && r.OtherWays > 0, "Of the %d that hit the error, %d got past it in other ways.", r.Occasions, r.OtherWays)
	if lost := p.Evidence.History; lost != nil && p.Evidence.Metric == wire.StepsLost && !isWarning {
		say(true, "Steps from the error to the fix: %s on average.", plainNumber(lost.Effect))
	}

	say(r.Calls > 0, "It may stop such a call, since %d of the latest %d failed.", r.FailedCalls, r.Calls)
	say(p.OnRequest, "Agents get this right by themselves, so it is told only when they ask.")
	return strings.Join(sentences, " ")
}
