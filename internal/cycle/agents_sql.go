package cycle

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const agentJSON = `profile || jsonb_build_object('id', id, 'seenAt', seen_at, 'busyUntil', CASE WHEN busy_until > now() THEN busy_until END)`

// anyoneBusy spans projects, as they share the machine.
const anyoneBusy = `EXISTS (SELECT FROM agents WHERE busy_until > now())`

// saveAgent adds an agent, or replaces its profile.
func saveAgent(ctx context.Context, p *db.Project, id string, profile wire.Profile) (wire.Agent, error) {
	var agent wire.Agent
	err := p.Row(ctx, "register the agent", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO agents (project, id, profile) VALUES ($1, $2, $3)
		ON CONFLICT (project, id) DO UPDATE SET profile = excluded.profile, seen_at = now() RETURNING `+agentJSON, id, profile).Scan(&agent)
	return agent, err
}

// saveBusy marks an agent busy for a while; 0 marks it idle. An unknown agent is registered with the given type.
func saveBusy(ctx context.Context, p *db.Project, id, agentType string, d time.Duration) (wire.Agent, error) {
	var agent wire.Agent
	err := p.Row(ctx, "mark the agent as busy", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO agents (project, id, profile, busy_until) VALUES ($1, $2, $3, now() + $4::interval)
		ON CONFLICT (project, id) DO UPDATE SET busy_until = excluded.busy_until, seen_at = now() RETURNING `+agentJSON,
		id, wire.Profile{AgentType: agentType}, d).Scan(&agent)
	return agent, err
}

// Agents lists registered agents.
func Agents(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Agent], error) {
	return db.Page[wire.Agent](ctx, p, "read agents", w, `SELECT seq, `+agentJSON+` FROM agents WHERE project = $1`)
}

// Profiles returns what registered agents say of themselves.
func Profiles(ctx context.Context, p *db.Project) ([]wire.Profile, error) {
	return db.Collect(ctx, p, "read profiles", pgx.RowTo[wire.Profile], `SELECT DISTINCT profile FROM agents WHERE project = $1 ORDER BY 1`)
}

// Activity is what the idleness watcher needs to know from the database.
type Activity struct {
	AgentBusy, CycleRan bool
}

// LoadActivity reports on all projects over the last period. A cycle older than maxDuration has lost its workflow, and is not counted.
func LoadActivity(ctx context.Context, pool *db.Pool, maxDuration, period time.Duration) (Activity, error) {
	var a Activity
	err := pool.Row(ctx, "read activity", `
		SELECT `+anyoneBusy+`, EXISTS (SELECT FROM cycles
			WHERE status = 'running' AND created_at > now() - $1::interval OR ended_at > now() - $2::interval)`, maxDuration, period).
		Scan(&a.AgentBusy, &a.CycleRan)
	return a, err
}

// napping lists the projects that are in an idle cycle.
func napping(ctx context.Context, pool *db.Pool) (projects []string, err error) {
	err = pool.Row(ctx, "list the idle cycles", `SELECT array_agg(project) FROM cycles WHERE status = 'running' AND trigger = 'idle'`).Scan(&projects)
	return projects, err
}
