package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ruleOrder is one way to sort the rules. Equal ones stay in the order of their files.
type ruleOrder struct {
	Name, Label string
	compare     func(a, b wire.RuleReport) int
}

var ruleOrders = []ruleOrder{
	{"", "Most broken", func(a, b wire.RuleReport) int { return cmp.Or(render.ByBreaches(a, b), concernsOf(b)-concernsOf(a)) }},
	{"repeated", "Most repeated", func(a, b wire.RuleReport) int { return render.Repeated(b.Pattern) - render.Repeated(a.Pattern) }},
	{"tokens", "Most tokens", func(a, b wire.RuleReport) int { return b.Tokens - a.Tokens }},
	{"file", "As in their files", func(_, _ wire.RuleReport) int { return 0 }},
}

// concernsOf counts the things, apart from breaches, that are known about a rule.
func concernsOf(r wire.RuleReport) int {
	known := []bool{r.Backtest != nil, r.Stale != "", r.Repeats != "", r.Verdict != wire.Undecided, render.Repeated(r.Pattern) > 0}
	return len(model.Filter(known, func(is bool) bool { return is }))
}

func loadRules(ctx context.Context, p *scope, r *http.Request) (data, error) {
	order := slices.IndexFunc(ruleOrders, func(o ruleOrder) bool { return o.Name == r.Form.Get("sort") })
	if order < 0 {
		return nil, model.Errorf(model.ErrInvalid, "sort: must be repeated, tokens or file")
	}

	all, err := p.Rules.Report(ctx, p.Project)
	if err = cmp.Or(err, db.CheckSearch(r.Form.Get("search"))); err != nil {
		return nil, err
	}

	words := model.SearchWords(r.Form.Get("search"))
	found := model.Filter(all, func(rule wire.RuleReport) bool {
		text := strings.ToLower(rule.Pattern.ID + " " + render.RulePlace(rule.Pattern) + " " + rule.Pattern.Description)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	slices.SortStableFunc(found, ruleOrders[order].compare)

	page, err := model.PageOf(found, r.Form.Get("cursor"), perPage)
	return data{"Page": page, "Totals": totalsOf(all), "Matching": len(found), "Weeks": weeksOf(found), "Orders": ruleOrders}, err
}

// ruleTotals counts a project's rules.
type ruleTotals struct{ Rules, Checked, Enforced, Tokens int }

func totalsOf(rules []wire.RuleReport) (t ruleTotals) {
	for _, rule := range rules {
		t.Rules++
		t.Tokens += rule.Tokens
		if len(rule.Pattern.Checks) > 0 {
			t.Checked++
		}
		if rule.Pattern.Enforcement.IsOn() {
			t.Enforced++
		}
	}
	return t
}

func enforce(ctx context.Context, p *scope, r *http.Request) (string, error) {
	level := wire.Enforcement(r.Form.Get("enforcement"))
	if level != wire.Counted && !level.IsOn() {
		return "", model.Errorf(model.ErrInvalid, "enforcement: must be counted, enforced or strict")
	}
	version, err := versionOf(r)
	if err != nil {
		return "", err
	}

	changed, err := p.Lessons.Enforce(ctx, p.Project, r.PathValue("id"), wire.EnforceRequest{Enforcement: level, IfVersion: version})
	return afterChange(r, changed), err
}
