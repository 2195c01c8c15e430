package activities

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// Rehearsals are the activities of Rehearse, RehearsePair, FindScenarios and ValidatePattern.
type Rehearsals struct {
	Worker *rehearsal.Worker
}

// OpenNightlyRehearsal lists the night's next rehearsal, if there is one.
func (a *Rehearsals) OpenNightlyRehearsal(ctx context.Context, project string, done int) (id string, err error) {
	return a.Worker.OpenNightlyRehearsal(ctx, project, done)
}

// BeginRehearsal fixes what is tried, and how.
func (a *Rehearsals) BeginRehearsal(ctx context.Context, r rehearsal.Ref) (rehearsal.Stage, error) {
	return a.Worker.BeginRehearsal(ctx, r)
}

// CastRehearsal gives a rehearsal its scenarios.
func (a *Rehearsals) CastRehearsal(ctx context.Context, r rehearsal.Ref, commits []string) error {
	return a.Worker.CastRehearsal(ctx, r, commits)
}

// NextPairs weighs the pairs so far, and says which to run next.
func (a *Rehearsals) NextPairs(ctx context.Context, r rehearsal.Ref, fresh int) (rehearsal.Turn, error) {
	return a.Worker.NextPairs(ctx, r, fresh)
}

// RunArm has the agent work on a scenario.
func (a *Rehearsals) RunArm(ctx context.Context, arm rehearsal.Arm) (rehearsal.ArmStatus, error) {
	return a.Worker.RunArm(ctx, arm)
}

// JudgeArm runs the scenario's tests on that work.
func (a *Rehearsals) JudgeArm(ctx context.Context, arm rehearsal.Arm) (broken bool, err error) {
	return a.Worker.JudgeArm(ctx, arm)
}

// RecordPair adds a judged pair to its rehearsal.
func (a *Rehearsals) RecordPair(ctx context.Context, pair rehearsal.Pair) error {
	return a.Worker.RecordPair(ctx, pair)
}

// EndRehearsal records how the rehearsal ended.
func (a *Rehearsals) EndRehearsal(ctx context.Context, r rehearsal.Ref, status wire.RehearsalStatus, reason string) error {
	return a.Worker.EndRehearsal(ctx, r, status, reason)
}

// ListCandidates lists the commits that changed both code and tests.
func (a *Rehearsals) ListCandidates(ctx context.Context, search rehearsal.ScenarioSearch) (rehearsal.Candidates, error) {
	return a.Worker.ListCandidates(ctx, search)
}

// TryCommit reports whether a commit makes a scenario.
func (a *Rehearsals) TryCommit(ctx context.Context, project, commit string) (kept bool, err error) {
	return a.Worker.TryCommit(ctx, project, commit)
}

// ListScenarios lists the sandbox's scenarios.
func (a *Rehearsals) ListScenarios(context.Context) (rehearsal.SandboxPlan, error) {
	return a.Worker.ListScenarios()
}

// CompareScenario runs one of them with a lesson and without it.
func (a *Rehearsals) CompareScenario(ctx context.Context, subject rehearsal.Subject, name string) (wire.SandboxScenario, error) {
	return a.Worker.CompareScenario(ctx, subject, name)
}

// RecordSandbox adds the result to the lesson's evidence.
func (a *Rehearsals) RecordSandbox(ctx context.Context, subject rehearsal.Subject, differences []float64) error {
	return a.Worker.RecordSandbox(ctx, subject, differences)
}
