package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
)

// checkFlag is a flag whose values are checks in JSON. An empty value stands for no check.
type checkFlag struct{ checks *[]client.Check }

func (checkFlag) String() string { return "" }

func (checkFlag) Type() string { return "JSON" }

func (f checkFlag) Set(value string) error {
	if *f.checks = model.NotNil(*f.checks); value == "" {
		return nil
	}

	var c client.Check
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return fmt.Errorf(`it is not a check such as {"never": {"paths": ["gen/**"]}}: %w`, err)
	}

	*f.checks = append(*f.checks, c)
	_, err := check.Compile(c, "check")
	return err
}

// checkedRules returns the rules that have checks, the most broken first. Given ids, it returns those.
func checkedRules(ctx context.Context, api *client.Client, ids []string) ([]client.RuleReport, error) {
	reports, err := client.Collect(api.Rules(ctx), 0)
	if err != nil {
		return nil, err
	}

	reports = model.Filter(reports, func(r client.RuleReport) bool {
		return r.Backtest != nil && (len(ids) == 0 || slices.Contains(ids, r.Pattern.ID))
	})
	for _, id := range ids {
		if !slices.ContainsFunc(reports, func(r client.RuleReport) bool { return r.Pattern.ID == id }) {
			return nil, fmt.Errorf("project %s has no rule %s with a check; `nightlearn rules check` lists those that it has", api.Project, id)
		}
	}

	slices.SortStableFunc(reports, render.ByBreaches)
	return reports, nil
}

func checkRulesCommand(c *cli) *cobra.Command {
	var tried []client.Check
	cmd := c.remote("check [ID...]", "Backtest every check, the most broken first", cobra.ArbitraryArgs, func(ctx context.Context, api *client.Client, ids []string) error {
		if len(tried) > 1 || len(tried) > 0 && len(ids) > 0 {
			return errors.New("--check tries one check, and takes no id")
		}
		if len(tried) == 1 {
			return show(c, func(p *page, b client.CheckBacktest) { viewBacktest(p, tried, b, len(b.Examples)) })(api.Backtest(ctx, client.BacktestRequest{Check: tried[0]}))
		}

		reports, err := checkedRules(ctx, api, ids)
		if err != nil {
			return err
		}
		return c.print(client.Page[client.RuleReport]{Items: model.NotNil(reports)}, func(p *page) { viewChecked(p, api.Project, reports, len(ids) > 0) })
	})

	cmd.Flags().Var(checkFlag{&tried}, "check", "backtest this check in place of the stored ones, and store nothing")
	cmd.Example = `  nightlearn rules check
  nightlearn rules check --check '{"never": {"command": "^git push.* --force"}}'`
	return cmd
}

func viewChecked(p *page, project string, reports []client.RuleReport, showsAll bool) {
	const shownBreaches = 2

	for _, r := range reports {
		shown := shownBreaches
		if showsAll {
			shown = len(r.Backtest.Examples)
		}
		viewCheckedRule(p, r, shown)
		p.linef("")
	}

	switch counted := model.Filter(reports, onlyCounts); {
	case len(reports) == 0:
		p.wrap("", "No rule of project "+project+" has a check. `nightlearn rules import` derives them from the repository's instruction files.")
	case len(counted) > 0:
		p.linef("Nothing is stopped for %s. `nightlearn rules accept` enforces those that you choose.", model.Count(len(counted), "rule"))
	}
}

func onlyCounts(r client.RuleReport) bool {
	return r.Backtest != nil && r.Caught == nil && r.Pattern.Status != client.Retired
}

func viewCheckedRule(p *page, r client.RuleReport, breaches int) {
	const shownBytes = 280

	p.linef("%s  %s  %s", r.Pattern.ID, render.RulePlace(r.Pattern), r.Pattern.Enforcement)
	p.wrap("  ", model.Shorten(render.RuleWords(r.Pattern), shownBytes))
	viewBacktest(p, r.Pattern.Checks, *r.Backtest, breaches)
	if r.Caught != nil {
		p.wrap("  ", render.Caught(*r.Caught))
	}
}

func viewBacktest(p *page, checks []client.Check, b client.CheckBacktest, breaches int) {
	for _, c := range checks {
		p.wrap("  ", "Check: "+check.Describe(c))
	}
	p.wrap("  ", render.Backtest(b))
	for _, breach := range b.Examples[:min(len(b.Examples), breaches)] {
		p.wrap("    ", render.Breach(breach))
	}
}

// showWithBacktest prints a lesson that a person has changed, and how its checks would have done.
func showWithBacktest(ctx context.Context, c *cli, api *client.Client, pattern client.Pattern) error {
	changed := struct {
		client.Pattern
		Backtest *client.CheckBacktest `json:"backtest,omitempty"`
	}{Pattern: pattern}

	if len(pattern.Checks) > 0 {
		backtest, err := api.BacktestPattern(ctx, pattern.ID)
		if err != nil {
			return fmt.Errorf("lesson %s is stored, but its backtest failed: %w", pattern.ID, err)
		}
		changed.Backtest = &backtest
	}

	return c.print(changed, func(p *page) {
		if viewChange(p, pattern); changed.Backtest != nil {
			viewBacktest(p, nil, *changed.Backtest, len(changed.Backtest.Examples))
		}
	})
}
