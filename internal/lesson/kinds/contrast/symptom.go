package contrast

import (
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// IsSymptom reports whether a contrast is about steps that follow from the size of a task.
//
// Reading, editing and planning always do. Any other step takes time and money, and is taken because its task needs it,
// so a saving counts only against another way of doing the same job.
func IsSymptom(h mining.History, l *model.Lesson) bool {
	if l.Kind != Name {
		return false
	}

	action := l.Mentions()[0]
	rows := h.Under(l)
	if slices.ContainsFunc(rows, func(r *mining.Row) bool { return r.Did(action) && !slices.Contains(r.Opening, action) }) {
		return false
	}

	call := firstCall(rows, action)
	switch {
	case call == nil:
		return false
	case call.Role != model.Acting:
		return true
	case !mining.IsLogarithmic(l.Evidence.Metric):
		return false
	case call.Job == "":
		return true
	}

	didJob := rows.Where(func(r *mining.Row) bool { return opensWith(r, call.Job) })
	sameJob := didJob.Compare(l.Evidence.Metric, exposureOf(l))
	return sameJob.Z() < robustZ || IsLengthEffect(didJob, l, sameJob)
}

func firstCall(h mining.History, action string) *model.Call {
	for _, row := range h {
		for _, step := range row.Steps {
			if at := slices.IndexFunc(step.Calls, func(c model.Call) bool { return feature.Does(&c, action) }); at >= 0 {
				return &step.Calls[at]
			}
		}
	}
	return nil
}

// opensWith reports whether one of the run's opening moves did a job.
func opensWith(r *mining.Row, job model.Job) bool {
	return slices.ContainsFunc(r.Steps, func(step model.Step) bool {
		return slices.ContainsFunc(step.Calls, func(c model.Call) bool { return c.Job == job && r.Did(c.Head) })
	})
}

// IsClosingMove reports whether an action is nearly always a run's last, and so follows from its outcome.
func IsClosingMove(h mining.History, action string) bool {
	did := h.Where(func(r *mining.Row) bool { return r.Did(action) })
	return len(did.Where(func(r *mining.Row) bool { return r.Closing == action })) > len(did)*8/10
}

// IsLengthEffect reports whether a lesson's effect shrinks away among runs of like length.
func IsLengthEffect(h mining.History, l *model.Lesson, c stats.Comparison) bool {
	const levels = 24
	within := inScope(h, l).CompareWithin(l.Evidence.Metric, exposureOf(l), levels, func(r *mining.Row) int {
		length := r.Length
		// Time and cost grow with every step, and hard tasks take more steps whatever their first moves.
		if mining.IsLogarithmic(l.Evidence.Metric) {
			length = max(length, len(r.Steps))
		}
		// Exact up to 8, and then in steps of about a third.
		return min(levels-1, length, 1+int(3.5*math.Log(float64(max(1, length)))))
	})
	return within.Z() < robustZ || within.Effect < c.Effect/2
}
