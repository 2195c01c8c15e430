package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The report fits a screen, so each of its parts has only a few lines.
const shownBroken, shownOthers, shownRuleBytes = 5, 3, 60

func reportRulesCommand(c *cli) *cobra.Command {
	return c.remote("report", "Show on one screen which rules are broken, out of date, repeated or dear", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		reports, errRules := client.Collect(api.Rules(ctx), 0)
		files, errFiles := client.Collect(api.InstructionFiles(ctx), 0)
		if err := errors.Join(errRules, errFiles); err != nil {
			return err
		}

		result := struct {
			Items []client.RuleReport      `json:"items"`
			Files []client.InstructionFile `json:"files"`
		}{reports, files}

		return c.print(result, func(p *page) {
			if len(reports) == 0 {
				p.linef("Project %s has no rules. `nightlearn rules import` reads the repository's instruction files.", api.Project)
				return
			}

			viewRuleTotals(p, reports)
			viewPart(p, "Broken most", brokenRows(reports), shownBroken)
			viewPart(p, "You had to repeat", repeatedRows(reports), shownOthers)
			viewPart(p, "Naming a script or path that is gone", staleRows(reports), shownOthers)
			viewPart(p, "Written twice", repeatRows(reports), shownOthers)
			viewPart(p, "Dearest sections", sectionRows(files), shownOthers)
			viewPart(p, "Tried with and without", verdictRows(reports), shownBroken)
			p.linef("")
			p.linef("`nightlearn rules check` has each backtest, and --format json has all of this list.")
		})
	})
}

func viewRuleTotals(p *page, reports []client.RuleReport) {
	checked := model.Filter(reports, func(r client.RuleReport) bool { return r.Backtest != nil })
	enforced := model.Filter(checked, func(r client.RuleReport) bool { return r.Caught != nil })
	unmet := model.Filter(checked, func(r client.RuleReport) bool { return r.Backtest.Occasions == 0 })

	p.linef("%s: %d with checks, %d enforced.", model.Count(len(reports), "rule"), len(checked), len(enforced))
	if len(unmet) > 0 {
		p.linef("No stored conversation had an occasion for %d of those with checks.", len(unmet))
	}
}

func viewPart(p *page, title string, rows [][]any, most int) {
	if len(rows) == 0 {
		return
	}
	if len(rows) > most {
		title += fmt.Sprintf(" (%d of %d)", most, len(rows))
	}

	p.title(title)
	for i := range rows {
		rows[i] = append(row(""), rows[i]...)
	}
	p.table(rows[:min(len(rows), most)]...)
}

func gist(r client.RuleReport) string {
	return model.Shorten(render.RuleWords(r.Pattern), shownRuleBytes)
}

func brokenRows(reports []client.RuleReport) (rows [][]any) {
	for _, r := range slices.SortedStableFunc(slices.Values(reports), render.ByBreaches) {
		if r.Ignored != "" {
			rows = append(rows, row(fmt.Sprint(len(r.Backtest.BrokenIn), " of ", r.Backtest.Occasions), render.RulePlace(r.Pattern), r.Pattern.Enforcement, gist(r)))
		}
	}
	return rows
}

func repeatedRows(reports []client.RuleReport) (rows [][]any) {
	byRepeats := func(a, b client.RuleReport) int { return render.Repeated(b.Pattern) - render.Repeated(a.Pattern) }
	for _, r := range slices.SortedStableFunc(slices.Values(reports), byRepeats) {
		if times := render.Repeated(r.Pattern); times > 0 {
			rows = append(rows, row(model.Count(times, "time"), render.RulePlace(r.Pattern), gist(r)))
		}
	}
	return rows
}

func staleRows(reports []client.RuleReport) (rows [][]any) {
	for _, r := range reports {
		if r.Stale != "" {
			rows = append(rows, row(render.RulePlace(r.Pattern), r.Stale))
		}
	}
	return rows
}

func repeatRows(reports []client.RuleReport) (rows [][]any) {
	for _, r := range reports {
		if at := slices.IndexFunc(reports, func(first client.RuleReport) bool { return first.Pattern.ID == r.Repeats }); at >= 0 {
			rows = append(rows, row(render.RulePlace(reports[at].Pattern)+" and "+render.RulePlace(r.Pattern), gist(r)))
		}
	}
	return rows
}

func sectionRows(files []client.InstructionFile) (rows [][]any) {
	type placed struct {
		client.RuleSection
		path string
	}

	var sections []placed
	for _, file := range files {
		for _, section := range file.Sections {
			sections = append(sections, placed{section, file.Path})
		}
	}

	slices.SortStableFunc(sections, func(a, b placed) int { return b.Tokens - a.Tokens })
	for _, s := range sections {
		rows = append(rows, row("about "+model.Count(s.Tokens, "token"), fmt.Sprintf("%s:%d", s.path, s.Line), model.Shorten(s.Heading, shownRuleBytes)))
	}
	return rows
}

// verdictRows has the rules that are or were on trial, and those that were rehearsed.
func verdictRows(reports []client.RuleReport) (rows [][]any) {
	var open [][]any
	for _, r := range reports {
		switch rehearsed := r.Pattern.Evidence.Rehearsed; {
		case r.Verdict != client.Undecided:
			rows = append(rows, row(r.Pattern.ID, render.Verdict(r.Verdict), trialEffect(r.Pattern), gist(r)))
		case rehearsed != nil:
			rows = append(rows, row(r.Pattern.ID, render.RehearsalVerdict(rehearsed.RehearsalResult), "in rehearsal", gist(r)))
		case r.Pattern.Status == client.Trial && !r.Pattern.Pinned && r.Caught == nil:
			open = append(open, row(r.Pattern.ID, render.Verdict(r.Verdict), "on trial", gist(r)))
		}
	}
	return append(rows, open...)
}

func trialEffect(p client.Pattern) string {
	if p.Evidence.Trial == nil {
		return ""
	}
	words := render.Word(p.Evidence.Metric, p.Evidence.Trial)
	return words.Effect + " " + words.Unit
}
