package practice

import (
	"fmt"
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

var jobPhrases = map[model.Job]string{
	model.TestJob: "run the tests", model.LintJob: "lint", model.FormatJob: "format the code",
	model.BuildJob: "build", model.TypeCheckJob: "check the types", model.InstallJob: "install the dependencies",
	model.CheckJob: "run the checks",
}

// jobLesson words a habit as the way to do its job. Among several for one job, it also says which part it does.
func (h *habit) jobLesson(isOneOfSeveral bool) *model.Lesson {
	job := h.first.Job

	l := h.lesson(string(job))
	l.When = model.Conditions{Jobs: []model.Job{job}, OnRequest: !h.isMissedAtFirst()}

	phrase := jobPhrases[job]
	if part := h.part(); part != "" && (isOneOfSeveral || namedPart(h.first.Call) != "") {
		phrase += " (" + part + ")"
	}
	l.Description = mining.Scoped(l, fmt.Sprintf("%s with %s. That worked in %s.", phrase, mining.Code(h.action), h.record()))
	return l
}

// ownCommandLesson words a habit whose purpose is known only by its name. A task that has a word of that name is told it.
func (h *habit) ownCommandLesson() *model.Lesson {
	const shortestCue = 4

	l := h.lesson("command")
	l.When.OnRequest = true
	l.When.Cues = model.Filter(feature.Words(h.first.Head), func(word string) bool {
		return len(word) >= shortestCue && word != h.first.Words[0] && word != "scripts"
	})

	l.Description = mining.Scoped(l, fmt.Sprintf("agents often run %s. It worked in %s.", mining.Code(h.action), h.record()))
	return l
}

func (h *habit) lesson(purpose string) *model.Lesson {
	l := &model.Lesson{Kind: Name, Subject: purpose + " " + feature.WithoutPlaceholders(h.action)}
	l.Type = wire.Practice
	l.Status = wire.Candidate
	l.Source = wire.FromExperience
	l.TaskTypes = mining.TypeScope(h.sittings[0].TaskType)
	l.Actions = []string{h.action}

	l.Evidence.Metric = wire.Steps
	l.Effectiveness = mining.Round(float64(len(h.worked)) / float64(len(h.sittings)))
	l.Strength = math.Sqrt(float64(h.conversations()))
	l.Prior = stats.SightingConfidence(h.conversations())

	var rows []*mining.Row
	for _, place := range h.worked {
		for _, d := range h.sittings[place].calls {
			if d.Result == model.CallWorked && feature.Does(d.Call, h.action) {
				rows = append(rows, d.step.Run)
				break
			}
		}
	}
	mining.Credit(l, rows)
	return l
}

func (h *habit) record() string { return model.Count(h.conversations(), h.sittings[0].Noun()) }

func (h *habit) nearMiss(minSupport int) wire.NearMiss {
	message := fmt.Sprintf("%s may be the way to %s, but it has worked in only %s, and a practice needs %d.",
		mining.Code(h.action), jobPhrases[h.first.Job], h.record(), minSupport)
	return wire.NearMiss{Tasks: h.conversations(), Message: mining.Scoped(h.lesson(""), message)}
}
