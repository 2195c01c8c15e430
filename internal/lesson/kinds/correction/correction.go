// Package correction proposes standing preferences from what users say against their agents' steps.
//
// Most such remarks are about one task, and teach nothing. One that says how things are done is proposed after one time.
package correction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	// prior is the confidence in advice that its user asked for.
	prior = 0.85
	// reach is how many steps around a remark are searched for the command that it is about, and for the one that it led to.
	reach = 12
	// maxQuotations is how many of the times that a preference was stated are kept with it.
	maxQuotations = 5
)

// remark is something that a user said against what an agent did.
type remark struct {
	*mining.Conversation
	text string
	run  *mining.Row
	// from and to bound the steps that it may be about.
	from, to int
	// ofStep is set if it was said of one step.
	ofStep bool
}

// Find returns a lesson for each standing preference. Where two disagree, the later one stands.
func Find(conversations []*mining.Conversation) []*model.Lesson {
	var lessons []*model.Lesson
	for _, c := range conversations {
		for _, r := range remarksOf(c) {
			l := r.lesson()
			if l == nil {
				continue
			}

			lessons = slices.DeleteFunc(lessons, func(old *model.Lesson) bool {
				isRepeated := old.Subject == l.Subject && slices.Equal(old.TaskTypes, l.TaskTypes)
				if isRepeated {
					restate(l, old)
				}
				return isRepeated || slices.Equal(old.TaskTypes, l.TaskTypes) && reverses(l, old)
			})
			lessons = append(lessons, l)
		}
	}

	return lessons
}

// restate gives a preference the earlier times that it was stated, and the command that was then seen to replace the unwanted one.
func restate(l, old *model.Lesson) {
	if len(l.Actions) == 0 || len(old.Actions) > 0 && strings.HasPrefix(old.Actions[0], l.Actions[0]+" ") {
		l.Actions, l.Type, l.Description = old.Actions, old.Type, old.Description
	}

	l.Said = append(l.Said, old.Said[:min(len(old.Said), maxQuotations-1)]...)
	for _, quotation := range l.Said {
		if !slices.Contains(l.SupportingExperiences, quotation.RunID) {
			l.SupportingExperiences = append(l.SupportingExperiences, quotation.RunID)
		}
	}
}

// reverses reports whether a lesson asks for the program that an older one advises against.
func reverses(l, old *model.Lesson) bool {
	program := func(command string) string { return strings.Fields(command)[0] }
	return len(l.Actions) > 0 && len(old.Avoid) > 0 && len(l.Avoid) > 0 && program(l.Actions[0]) == program(old.Avoid[0]) && program(l.Avoid[0]) != program(old.Avoid[0])
}

func remarksOf(c *mining.Conversation) []remark {
	var remarks []remark
	add := func(r remark) {
		// What a user says on refusing a step is often recorded with the run, and as the next prompt, too.
		isKnown := slices.ContainsFunc(remarks, func(other remark) bool { return other.text == r.text })
		if r.text != "" && !isKnown && !r.run.Rewound {
			r.Conversation = c
			remarks = append(remarks, r)
		}
	}

	start := 0
	for i, run := range c.Runs {
		end := start + len(run.Steps)
		for at := start; at < end; at++ {
			add(remark{text: c.Steps[at].Correction, run: run, from: at, to: at + 1, ofStep: true})
		}

		for _, typed := range run.Remarks {
			if at := start + typed.AfterSteps; !typed.IsPrompt || i > 0 && Objects(typed.Text) {
				add(remark{text: typed.Text, run: run, from: max(0, at-reach), to: at})
			}
		}
		for _, text := range run.Corrections {
			add(remark{text: text, run: run, from: start, to: end})
		}
		start = end
	}

	return remarks
}

func (r remark) lesson() *model.Lesson {
	p, found := preferenceIn(r.text)
	if !found {
		return nil
	}

	avoided, at := r.avoided(p)
	advised := r.advised(p, avoided, at)
	switch {
	case avoided == "" && (!p.selfEvident || p.needsStep):
		return nil
	case !p.selfEvident && advised == "" && !p.rejects(strings.Fields(avoided)[0]):
		return nil
	}

	l := &model.Lesson{Kind: Name, Subject: strings.ToLower(p.text), Prior: prior, Strength: 10}
	l.Type = wire.Rule
	l.Status = wire.Candidate
	l.Source = wire.FromExperience
	l.TaskTypes = mining.TypeScope(r.TaskType)
	l.Evidence.Metric = wire.Corrections
	l.When.Jobs = feature.JobsAskedFor(p.text + " " + avoided)
	l.Said = []wire.Quotation{{RunID: r.run.ID, Text: p.text}}
	mining.Credit(l, []*mining.Row{r.run})

	if avoided != "" {
		l.Subject = avoided
		l.Avoid = []string{avoided}
		l.When.Cues = feature.Words(strings.Fields(avoided)[0] + " " + advised)
	}
	if advised != "" {
		l.Type = wire.Practice
		l.Actions = []string{advised}
	}

	l.Description = mining.Scoped(l, describe(p, avoided, advised))
	return l
}

