package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/service"
)

func loadGoals(ctx context.Context, p *service.Project, r *http.Request) (data, error) {
	page, err := p.Pursuits(ctx, window(r, perPage))
	return data{"Page": page}, err
}

func loadGoal(ctx context.Context, p *service.Project, r *http.Request) (data, error) {
	pursuit, err := p.Pursuit(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	workflowURL, err := p.PursuitURL(ctx, pursuit.ID)
	return data{"Title": goalName(pursuit), "Goal": &pursuit, "WorkflowURL": workflowURL}, err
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

func measures(branch wire.Branch) []measure {
	var all []measure
	for _, name := range model.Set(append(model.SortedKeys(branch.Before), model.SortedKeys(branch.After)...)...) {
		all = append(all, measure{name, textOf(branch.Before[name]), textOf(branch.After[name])})
	}
	return all
}

func steer(control wire.Control) func(context.Context, *service.Project, *http.Request) (string, error) {
	return func(ctx context.Context, p *service.Project, r *http.Request) (string, error) {
		_, err := p.Steer(ctx, r.PathValue("id"), control)
		return "plans/" + url.PathEscape(r.PathValue("id")), err
	}
}

func loadRehearsals(ctx context.Context, p *service.Project, r *http.Request) (data, error) {
	page, err := p.Rehearsals(ctx, window(r, perPage), "")
	return data{"Page": page}, err
}

func loadRehearsal(ctx context.Context, p *service.Project, r *http.Request) (data, error) {
	rehearsal, err := p.Rehearsal(ctx, r.PathValue("id"))
	return data{"Rehearsal": rehearsal}, err
}
