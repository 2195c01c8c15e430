package render

import (
	"fmt"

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
