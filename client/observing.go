package client

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"
)

// Conversations lists the latest 50.
func (c *Client) Conversations(ctx context.Context) iter.Seq2[Conversation, error] {
	return list[Conversation](ctx, c, "conversations")
}

// ConversationAdvice returns the advice of a conversation, which is named by its id or by the start of it.
func (c *Client) ConversationAdvice(ctx context.Context, id string) (ConversationAdvice, error) {
	return call[ConversationAdvice](ctx, c, get(item("conversations", id), nil))
}

// Graph returns the whole concept graph.
func (c *Client) Graph(ctx context.Context) (Graph, error) {
	return call[Graph](ctx, c, get("graph/export", nil))
}

// Metrics returns the figures of a period such as "7d" or "12h"; "" means 7 days.
func (c *Client) Metrics(ctx context.Context, period string) (Metrics, error) {
	return call[Metrics](ctx, c, get("metrics", params("period", period)))
}

// Snapshots lists the figures that were stored for each day.
func (c *Client) Snapshots(ctx context.Context, period string) iter.Seq2[Metrics, error] {
	return list[Metrics](ctx, c, "snapshots", "period", period)
}

// Replay goes through the project's runs in order, and says how many repeated mistakes would have had a lesson by then.
func (c *Client) Replay(ctx context.Context) (Replay, error) {
	return call[Replay](ctx, c, get("replay", nil))
}

// NearMisses lists what came close to being a lesson, the commonest first.
func (c *Client) NearMisses(ctx context.Context) iter.Seq2[NearMiss, error] {
	return list[NearMiss](ctx, c, "near-misses")
}

// Baselines lists them for each agent type and task type.
func (c *Client) Baselines(ctx context.Context) iter.Seq2[Baseline, error] {
	return list[Baseline](ctx, c, "baselines")
}

// Trends returns the trend of one metric or, given "", of success, duration and cost. An empty period means 30 days.
func (c *Client) Trends(ctx context.Context, period, metric string) (Trends, error) {
	return call[Trends](ctx, c, get("trends", params("period", period, "metric", metric)))
}

// Alerts lists the alerts that have not cleared, or all.
func (c *Client) Alerts(ctx context.Context, all bool) iter.Seq2[Alert, error] {
	return list[Alert](ctx, c, "alerts", "all", strconv.FormatBool(all))
}

// Acknowledge marks an alert as seen. It stays listed until it clears.
func (c *Client) Acknowledge(ctx context.Context, id string) (Alert, error) {
	return call[Alert](ctx, c, post(item("alerts", id)+"/ack", nil).safe())
}

// LoopHealth checks each link of the loop.
func (c *Client) LoopHealth(ctx context.Context) (LoopHealth, error) {
	return call[LoopHealth](ctx, c, get("loop-health", nil))
}

// Summary makes the "morning", "weekly", "monthly" or "quarterly" report.
func (c *Client) Summary(ctx context.Context, kind string) (Summary, error) {
	return call[Summary](ctx, c, get("report", params("kind", kind)))
}

// StoredSummaries lists the weekly reports that the schedule has stored.
func (c *Client) StoredSummaries(ctx context.Context) iter.Seq2[Summary, error] {
	return list[Summary](ctx, c, "reports")
}

// RecurringErrors lists errors by the steps that they cost, the dearest first.
func (c *Client) RecurringErrors(ctx context.Context, f ErrorFilter) iter.Seq2[RecurringError, error] {
	return list[RecurringError](ctx, c, "errors", "period", f.Period, "findings", strconv.FormatBool(f.Findings))
}

// RecurringError returns one error, over all runs.
func (c *Client) RecurringError(ctx context.Context, id string) (RecurringError, error) {
	return call[RecurringError](ctx, c, get(item("errors", id), nil))
}

// Runs lists outlines of runs, the latest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) iter.Seq2[RunOutline, error] {
	moment := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format(time.RFC3339Nano)
	}

	return list[RunOutline](ctx, c, "runs",
		"agentType", f.AgentType, "taskType", f.TaskType, "taskId", f.TaskID, "conversationId", f.ConversationID,
		"outcome", string(f.Outcome), "with", f.With, "search", f.Search, "file", f.File, "error", f.ErrorID,
		"given", f.Given, "withheld", f.Withheld, "from", moment(f.From), "until", moment(f.Until))
}

// SearchConversations returns the best run of each of the conversations that match best.
func (c *Client) SearchConversations(ctx context.Context, f RunFilter, most int) ([]RunOutline, error) {
	hits := []RunOutline{}
	for hit, err := range c.Runs(ctx, f) {
		if err != nil {
			return nil, err
		}
		if hit.TaskID == "" || !slices.ContainsFunc(hits, func(other RunOutline) bool { return other.TaskID == hit.TaskID }) {
			hits = append(hits, hit)
		}
		if len(hits) >= most {
			break
		}
	}
	return hits, nil
}

// Costs says where the tokens and the time went, in all runs or in those from some time on.
func (c *Client) Costs(ctx context.Context, from time.Time) (Costs, error) {
	r := get("costs", nil)
	if !from.IsZero() {
		r.query = params("from", from.Format(time.RFC3339Nano))
	}
	return call[Costs](ctx, c, r)
}

// RunAdvice returns the advice that a stored run was given, was denied and followed.
func (c *Client) RunAdvice(ctx context.Context, runID string) (RunAdvice, error) {
	return call[RunAdvice](ctx, c, get(item("experiences", runID)+"/advice", nil))
}
