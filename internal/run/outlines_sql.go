package run

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// outlineRow is a row of run_outlines, for json_populate_recordset.
type outlineRow struct {
	ID           string         `json:"id"`
	Ordinal      int64          `json:"ordinal"`
	At           time.Time      `json:"at"`
	AgentType    string         `json:"agent_type"`
	TaskType     string         `json:"task_type"`
	TaskID       string         `json:"task_id"`
	Conversation string         `json:"conversation"`
	Task         string         `json:"task"`
	Outcome      wire.RunResult `json:"outcome"`
	Steps        int            `json:"steps"`
	FailedSteps  int            `json:"failed_steps"`
	Corrections  int            `json:"corrections"`
	Tokens       *float64       `json:"tokens"`
	ErrorIDs     []string       `json:"error_ids"`
}

const outlineColumns = `id, ordinal, at, agent_type, task_type, task_id, conversation, task, outcome, steps, failed_steps, corrections, tokens, error_ids`

func outlineRowOf(o model.Outline) outlineRow {
	// PostgreSQL has no year 0, which a run's own clock may give.
	at := o.Timestamp
	if at.Year() < 1 {
		at = time.Time{}
	}

	return outlineRow{
		ID: o.ID, Ordinal: o.Ordinal, At: at, AgentType: o.AgentType, TaskType: o.TaskType, TaskID: o.TaskID, Conversation: o.ConversationID,
		Task: o.Task, Outcome: o.Outcome, Steps: o.Steps, FailedSteps: o.FailedSteps, Corrections: o.Corrections, Tokens: o.Tokens,
		ErrorIDs: db.Column(o.Errors, func(hit model.ErrorHit) string { return model.ErrorID(hit.Signature) }),
	}
}

// SaveOutlines stores the outlines of runs and their errors, in place of earlier ones. Call it under the project's lock.
func SaveOutlines(ctx context.Context, p *db.Project, outlines []model.Outline) error {
	var runIDs []string
	var hits []model.ErrorHit
	for _, o := range outlines {
		for _, hit := range o.Errors {
			runIDs = append(runIDs, o.ID)
			hits = append(hits, hit)
		}
	}

	// Each id is looked up by itself. Given ANY, a planner whose statistics lack the project would read all its rows for each batch.
	err := p.Exec(ctx, "save outlines", `
		WITH errors AS (DELETE FROM run_errors WHERE ctid = ANY(ARRAY(
			SELECT e.ctid FROM unnest($2::text[]) AS old(id), LATERAL (SELECT ctid FROM run_errors WHERE project = $1 AND run_id = old.id OFFSET 0) e)))
		DELETE FROM run_outlines WHERE ctid = ANY(ARRAY(
			SELECT o.ctid FROM unnest($2::text[]) AS old(id), LATERAL (SELECT ctid FROM run_outlines WHERE project = $1 AND id = old.id OFFSET 0) o))`,
		db.Column(outlines, func(o model.Outline) string { return o.ID }))
	if err != nil {
		return err
	}

	type h = model.ErrorHit
	return p.Exec(ctx, "save outlines", `
		WITH outlines AS (
			INSERT INTO run_outlines (project, `+outlineColumns+`) SELECT $1, `+outlineColumns+` FROM json_populate_recordset(NULL::run_outlines, $2))
		INSERT INTO run_errors (project, run_id, error_id, ordinal, signature, command, finding, first_step, times, steps_lost)
		SELECT $1, * FROM unnest($3::text[], $4::text[], $5::bigint[], $6::text[], $7::text[], $8::bool[], $9::int[], $10::int[], $11::int[])`,
		db.Column(outlines, outlineRowOf), runIDs,
		db.Column(hits, func(h h) string { return model.ErrorID(h.Signature) }), db.Column(hits, func(h h) int64 { return h.Ordinal }),
		db.Column(hits, func(h h) string { return h.Signature }), db.Column(hits, func(h h) string { return h.Command }),
		db.Column(hits, func(h h) bool { return h.Finding }), db.Column(hits, func(h h) int { return h.FirstStep }),
		db.Column(hits, func(h h) int { return h.Times }), db.Column(hits, func(h h) int { return h.StepsLost }))
}

