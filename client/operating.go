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

// ScheduleOperation is something to do to a schedule.
type ScheduleOperation string

// The operations.
const (
	PauseSchedule   ScheduleOperation = "pause"
	ResumeSchedule  ScheduleOperation = "resume"
	TriggerSchedule ScheduleOperation = "trigger"
)

// OperateSchedule pauses, resumes or triggers "nightly", "idle" or "weekly-report".
func (c *Client) OperateSchedule(ctx context.Context, name string, operation ScheduleOperation) (Schedule, error) {
	return call[Schedule](ctx, c, post(item("/v1/schedules", name)+"/"+string(operation), nil))
}
