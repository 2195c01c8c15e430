package client

import (
	"context"
	"errors"
	"io"
	"iter"
)

// Ready returns nil once the server could run a cycle.
func (c *Client) Ready(ctx context.Context) error {
	_, err := decode[struct{}](c.send(ctx, get("/readyz", nil), nil))
	return err
}

// Projects lists the server's projects by name.
func (c *Client) Projects(ctx context.Context) iter.Seq2[Project, error] {
	return list[Project](ctx, c, "/v1/projects")
}

// Status says where learning stands, for one agent type or, given "", for all.
func (c *Client) Status(ctx context.Context, agentType string) (LearningStatus, error) {
	return call[LearningStatus](ctx, c, get("status", params("agentType", agentType)))
}

// Switch turns learning on or off.
func (c *Client) Switch(ctx context.Context, s Switch) (LearningStatus, error) {
	return call[LearningStatus](ctx, c, post("learning", s).safe())
}

// Reset deletes data.
func (c *Client) Reset(ctx context.Context, r Reset) (LearningStatus, error) {
	return call[LearningStatus](ctx, c, post("reset", r))
}

// Export writes the whole project to out.
func (c *Client) Export(ctx context.Context, out io.Writer) error {
	body, err := c.send(ctx, get("export", nil), nil)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, body)
	return errors.Join(err, body.Close())
}

// Restore reads an export into the project, which must be empty or a copy of the exported one.
func (c *Client) Restore(ctx context.Context, export io.Reader) (Receipt, error) {
	return decode[Receipt](c.send(ctx, post("import", nil), export))
}

// Sleep starts a cycle, or queues it behind the running one.
func (c *Client) Sleep(ctx context.Context, r CycleRequest) (Cycle, error) {
	return call[Cycle](ctx, c, post("cycles", r))
}

// Wake ends the running cycle, if there is one.
func (c *Client) Wake(ctx context.Context, w Wake) (WakeResult, error) {
	return call[WakeResult](ctx, c, post("wake", w))
}

// CancelCycle takes a cycle out of the queue. It is refused once the cycle has begun.
func (c *Client) CancelCycle(ctx context.Context, id string) (Cycle, error) {
	return call[Cycle](ctx, c, post(item("cycles", id)+"/cancel", nil))
}

// Cycle returns a cycle.
func (c *Client) Cycle(ctx context.Context, id string) (Cycle, error) {
	return call[Cycle](ctx, c, get(item("cycles", id), nil))
}

// Cycles lists the cycles that covered an agent type or, given "", all.
func (c *Client) Cycles(ctx context.Context, agentType string) iter.Seq2[Cycle, error] {
	return list[Cycle](ctx, c, "cycles", "agentType", agentType)
}

// Schedules lists the schedules, which serve all projects.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[Schedule, error] {
	return list[Schedule](ctx, c, "/v1/schedules")
}

// OperateSchedule pauses, resumes or triggers "nightly", "idle" or "weekly-report".
func (c *Client) OperateSchedule(ctx context.Context, name string, operation ScheduleOperation) (Schedule, error) {
	return call[Schedule](ctx, c, post(item("/v1/schedules", name)+"/"+string(operation), nil))
}

// CreateToken makes a token for the project. It needs the server's token.
func (c *Client) CreateToken(ctx context.Context, n NewToken) (Token, error) {
	return call[Token](ctx, c, post("tokens", n))
}

// Tokens lists the project's tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[Token, error] {
	return list[Token](ctx, c, "tokens")
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, id string) (Token, error) {
	return call[Token](ctx, c, post(item("tokens", id)+"/revoke", nil).safe())
}

// Audit lists who changed or ran what.
func (c *Client) Audit(ctx context.Context) iter.Seq2[AuditEntry, error] {
	return list[AuditEntry](ctx, c, "audit")
}

// Locate finds a repository's project. It creates none.
func (c *Client) Locate(ctx context.Context, r Repository) (Located, error) {
	return call[Located](ctx, c, post("/v1/locate", r).safe())
}

// Rename gives the project another name. The old one goes on working.
func (c *Client) Rename(ctx context.Context, to string) (Moved, error) {
	return call[Moved](ctx, c, post("rename", Move{To: to}))
}

// MergeInto moves the project's runs and patterns into another. Its name then stands for that one.
func (c *Client) MergeInto(ctx context.Context, to string) (Moved, error) {
	return call[Moved](ctx, c, post("merge", Move{To: to}))
}

// MoveRuns moves those of the runs that the project has to other projects, which learn from them in its place.
func (c *Client) MoveRuns(ctx context.Context, runs map[string][]string) (RunsMoved, error) {
	return call[RunsMoved](ctx, c, post("move-runs", RunMove{Runs: runs}).safe())
}
