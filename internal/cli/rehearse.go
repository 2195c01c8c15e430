package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// followEvery is how often a command that follows a workflow looks at it.
const followEvery = 200 * time.Millisecond

func rehearseCommand(c *cli) *cobra.Command {
	var request client.RehearsalRequest
	var detach bool
	on := choice{options: []string{string(client.FromHistory), string(client.FromSandbox)}}

	summary := "Have an agent do past tasks with a lesson and without it, until it is clear whether it helps"
	cmd := c.remote("rehearse ID|FILE", summary, cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		request.On = client.ScenarioSource(on.value)
		if err := nameSubject(&request, args[0]); err != nil {
			return err
		}

		rehearsal, err := api.Rehearse(ctx, request)
		if err != nil {
			return err
		}
		c.notef("Rehearsal %s", rehearsal.ID)

		if !detach {
			rehearsal, err = c.followRehearsal(ctx, api, rehearsal)
		}
		if err := show(c, viewRehearsal)(rehearsal, err); err != nil {
			return err
		}
		return errorOfRehearsal(rehearsal)
	})

	cmd.Example = "  nightlearn rehearse 3fa9c1d2e4b5a697\n  nightlearn rehearse AGENTS.md --max-pairs 20\n  nightlearn rehearse scenarios"
	cmd.Flags().Var(&on, "on", "where the scenarios come from (default history if the runner is on, else sandbox)")
	cmd.Flags().IntVar(&request.MaxPairs, "max-pairs", 0, "stop after this many pairs, if that is under rehearsal.maxPairs")
	cmd.Flags().BoolVar(&request.Anew, "anew", false, "start from nothing, even if an earlier rehearsal is unfinished")
	cmd.Flags().BoolVar(&detach, "detach", false, "do not follow it")

	cmd.AddCommand(findScenariosCommand(c), listRehearsalsCommand(c),
		c.remote("status ID", "Show a rehearsal and its pairs", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
			return show(c, viewRehearsalAndPairs)(api.Rehearsal(ctx, args[0]))
		}),
		c.remote("cancel ID", "Stop a rehearsal and its agents; finished pairs are kept", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
			return show(c, func(p *page, r client.Rehearsal) { p.linef("Rehearsal %s is stopping.", r.ID) })(api.CancelRehearsal(ctx, args[0]))
		}))
	return cmd
}

// nameSubject takes a word with an extension for a file, which no pattern's id has.
func nameSubject(request *client.RehearsalRequest, word string) error {
	if filepath.Ext(word) == "" {
		request.PatternID = word
		return nil
	}

	file, err := filepath.Abs(word)
	if err != nil {
		return err
	}
	if _, err := os.Stat(file); err != nil {
		return err
	}
	request.File = gitrepo.Within(file)
	return nil
}

func (c *cli) followRehearsal(ctx context.Context, api *client.Client, rehearsal client.Rehearsal) (client.Rehearsal, error) {
	shown := len(rehearsal.Results)
	if shown > 0 {
		c.notef("It goes on from %s.", model.Count(shown, "pair"))
	}

	for rehearsal.Status == client.RehearsalRunning {
		if throttle.Sleep(ctx, followEvery) != nil {
			return rehearsal, fmt.Errorf("the rehearsal goes on; `nightlearn rehearse cancel %s` stops it", rehearsal.ID)
		}

		var err error
		rehearsal, err = api.Rehearsal(ctx, rehearsal.ID)
		if err != nil {
			return rehearsal, err
		}

		for _, pair := range rehearsal.Results[min(shown, len(rehearsal.Results)):] {
			c.notef("  pair %d, %s: %s with it, %s without it", pair.Number, render.ShortCommit(pair.Scenario), render.AttemptResult(pair.With), render.AttemptResult(pair.Without))
		}
		shown = len(rehearsal.Results)
	}

	return rehearsal, nil
}

func errorOfRehearsal(r client.Rehearsal) error {
	switch r.Status {
	case client.RehearsalFailed:
		return errors.New("the rehearsal failed, and no evidence has changed")
	case client.RehearsalStopped:
		return errors.New("the rehearsal stopped early; the same command goes on from its pairs")
	default:
		return nil
	}
}

func findScenariosCommand(c *cli) *cobra.Command {
	summary := "Make scenarios from the repository's history, and say why a commit makes none; it runs tests, and no agent"
	return c.remote("scenarios", summary, cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		c.notef("Running the tests of past commits, before and after each.")
		return show(c, viewYield)(api.FindScenarios(ctx))
	})
}