// Unoutlined is a run that a cycle has yet to take in, or to derive again.
type Unoutlined struct {
	ID string
	// Key changes when the record does.
	Key string
	// Size is that of the stored record.
	Size int
}

// unoutlinedRuns returns the latest of the runs whose outlines are missing or out of date, and counts all of them.
func unoutlinedRuns(ctx context.Context, p *db.Project, featureVersion, limit int) (latest []Unoutlined, total int, err error) {
	err = p.Row(ctx, "list the newest runs", `
		WITH latest AS (
			(SELECT id FROM experiences WHERE project = $1 AND state = 'new' ORDER BY seq DESC LIMIT $3)
			UNION (SELECT id FROM (SELECT id, ordinal FROM runs WHERE project = $1 AND version < $2 OFFSET 0) old ORDER BY ordinal DESC LIMIT $3))
		SELECT
			(SELECT json_agg(json_build_object('id', e.id, 'key', e.seq || '.' || e.revision, 'size', pg_column_size(e.body)) ORDER BY e.seq DESC)
				FROM latest, LATERAL (SELECT * FROM experiences WHERE project = $1 AND id = latest.id OFFSET 0) e),
			(SELECT count(*) FROM experiences WHERE project = $1 AND state = 'new') + (SELECT count(*) FROM runs WHERE project = $1 AND version < $2)`,
		featureVersion, limit).Scan(&latest, &total)
	return latest[:min(len(latest), limit)], total, err
}

// Bodies returns those of the runs that exist.
func Bodies(ctx context.Context, p *db.Project, ids []string) ([]Pending, error) {
	return db.Collect(ctx, p, "read the stored runs", pgx.RowToStructByPos[Pending], `
		SELECT e.id, e.revision, e.body FROM unnest($2::text[]) AS wanted(id),
			LATERAL (SELECT * FROM experiences WHERE project = $1 AND id = wanted.id OFFSET 0) e`, ids)
}

// listOutlines lists the runs that pass a filter. The fresh outlines count as stored, in place of any that are.
func listOutlines(ctx context.Context, p *db.Project, w db.Window, f wire.RunFilter, fresh []model.Outline) (wire.Page[wire.RunOutline], error) {
	var where db.Conditions
	freshIDs := where.Arg(db.Column(fresh, func(o model.Outline) string { return o.ID }))
	freshRows := where.Arg(db.Column(fresh, outlineRowOf))

	filterRuns(&where, f)
	if w.Cursor != "" {
		at, id, err := parseRunCursor(w.Cursor)
		if err != nil {
			return wire.Page[wire.RunOutline]{}, err
		}
		where.Add(`(at, id) < (%s, %s)`, at, id)
	}

	const listed = `SELECT id, at, agent_type, task_type, task_id, conversation, task, outcome, steps, failed_steps, corrections, tokens`
	latest := ` ORDER BY at DESC, id DESC LIMIT ` + strconv.Itoa(w.Limit+1)
	scan := func(row pgx.CollectableRow) (o wire.RunOutline, err error) {
		err = row.Scan(&o.ID, &o.Timestamp, &o.AgentType, &o.TaskType, &o.TaskID, &o.ConversationID, &o.Task, &o.Outcome, &o.Steps, &o.FailedSteps, &o.Corrections, &o.Tokens)
		return o, err
	}
	runs, err := db.Collect(ctx, p, "list the runs", scan, `
		(`+listed+` FROM run_outlines WHERE project = $1 AND id <> ALL(`+freshIDs+`::text[])`+where.SQL+latest+`)
		UNION ALL `+listed+` FROM json_populate_recordset(NULL::run_outlines, `+freshRows+`) WHERE true`+where.SQL+latest, where.Args...)

	page := wire.Page[wire.RunOutline]{Items: model.NotNil(runs[:min(len(runs), w.Limit)])}
	if len(runs) > w.Limit {
		last := runs[w.Limit-1]
		page.Next = strconv.FormatInt(last.Timestamp.UnixMicro(), 10) + "." + base64.RawURLEncoding.EncodeToString([]byte(last.ID))
	}
	return page, err
}

