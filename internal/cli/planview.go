package cli

import (
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
)

func viewPlan(p *page, plan client.Plan) {
	if plan.Solved {
		cost := fmt.Sprint("Cost ", plan.Cost)
		if plan.Optimal {
			cost += ", optimal"
		}
		if plan.Reused {
			cost += ", reused"
		}
		p.linef("%s", cost)
	}

	for i, action := range plan.Actions {
		p.linef("  %d. %s", i+1, action)
	}
	for _, why := range plan.Why {
		p.linef("%s", why)
	}
}

func viewPursuit(p *page, pursuit client.Pursuit) {
	p.linef("%s", strings.TrimSuffix(pursuit.ID+"  "+pursuit.Status+": "+pursuit.Reason, ": "))
	for _, step := range pursuit.Steps {
		p.linef("  %-12s %s", render.StepStatus(&pursuit, step), strings.TrimSpace(step.Action+" "+step.AgentID))
		if step.Status == "failed" && step.Output != "" {
			first, _, _ := strings.Cut(step.Output, "\n")
			p.wrap(strings.Repeat(" ", 15), model.Shorten(first, 3*textWidth))
		}
	}

	if n := len(pursuit.Plans); n > 0 && pursuit.Plans[n-1].Solved {
		p.linef("Plan %d:", n)
		viewPlan(p, pursuit.Plans[n-1])
	}
	for _, name := range model.SortedKeys(pursuit.State) {
		p.linef("%s = %v", name, pursuit.State[name])
	}

	if pursuit.Base != "" {
		p.linef("")
		p.linef("Its work is done in a copy of commit %s, without any changes that you have not committed.", render.ShortCommit(pursuit.Base))
	}
	if pursuit.Branch != nil {
		viewBranch(p, *pursuit.Branch)
	} else if pursuit.Tokens > 0 {
		p.linef("Cost: %s.", render.Spent(pursuit.Tokens, pursuit.CostUSD))
	}
}

func viewBranch(p *page, b client.Branch) {
	p.linef("Branch %s is ready for review in %s:", b.Name, b.Repository)

	var rows [][]any
	for _, file := range b.Files {
		note := ""
		if file.Test {
			note = "a test, or its settings"
		}
		rows = append(rows, row("  "+file.Path, fmt.Sprintf("+%d -%d", file.Added, file.Removed), note))
	}
	p.table(rows...)

	if changes := render.MeasuredChanges(b); len(changes) > 0 {
		p.wrap("", "Measured: "+strings.Join(changes, ", ")+".")
	}
	p.linef("Cost: %s.", render.Spent(b.Tokens, b.CostUSD))
	p.linef("See it with `git show %s`.", b.Name)
}

func viewBranches(p *page, branches []client.Branch) {
	tabulate("No goal has left a branch yet.", "BRANCH MADE FILES MEASURED", func(b client.Branch) []any {
		return row(b.Name, when(&b.CreatedAt), len(b.Files), strings.Join(render.MeasuredChanges(b), ", "))
	})(p, branches)
}

func viewSuggestions(p *page, all client.Page[client.Suggestion]) {
	runnable := model.Filter(all.Items, func(s client.Suggestion) bool { return s.Blocked == "" })
	tabulate("No goal is both unmet and within the worker's reach; --all says what it lacks.", "GOAL COST PLAN", func(s client.Suggestion) []any {
		return row(s.Goal, s.Plan.Cost, strings.Join(s.Plan.Actions, ", "))
	})(p, runnable)

	if len(runnable) < len(all.Items) {
		p.linef("")
		p.linef("These cannot be run:")
	}
	for _, s := range all.Items[len(runnable):] {
		p.linef("  %s: %s", s.Goal, s.Blocked)
	}
}
