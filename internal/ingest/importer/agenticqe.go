package importer

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// qeRow is a row as text. Version 3 adds columns lazily, so any may be absent.
type qeRow map[string]string

// qeTables are the tables of agentic-qe's memory.db, versions 2 and 3, that are imported.
var qeTables = map[string]func(qeRow) Item{
	"captured_experiences": qeCaptured, "learning_experiences": qeLearned,
	"patterns": qePattern, "synthesized_patterns": qePattern, "qe_patterns": qePattern,
	"goap_actions": qeAction, "goap_goals": qeGoal, "q_values": qeValue, "rl_q_values": qeValue,
}

func readQE(db *sql.DB, yield func(Item) bool) error {
	var tables, leftOut []string
	err := eachRow(db, `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE '%fts%' ORDER BY name`,
		func(r qeRow) bool { tables = append(tables, r["name"]); return true })
	if err == nil && !model.Overlap(tables, model.SortedKeys(qeTables)) {
		return errors.New("unknown format: it has none of agentic-qe's tables, nor opencode's")
	}

	for _, table := range tables {
		rows, more := 0, true
		err = errors.Join(err, eachRow(db, `SELECT * FROM "`+strings.ReplaceAll(table, `"`, `""`)+`"`, func(r qeRow) bool {
			if rows++; qeTables[table] != nil {
				r["table"] = table
				item := qeTables[table](r)
				item.Line = rows
				if item.Err != nil {
					item.Err = fmt.Errorf("table %s: %w", table, item.Err)
				}
				more = yield(item)
			}
			return more
		}))

		if !more {
			return nil
		} else if rows > 0 && qeTables[table] == nil {
			leftOut = append(leftOut, fmt.Sprintf("%s (%d)", table, rows))
		}
	}

	if len(leftOut) > 0 && err == nil {
		yield(Item{LeftOut: "the tables " + strings.Join(leftOut, ", ")})
	}
	return err
}

func eachRow(db *sql.DB, query string, each func(qeRow) bool) error {
	rows, err := db.QueryContext(context.Background(), query)
	if err != nil {
		return err
	}
	defer rows.Close()

	names, err := rows.Columns()
	values := make([]sql.NullString, len(names))
	targets := make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}

	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err != nil {
			break
		}
		row := qeRow{}
		for i, name := range names {
			row[name] = values[i].String
		}

		if !each(row) {
			break
		}
	}

	return errors.Join(err, rows.Err())
}

// json returns a column's JSON value, else its text, and nil if it is empty.
func (r qeRow) json(column string) any {
	if wrapped, err := capture.Decode([]byte(`{"value":` + cmp.Or(r[column], "null") + "}")); err == nil {
		return wrapped["value"]
	}
	return r[column]
}

func (r qeRow) list(column string) (texts []string) {
	items, _ := r.json(column).([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func qeCaptured(r qeRow) Item {
	if _, version2 := r["execution"]; version2 {
		return tidied(map[string]any{
			"id": r["id"], "agentId": r["agent_id"], "agentType": r["agent_type"], "taskType": r["task_type"], "timestamp": r["created_at"],
			"execution": r.json("execution"), "context": r.json("context"), "outcome": r.json("outcome"),
		})
	}
	return tidied(map[string]any{
		"id": r["id"], "agentType": r["agent"], "taskType": r["domain"], "timestamp": cmp.Or(r["started_at"], r["completed_at"]),
		"execution": map[string]any{"input": r["task"], "success": r["success"], "duration": r["duration_ms"], "output": r.json("steps_json")},
		"context":   map[string]any{"errors_encountered": r["error"]}, "outcome": map[string]any{"quality_score": r["quality"]},
	})
}

// qeLearned reads a step of reinforcement learning as a run that succeeded if its reward was positive.
func qeLearned(r qeRow) Item {
	decisions := []any{r["action"]}
	if action, ok := r.json("action").(map[string]any); ok {
		decisions = nil
		for _, key := range model.SortedKeys(action) {
			decisions = append(decisions, fmt.Sprint(key, ":", action[key]))
		}
	}

	execution := map[string]any{"input": r.json("state"), "output": map[string]any{"reward": r.json("reward")}}
	if r["reward"] != "" {
		execution["success"] = r["reward"][0] != '-' && strings.Trim(r["reward"], "0.") != ""
	}

	when := cmp.Or(r["timestamp"], r["created_at"])
	return tidied(map[string]any{
		// The row's own id is only a counter.
		"id": "aqe-" + model.Hash(r["id"], r["agent_id"], when), "agentId": r["agent_id"], "agentType": strings.TrimRight(strings.TrimRight(r["agent_id"], "0123456789"), "-"),
		"taskType": r["task_type"], "taskId": r["task_id"], "timestamp": when, "execution": execution, "context": map[string]any{"decisions_made": decisions},
	})
}

func qePattern(r qeRow) Item {
	const maxActions, maxDescription = 10, 1900
	p := wire.ImportedPattern{SourceID: model.Hash(r["table"], r["id"]), NewPattern: wire.NewPattern{
		Description: redact.Shorten(cmp.Or(r["description"], r["pattern"]), maxDescription), Actions: r.list("actions"),
		AgentTypes: append(r.list("agent_types"), r["agent_id"]), TaskTypes: append(r.list("task_types"), r["qe_domain"]),
	}}

	if len(p.Actions) == 0 {
		p.Actions = []string{redact.Shorten(cmp.Or(r["name"], r["pattern"], r["description"]), maxDescription)}
	}
	p.Actions = p.Actions[:min(len(p.Actions), maxActions)]
	return Item{Pattern: &p}
}

// facts reads an object of facts or, as version 2 may have it, a list of those that are true.
func (r qeRow) facts(column string) (facts wire.Facts, err error) {
	if _, isList := r.json(column).([]any); !isList {
		err = json.Unmarshal([]byte(cmp.Or(r[column], "{}")), &facts)
		return facts, err
	}

	facts = wire.Facts{}
	for _, name := range r.list(column) {
		facts[name] = true
	}
	return facts, nil
}

// qePrefix keeps its names apart from the built-in ones, which mean much the same but speak of other facts.
const qePrefix = "aqe-"

func qeAction(r qeRow) Item {
	a := wire.Action{ID: qePrefix + cmp.Or(r["name"], r["id"]), Description: r["description"], Category: r["category"], AgentType: r["agent_type"]}
	preconditions, errPreconditions := r.facts("preconditions")
	effects, errEffects := r.facts("effects")
	cost, errCost := strconv.ParseFloat(cmp.Or(r["cost"], "1"), 64)
	duration, errDuration := strconv.ParseFloat(cmp.Or(r["estimated_duration_ms"], r["duration_estimate"], "0"), 64)
	a.Preconditions = preconditions
	a.Effects = effects
	a.Cost = &cost
	a.Duration = duration
	return Item{Library: &wire.Library{Actions: []wire.Action{a}}, Err: errors.Join(errPreconditions, errEffects, errCost, errDuration)}
}

func qeGoal(r qeRow) Item {
	conditions, err := r.facts("conditions")
	goal := wire.Goal{Name: qePrefix + cmp.Or(r["name"], r["id"]), Description: r["description"], Conditions: conditions}
	return Item{Library: &wire.Library{Goals: []wire.Goal{goal}}, Err: err}
}