func parseRunCursor(cursor string) (at time.Time, id string, err error) {
	moment, encoded, found := strings.Cut(cursor, ".")
	micros, errMoment := strconv.ParseInt(moment, 10, 64)
	decoded, errID := base64.RawURLEncoding.DecodeString(encoded)

	at = time.UnixMicro(micros)
	id = string(decoded)
	isStorable := at.Year() >= 0 && at.Year() <= 10_000 && id == strings.ToValidUTF8(id, "") && !strings.Contains(id, "\x00")
	if !found || errMoment != nil || errID != nil || !isStorable {
		return at, "", model.Errorf(model.ErrInvalid, "cursor %q is not one that a list gave", cursor)
	}
	return at, id, nil
}

// Narrowing is a filter for another package's query about runs.
type Narrowing struct {
	filter wire.RunFilter
	fresh  []model.Outline
}

// AddTo makes the filter a condition on a column named id. A nil one adds nothing.
func (n *Narrowing) AddTo(where *db.Conditions) {
	if n == nil {
		return
	}

	inner := db.Conditions{Args: where.Args}
	fresh := inner.Arg(db.Column(n.fresh, outlineRowOf))
	filterRuns(&inner, n.filter)

	where.Args = inner.Args
	where.SQL += ` AND id IN (SELECT id FROM run_outlines WHERE project = $1` + inner.SQL +
		` UNION ALL SELECT id FROM json_populate_recordset(NULL::run_outlines, ` + fresh + `) WHERE true` + inner.SQL + `)`
}

func filterRuns(c *db.Conditions, f wire.RunFilter) {
	c.AddIfSet(`agent_type = %s`, f.AgentType)
	c.AddIfSet(`task_type = %s`, f.TaskType)
	c.AddIfSet(`task_id = %s`, f.TaskID)
	c.AddIfSet(`conversation = %s`, f.ConversationID)
	c.AddIfSet(`outcome = %s`, string(f.Outcome))
	c.AddIfSet(`%s = ANY(error_ids)`, f.ErrorID)
	c.AddIfSet(`id IN (SELECT run_id FROM observations WHERE project = $1 AND pattern_id = %s AND served)`, f.Given)
	c.AddIfSet(`id IN (SELECT run_id FROM observations WHERE project = $1 AND pattern_id = %s AND NOT served)`, f.Withheld)

	switch f.With {
	case "errors":
		c.Add(`(failed_steps > 0 OR error_ids <> '{}')`)
	case "corrections":
		c.Add(`corrections > 0`)
	}

	if !f.From.IsZero() {
		c.Add(`at >= %s`, f.From)
	}
	if !f.Until.IsZero() {
		c.Add(`at < %s`, f.Until)
	}
}

// Kinds returns the agent types and the task types that the project's runs have had.
func Kinds(ctx context.Context, p *db.Project) (agentTypes, taskTypes []string, err error) {
	err = p.Row(ctx, "read run kinds", `
		WITH named(field, name) AS (
			SELECT field, spelling FROM spellings WHERE project = $1
			UNION SELECT 'agentType', agent_type FROM tallies WHERE project = $1
			UNION SELECT 'taskType', task_type FROM tallies WHERE project = $1)
		SELECT array_agg(name ORDER BY name) FILTER (WHERE field = 'agentType'), array_agg(name ORDER BY name) FILTER (WHERE field = 'taskType')
		FROM named WHERE name <> ''`).Scan(&agentTypes, &taskTypes)
	return agentTypes, taskTypes, err
}

// FirstSteps returns, by run id, the step in which each of the runs first hit an error.
func FirstSteps(ctx context.Context, p *db.Project, errorID string, runIDs []string) (steps map[string]int, err error) {
	err = p.Row(ctx, "read first steps", `SELECT json_object_agg(run_id, first_step) FROM run_errors WHERE project = $1 AND error_id = $2 AND run_id = ANY($3)`,
		errorID, runIDs).Scan(&steps)
	return steps, err
}

// ErrorsOfOtherRuns returns those of the errors that some run other than the given one has had.
func ErrorsOfOtherRuns(ctx context.Context, p *db.Project, runID string, errorIDs []string) ([]string, error) {
	return db.Collect(ctx, p, "read errors of other runs", pgx.RowTo[string], `
		SELECT id FROM unnest($3::text[]) AS asked(id)
		WHERE EXISTS (SELECT FROM run_errors WHERE project = $1 AND error_id = asked.id AND run_id <> $2 LIMIT 1 OFFSET 0)`, runID, errorIDs)
}
