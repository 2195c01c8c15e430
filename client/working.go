package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
)

// A batch stays far below the server's limits.
const batchRecords, batchBytes = 500, 4 << 20

// Record sends runs in batches. A rejection's Line is the run's place among the arguments, from 1.
// After an error, sending all again is safe: what was stored counts as duplicates.
func (c *Client) Record(ctx context.Context, runs ...Experience) (Receipt, error) {
	batch := c.NewBatch()
	for i, run := range runs {
		record, err := json.Marshal(run)
		if err == nil {
			err = batch.Add(ctx, i+1, record)
		}
		if err != nil {
			return batch.Receipt, err
		}
	}
	err := batch.Flush(ctx)
	return batch.Receipt, err
}

// Batch sends records in requests of a good size. It is not safe for concurrent use.
type Batch struct {
	// Receipt covers what has been sent so far.
	Receipt Receipt

	client *Client
	body   []byte
	lines  []int
}

// NewBatch starts a batch. Call Flush after the last Add.
func (c *Client) NewBatch() *Batch {
	return &Batch{client: c, Receipt: Receipt{Rejected: []Rejection{}}}
}

// Add queues one experience, given as JSON on one line, and sends the queue when it is full. A rejection will name the given line.
func (b *Batch) Add(ctx context.Context, line int, record []byte) error {
	b.body = append(append(b.body, record...), '\n')
	b.lines = append(b.lines, line)
	if len(b.lines) < batchRecords && len(b.body) < batchBytes {
		return nil
	}
	return b.Flush(ctx)
}

// Flush sends what is queued. After an error it is still queued.
func (b *Batch) Flush(ctx context.Context) error {
	if len(b.lines) == 0 {
		return nil
	}
	receipt, err := call[Receipt](ctx, b.client, post("experiences", b.body).safe())
	if err != nil {
		return err
	}

	for _, rejection := range receipt.Rejected {
		rejection.Line = b.lines[min(max(rejection.Line, 1), len(b.lines))-1]
		b.Receipt.Rejected = append(b.Receipt.Rejected, rejection)
	}

	b.Receipt.Skipped += receipt.Skipped
	b.Receipt.Accepted, b.Receipt.Duplicates = b.Receipt.Accepted+receipt.Accepted, b.Receipt.Duplicates+receipt.Duplicates
	b.body, b.lines = nil, nil
	return nil
}

// Experience returns a stored run.
func (c *Client) Experience(ctx context.Context, id string) (Experience, error) {
	return call[Experience](ctx, c, get(item("experiences", id), nil))
}

// Experiences lists stored runs, newest first.
func (c *Client) Experiences(ctx context.Context) iter.Seq2[Experience, error] {
	return list[Experience](ctx, c, "experiences")
}

// ExperiencesOf lists the stored runs of one agent type, newest first.
func (c *Client) ExperiencesOf(ctx context.Context, agentType string) iter.Seq2[Experience, error] {
	return list[Experience](ctx, c, "experiences", "agentType", agentType)
}

// Similar finds runs by the meaning of their tasks, among those that a cycle has taken in.
func (c *Client) Similar(ctx context.Context, r SimilarRequest) (Page[SimilarRun], error) {
	return call[Page[SimilarRun]](ctx, c, post("similar", r).safe())
}

// SetOutcome adds a result that arrived after its run.
func (c *Client) SetOutcome(ctx context.Context, id string, late LateOutcome) (Experience, error) {
	return call[Experience](ctx, c, post(item("experiences", id)+"/outcome", late).safe())
}

// Recall asks for advice.
func (c *Client) Recall(ctx context.Context, r RecallRequest) (Advice, error) {
	return call[Advice](ctx, c, post("recall", r).safe())
}

// Review checks a run against the served patterns, and stores nothing.
func (c *Client) Review(ctx context.Context, run Experience) (Review, error) {
	return call[Review](ctx, c, post("review", run).safe())
}

// Feedback says whether a pattern helped.
func (c *Client) Feedback(ctx context.Context, patternID string, f Feedback) (Pattern, error) {
	return call[Pattern](ctx, c, post(item("patterns", patternID)+"/feedback", f).safe())
}

// News returns the patterns for an agent type that changed since the cursor of an earlier call, or all for "".
func (c *Client) News(ctx context.Context, agentType, cursor string) (News, error) {
	return call[News](ctx, c, get("news", params("agentType", agentType, "cursor", cursor)))
}

// Register describes an agent, for transfer.
func (c *Client) Register(ctx context.Context, agentID string, p Profile) (Agent, error) {
	return call[Agent](ctx, c, request{method: http.MethodPut, path: item("agents", agentID), body: p, repeatable: true})
}

// MarkBusy wakes idle cycles, and holds off new ones until MarkIdle or until the mark expires.
func (c *Client) MarkBusy(ctx context.Context, agentID string, b Busy) (Agent, error) {
	return call[Agent](ctx, c, post(item("agents", agentID)+"/busy", b).safe())
}

// MarkIdle takes the busy mark away.
func (c *Client) MarkIdle(ctx context.Context, agentID string) (Agent, error) {
	return call[Agent](ctx, c, post(item("agents", agentID)+"/idle", nil).safe())
}

// Agents lists registered agents.
func (c *Client) Agents(ctx context.Context) iter.Seq2[Agent, error] {
	return list[Agent](ctx, c, "agents")
}

// Remember stores a note, in place of the agent's earlier one under that key and namespace.
func (c *Client) Remember(ctx context.Context, m Memory) (Memory, error) {
	return call[Memory](ctx, c, post("memories", m).safe())
}

// Memories lists notes, newest first.
func (c *Client) Memories(ctx context.Context, q MemoryQuery) iter.Seq2[Memory, error] {
	return list[Memory](ctx, c, "memories", "agentId", q.AgentID, "text", q.Text, "namespace", q.Namespace, "byMeaning", strconv.FormatBool(q.ByMeaning))
}

// Missing lists the ids of the runs that are not stored, or that were never sent with the content asked about.
func (c *Client) Missing(ctx context.Context, runs []RunRef) (Page[string], error) {
	return call[Page[string]](ctx, c, post("experiences/missing", MissingRequest{Runs: runs}).safe())
}
