// Package practice learns the commands that do a repository's everyday jobs, and follows them when the habit changes.
package practice

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// remembered is how many of the latest conversations that did a job are read. Each counts half as much as one halfLife later.
	remembered, halfLife = 200, 25
	// minShare is the part of those conversations, by weight, in which a practice must have worked.
	minShare = 0.15
	// incumbency favours the practice that is served, so that two close habits do not take turns.
	incumbency = 1.5
	// partial is the weight of a command that needs more arguments, or covers a part of the repository, against one that does the whole job.
	partial = 0.3
)

// Options says what is known already.
type Options struct {
	MinSupport int
	// Against holds recoveries and corrections. What one of them advises against is no practice.
	Against []*model.Lesson
	// Served holds the practices of the cycle before.
	Served []*model.Lesson
}

// sitting is one conversation's calls for one job.
type sitting struct {
	*mining.Conversation
	calls []doing
}

type doing struct {
	*model.Call
	run *mining.Row
}

// habit is one way of doing a job.
type habit struct {
	command string
	// whole is set if the command was run just so, and not only with further arguments.
	whole bool
	// narrow is set if it names a part of the repository.
	narrow bool
	// worked holds the places of the sittings in which it worked, and rows a run from each.
	worked []int
	rows   []*mining.Row
	call   *model.Call
}

// Find returns a practice for each job and task type that has one.
func Find(conversations []*mining.Conversation, o Options) (lessons []*model.Lesson, nearMisses []client.NearMiss) {
	type scope struct {
		taskType string
		job      model.Job
	}

	var scopes []scope
	sittings := map[scope][]sitting{}
	for _, c := range conversations {
		byJob := model.GroupBy(jobCalls(c), func(d doing) model.Job { return d.Job })
		for _, job := range model.SortedKeys(byJob) {
			key := scope{c.TaskType, job}
			if sittings[key] == nil {
				scopes = append(scopes, key)
			}
			sittings[key] = append(sittings[key], sitting{c, byJob[job]})
		}
	}

	for _, s := range scopes {
		latest := sittings[s][max(0, len(sittings[s])-remembered):]
		best, found := choose(latest, o)
		if !found {
			continue
		}

		l := best.lesson(s.job, latest)
		switch worked := best.units(latest); {
		case worked >= o.MinSupport:
			lessons = append(lessons, l)
		case worked > 1 && best.whole:
			nearMisses = append(nearMisses, best.nearMiss(l, latest, o.MinSupport))
		}
	}

	return lessons, nearMisses
}

// jobCalls returns a conversation's calls that did an everyday job inside the repository, and whose result is known.
func jobCalls(c *mining.Conversation) []doing {
	var calls []doing
	for _, step := range c.Steps {
		for i := range step.Calls {
			call := &step.Calls[i]
			if call.Job != "" && call.Result != model.CallUnknown && (call.Dir == "" || feature.IsInside(call.Dir)) {
				calls = append(calls, doing{call, step.Run})
			}
		}
	}

	return calls
}

// choose returns the way of doing a job that has worked the most of late.
func choose(sittings []sitting, o Options) (best *habit, found bool) {
	inScope := func(l *model.Lesson) bool { return model.Admits(l.TaskTypes, sittings[0].TaskType) }
	against := model.Filter(o.Against, inScope)
	served := model.Filter(o.Served, inScope)

	var all, bestScore float64
	for place := range sittings {
		all += weight(place, sittings)
	}

	for _, h := range habitsOf(sittings) {
		var own float64
		for _, place := range h.worked {
			own += weight(place, sittings)
		}
		if own < minShare*all || h.hasCeased(len(sittings)) || h.isAdvisedAgainst(against) {
			continue
		}

		if score := own * h.preference(served); score > bestScore {
			best, bestScore = h, score
		}
	}

	return best, best != nil
}

func weight(place int, sittings []sitting) float64 {
	return math.Exp2(-float64(len(sittings)-1-place) / halfLife)
}

// habitsOf lists each command that worked, both as it was run and without its arguments.
func habitsOf(sittings []sitting) []*habit {
	var habits []*habit
	byCommand := map[string]*habit{}
	note := func(command string, whole bool, place int, d doing) {
		h := byCommand[command]
		if h == nil {
			h = &habit{command: command, call: d.Call, narrow: whole && isNarrow(d.Call) || d.Dir != ""}
			byCommand[command] = h
			habits = append(habits, h)
		}

		h.whole = h.whole || whole
		if !slices.Contains(h.worked, place) {
			h.worked = append(h.worked, place)
			h.rows = append(h.rows, d.run)
		}
	}

	for place, s := range sittings {
		for _, d := range s.calls {
			if d.Result != model.CallWorked {
				continue
			}

			if command := inFolder(d.Call, d.String()); isPortable(command) && !s.namesOwnFile(d.Call) {
				note(command, true, place, d)
			}
			if command := inFolder(d.Call, stem(d.Call)); isPortable(command) && isNarrow(d.Call) && operandPhrases[d.Job] != "" {
				note(command+" "+model.Elided, false, place, d)
			}
		}
	}

	return habits
}

