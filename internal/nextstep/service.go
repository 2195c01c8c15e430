package nextstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const defaultSuggestions = 5

// Register adds the feature to the core.
func Register(c *core.Core) {
	c.AddTables(Tables, qvalue.Tables)
	c.Phases.BeforeReplay = append(c.Phases.BeforeReplay, markSurprise)
	c.Phases.AfterReplay = append(c.Phases.AfterReplay, trainTables, trainNetworks)
}

// Rank ranks what earlier runs did from where a run is now.
func Rank(ctx context.Context, p *db.Project, r wire.NextStepRequest) (wire.Page[wire.QValue], error) {
	record, err := capture.Encode(wire.Experience{AgentType: cmp.Or(r.AgentType, "any"), TaskType: r.TaskType, Execution: wire.Execution{Input: r.Input}, Steps: r.Steps})
	if err != nil {
		return wire.Page[wire.QValue]{}, err
	}

	// Parsed as a stored run is, so that writer and reader have one state.
	parsed, err := capture.Parse(record, time.Now())
	if err != nil {
		return wire.Page[wire.QValue]{}, model.Errorf(model.ErrInvalid, "%w", err)
	}

	run := feature.Derive(&parsed.Record)
	_, state := Walk(run)
	algorithm := cmp.Or(r.Algorithm, Default)

	values, errValues := qvalue.At(ctx, p, []string{state}, tableOf(algorithm))
	network, errNetwork := stepNetwork(ctx, p, algorithm)
	ranked := Advise(algorithm, run, values, network)
	return db.Whole(ranked[:min(len(ranked), cmp.Or(r.K, defaultSuggestions))], errors.Join(errValues, errNetwork))
}

// markSurprise marks the runs that the learned values did not foresee, which replay then prefers.
func markSurprise(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	values, err := qvalue.At(ctx, cp.Project, States(m.Runs), Scout)
	if err == nil {
		MarkSurprise(m.Runs, values)
	}
	return err
}

func trainTables(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	values, err := qvalue.At(ctx, cp.Project, States(m.Replayed), model.SortedKeys(Learners)...)
	if err != nil {
		return err
	}

	trained := Train(m.Replayed, cp.Mined, values)
	cp.Write(func(tx *db.Project) error {
		changed, err := qvalue.Save(ctx, tx, trained, false)
		cp.Counts["qValues"] += changed
		return err
	})
	return nil
}

func trainNetworks(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	if !hasSteps(m.Runs, cp.Mined) {
		return nil
	}

	networks, err := TrainNetworks(ctx, m.Runs, m.Random)
	if err != nil {
		return fmt.Errorf("train the networks of next steps: %w", err)
	}

	cp.Counts["networks"] += len(networks)
	cp.Write(func(tx *db.Project) error { return saveStepNetworks(ctx, tx, networks) })
	return nil
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "step_networks", Forgotten: table.WithAnyRun,
		OfAgent: `true`, IsRemade: true,
		Expires: table.Expiry{After: table.RunDays, Since: "trained_at"},
	},
}
