// Package practice proposes the commands that do a repository's everyday jobs, and follows them when the habit changes.
package practice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
)

const (
	// remembered is how many of the latest conversations that did a job are read. Each counts half as much as one halfLife later.
	remembered, halfLife = 200, 25
	// minShare is the part of those conversations, by weight, in which a job's main practice must have worked.
	minShare = 0.15
	// maxVariants is how many more practices a job may have, each for a part of it such as the end-to-end tests.
	maxVariants = 3
	// maxOwnCommands is how many of the repository's own commands are kept that do no everyday job.
	maxOwnCommands = 4
)

// Options says what is known already.
type Options struct {
	MinSupport int
	// Against holds recoveries and corrections. What one of them advises against is no practice.
	Against []*model.Lesson
	// Served holds the practices of the cycle before.
	Served []*model.Lesson
}

// purpose is what some calls are for: an everyday job, or else whatever one of the repository's own commands does.
type purpose struct {
	taskType string
	job      model.Job
	// name is that of the script, the task or the module, whatever runs it.
	name string
}

// sitting is one conversation's calls for one purpose.
type sitting struct {
	*mining.Conversation
	calls []doing
}

// doing is a call in its step.
type doing struct {
	*model.Call
	step   mining.PlacedStep
	folder string
}

// Find returns the practices of each task type.
func Find(conversations []*mining.Conversation, o Options) (lessons []*model.Lesson, nearMisses []wire.NearMiss) {
	var own []*model.Lesson
	purposes, sittings := sittingsByPurpose(conversations)
	for _, p := range purposes {
		latest := sittings[p][max(0, len(sittings[p])-remembered):]
		habits := rankedHabits(latest, o)
		if len(habits) == 0 || habits[0].share() < minShare {
			continue
		}

		switch best := habits[0]; {
		case p.job == "":
			if best.conversations() >= o.MinSupport {
				own = append(own, best.ownCommandLesson())
			}
		case best.conversations() >= o.MinSupport:
			lessons = append(lessons, jobLessons(habits, o.MinSupport)...)
		case best.conversations() > 1 && best.whole:
			nearMisses = append(nearMisses, best.nearMiss(o.MinSupport))
		}
	}

	return append(lessons, commonest(own)...), nearMisses
}

func sittingsByPurpose(conversations []*mining.Conversation) ([]purpose, map[purpose][]sitting) {
	var purposes []purpose
	sittings := map[purpose][]sitting{}

	for _, c := range conversations {
		for _, d := range doingsOf(c) {
			p := purpose{taskType: c.TaskType, job: d.Job}
			if d.Job == "" {
				p.name = d.Head[strings.LastIndex(d.Head, " ")+1:]
			}

			all := sittings[p]
			if len(all) == 0 {
				purposes = append(purposes, p)
			}
			if len(all) == 0 || all[len(all)-1].Conversation != c {
				all = append(all, sitting{Conversation: c})
			}
			all[len(all)-1].calls = append(all[len(all)-1].calls, d)
			sittings[p] = all
		}
	}
	return purposes, sittings
}

// doingsOf returns a conversation's calls that could be a practice: they ran in the repository, and their result is known.
func doingsOf(c *mining.Conversation) []doing {
	var calls []doing
	for _, step := range c.Steps {
		for i := range step.Calls {
			call := &step.Calls[i]
			isPractice := jobPhrases[call.Job] != "" || call.Job == "" && step.Run.Dir != "" && isOwnCommand(call)
			if !isPractice || call.Result == model.CallUnknown {
				continue
			}

			if folder := step.FolderOf(call); folder != "" {
				calls = append(calls, doing{call, step, folder})
			}
		}
	}
	return calls
}

// isOwnCommand reports whether a call runs a script, a task or a module that only this repository has.
func isOwnCommand(call *model.Call) bool {
	if call.Tool || call.Role != model.Acting {
		return false
	}

	head := strings.Fields(call.Head)
	isModule := len(head) == 3 && head[1] == "-m" && strings.Contains(head[2], ".") && toolchain.Of(head[2]) == toolchain.Any()
	isScript := strings.Contains(head[0], "/") && feature.IsInside(head[0])
	return (isModule || isScript || feature.ScriptName(call) != "") && !feature.ActsOutside(call)
}

// jobLessons returns the main practice for a job, and then the best one for each part of it that has a command of its own.
func jobLessons(habits []*habit, minSupport int) []*model.Lesson {
	chosen := habits[:1:1]
	for _, h := range habits[1:] {
		isKnown := slices.ContainsFunc(chosen, func(other *habit) bool { return other.doesSamePartAs(h) })
		if !isKnown && h.conversations() >= minSupport && len(chosen) <= maxVariants {
			chosen = append(chosen, h)
		}
	}

	var lessons []*model.Lesson
	for _, h := range chosen {
		l := h.jobLesson(len(chosen) > 1)
		if len(lessons) > 0 {
			l.When.OnRequest = true
			l.Prior = min(l.Prior, lessons[0].Prior-variantDiscount)
		}
		lessons = append(lessons, l)
	}
	return lessons
}

// variantDiscount keeps a job's main practice first among its variants, however often those were run.
const variantDiscount = 0.001

// commonest keeps the few lessons of each task type that the most conversations stand behind.
func commonest(lessons []*model.Lesson) []*model.Lesson {
	slices.SortStableFunc(lessons, func(a, b *model.Lesson) int { return cmp.Compare(b.Strength, a.Strength) })

	kept := map[string]int{}
	return model.Filter(lessons, func(l *model.Lesson) bool {
		scope := strings.Join(l.TaskTypes, " ")
		kept[scope]++
		return kept[scope] <= maxOwnCommands
	})
}
