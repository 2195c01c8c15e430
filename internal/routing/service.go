package routing

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

// Service chooses agent types for tasks.
type Service struct {
	*core.Core
}

// Register adds the feature to the core.
func Register(c *core.Core) *Service {
	s := &Service{c}
	c.AddTables(Tables, qvalue.Tables)
	c.Intake.OnStored = append(c.Intake.OnStored, settleAtOnce)
	c.Phases.OnDigest = append(c.Phases.OnDigest, settle)
	c.Phases.AfterMining = append(c.Phases.AfterMining, learnFromHistory)
	c.Phases.OnNight = append(c.Phases.OnNight, sweepStrayRoutes)
	c.Monitor.OnHealth = append(c.Monitor.OnHealth, func(ctx context.Context, p *db.Project, health *wire.LoopHealth) (err error) {
		health.Routing, err = loadView(ctx, p)
		return err
	})
	return s
}

// Route chooses an agent type for a task, and stores the decision.
func (s *Service) Route(ctx context.Context, p *db.Project, r wire.RouteRequest) (wire.Route, error) {
	values, errValues := qvalue.All(ctx, p, qvalue.OfRouting...)
	profiles, errProfiles := cycle.Profiles(ctx, p)
	graph, errGraph := loadHandOffs(ctx, p)
	if err := errors.Join(errValues, errProfiles, errGraph); err != nil {
		return wire.Route{}, err
	}

	fleet := transfer.NewFleet(profiles, nil)
	candidates := capture.CleanList(r.Candidates)
	if len(r.Candidates) == 0 {
		candidates = fleet.Active
		for _, v := range values {
			// An agent that only history knows may be long gone.
			if v.Algorithm == qvalue.Rewards || v.Algorithm == qvalue.Costs {
				candidates = append(candidates, v.Action)
			}
		}
	}

	if len(candidates) == 0 {
		return wire.Route{}, model.Errorf(model.ErrInvalid, "candidates: name the agent types to choose from, or register some")
	}
	question := Question{
		TaskType: capture.CleanID(r.TaskType), Fits: map[string]float64{}, Values: values, Critical: graph.Critical,
		CostWeight: *cmp.Or(r.CostWeight, &s.Settings.Routing.CostWeight), Exploration: s.Settings.Routing.Exploration,
	}

	_, attributes := feature.Input(capture.CleanObject(r.Input))
	for _, agent := range candidates {
		question.Fits[agent] = fleet.Fit(agent, question.TaskType, attributes)
	}

	// A cryptographic generator, so that no agent can foresee or steer the exploration.
	var seed [32]byte
	if _, err := cryptorand.Read(seed[:]); err != nil {
		return wire.Route{}, err
	}

	route := decide(question, rand.New(rand.NewChaCha8(seed)))
	route.RouteID = uuid.Must(uuid.NewV7()).String()
	route.CreatedAt = time.Now().UTC()
	return route, saveRoute(ctx, p, route)
}

// settleAtOnce gives routes the outcomes of the runs that quote them, without waiting for a cycle. If it fails, N1 does it.
func settleAtOnce(ctx context.Context, p *db.Project, stored []*model.Record) error {
	var routed []*model.Run
	for _, record := range stored {
		if record.RouteID != "" {
			routed = append(routed, feature.Derive(record))
		}
	}
	return settle(ctx, p, routed)
}

// learnFromHistory finds which agents hand work to which, and how well each has done without being routed.
func learnFromHistory(ctx context.Context, cp *cycle.Checkpoint, m cycle.Material) error {
	handOffs := HandOffs(m.Runs)
	past := fromHistory(m.Runs)

	cp.Write(func(tx *db.Project) error {
		return errors.Join(saveHandOffs(ctx, tx, handOffs), saveRouteHistory(ctx, tx, past))
	})
	return nil
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "routes", Forgotten: `t.run_id = ANY(f.runs) OR ` + table.HasText,
		OfAgent: `$2 IN (agent_type, ran_by)`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
}