// namesOwnFile reports whether a command is given a file, or a folder, that its conversation wrote.
func (s sitting) namesOwnFile(call *model.Call) bool {
	files := model.Filter(feature.Operands(call), func(operand string) bool { return !feature.IsEverything(operand) })
	for _, step := range s.Steps {
		for _, written := range step.Wrote {
			if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(written+"/", path.Clean(file)+"/") }) {
				return true
			}
		}
	}
	return false
}

// stem is a command without the files that it is given. The flags of a test runner only pick tests and say how much to print.
func stem(call *model.Call) string {
	if call.Job != model.TestJob {
		return feature.Template(call, func(string) bool { return false })
	}

	head := feature.HeadWords(call.Words)
	return strings.Join(slices.Concat(call.Variables, call.Words[:head[len(head)-1]+1]), " ")
}

func inFolder(call *model.Call, command string) string {
	if call.Dir == "" {
		return command
	}
	return "cd " + call.Dir + " && " + command
}

// isPortable reports whether a command would run for anyone: it is whole, and names nothing of one person's machine.
func isPortable(command string) bool {
	return !strings.Contains(command, model.Elided) && !strings.Contains(command, "~") && !strings.Contains(command, "/tmp/") && !strings.Contains(command, "[REDACTED]")
}

func isNarrow(call *model.Call) bool {
	return slices.ContainsFunc(feature.Operands(call), func(operand string) bool { return !feature.IsEverything(operand) })
}

// hasCeased reports whether a habit has gone unused for too long to be chance, given how often it was used before.
func (h *habit) hasCeased(sittings int) bool {
	const minGap, luck = 3, 0.01

	last := h.worked[len(h.worked)-1]
	gap := sittings - 1 - last
	share := float64(len(h.worked)) / float64(last-h.worked[0]+2)
	return gap >= minGap && math.Pow(1-share, float64(gap)) < luck
}

func (h *habit) isAdvisedAgainst(known []*model.Lesson) bool {
	return slices.ContainsFunc(known, func(l *model.Lesson) bool {
		return slices.ContainsFunc(l.Avoid, func(avoided string) bool { return feature.Does(h.call, avoided) })
	})
}

func (h *habit) preference(known []*model.Lesson) float64 {
	preference := 1.0
	if !h.whole || h.narrow {
		preference = partial
	}
	if slices.ContainsFunc(known, func(l *model.Lesson) bool { return l.Kind == model.Practice && slices.Contains(l.Actions, h.action()) }) {
		preference *= incumbency
	}
	return preference
}

func (h *habit) action() string { return strings.TrimSuffix(h.command, " "+model.Elided) }

func (h *habit) units(sittings []sitting) int {
	var units []string
	for _, place := range h.worked {
		units = append(units, sittings[place].Unit)
	}
	return len(model.Set(units...))
}

var jobPhrases = map[model.Job]string{
	model.TestJob: "run the tests", model.LintJob: "lint", model.FormatJob: "format the code",
	model.BuildJob: "build", model.TypeCheckJob: "check the types", model.InstallJob: "install the dependencies",
}

// operandPhrases say what a command for a job is given, where it can be given something.
var operandPhrases = map[model.Job]string{model.TestJob: "the tests to run", model.LintJob: "the files", model.FormatJob: "the files"}

func (h *habit) lesson(job model.Job, sittings []sitting) *model.Lesson {
	worked := h.units(sittings)

	l := &model.Lesson{Kind: model.Practice, Subject: string(job) + " " + h.action(), When: model.Conditions{Jobs: []model.Job{job}}}
	l.Type = client.Practice
	l.Status = client.Candidate
	l.Source = client.FromExperience
	l.TaskTypes = mining.TypeScope(sittings[0].TaskType)
	l.Actions = []string{h.action()}

	l.Evidence.Metric = client.Steps
	l.Effectiveness = mining.Round(float64(len(h.worked)) / float64(len(sittings)))
	l.Strength = math.Sqrt(float64(worked))
	l.Prior = stats.SightingConfidence(worked)
	mining.Credit(l, h.rows)

	more := ""
	if !h.whole {
		more = ", followed by " + operandPhrases[job]
	}
	record := model.Count(worked, sittings[0].Noun())
	l.Description = mining.Scoped(l, fmt.Sprintf("%s with %s%s. That worked in %s.", jobPhrases[job], mining.Code(h.action()), more, record))
	return l
}

func (h *habit) nearMiss(l *model.Lesson, sittings []sitting, minSupport int) client.NearMiss {
	worked := h.units(sittings)
	message := fmt.Sprintf("%s may be the way to %s, but it has worked in only %s, and a practice needs %d.",
		mining.Code(h.action()), jobPhrases[l.When.Jobs[0]], model.Count(worked, sittings[0].Noun()), minSupport)
	return client.NearMiss{Tasks: worked, Message: mining.Scoped(l, message)}
}
