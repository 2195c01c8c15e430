package derive

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// badHabit is a way of writing code that rules forbid by its name, as in "No default exports".
type badHabit struct {
	name *lazyregexp.Regexp
	// line matches the code, in files with one of the extensions.
	line, extensions string
}

func habitNamed(name string) *lazyregexp.Regexp {
	return lazyregexp.New(`(?i)^\W*(?:(?:use|using|add|write|leave|introduce) )?(?:the )?(?:` + name + `)\W*$`)
}

var badHabits = []*badHabit{
	{habitNamed(`inline styles?`), `\sstyle=[\\"'{]`, ".html .erb .jsx .tsx .vue .svelte .astro .templ"},
	{habitNamed(`any(?: types?)?`), check.NotInComment + `(: any|\bas any|<any>)($|[^\w ]| [=|{])`, ".ts .tsx .vue .svelte"},
	{habitNamed(`default exports?`), `^\s*export default\b`, ".ts .tsx .js .jsx .mjs"},
	{habitNamed(`(?:wildcard|star) imports?`), `^\s*(from \S+ import \*|import [\w.]+\.\*)`, ".py .java .kt"},
	{habitNamed(`relative imports?`), `^\s*(from \.|import .*["']\.\.?/)`, ".py .ts .tsx .js .jsx"},
	{habitNamed(`print (?:statements?|calls?)`), `^\s*print\(`, ".py"},
	{habitNamed(`bare excepts?(?: clauses?)?`), `^\s*except *:`, ".py"},
}

// habitIn returns the habit that is all of a clause, or nil. Its name may be in backticks.
func habitIn(clause string, spans []string) *badHabit {
	for i, span := range slices.Backward(spans) {
		clause = strings.ReplaceAll(clause, "§"+strconv.Itoa(i), span)
	}

	if at := slices.IndexFunc(badHabits, func(habit *badHabit) bool { return habit.name.MatchString(clause) }); at >= 0 {
		return badHabits[at]
	}
	return nil
}

// neverIndulge names only the kinds of file that have been edited here, if any have.
func (r *reading) neverIndulge(habit *badHabit, places []string) []wire.Check {
	extensions := strings.Fields(habit.extensions)
	edited := slices.Collect(maps.Keys(r.edited))
	isEdited := func(extension string) bool {
		return slices.ContainsFunc(edited, func(file string) bool { return path.Ext(file) == extension })
	}
	if used := model.Filter(extensions, isEdited); len(used) > 0 {
		extensions = used
	}

	var globs []string
	for _, extension := range extensions {
		globs = append(globs, "**/*"+extension)
	}
	if len(places) == 0 {
		places = r.scope
	}
	return []wire.Check{{Never: &wire.Never{Adds: habit.line, Paths: codeUnder(places, globs)}}}
}
