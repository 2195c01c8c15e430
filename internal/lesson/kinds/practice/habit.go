package practice

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
)

const (
	// incumbency favours the practice that is served, so that two close habits do not take turns.
	incumbency = 1.5
	// partial is the weight of a command that needs more arguments, or covers a part of the job, against one that does all of it.
	partial = 0.3
)

// habit is one way of doing a job.
type habit struct {
	action string
	// whole is set if the command was run just so, and has no placeholder.
	whole bool
	// first is the first call that showed it.
	first doing

	// sittings are all those for its purpose, and worked has the places of the ones in which it worked.
	sittings []sitting
	worked   []int
}

// rankedHabits returns the ways of doing a job that are still in use, beginning with the one that has worked the most of late.
func rankedHabits(sittings []sitting, o Options) []*habit {
	inScope := func(l *model.Lesson) bool { return model.Admits(l.TaskTypes, sittings[0].TaskType) && l.Doubt == "" }
	against, served := model.Filter(o.Against, inScope), model.Filter(o.Served, inScope)

	habits := model.Filter(habitsOf(sittings), func(h *habit) bool { return !h.hasCeased() && !h.isAdvisedAgainst(against) })
	scores := map[*habit]float64{}
	for _, h := range habits {
		// A habit too rare to be the main one comes after all that are not.
		if scores[h] = h.share() * h.preference(served); h.share() >= minShare {
			scores[h] += incumbency
		}
	}

	slices.SortStableFunc(habits, func(a, b *habit) int { return cmp.Compare(scores[b], scores[a]) })
	return habits
}

// habitsOf lists each command that worked, both as it was run and with placeholders for its arguments.
func habitsOf(sittings []sitting) []*habit {
	var habits []*habit
	byAction := map[string]*habit{}

	for place, s := range sittings {
		for _, d := range s.calls {
			for _, action := range s.spellingsOf(d) {
				h := byAction[action]
				if h == nil {
					h = &habit{action: action, whole: !feature.IsPlaceholder(action), first: d, sittings: sittings}
					byAction[action] = h
					habits = append(habits, h)
				}
				if !slices.Contains(h.worked, place) {
					h.worked = append(h.worked, place)
				}
			}
		}
	}
	return habits
}

// spellingsOf returns the ways in which a call that worked could be told to another conversation.
func (s sitting) spellingsOf(d doing) []string {
	if d.Result != model.CallWorked {
		return nil
	}

	var spellings []string
	if !s.namesOwnFile(d.Call) {
		spellings = append(spellings, feature.Template(d.Call, func(string, string) bool { return true }))
	}

	// A word such as "validate" after a repository's own command is its subcommand, and a word after a flag is that flag's setting.
	isSetting := func(operand, flag string) bool {
		isWord := !strings.ContainsFunc(operand, func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
		return feature.IsEverything(operand) || isWord && (d.Job == "" && flag == "" || toolchain.Of(d.Words[0]).PlaceFlags[flag])
	}
	if isNarrow(d.Call) && (d.Job == "" || takesFiles[d.Job]) {
		spellings = append(spellings, feature.Template(d.Call, isSetting))
	}

	if d.folder != "." {
		for i := range spellings {
			spellings[i] = "cd " + d.folder + " && " + spellings[i]
		}
	}
	return model.Filter(spellings, isPortable)
}

// takesFiles has the jobs whose commands are often given one task's files or tests.
var takesFiles = map[model.Job]bool{model.TestJob: true, model.LintJob: true, model.FormatJob: true}

// namesOwnFile reports whether a command is given a file, or a folder, that its conversation wrote.
func (s sitting) namesOwnFile(call *model.Call) bool {
	files := model.Filter(feature.Operands(call), func(operand string) bool { return !feature.IsEverything(operand) })
	for _, step := range s.Steps {
		for _, written := range step.Wrote {
			if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(written+"/", path.Join(call.Dir, file)+"/") }) {
				return true
			}
		}
	}
	return false
}

// isPortable reports whether a command would run for anyone. Of a home folder it may name only the hidden folders, which tools make.
func isPortable(command string) bool {
	command = strings.ReplaceAll(command, "~/.", "")
	return !strings.Contains(command, model.Elided) && !strings.Contains(command, "~") && !strings.Contains(command, "/tmp/") && !strings.Contains(command, "=<value>")
}

func isNarrow(call *model.Call) bool {
	essential := model.Call{Words: feature.Essential(call)}
	return slices.ContainsFunc(feature.Operands(&essential), func(operand string) bool { return !feature.IsEverything(operand) })
}

