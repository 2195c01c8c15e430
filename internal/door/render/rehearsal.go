package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// RehearsalVerdict says in a few words what a rehearsal found.
func RehearsalVerdict(r wire.RehearsalResult) string {
	switch {
	case r.Verdict == wire.Helps && r.Metric == wire.Tokens:
		return "it helps, by saving tokens"
	case r.Verdict == wire.Harms && r.Metric == wire.Tokens:
		return "it harms, by costing tokens"
	case r.Verdict == wire.Helps:
		return "it helps"
	case r.Verdict == wire.Harms:
		return "it harms"
	case r.Verdict == wire.NoEffect:
		return "it has no clear effect, and at most a small one"
	default:
		return "it is undecided"
	}
}

// Rehearsed sums up a rehearsal in two sentences.
func Rehearsed(r wire.RehearsalResult) string {
	text := "In rehearsal " + RehearsalVerdict(r) + "."
	if r.Effect == nil {
		return text
	}

	text += fmt.Sprintf(" The agent passed %d of %s with it and %d without it: %s", r.With.Passed, model.Count(r.Pairs, "run"), r.Without.Passed, PassEffect(*r.Effect))
	if r.Metric == wire.Tokens {
		text += ", and " + TokenEffect(*r.TokensSaved)
	}
	return text + "."
}

// AttemptResult says in a word or two how one run of a pair ended.
func AttemptResult(a wire.Attempt) string {
	switch {
	case a.Error != "":
		return "broke"
	case a.Passed:
		return "passed"
	case a.TimedOut:
		return "cut off"
	case a.Duration == 0 && a.RunID == "":
		return "not run"
	default:
		return "failed"
	}
}

// PassEffect writes a change in the pass rate, with its interval.
func PassEffect(e wire.Estimate) string {
	return fmt.Sprintf("%s points (%s to %s)", hundredths(e.Effect), hundredths(e.Low), hundredths(e.High))
}

// hundredths keeps a decimal near 0, since a rehearsal stops just as its interval leaves that.
func hundredths(share float64) string {
	if share != 0 && math.Abs(share) < 0.01 {
		return fmt.Sprintf("%+.1f", 100*share)
	}
	return fmt.Sprintf("%+.0f", 100*share)
}

// TokenEffect writes a share of tokens saved as the change in their use, with its interval.
func TokenEffect(saved wire.Estimate) string {
	return fmt.Sprintf("%s tokens (%s to %s)", tokenChange(saved.Effect), tokenChange(saved.High), tokenChange(saved.Low))
}

// tokenChange marks a figure at either end of its range as a bound, since a pair counts as no more than doubling or halving.
func tokenChange(saved float64) string {
	const doubled, halved = -1, 0.5

	change := hundredths(0-saved) + "%"
	switch {
	case saved <= doubled:
		return "≥" + change
	case saved >= halved:
		return "≤" + change
	}
	return change
}

// Spent writes what an agent's runs used.
func Spent(tokens int64, costUSD *float64) string {
	text := model.Amount(tokens, "token")
	if tokens == 0 {
		text = "no tokens that were counted"
	}
	if costUSD != nil {
		text += ", " + Amount(wire.Dollars, costUSD)
	}
	return text
}

// StepStatus does not call a step a success before its effects have been measured.
func StepStatus(pursuit *wire.Pursuit, step wire.PlanStep) string {
	switch {
	case !step.Unmeasured:
		return step.Status
	case pursuit.Ended():
		return "unmeasured"
	default:
		return "measuring"
	}
}

// MeasuredChanges lists the measured facts that a branch changed.
func MeasuredChanges(b wire.Branch) (changes []string) {
	for _, name := range model.SortedKeys(b.After) {
		before, wasMeasured := b.Before[name]
		switch after := b.After[name]; {
		case strings.HasPrefix(name, "done."):
		case !wasMeasured:
			changes = append(changes, fmt.Sprintf("%s is now %v", name, after))
		case fmt.Sprint(before) != fmt.Sprint(after):
			changes = append(changes, fmt.Sprintf("%s went from %v to %v", name, before, after))
		}
	}
	return changes
}

// branchItems words branches for a report.
func branchItems(branches []wire.Branch) (items []string) {
	for _, b := range branches {
		var added, removed, tests int
		for _, file := range b.Files {
			added += file.Added
			removed += file.Removed
			if file.Test {
				tests++
			}
		}

		verb := "reaches"
		if b.Unfinished {
			verb = "has unfinished work on"
		}
		item := fmt.Sprintf("`%s` in %s %s %s. It changes %s (+%d, -%d)", b.Name, inline(b.Repository), verb, inline(b.Goal), model.Count(len(b.Files), "file"), added, removed)
		if tests > 0 {
			item += fmt.Sprintf(", %d of them tests or their settings", tests)
		}
		if changes := MeasuredChanges(b); len(changes) > 0 {
			item += ". Measured: " + inline(strings.Join(changes, ", "))
		}
		items = append(items, item+". It used "+Spent(b.Tokens, b.CostUSD)+".")
	}
	return items
}

// rehearsalItems words rehearsals for a report.
func rehearsalItems(rehearsals []wire.Rehearsal) (items []string) {
	const maxBytes = 300

	for _, r := range rehearsals {
		item := "“" + inline(model.Shorten(r.Subject, maxBytes)) + "” " + Rehearsed(r.RehearsalResult)
		if r.Verdict == wire.Undecided {
			item += fmt.Sprintf(" The rehearsal %s: %s.", r.Status, inline(model.Shorten(r.Reason, maxBytes)))
		}
		items = append(items, item+" It used "+Spent(r.Tokens, r.CostUSD)+".")
	}
	return items
}

var commitHash = lazyregexp.New(`^[0-9a-f]{40,64}$`)

// ShortCommit abbreviates a commit's hash. Any other name of a scenario stays as it is.
func ShortCommit(name string) string {
	if commitHash.MatchString(name) {
		return name[:10]
	}
	return name
}

// ByNumber sorts pairs for a reader. They are stored in the order in which they ended.
func ByNumber(pairs []wire.Pair) []wire.Pair {
	return slices.SortedFunc(slices.Values(pairs), func(a, b wire.Pair) int { return a.Number - b.Number })
}