func describe(p preference, avoided, advised string) string {
	said := mining.Quote(p.text)
	switch {
	case advised != "" && avoided != "":
		return fmt.Sprintf("use %s, not %s. The user said: %s.", mining.Code(advised), mining.Code(avoided), said)
	case avoided != "":
		return fmt.Sprintf("do not run %s. The user said: %s.", mining.Code(avoided), said)
	default:
		return fmt.Sprintf("the user said: %s.", said)
	}
}

// avoided returns the command that a preference rules out, and the step that has it.
func (r remark) avoided(p preference) (command string, at int) {
	for at := r.to - 1; at >= r.from; at-- {
		for _, call := range slices.Backward(r.Steps[at].Calls) {
			if named := rejectedPart(p, &call); named != "" && p.rejectsOnly(call.Words) {
				return named, at
			}
		}
	}

	// "We use poetry here" names only what is wanted, and is about the command that was stopped.
	wants, _, _ := strings.Cut(p.wants(), " ")
	if p.contrasts || wants == "" && (!p.needsStep || !p.rejectsOnly(nil)) || p.selfEvident && strings.Contains(p.text, " before ") {
		return "", r.to - 1
	}

	for at := r.to - 1; at >= r.from; at-- {
		step := r.Steps[at]
		if !r.ofStep && !step.Refused && !r.isFollowedBy(wants, at) {
			continue
		}

		for _, call := range slices.Backward(step.Calls) {
			if !call.Tool && call.Role == model.Acting && !feature.HandlesFiles(&call) && call.Words[0] != wants {
				return call.Head, at
			}
		}
	}

	return "", r.to - 1
}

// isFollowedBy reports whether a later command of a program has one of the operands, or the job, of a step's.
func (r remark) isFollowedBy(program string, at int) bool {
	for _, later := range r.Steps[at+1 : min(len(r.Steps), r.to+reach)] {
		for _, next := range later.Calls {
			alike := func(call model.Call) bool {
				return call.Job != "" && call.Job == next.Job || model.Overlap(feature.Operands(&call), feature.Operands(&next))
			}
			if next.Words[0] == program && slices.ContainsFunc(r.Steps[at].Calls, alike) {
				return true
			}
		}
	}
	return false
}

// rejectedPart returns as much of a command as a preference names among what it does not want.
func rejectedPart(p preference, call *model.Call) string {
	if call.Tool {
		return ""
	}

	for _, word := range call.Words[1:] {
		if name := feature.FlagName(word); feature.IsFlag(word) && len(name) > 2 && (p.rejects(name) || p.rejects(strings.TrimLeft(name, "-"))) {
			return call.Head + " " + name
		}
	}

	words := strings.Fields(call.Head)
	if !p.rejects(words[0]) && !p.rejects(words[len(words)-1]) {
		return ""
	}

	// "Never push to main" is about one operand, and not about every push.
	for _, operand := range slices.Backward(feature.Operands(call)) {
		if p.rejects(operand) {
			return call.Head + " " + operand
		}
	}

	if !p.rejects(words[len(words)-1]) && call.Job == "" && len(words) > 1 && p.wants() == "" {
		return words[0]
	}
	return call.Head
}

// advised returns the command that a preference asks for: as the agent then ran it, else as the user named it.
func (r remark) advised(p preference, avoided string, at int) string {
	wants := p.wants()
	if wants == "" || avoided == "" {
		return ""
	}
	if strings.Contains(wants, " ") {
		return wants
	}

	for _, step := range r.Steps[at+1 : min(len(r.Steps), r.to+reach)] {
		for _, call := range step.Calls {
			if call.Words[0] == wants && call.Result == model.CallWorked && call.Role != model.Looking {
				return call.Head
			}
		}
	}

	// A word that stands alone after "use" is a name. One that goes on, as in "use smaller commits", is not.
	_, after, _ := strings.Cut(p.text, wants)
	if endOfName.MatchString(after) {
		return wants
	}
	return ""
}
