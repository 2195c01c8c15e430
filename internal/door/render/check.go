package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Backtest says how often a rule came up, and how often it was broken.
func Backtest(b wire.CheckBacktest) string {
	since := ""
	if b.Since != nil {
		since = " since it was written on " + b.Since.Local().Format(time.DateOnly)
	}

	var text string
	switch occasions := model.Count(b.Occasions, "conversation"); {
	case b.Occasions == 0:
		text = "It has not come up" + since + "."
	case len(b.BrokenIn) == 0:
		text = fmt.Sprintf("It came up in %s%s, and was never broken.", occasions, since)
	default:
		text = fmt.Sprintf("It came up in %s%s, and was broken in %d.", occasions, since, len(b.BrokenIn))
	}

	if b.Earlier != nil {
		text += fmt.Sprintf(" Before that, %d of %d went against it.", b.Earlier.Broken, b.Earlier.Occasions)
	}
	return text
}

// Breach says where a rule was broken, and how.
func Breach(b wire.Breach) string {
	return fmt.Sprintf("%s, run %s, step %d: %s", b.At.Local().Format(time.DateOnly), b.RunID, b.Step, b.What)
}

// Caught says how many breaches were stopped, and what came of it.
func Caught(c wire.Caught) string {
	text := "No breach had to be stopped."
	switch {
	case c.Stopped == 1 && c.Mended == 1:
		text = "1 breach was stopped, and the agent then mended it."
	case c.Stopped == 1:
		text = "1 breach was stopped, and the agent did not mend it."
	case c.Stopped > 1:
		text = fmt.Sprintf("%d breaches were stopped, and the agent then mended %d.", c.Stopped, c.Mended)
	}

	if c.Overridden > 0 {
		text += fmt.Sprintf(" You asked for an exception %s.", model.Count(c.Overridden, "time"))
	}
	return text
}

// BreachRates compares how often enforced rules were broken before and since. It is empty if they never came up.
func BreachRates(c wire.Caught) string {
	rate := func(n wire.BreachCount) string {
		return fmt.Sprintf("%d of %s (%.0f%%)", n.Broken, model.Count(n.Occasions, "occasion"), 100*float64(n.Broken)/float64(n.Occasions))
	}

	switch {
	case c.Before.Occasions+c.Since.Occasions == 0:
		return ""
	case c.Since.Occasions == 0:
		return "Broken on " + rate(c.Before) + " before enforcement, with no occasion since."
	case c.Before.Occasions == 0:
		return "Broken on " + rate(c.Since) + " since enforcement, with no occasion before."
	default:
		return "Broken on " + rate(c.Before) + " before enforcement, and on " + rate(c.Since) + " since."
	}
}

// RulePlace says where a rule stands or, if in no file, who made it.
func RulePlace(p wire.Pattern) string {
	switch {
	case p.File != nil:
		return fmt.Sprintf("%s:%d", p.File.Path, p.File.Line)
	case p.Shared != nil:
		return "the team's lessons"
	case len(p.Said) > 0:
		return "said by you"
	case p.Source == wire.FromPerson:
		return "added by you"
	default:
		return "proposed from history"
	}
}

// ByBreaches puts the rules that were broken most first, and then those that came up most.
func ByBreaches(a, b wire.RuleReport) int {
	x, y := cmp.Or(a.Backtest, &wire.CheckBacktest{}), cmp.Or(b.Backtest, &wire.CheckBacktest{})
	return cmp.Or(len(y.BrokenIn)-len(x.BrokenIn), y.Occasions-x.Occasions)
}

var bold = lazyregexp.New(`\*\*([^*/]+)\*\*`)

// RuleWords returns a rule without its headings. One that starts with code keeps its section, which says what to do with that.
func RuleWords(p wire.Pattern) string {
	words := bold.ReplaceAllString(rule.OwnWords(p.Description), "$1")
	if p.File != nil && p.File.Section != "" && strings.HasPrefix(words, "`") {
		return p.File.Section + ": " + words
	}
	return words
}
