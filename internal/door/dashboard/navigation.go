package dashboard

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/run"
)

// uses says which parts of Nightlearn a project has used. The others stay out of sight.
type uses struct {
	// CodingAgents is set if it has runs of a known coding agent, and Fleet if it has runs of any other.
	CodingAgents, Fleet       bool
	Dreams, Goals, Rehearsals bool
}

func usesOf(ctx context.Context, p *scope) (u uses, err error) {
	agentTypes, _, errKinds := run.Kinds(ctx, p.Project)
	u.CodingAgents = slices.ContainsFunc(agentTypes, func(name string) bool { return agents.Named(name) != nil })

	// The steps of a goal are runs of the planner.
	u.Fleet = slices.ContainsFunc(agentTypes, func(name string) bool { return agents.Named(name) == nil && name != planning.AgentType })

	var errDreams, errGoals, errRehearsals error
	u.Dreams, errDreams = dream.InUse(ctx, p.Project)
	u.Goals, errGoals = planning.InUse(ctx, p.Project)
	u.Rehearsals, errRehearsals = rehearsal.InUse(ctx, p.Project)
	return u, cmp.Or(errKinds, errDreams, errGoals, errRehearsals)
}

// tab is an entry of the navigation.
type tab struct{ Path, Label string }

// tabGroup is some entries under a heading.
type tabGroup struct {
	Name string
	Tabs []tab
}

// MainTabs answer the morning's questions.
func (v *view) MainTabs() []tab {
	return v.tabs("overview", "inbox", "rules", "patterns", "costs", "runs")
}

// MoreTabs are the others.
func (v *view) MoreTabs() []tabGroup {
	return model.Filter([]tabGroup{
		{"Tools", v.tabs("errors", "recall", "plans", "rehearsals", "forget")},
		{"The fleet", v.tabs("agents", "transfers", "figures")},
		{"Behind the scenes", v.tabs("nights", "dreams", "health", "audit")},
	}, func(group tabGroup) bool { return len(group.Tabs) > 0 })
}

func (v *view) tabs(paths ...string) (tabs []tab) {
	isUsed := map[string]bool{
		"agents": v.Uses.Fleet, "transfers": v.Uses.Fleet, "figures": v.Uses.Fleet,
		"dreams": v.Uses.Dreams, "plans": v.Uses.Goals, "rehearsals": v.Uses.Rehearsals,
	}

	for _, path := range paths {
		if used, isOptional := isUsed[path]; used || !isOptional || path == v.Tab {
			tabs = append(tabs, tab{path, pages[path].title})
		}
	}
	return tabs
}
