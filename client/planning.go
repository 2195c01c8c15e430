package client

import (
	"context"
	"iter"
)

// Branches lists the branches that pursuits have left, newest first.
func (c *Client) Branches(ctx context.Context) iter.Seq2[Branch, error] {
	return list[Branch](ctx, c, "branches")
}

// Plan solves a problem on the server, with learned costs and stored plans.
func (c *Client) Plan(ctx context.Context, p Problem) (Plan, error) {
	return call[Plan](ctx, c, post("plans", p).safe())
}

// Suggest lists the goals that are not met, cheapest first. Without a state it takes the last one measured,
// and lists only the goals that the worker can pursue.
func (c *Client) Suggest(ctx context.Context, state Facts) (Page[Suggestion], error) {
	return call[Page[Suggestion]](ctx, c, post("suggestions", Problem{State: state}).safe())
}

// SuggestAll is Suggest for the last measured state, with the goals that the worker cannot pursue too.
func (c *Client) SuggestAll(ctx context.Context) (Page[Suggestion], error) {
	r := post("suggestions", Problem{}).safe()
	r.query = params("all", "true")
	return call[Page[Suggestion]](ctx, c, r)
}

// Library returns the built-in actions and goals together with the project's own.
func (c *Client) Library(ctx context.Context) (Library, error) {
	return call[Library](ctx, c, get("library", nil))
}

// ExtendLibrary adds actions and goals. One whose id or name is taken counts as a duplicate.
func (c *Client) ExtendLibrary(ctx context.Context, l Library) (Receipt, error) {
	return call[Receipt](ctx, c, post("library", l).safe())
}

// Pursue starts on a goal.
func (c *Client) Pursue(ctx context.Context, r PursuitRequest) (Pursuit, error) {
	return call[Pursuit](ctx, c, post("pursuits", r))
}

// Pursuit returns a pursuit with its plans and steps.
func (c *Client) Pursuit(ctx context.Context, id string) (Pursuit, error) {
	return call[Pursuit](ctx, c, get(item("pursuits", id), nil))
}

// Pursuits lists pursuits, newest first.
func (c *Client) Pursuits(ctx context.Context) iter.Seq2[Pursuit, error] {
	return list[Pursuit](ctx, c, "pursuits")
}

// Steer pauses, resumes, steps or cancels a pursuit.
func (c *Client) Steer(ctx context.Context, id string, control Control) (Pursuit, error) {
	return call[Pursuit](ctx, c, post(item("pursuits", id)+"/"+string(control), nil))
}

// ClaimStep leases the oldest waiting step. The page has it, or is empty.
func (c *Client) ClaimStep(ctx context.Context, claim Claim) (Page[PlanStep], error) {
	return call[Page[PlanStep]](ctx, c, post("steps/claim", claim))
}

// RenewLease extends the lease on a claimed step. It is a conflict if the step has ended, or has gone to another agent.
func (c *Client) RenewLease(ctx context.Context, r Renewal) (PlanStep, error) {
	return call[PlanStep](ctx, c, post("steps/renew", r).safe())
}

// ReportStep ends a claimed step.
func (c *Client) ReportStep(ctx context.Context, r Report) (PlanStep, error) {
	return call[PlanStep](ctx, c, post("steps/report", r))
}

// Rehearse starts a rehearsal, or goes on with an unfinished one of the same subject.
func (c *Client) Rehearse(ctx context.Context, r RehearsalRequest) (Rehearsal, error) {
	return call[Rehearsal](ctx, c, post("rehearsals", r))
}

// Rehearsal returns a rehearsal with its pairs.
func (c *Client) Rehearsal(ctx context.Context, id string) (Rehearsal, error) {
	return call[Rehearsal](ctx, c, get(item("rehearsals", id), nil))
}

// Rehearsals lists the rehearsals of one pattern or, given "", all of them, newest first.
func (c *Client) Rehearsals(ctx context.Context, patternID string) iter.Seq2[Rehearsal, error] {
	return list[Rehearsal](ctx, c, "rehearsals", "patternId", patternID)
}

// CancelRehearsal stops a rehearsal and its agents. The pairs that are finished are kept.
func (c *Client) CancelRehearsal(ctx context.Context, id string) (Rehearsal, error) {
	return call[Rehearsal](ctx, c, post(item("rehearsals", id)+"/cancel", nil))
}

// FindScenarios has the worker make scenarios from the project's git history, and waits for them. It runs tests, and no agent.
func (c *Client) FindScenarios(ctx context.Context) (ScenarioYield, error) {
	return call[ScenarioYield](ctx, c, post("scenarios", nil))
}

// World returns the state that was last measured.
func (c *Client) World(ctx context.Context) (World, error) {
	return call[World](ctx, c, get("world", nil))
}
