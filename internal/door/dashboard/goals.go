package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
)

func loadGoals(ctx context.Context, p *scope, r *http.Request) (data, error) {
	page, err := p.Planning.Pursuits(ctx, p.Project, window(r, perPage))
	return data{"Page": page, "Stall": stallOf(ctx, p, page.Items, isOpen)}, err
}

func isOpen(pursuit wire.Pursuit) bool { return !pursuit.Ended() }

func loadGoal(ctx context.Context, p *scope, r *http.Request) (data, error) {
	pursuit, err := p.Planning.Pursuit(ctx, p.Project, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	workflowURL, err := p.Planning.PursuitURL(ctx, p.Project, pursuit.ID)
	return data{"Title": goalName(pursuit), "Goal": &pursuit, "WorkflowURL": workflowURL, "Stall": stallOf(ctx, p, []wire.Pursuit{pursuit}, isOpen)}, err
}

// goalName is a goal's name, else its conditions.
func goalName(pursuit wire.Pursuit) string {
	var conditions []string
	for _, fact := range model.SortedKeys(pursuit.Request.Goal) {
		conditions = append(conditions, fact+": "+textOf(pursuit.Request.Goal[fact]))
	}
	return cmp.Or(pursuit.Request.GoalName, strings.Join(conditions, ", "), "A goal")
}

// measure is one fact before and after a goal's work.
type measure struct{ Name, Before, After string }

// measures leaves out the facts that only say which steps were done.
func measures(branch wire.Branch) []measure {
	var all []measure
	for _, name := range model.Set(append(model.SortedKeys(branch.Before), model.SortedKeys(branch.After)...)...) {
		if !strings.HasPrefix(name, goap.Done) {
			all = append(all, measure{name, textOf(branch.Before[name]), textOf(branch.After[name])})
		}
	}
	return all
}

func steer(control wire.Control) func(context.Context, *scope, *http.Request) (string, error) {
	return func(ctx context.Context, p *scope, r *http.Request) (string, error) {
		_, err := p.Planning.Steer(ctx, p.Project, r.PathValue("id"), control)
		return "plans/" + url.PathEscape(r.PathValue("id")) + "?done=" + string(control), err
	}
}
