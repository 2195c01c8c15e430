package client

import (
	"context"
	"iter"
)

// Rankings lists the versions of the ranking.
func (c *Client) Rankings(ctx context.Context) iter.Seq2[Ranking, error] {
	return list[Ranking](ctx, c, "rankings")
}

// RollBackRanking makes a new version that ranks as an earlier one did.
func (c *Client) RollBackRanking(ctx context.Context, r RankingRollback) (Ranking, error) {
	return call[Ranking](ctx, c, post("rankings/rollback", r))
}

func pairsOf(f QFilter) []string {
	return []string{"algorithm", f.Algorithm, "agent", f.Agent, "state", f.State, "action", f.Action}
}

// Route chooses an agent type for a task.
func (c *Client) Route(ctx context.Context, r RouteRequest) (Route, error) {
	return call[Route](ctx, c, post("route", r).safe())
}

// Routes lists routing decisions with their outcomes.
func (c *Client) Routes(ctx context.Context) iter.Seq2[Route, error] {
	return list[Route](ctx, c, "routes")
}

// NextSteps ranks what earlier runs did from the same place, best first. Unlike a pattern, it has had no trial.
func (c *Client) NextSteps(ctx context.Context, r NextStepRequest) (Page[QValue], error) {
	return call[Page[QValue]](ctx, c, post("next-steps", r).safe())
}

// QValues lists Q-values.
func (c *Client) QValues(ctx context.Context, f QFilter) iter.Seq2[QValue, error] {
	return list[QValue](ctx, c, "q-values", pairsOf(f)...)
}

// TopActions lists the highest Q-values, best first.
func (c *Client) TopActions(ctx context.Context, f QFilter) iter.Seq2[QValue, error] {
	return list[QValue](ctx, c, "q-values/top", pairsOf(f)...)
}

// SetQValues stores up to 1,000 values in place of those with their keys. One that is there unchanged is a duplicate.
func (c *Client) SetQValues(ctx context.Context, values ...QValue) (Receipt, error) {
	return call[Receipt](ctx, c, post("q-values", values).safe())
}

// ImportQValues is SetQValues, except that it keeps a stored value that has as many visits.
func (c *Client) ImportQValues(ctx context.Context, values ...QValue) (Receipt, error) {
	return call[Receipt](ctx, c, post("q-values/import", values).safe())
}