// share is the part of the sittings in which the habit worked, where later ones weigh more.
func (h *habit) share() float64 {
	weight := func(place int) float64 { return math.Exp2(-float64(len(h.sittings)-1-place) / halfLife) }

	var own, all float64
	for place := range h.sittings {
		all += weight(place)
	}
	for _, place := range h.worked {
		own += weight(place)
	}
	return own / all
}

func (h *habit) conversations() int {
	return len(model.GroupBy(h.worked, func(place int) string { return h.sittings[place].Unit }))
}

// hasCeased reports whether a habit has gone unused for too long to be chance, given how often it was used before.
func (h *habit) hasCeased() bool {
	const minGap, luck = 3, 0.01

	// A habit that belongs to a part of the job comes in bursts, with the tasks about that part.
	last := h.worked[len(h.worked)-1]
	since := h.sittings[last+1:]
	if part := h.part(); part != "" {
		since = model.Filter(since, func(s sitting) bool {
			return slices.ContainsFunc(s.calls, func(d doing) bool { return partOf(d.Call) == part || partOf(d.Call) == "" && len(since) > 2*halfLife })
		})
	}

	share := float64(len(h.worked)) / float64(last-h.worked[0]+2)
	return len(since) >= minGap && math.Pow(1-share, float64(len(since))) < luck
}

func (h *habit) isAdvisedAgainst(known []*model.Lesson) bool {
	return slices.ContainsFunc(known, func(l *model.Lesson) bool {
		isAvoided := slices.ContainsFunc(l.Avoid, func(avoided string) bool { return feature.Does(h.first.Call, avoided) })
		return isAvoided && feature.HoldsIn(l.When.Folders, h.first.folder)
	})
}

func (h *habit) preference(served []*model.Lesson) float64 {
	preference := 1.0
	if !h.whole || isNarrow(h.first.Call) || h.first.folder != "." || namedPart(h.first.Call) != "" {
		preference = partial
	}
	if slices.ContainsFunc(served, func(l *model.Lesson) bool { return l.Kind == Name && slices.Contains(l.Actions, h.action) }) {
		preference *= incumbency
	}
	return preference
}

// doesSamePartAs reports whether another habit adds nothing to this one. Another program for the same part does, if it is common too.
func (h *habit) doesSamePartAs(other *habit) bool {
	const common = 0.25

	isSamePart := h.part() == other.part() || other.part() == "" && other.first.folder == "."
	return h.first.folder == other.first.folder && (h.first.Head == other.first.Head || isSamePart && other.share() < common)
}

func (h *habit) part() string { return partOf(h.first.Call) }

// partOf names the part of a job that a command does, by its script's name or else by its program: "e2e", "python". It is often "".
func partOf(call *model.Call) string {
	part := namedPart(call)
	for _, word := range slices.Backward(strings.Fields(call.Head)) {
		part = cmp.Or(part, toolchain.Of(word).Topic)
	}
	return part
}

// namedPart returns what the name of a script or a subcommand has after its job, as "e2e" in test:e2e.
func namedPart(call *model.Call) string {
	_, subcommands, _ := strings.Cut(call.Head, " ")
	name := subcommands[strings.LastIndex(subcommands, " ")+1:]

	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":_-", r) })
	if len(words) < 2 || toolchain.JobOfName(words[0]) == "" && call.Job != model.CheckJob || toolchain.Of(name) != toolchain.Any() {
		return ""
	}

	part := strings.Join(model.Without(words[1:], "all", "fix", "check", "run", "write"), " ")
	return cmp.Or(spelledOut[part], part)
}

// spelledOut has the parts that scripts' names abbreviate.
var spelledOut = map[string]string{"md": "markdown", "py": "python", "js": "javascript", "rs": "rust", "rb": "ruby"}

// isMissedAtFirst reports whether agents often begin the job with another command, which fails before it has done anything,
// and then come to this one.
func (h *habit) isMissedAtFirst() bool {
	const least, oneIn, latest = 2, 5, 30

	// An agent that was told the command shows nothing of what it would have tried.
	untold := model.Filter(h.worked, func(place int) bool { return !h.sittings[place].calls[0].step.Run.WasAdvised(h.action) })
	untold = untold[max(0, len(untold)-latest):]

	missed := model.Filter(untold, func(place int) bool {
		calls := h.sittings[place].calls
		hasRun := func(d doing) bool { return d.Result == model.CallWorked || d.step.Finding && d.step.Absent == "" }
		return !hasRun(calls[0]) && calls[0].Head != h.first.Head && calls[slices.IndexFunc(calls, hasRun)].Head == h.first.Head
	})
	return len(missed) >= least && oneIn*len(missed) >= len(untold)
}
