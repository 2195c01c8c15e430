package recovery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// describe words a claim in two sentences: what fails, and what to do.
func (c *claim) describe() string {
	counted := func(n int) string { return model.Count(n, c.Episodes[0].Noun()) }
	if len(c.Sightings) == 0 {
		return fmt.Sprintf("%s. It did so in %s, and no fix is known.", c.problem(), counted(c.Record.Occasions))
	}

	record := fmt.Sprintf("that worked in %s, of %d that hit this", counted(c.Record.Worked), c.Record.Occasions)
	if c.Record.Worked == c.Record.Occasions {
		record = strings.Replace("that worked in all "+counted(c.Record.Worked)+" that hit this", "all 2 ", "both ", 1)
	}
	return fmt.Sprintf("%s. %s; %s.", c.problem(), c.remedy(), record)
}

func (c *claim) problem() string {
	if c.isAboutFile() {
		return "there is no " + mining.Code(c.draft.Avoid[0])
	}

	signature := c.draft.When.Errors[0]
	quoted := model.Filter(c.Episodes, func(e *episode.Episode) bool { return feature.FailsWith(*e.Step().Step, []string{signature}) })
	subjects := subjectsOf(quoted, c.subjectOf)

	verb := "can fail"
	if slices.ContainsFunc(quoted, c.alwaysFails) && (!quoted[0].Failed.Tool || quoted[0].IsProgramAbsent()) {
		verb = "fails"
	}
	if len(subjects) > 1 {
		verb = strings.TrimSuffix(verb, "s")
	}
	return fmt.Sprintf("%s %s with %s", mining.List(subjects), verb, mining.QuoteError(signature))
}

// subjectOf names a failed call. An absent program is named with its subcommand if the fix does only that subcommand's job.
func (c *claim) subjectOf(e *episode.Episode) string {
	if e.IsProgramAbsent() && len(c.draft.When.Commands) > 0 {
		return e.Failed.Head
	}
	return e.Subject()
}

// subjectsOf names the commonest failed calls of some episodes.
func subjectsOf(episodes []*episode.Episode, nameOf func(*episode.Episode) string) []string {
	const most = 2

	bySubject := model.GroupBy(episodes, nameOf)
	names := model.SortedKeys(bySubject)
	slices.SortStableFunc(names, func(a, b string) int { return len(bySubject[b]) - len(bySubject[a]) })

	var subjects []string
	for _, name := range names[:min(len(names), most)] {
		if len(subjects) == 0 || len(bySubject[name]) > 1 && 5*len(bySubject[name]) >= len(bySubject[names[0]]) {
			subjects = append(subjects, mining.Code(withCommonVariables(name, bySubject[name])))
		}
	}
	return subjects
}

// withCommonVariables puts before a command the variables that it had whenever it failed, since they may be the cause.
func withCommonVariables(command string, episodes []*episode.Episode) string {
	common := episodes[0].Failed.Variables
	for _, e := range episodes {
		common = model.Filter(common, func(variable string) bool { return slices.Contains(e.Failed.Variables, variable) })
	}
	return strings.Join(append(slices.Clone(common), command), " ")
}

func (c *claim) remedy() string {
	s := c.Sightings[0]
	action, what := mining.Code(c.draft.Actions[0]), mining.Code(s.What)

	switch s.Shape {
	case episode.Renamed:
		return "The right path is " + action
	case episode.Prepared:
		return preparation(s, action)
	case episode.WithVariable:
		return "Set " + what + ", as in " + action
	case episode.WithFlag:
		return "Add " + what + ", as in " + action
	case episode.WithoutWord:
		if s.IsOtherOperand() {
			return "Use " + action + " instead"
		}
		return "Leave out " + what + ", as in " + action
	case episode.Unwrapped:
		return "Run the command without " + what + ", as in " + action
	case episode.FewerOperands:
		return "It takes only one operand there, as in " + action
	case episode.Quoted:
		return "Put the pattern in quotes, as in " + action
	case episode.InFolder:
		return "Run it in " + what + ", as in " + action
	case episode.WithArgument:
		return argumentRemedy(c.Sightings)
	}

	if s.Tool && !s.Episode.Failed.Tool {
		return "Use the " + action + " tool instead"
	}
	return "Use " + action + " instead"
}

func preparation(s *episode.Sighting, action string) string {
	switch {
	case s.Tool:
		return "Call " + action + " first"
	case len(s.SetUp()) > 0:
		return "Run " + action + " first, in the same shell"
	default:
		return "Run " + action + " first"
	}
}

func argumentRemedy(sightings []*episode.Sighting) string {
	s := sightings[0]
	name := mining.Code(s.What)

	switch value := commonValue(sightings); {
	case value != "":
		return "Set " + name + " to " + mining.Code(value)
	case s.Episode.Failed.Arguments[s.What] == "":
		return "Give it " + name + " too"
	case s.ChangesForm():
		return "Give " + name + " as " + string(s.Forms[s.What])
	default:
		return "Give " + name + " one of those values"
	}
}