func listRehearsalsCommand(c *cli) *cobra.Command {
	var limit int
	view := tabulate("Nothing has been rehearsed yet.", "ID STARTED SUBJECT STATUS PAIRS VERDICT", func(r client.Rehearsal) []any {
		return row(r.ID, when(&r.CreatedAt), cmp.Or(r.Request.File, r.Request.PatternID), r.Status, r.Pairs, r.Verdict)
	})

	return limitFlag(c.remote("history [PATTERN]", "List rehearsals", cobra.MaximumNArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return showList(c, api.Rehearsals(ctx, strings.Join(args, "")), limit, view)
	}), &limit)
}

func viewRehearsal(p *page, r client.Rehearsal) {
	p.wrap("", strings.TrimSuffix(fmt.Sprintf("%s  %s: %s", r.ID, r.Status, r.Reason), ": "))
	p.wrap("  ", r.Subject)
	if r.Pairs+r.Errors == 0 && r.Tokens == 0 {
		return
	}

	p.linef("")
	p.linef("Verdict: %s.", render.RehearsalVerdict(r.RehearsalResult))
	if r.Effect != nil {
		viewArms(p, r.RehearsalResult)
	}

	p.linef("")
	p.linef("%s on %s, by %s.", model.Count(r.Pairs, "pair"), model.Count(r.Scenarios, "scenario"), r.Agent)
	if len(r.Taught) > 0 {
		p.linef("Left out: %s that the lesson was learned from.", model.Count(len(r.Taught), "scenario"))
	}
	if r.Errors > 0 {
		p.linef("Left out: %s in which the harness broke, or both runs reached their limit.", model.Count(r.Errors, "pair"))
	}
	p.linef("Cost: %s.", render.Spent(r.Tokens, r.CostUSD))
}

func viewArms(p *page, r client.RehearsalResult) {
	passes := func(arm client.Arm) string {
		return fmt.Sprintf("%d of %d (%s)", arm.Passed, r.Pairs, percent(arm.PassRate))
	}
	rows := [][]any{
		row("", "WITH", "WITHOUT", "DIFFERENCE (95% INTERVAL)"),
		row("Passed", passes(r.With), passes(r.Without), render.PassEffect(*r.Effect)),
	}

	if r.With.Tokens+r.Without.Tokens > 0 {
		difference := "no pair passed in both arms"
		if r.TokensSaved != nil {
			difference = render.TokenEffect(*r.TokensSaved) + " in the " + model.Count(r.TokensSaved.Tasks, "pair") + " that both passed"
		}
		rows = append(rows, row("Tokens a run", int64(r.With.Tokens), int64(r.Without.Tokens), difference))
	}
	p.table(rows...)
}

func viewRehearsalAndPairs(p *page, r client.Rehearsal) {
	viewRehearsal(p, r)

	p.linef("")
	tabulate("No pair has finished.", "PAIR SCENARIO FIRST WITH WITHOUT NOTE", func(pair client.Pair) []any {
		first := "without"
		if pair.WithFirst {
			first = "with"
		}

		note := oneLine(pair.Error)
		if ignored := model.Set(append(pair.With.Ignored, pair.Without.Ignored...)...); note == "" && len(ignored) > 0 {
			note = "judged without its changes to " + strings.Join(ignored, ", ")
		}
		return row(pair.Number, render.ShortCommit(pair.Scenario), first, render.AttemptResult(pair.With), render.AttemptResult(pair.Without), note)
	})(p, render.ByNumber(r.Results))
}

func oneLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return model.Shorten(first, textWidth)
}

func viewYield(p *page, yield client.ScenarioYield) {
	var broken []client.Scenario
	for _, s := range yield.Scenarios {
		if s.Kept {
			p.linef("kept     %s  %s", render.ShortCommit(s.Commit), oneLine(s.Task))
			continue
		}

		p.linef("dropped  %s  %s", render.ShortCommit(s.Commit), oneLine(s.Reason))
		if strings.Contains(s.Reason, "\n") {
			broken = append(broken, s)
		}
	}

	p.linef("Of %s, %d changed code and tests, and %d of those make a scenario.", model.Count(yield.Commits, "commit"), yield.Tried, yield.Kept)

	// When most commits fail, the cause is nearly always the test command or the setup.
	if len(broken) > yield.Kept {
		p.linef("")
		p.linef("For %s:", render.ShortCommit(broken[0].Commit))
		for line := range strings.SplitSeq(broken[0].Reason, "\n") {
			p.linef("  %s", strings.ReplaceAll(line, "\t", "    "))
		}
	}
}
