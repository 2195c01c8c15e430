package mining

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// minLift is how many times likelier a fix must be after its error than at any other time.
	minLift = 2.5
	// unseenSteps pads the count of ordinary steps, so that a handful of them cannot make a command look rare.
	unseenSteps = 25
	// forewarnTasks is the least number of tasks from which "most tasks hit this" is concluded.
	forewarnTasks = 5
)

// recovery is a fix together with the episodes that speak for or against it.
type recovery struct {
	fix        string
	signatures []string
	taskTypes  []string
	episodes   []*episode
	// chance is how often the fix would follow by coincidence.
	chance float64
}

// Recoveries returns every lesson of the form "after this error, this command works", known ones included.
func (h History) Recoveries(ctx context.Context, o Options) ([]*model.Lesson, error) {
	h = h.Where(func(r *Row) bool { return len(r.Steps) > 0 })
	known := model.Filter(o.Known, func(l *model.Lesson) bool { return l.Kind == model.Recovery })
	var open []*episode
	for _, row := range h {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		open = append(open, model.Filter(row.episodes(), func(e *episode) bool { return !e.wasAdvised(known) })...)
	}

	// From the most particular claim to the most general; each takes the episodes that it explains.
	var found []*recovery
	byType := h.ByTaskType()
	for _, pass := range []struct{ general, pooled bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		groups := model.GroupBy(open, func(e *episode) string {
			signature, taskType := e.signature, e.TaskType
			if pass.general {
				signature = feature.General(signature)
			}
			if pass.pooled {
				taskType = ""
			}
			return signature + "\x00" + taskType
		})
		// Each error is a test, and each episode offers its window of commands as the fix.
		tests := len(model.Filter(model.SortedKeys(groups), func(key string) bool { return len(groups[key]) >= o.MinSupport }))
		level := o.Level / float64(fixWindow*max(1, tests))
		open = nil
		for _, key := range model.SortedKeys(groups) {
			if err := throttle.Breathe(ctx); err != nil {
				return nil, err
			}
			signature, taskType, _ := strings.Cut(key, "\x00")
			rows := h
			if !pass.pooled {
				rows = byType[taskType]
			}
			if r := rows.findFix(signature, groups[key], o.MinSupport, level); r != nil {
				found = merge(found, r)
			} else {
				open = append(open, groups[key]...)
			}
		}
	}
	lessons := make([]*model.Lesson, len(found))
	for i, r := range found {
		lessons[i] = r.lesson(h)
	}
	return lessons, nil
}

func (e *episode) wasAdvised(known []*model.Lesson) bool {
	return slices.ContainsFunc(known, func(l *model.Lesson) bool {
		return e.WasAdvised(l.Actions...) && feature.FailsWith(e.Steps[e.at], l.When.Errors)
	})
}

// perTask keeps one episode of each task.
func perTask(episodes []*episode) []*episode {
	episodes = slices.SortedStableFunc(slices.Values(episodes), func(a, b *episode) int {
		return cmp.Or(a.task-b.task, cmp.Compare(a.age, b.age), a.at-b.at)
	})
	return slices.CompactFunc(episodes, func(a, b *episode) bool { return a.task == b.task })
}

func (r *recovery) fixed() []*episode {
	return model.Filter(r.episodes, func(e *episode) bool { return e.tried[r.fix] > 0 })
}

func (r *recovery) scope() []string {
	var types []string
	for _, e := range r.fixed() {
		types = append(types, e.TaskType)
	}
	if slices.Contains(types, "") {
		return nil
	}
	return model.Set(types...)
}

// merge joins recoveries that have one fix for several errors, or for one error in several task types.
func merge(found []*recovery, r *recovery) []*recovery {
	r.taskTypes = r.scope()
	for _, other := range found {
		if other.fix == r.fix && (slices.Equal(other.taskTypes, r.taskTypes) || slices.Equal(other.signatures, r.signatures)) {
			other.signatures = model.Set(append(other.signatures, r.signatures...)...)
			slices.SortStableFunc(other.signatures, func(a, b string) int { return count(b, other, r) - count(a, other, r) })
			other.episodes = perTask(append(other.episodes, r.episodes...))
			other.taskTypes = other.scope()
			return found
		}
	}
	return append(found, r)
}

