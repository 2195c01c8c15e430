package runner

import (
	"context"
	"encoding/json"

	"github.com/nightlearn/nightlearn/client/wire"

	"github.com/nightlearn/nightlearn/internal/db"
)

// isRunning holds for a run whose worker has reported lately. One whose worker died gives up its place soon after.
const isRunning = `coalesce(seen_at > now() - interval '12 seconds', false)`

// Admission says whether an agent may start.
type Admission string

// The admissions.
const (
	Admitted Admission = "admitted"
	// AlreadyRan is a run whose result is stored, and that must not be paid for again.
	AlreadyRan Admission = "already ran"
	// Busy may pass when another run ends.
	Busy Admission = "busy"
	// BudgetSpent lasts until the next date.
	BudgetSpent Admission = "budget spent"
)

// AgentRequest asks for a place among the running agents, and for tokens from a date's budget. Both are shared by all projects.
type AgentRequest struct {
	ID, Owner string
	Date      string
	// Reserve is held back while it runs. A Budget of 0 is none.
	Reserve, Budget int64
	AtOnce          int
}

// admitAgent answers a request. For an admitted run it returns the attempt's number, which its reports must quote.
func admitAgent(ctx context.Context, p *db.Project, r AgentRequest) (admission Admission, attempt int, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		if err := tx.Global().Exec(ctx, "wait for a turn", `SELECT pg_advisory_xact_lock(hashtext('nightlearn agent runs'))`); err != nil {
			return err
		}

		admission, err = decideAdmission(ctx, tx, r)
		if err != nil || admission != Admitted {
			return err
		}

		return tx.Row(ctx, "admit agent", `
			WITH project AS (`+db.EnsureProject+`)
			INSERT INTO agent_runs AS r (project, id, owner, date, reserved, seen_at) VALUES ($1, $2, $3, $4::text::date, $5, now())
			ON CONFLICT (project, id) DO UPDATE SET attempt = r.attempt + 1, lost_tokens = r.lost_tokens + r.tokens, tokens = 0,
				date = excluded.date, reserved = excluded.reserved, seen_at = now()
			RETURNING attempt`, r.ID, r.Owner, r.Date, r.Reserve).Scan(&attempt)
	})
	return admission, attempt, err
}

func decideAdmission(ctx context.Context, p *db.Project, r AgentRequest) (Admission, error) {
	var ended, runningItself bool
	var running int
	var spent, heldBack int64
	err := p.Row(ctx, "look for a place for the agent", `
		SELECT coalesce(bool_or(itself AND result IS NOT NULL), false), coalesce(bool_or(itself AND running), false),
			count(*) FILTER (WHERE running),
			coalesce(sum(tokens + lost_tokens) FILTER (WHERE date = $3::text::date), 0),
			coalesce(sum(greatest(0, reserved - tokens)) FILTER (WHERE running), 0)
		FROM (SELECT *, project = $1 AND id = $2 AS itself, `+isRunning+` AS running FROM agent_runs
			WHERE date = $3::text::date OR seen_at IS NOT NULL OR project = $1 AND id = $2) r`,
		r.ID, r.Date).Scan(&ended, &runningItself, &running, &spent, &heldBack)

	exceeds := func(tokens int64) bool { return r.Budget > 0 && tokens+max(1, r.Reserve) > r.Budget }
	switch {
	case ended:
		return AlreadyRan, err
	case runningItself:
		return Busy, err
	case exceeds(spent):
		return BudgetSpent, err
	case running >= r.AtOnce || exceeds(spent+heldBack):
		return Busy, err
	default:
		return Admitted, err
	}
}

// reportAgent keeps a run's place, and notes what it has used. It reports false if a later attempt has taken over.
func reportAgent(ctx context.Context, p *db.Project, id string, attempt int, tokens int64) (bool, error) {
	rows, err := p.Affect(ctx, "report on the running agent", `UPDATE agent_runs SET tokens = $4, seen_at = now() WHERE project = $1 AND id = $2 AND attempt = $3`, id, attempt, tokens)
	return rows > 0, err
}

// AgentRun is what a run left.
type AgentRun struct {
	// Result is nil for an attempt that was cut off.
	Result json.RawMessage
	Patch  []byte
}

// EndAgent gives up a run's place, charges its tokens, and stores what it left.
func EndAgent(ctx context.Context, p *db.Project, id string, attempt int, tokens int64, run AgentRun) error {
	return p.Exec(ctx, "end agent", `
		UPDATE agent_runs SET tokens = $4, seen_at = NULL, result = $5, patch = $6 WHERE project = $1 AND id = $2 AND attempt = $3`,
		id, attempt, tokens, run.Result, run.Patch)
}

// loadAgentRun returns what a run left, once it has ended.
func loadAgentRun(ctx context.Context, p *db.Project, id string) (AgentRun, error) {
	return db.One[AgentRun](ctx, p, "finished run of an agent", `
		SELECT json_build_object('Result', result, 'Patch', encode(patch, 'base64')) FROM agent_runs WHERE project = $1 AND id = $2 AND result IS NOT NULL`, id)
}

// settleAgent replaces a run's result once it has been judged, and drops its patch.
func settleAgent(ctx context.Context, p *db.Project, id string, result json.RawMessage) error {
	return p.Exec(ctx, "save the agent's result", `UPDATE agent_runs SET result = $3, patch = NULL WHERE project = $1 AND id = $2`, id, result)
}

// Spending is what a rehearsal's or a pursuit's runs have used, with the attempts that were cut off.
type Spending struct {
	Tokens  int64
	CostUSD *float64
}

// LoadSpending sums up an owner's runs. It counts the tokens that were seen, and not what the budget was charged for want of a count.
func LoadSpending(ctx context.Context, p *db.Project, owner string) (s Spending, err error) {
	err = p.Row(ctx, "read spending", `
		SELECT coalesce(sum(lost_tokens + coalesce((result->'attempt'->>'tokens')::bigint, CASE WHEN result IS NULL THEN tokens ELSE 0 END)), 0),
			sum((result->'attempt'->>'costUsd')::float8)
		FROM agent_runs WHERE project = $1 AND owner = $2`, owner).Scan(&s.Tokens, &s.CostUSD)
	return s, err
}

// LoadAttempts returns an owner's finished runs, by id.
func LoadAttempts(ctx context.Context, p *db.Project, owner string) (attempts map[string]*wire.Attempt, err error) {
	err = p.Row(ctx, "read the agent's runs", `
		SELECT json_object_agg(id, result->'attempt') FROM agent_runs WHERE project = $1 AND owner = $2 AND result IS NOT NULL`, owner).Scan(&attempts)
	return attempts, err
}
