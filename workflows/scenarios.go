package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// ScenariosID is the workflow id of a search for scenarios that a person asked for.
func ScenariosID(project string) string { return "scenarios-" + project }

// FindScenarios goes back through a repository's history until it has enough commits whose tests fail before them and pass after them.
// A commit that an earlier search has tried is not tried again.
func FindScenarios(ctx workflow.Context, search rehearsal.ScenarioSearch) (rehearsal.ScenariosFound, error) {
	var list rehearsal.Candidates
	if err := workflow.ExecuteActivity(longActivity(ctx, "Read the history", readLimit), rehearsals.ListCandidates, search).Get(ctx, &list); err != nil {
		return rehearsal.ScenariosFound{}, err
	}

	found := rehearsal.ScenariosFound{Recipe: list.Recipe, Commits: list.Commits}
	for rest := list.Items; len(rest) > 0; {
		batch := rest[:min(len(rest), list.AtOnce, list.Wanted-len(found.Kept))]
		rest = rest[len(batch):]

		err := inParallel(longActivity(ctx, "Run a commit's tests before and after it", list.Limit), len(batch), len(batch), func(ctx workflow.Context, i int) error {
			if batch[i].Tried {
				return nil
			}
			return workflow.ExecuteActivity(ctx, rehearsals.TryCommit, search.Project, batch[i].Commit).Get(ctx, &batch[i].Kept)
		})
		if err != nil {
			return found, err
		}

		found.Add(batch)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d of %d commits kept", len(found.Kept), len(found.Tried)))
		if len(found.Kept) == list.Wanted {
			found.Commits = batch[len(batch)-1].Place
			break
		}
	}

	return found, nil
}
