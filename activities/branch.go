package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var notInBranchName = lazyregexp.New(`[^a-z0-9]+`)

// DeliverBranch puts the changes of a pursuit that has met its goal on a new branch in the user's repository. Without changes there is none.
func (a *Activities) DeliverBranch(ctx context.Context, p Pursuit) error {
	return a.makeBranch(ctx, p, false)
}

// DeliverUnfinished does the same with the finished steps of a nightly goal that was cut short.
func (a *Activities) DeliverUnfinished(ctx context.Context, p Pursuit) error {
	return a.makeBranch(ctx, p, true)
}

func (a *Activities) makeBranch(ctx context.Context, p Pursuit, isUnfinished bool) (err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	w, err := a.world(ctx, p)
	if err != nil {
		return err
	}

	patch, errPatch := planning.LoadPatch(ctx, w.project, p.ID)
	pursuit, errPursuit := planning.LoadPursuit(ctx, w.project, p.ID)
	spent, errSpent := runner.LoadSpending(ctx, w.project, p.ID)
	if err := errors.Join(errPatch, errPursuit, errSpent); err != nil || len(patch) == 0 {
		return err
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	if err != nil {
		return err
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
	return planning.SaveBranch(ctx, w.project, p.ID, branch)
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
