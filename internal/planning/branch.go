package planning

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var notInBranchName = lazyregexp.New(`[^a-z0-9]+`)

// MakeBranch puts a pursuit's changes on a new branch in the user's repository. If nothing was changed, it makes none.
func (wk *Worker) MakeBranch(ctx context.Context, p Goal, isUnfinished bool) (err error) {
	w, err := wk.world(ctx, p)
	if err != nil {
		return err
	}

	patch, errPatch := loadPatch(ctx, w.project, p.ID)
	pursuit, errPursuit := loadPursuit(ctx, w.project, p.ID)
	spent, errSpent := runner.LoadSpending(ctx, w.project, p.ID)
	if err := errors.Join(errPatch, errPursuit, errSpent); err != nil || len(patch) == 0 {
		return err
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	if err != nil {
		return fmt.Errorf("open the repository: %w", err)
	}
	branch := wire.Branch{
		Name: branchName(w.goalLabel(), p.ID), PursuitID: p.ID, Goal: w.goalLabel(), Repository: repository.Root, Base: w.work.Base,
		Before: w.work.First, After: pursuit.State, Tokens: spent.Tokens, CostUSD: spent.CostUSD, CreatedAt: time.Now().UTC(),
	}
	if isUnfinished {
		branch.Unfinished = true
		branch.Name += "-unfinished"
	}

	branch.Commit, branch.Files, err = repository.CreateBranch(ctx, gitcopy.NewBranch{
		Name: branch.Name, Base: branch.Base, Patch: patch, Message: commitMessage(branch, pursuit.Steps),
	})
	if err != nil {
		return err
	}

	for i, file := range branch.Files {
		branch.Files[i].Test = guard.IsTest(file.Path) || guard.IsSettings(file.Path)
	}
	return saveBranch(ctx, w.project, p.ID, branch)
}

func branchName(goal, pursuitID string) string {
	const maxSlug = 40

	slug := notInBranchName.ReplaceAllString(strings.ToLower(goal), "-")
	slug = strings.Trim(slug[:min(len(slug), maxSlug)], "-")
	return "nightlearn/" + strings.TrimPrefix(slug+"-"+model.Hash(pursuitID)[:6], "-")
}

func commitMessage(branch wire.Branch, steps []wire.PlanStep) string {
	var message strings.Builder
	verb := "Reach"
	if branch.Unfinished {
		verb = "Work towards"
	}
	fmt.Fprintf(&message, "%s the goal %s\n\nSteps:\n", verb, branch.Goal)
	for _, step := range steps {
		fmt.Fprintf(&message, "- %s: %s\n", step.Action, step.Status)
	}

	fmt.Fprintf(&message, "\nMeasured before: %s\nMeasured after: %s\n", prompt.Facts(branch.Before), prompt.Facts(branch.After))
	fmt.Fprintf(&message, "\nNightlearn-Pursuit: %s\n", branch.PursuitID)
	return message.String()
}

// branchesToReview returns the latest branches as items of the inbox.
func branchesToReview(ctx context.Context, p *db.Project) (items []wire.InboxItem, err error) {
	branches, err := Branches(ctx, p, db.Window{Limit: monitor.Listed})
	for _, branch := range branches.Items {
		items = append(items, wire.InboxItem{ID: model.Hash("branch", branch.PursuitID), Branch: &branch})
	}
	return items, err
}
