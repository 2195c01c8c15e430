package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner"
)

const (
	// readLimit is on reading a repository's log.
	readLimit = 10 * time.Minute
	// pairsPerRun keeps a run's history small. A longer rehearsal continues as new.
	pairsPerRun = 50
	// placeLook is the pause before a run asks again for a place among the running agents.
	placeLook = 10 * time.Second
)

// RehearsalID is the workflow id of a rehearsal.
func RehearsalID(id string) string { return "rehearse-" + id }

// RehearsalEnd is the result of Rehearse.
type RehearsalEnd struct {
	Status wire.RehearsalStatus `json:"status"`
	Reason string               `json:"reason,omitempty"`
}

// Rehearse runs pairs as children until their answer is clear, or a limit is reached.
// All that it has learned is in the database, so it can stop at any moment, and a later run goes on from there.
func Rehearse(ctx workflow.Context, r rehearsal.Ref) (RehearsalEnd, error) {
	end, err := rehearse(ctx, r)
	switch {
	case workflow.IsContinueAsNewError(err):
		return end, err
	case ctx.Err() != nil:
		end = RehearsalEnd{wire.RehearsalStopped, "it was woken or cancelled"}
		err = nil
	case err != nil:
		end = RehearsalEnd{wire.RehearsalFailed, Cause(err)}
	}

	ending, _ := workflow.NewDisconnectedContext(ctx)
	record := workflow.ExecuteActivity(shortActivity(ending, "Record the rehearsal as "+string(end.Status)), rehearsals.EndRehearsal, r, end.Status, end.Reason)
	return end, cmp.Or(record.Get(ending, nil), err)
}

func rehearse(ctx workflow.Context, r rehearsal.Ref) (RehearsalEnd, error) {
	stage, err := setStage(ctx, r)
	if err != nil {
		return RehearsalEnd{}, err
	}

	for fresh := 0; fresh < pairsPerRun; {
		var turn rehearsal.Turn
		if err := workflow.ExecuteActivity(shortActivity(ctx, "Weigh the pairs so far"), rehearsals.NextPairs, r, fresh).Get(ctx, &turn); err != nil {
			return RehearsalEnd{}, err
		}
		if len(turn.Cues) == 0 {
			return RehearsalEnd{turn.Status, turn.Reason}, nil
		}

		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Running pair %d", turn.Cues[0].Number))
		finished, err := runPairs(ctx, r, turn.Cues, stage.Limit)
		if err != nil {
			return RehearsalEnd{}, err
		}

		// Pairs that did finish may have made the answer clear, so it stops only at a turn in which none could.
		if finished == 0 {
			return RehearsalEnd{wire.RehearsalStopped, runner.NoBudgetLeft}, nil
		}
		fresh += finished
	}

	return RehearsalEnd{}, workflow.NewContinueAsNewError(ctx, Rehearse, r)
}

// setStage settles the advice and the scenarios, unless an earlier run has.
func setStage(ctx workflow.Context, r rehearsal.Ref) (stage rehearsal.Stage, err error) {
	err = workflow.ExecuteActivity(longActivity(ctx, "Fix what is rehearsed", readLimit), rehearsals.BeginRehearsal, r).Get(ctx, &stage)
	if err != nil || stage.Search == nil {
		return stage, err
	}

	var found rehearsal.ScenariosFound
	if err := workflow.ExecuteChildWorkflow(asChild(ctx, RehearsalID(r.ID)+"-scenarios"), FindScenarios, *stage.Search).Get(ctx, &found); err != nil {
		return stage, err
	}
	return stage, workflow.ExecuteActivity(shortActivity(ctx, "Fix the scenarios"), rehearsals.CastRehearsal, r, found.Kept).Get(ctx, nil)
}

// runPairs waits for all of them before any is weighed, so that quick pairs do not decide for slow ones.
func runPairs(ctx workflow.Context, r rehearsal.Ref, cues []rehearsal.Cue, limit time.Duration) (finished int, err error) {
	err = inParallel(ctx, len(cues), len(cues), func(ctx workflow.Context, i int) error {
		options := asChild(ctx, fmt.Sprint(RehearsalID(r.ID), "-pair-", cues[i].Number))

		var done bool
		err := workflow.ExecuteChildWorkflow(options, RehearsePair, rehearsal.Pair{Rehearsal: r, Cue: cues[i]}, limit).Get(ctx, &done)
		if done {
			finished++
		}
		return err
	})
	return finished, err
}

// RehearsePair does one scenario with the advice and without it, in the order that was drawn. It reports false if the budget ran out first.
func RehearsePair(ctx workflow.Context, pair rehearsal.Pair, limit time.Duration) (finished bool, err error) {
	for _, with := range []bool{pair.WithFirst, !pair.WithFirst} {
		arm := rehearsal.Arm{Pair: pair, With: with}

		status, err := runArm(ctx, arm, limit)
		if err != nil || status == rehearsal.ArmUnpaid {
			return false, err
		}

		var broken bool
		if err := workflow.ExecuteActivity(longActivity(ctx, "Judge the work", limit), rehearsals.JudgeArm, arm).Get(ctx, &broken); err != nil {
			return false, err
		}
		if broken {
			break
		}
	}
	return true, workflow.ExecuteActivity(shortActivity(ctx, "Record the pair"), rehearsals.RecordPair, pair).Get(ctx, nil)
}

func runArm(ctx workflow.Context, arm rehearsal.Arm, limit time.Duration) (status rehearsal.ArmStatus, err error) {
	summary := "Run the agent without the advice"
	if arm.With {
		summary = "Run the agent with the advice"
	}

	for {
		err := workflow.ExecuteActivity(longActivity(ctx, summary, limit), rehearsals.RunArm, arm).Get(ctx, &status)
		if err != nil || status != rehearsal.ArmWaits {
			return status, err
		}
		if err := workflow.Sleep(ctx, placeLook); err != nil {
			return status, err
		}
	}
}

// asChild sets the options of a child that cleans up after itself, however its parent ends.
func asChild(ctx workflow.Context, id string) workflow.Context {
	return workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, WaitForCancellation: true, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	})
}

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
