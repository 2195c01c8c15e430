package recovery

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// describe words a claim in two sentences: what fails, and what to do.
func (c *claim) describe(l *model.Lesson) string {
	problem := c.problem(l.When.Triggers)
	if len(c.sightings) == 0 && c.episodes[0].missingFile != "" {
		return fmt.Sprintf("%s, although %s looked for it.", problem, c.counted(units(c.episodes)))
	}
	if len(c.sightings) == 0 {
		return fmt.Sprintf("%s. It did so in %s, and none found a fix.", problem, c.counted(units(c.episodes)))
	}

	record := fmt.Sprintf("that worked in %s, of %d that hit this", c.counted(unitsOf(c.sightings)), units(c.episodes))
	if unitsOf(c.sightings) == units(c.episodes) {
		record = "that worked in all " + c.counted(units(c.episodes)) + " that hit this"
	}
	return fmt.Sprintf("%s. %s; %s.", problem, c.remedy(l.Actions[0]), strings.Replace(record, "all 2 ", "both ", 1))
}

func (c *claim) counted(n int) string { return model.Count(n, c.episodes[0].Noun()) }

func (c *claim) problem(triggers []model.Trigger) string {
	first := c.episodes[0]
	if first.missingFile != "" && (len(c.sightings) == 0 || c.sightings[0].shape == renamed) {
		return "there is no " + mining.Code(knownAs(first.missingFile))
	}

	// Only calls that can be told beforehand always fail.
	verb := "can fail"
	if slices.ContainsFunc(triggers, c.isPlain) && (!first.failed.Tool || first.absent != "") {
		verb = "fails"
	}

	subjects := c.subjects()
	if len(subjects) > 1 {
		verb = strings.TrimSuffix(verb, "s")
	}
	return fmt.Sprintf("%s %s with %s", mining.List(subjects), verb, mining.QuoteError(c.signatures[0]))
}

// subjects names the commonest failed calls.
func (c *claim) subjects() []string {
	const most = 2

	quoted := model.Filter(c.episodes, func(e *episode) bool { return feature.FailsWith(*e.step().Move, c.signatures[:1]) })
	if len(quoted) == 0 {
		quoted = c.episodes
	}

	bySubject := model.GroupBy(quoted, (*episode).subject)
	names := model.SortedKeys(bySubject)
	slices.SortStableFunc(names, func(a, b string) int { return len(bySubject[b]) - len(bySubject[a]) })

	var subjects []string
	for _, name := range names[:min(len(names), most)] {
		if len(subjects) == 0 || 5*len(bySubject[name]) >= len(bySubject[names[0]]) {
			subjects = append(subjects, mining.Code(withCommonVariables(name, bySubject[name])))
		}
	}
	return subjects
}

// withCommonVariables puts before a command the variables that it had whenever it failed, since they may be the cause.
func withCommonVariables(command string, episodes []*episode) string {
	common := episodes[0].failed.Variables
	for _, e := range episodes {
		common = model.Filter(common, func(variable string) bool { return slices.Contains(e.failed.Variables, variable) })
	}
	return strings.Join(append(slices.Clone(common), command), " ")
}

func (c *claim) remedy(action string) string {
	x := c.sightings[0]
	code := mining.Code(action)
	verb := "Run"
	if x.Tool {
		verb = "Call"
	}

	switch x.shape {
	case renamed:
		return "The right path is " + code
	case prepared:
		if x.setsUpShell() {
			return "Run " + code + " first, in the same shell"
		}
		return verb + " " + code + " first"
	case withVariable:
		return "Set " + mining.Code(x.what) + ", as in " + code
	case withFlag:
		return "Add " + mining.Code(x.what) + ", as in " + code
	case withoutWord:
		if !feature.IsFlag(x.what) {
			return "Use " + code + " instead"
		}
		return "Leave out " + mining.Code(x.what) + ", as in " + code
	case withArgument:
		return c.argumentRemedy()
	case inFolder:
		return "Run it in " + mining.Code(x.what) + ", as in " + code
	default:
		if x.Tool && !x.episode.failed.Tool {
			return "Use the " + code + " tool instead"
		}
		return "Use " + code + " instead"
	}
}

func (c *claim) argumentRemedy() string {
	x := c.sightings[0]
	name := mining.Code(x.what)
	switch value := c.commonValue(); {
	case value != model.Elided:
		return "Set " + name + " to " + mining.Code(value)
	case hasWord(x.episode.step().Lines[0], x.Arguments[x.what]):
		return "Give " + name + " one of those values"
	default:
		return "Give it " + name + " too"
	}
}

// nearMiss says why a mistake that keeps coming back has no fix, and how a person can give it one.
func (m *Miner) nearMiss(mistake *mistake, claims []*claim) (miss client.NearMiss, isNear bool) {
	occurred := units(mistake.episodes)
	if occurred < m.recurrence() || mistake.signature == "" || !isStubborn(mistake) || !feature.SaysWhatFailed(mistake.signature) {
		return miss, false
	}

	c := &claim{signatures: []string{mistake.signature}, episodes: mistake.episodes}
	first := mistake.episodes[0]
	if first.failed.Role != model.Acting && first.absent == "" || isCovered(c.signatures, claims) || m.usage.hasCeased(c) {
		return miss, false
	}

	why := "none found a fix"
	if candidates := sightingsByFix(mistake.episodes); len(candidates) > 0 && unitsOf(candidates[0]) > 1 {
		c.sightings = candidates[0]
		why = fmt.Sprintf("%s came next in %d, which does not show that it is the fix", mining.Code(c.action()), unitsOf(c.sightings))
	}

	if occurred < m.minSupport && len(c.sightings) == 0 || len(model.GroupBy(mistake.episodes, (*episode).subject)) >= occurred {
		return miss, false
	}

	scope := &model.Lesson{}
	scope.TaskTypes = model.Without(c.taskTypes(), "")
	message := fmt.Sprintf("%s failed with %s in %s, and %s.", mining.List(c.subjects()), mining.QuoteError(mistake.signature), c.counted(occurred), why)
	return client.NearMiss{Tasks: occurred, Error: mistake.signature, Message: mining.Scoped(scope, message), Remedy: addCommand(scope, mistake.signature)}, true
}

var unprintable = lazyregexp.New(`[^\pL\pM\pN\pP\pS ]`)

// addCommand is the command that adds a fix for an error by hand.
func addCommand(scope *model.Lesson, signature string) string {
	words := []string{"nightlearn", "patterns", "add", "--error", signature}
	for _, taskType := range scope.TaskTypes {
		words = append(words, "--task-type", taskType)
	}

	for i, word := range words {
		// Quoting fails only for characters that have just been taken out.
		if quoted, err := syntax.Quote(unprintable.ReplaceAllString(word, " "), syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ") + " --action COMMAND"
}