func count(signature string, recoveries ...*recovery) (n int) {
	for _, r := range recoveries {
		n += len(model.Filter(r.episodes, func(e *episode) bool { return e.signature == signature }))
	}
	return n
}

func (r *recovery) lesson(h History) *model.Lesson {
	l := &model.Lesson{Kind: model.Recovery, Pattern: model.Pattern{
		Type: client.FailureAvoidance, Status: client.Candidate, Source: client.FromExperience, TaskTypes: r.taskTypes, Actions: []string{r.fix},
	}}
	rows := h.Under(l).Where(func(row *Row) bool { return !row.WasAdvised(r.fix) })
	r.episodes = model.Filter(r.episodes, func(e *episode) bool { return model.Admits(r.taskTypes, e.TaskType) })
	fixed, tasks := r.fixed(), len(r.episodes)
	l.When = model.Conditions{Errors: r.signatures, Forewarn: tasks >= forewarnTasks && 2*tasks > rows.Tasks()}

	var lost []float64
	repaired := 0
	for _, e := range fixed {
		lost, l.Learners = append(lost, float64(e.tried[r.fix])), append(l.Learners, e.Agent)
		if len(l.SupportingExperiences) < maxExamples {
			l.SupportingExperiences = append(l.SupportingExperiences, e.ID)
		}
		if e.repaired {
			repaired++
		}
	}
	mean, deviation := stat.MeanStdDev(lost, nil)
	// Steps are whole numbers, so a few tasks that agree are not as exact as they look.
	c := stats.Comparison{Effect: mean, SE: stat.StdErr(max(0.5, deviation), float64(len(lost))), Tasks: tasks}
	low, high := c.Interval()
	l.Evidence = client.Evidence{Metric: client.StepsLost, History: new(Estimate(client.StepsLost, c, low, high))}
	l.Effectiveness, l.Learners = Round(float64(len(fixed))/float64(tasks)), model.Set(l.Learners...)
	l.Strength = math.Sqrt(-2 * math.Log(max(1e-300, stats.BinomialTail(len(fixed), tasks, r.chance))))
	l.Prior = stats.HistoryConfidence(l.Strength)

	failing, result := r.failing(), fmt.Sprintf("`%s` worked in %d of %d tasks.", r.fix, len(fixed), tasks)
	if 2*repaired > len(fixed) {
		result = fmt.Sprintf("Running `%s` first got past it in %d of %d tasks.", r.fix, len(fixed), tasks)
	} else {
		l.Avoid = model.Filter(failing, func(head string) bool {
			return !strings.HasPrefix(r.fix+" ", head+" ") && rows.mostlyFails(head, r.signatures)
		})
	}
	subject := "a step"
	if len(failing) > 0 {
		subject = quote(failing, "`", " or ")
	}
	l.Description = sentence(l, fmt.Sprintf("%s fails with %s. %s", subject, quoteErrors(r.signatures), result))
	if l.When.Forewarn {
		l.Description += fmt.Sprintf(" Most tasks hit this (%d of %d).", tasks, rows.Tasks())
	}
	return l
}

// failing names the commands behind at least an eighth of the episodes.
func (r *recovery) failing() []string {
	byHead := model.GroupBy(r.episodes, func(e *episode) string { return feature.Head(e.failed) })
	return model.Filter(model.SortedKeys(byHead), func(head string) bool {
		return head != "" && len(byHead[head]) >= max(2, len(r.episodes)/8)
	})
}

// mostlyFails keeps a command that usually works from being named as one to avoid.
func (h History) mostlyFails(head string, signatures []string) bool {
	balance := 0
	for _, row := range h {
		for _, step := range row.Steps {
			if !feature.Runs(step, head) {
				continue
			}
			if balance--; feature.FailsWith(step, signatures) {
				balance += 2
			}
		}
	}
	return balance > 0
}
