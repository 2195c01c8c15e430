package service

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

// maxQValues is how many values one request may set.
const maxQValues = 1000

// Route chooses an agent type for a task, and stores the decision.
func (p *Project) Route(ctx context.Context, r wire.RouteRequest) (wire.Route, error) {
	values, errValues := qvalue.All(ctx, p.db, routing.Algorithms...)
	profiles, errProfiles := cycle.Profiles(ctx, p.db)
	graph, errGraph := routing.LoadHandOffs(ctx, p.db)
	if err := errors.Join(errValues, errProfiles, errGraph); err != nil {
		return wire.Route{}, err
	}

	fleet := transfer.NewFleet(profiles, nil)
	candidates := capture.CleanList(r.Candidates)
	if len(r.Candidates) == 0 {
		candidates = fleet.Active
		for _, v := range values {
			// An agent that only history knows may be long gone.
			if v.Algorithm == routing.Rewards || v.Algorithm == routing.Costs {
				candidates = append(candidates, v.Action)
			}
		}
	}

	if len(candidates) == 0 {
		return wire.Route{}, model.Errorf(model.ErrInvalid, "candidates: name the agent types to choose from, or register some")
	}
	question := routing.Question{
		TaskType: capture.CleanID(r.TaskType), Fits: map[string]float64{}, Values: values, Critical: graph.Critical,
		CostWeight: *cmp.Or(r.CostWeight, &p.settings.Routing.CostWeight), Exploration: p.settings.Routing.Exploration,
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

	route := routing.Decide(question, rand.New(rand.NewChaCha8(seed)))
	route.RouteID = uuid.Must(uuid.NewV7()).String()
	route.CreatedAt = time.Now().UTC()
	return route, routing.SaveRoute(ctx, p.db, route)
}

// settleRoute passes an amended run's outcome to the route that it quotes.
func (p *Project) settleRoute(ctx context.Context, body json.RawMessage) error {
	experience, err := capture.Read(body)
	if err != nil {
		return err
	}
	return routing.Settle(ctx, p.db, []*model.Run{feature.Derive(&experience)})
}

// Routes lists decisions with their outcomes.
func (p *Project) Routes(ctx context.Context, w Window) (wire.Page[wire.Route], error) {
	return routing.List(ctx, p.db, w)
}

// NextSteps ranks what earlier runs did from where a run is now.
func (p *Project) NextSteps(ctx context.Context, r wire.NextStepRequest) (wire.Page[wire.QValue], error) {
	record, err := capture.Encode(wire.Experience{AgentType: cmp.Or(r.AgentType, "any"), TaskType: r.TaskType, Execution: wire.Execution{Input: r.Input}, Steps: r.Steps})
	if err != nil {
		return wire.Page[wire.QValue]{}, err
	}

	// Parsed as a stored run is, so that writer and reader have one state.
	parsed, err := capture.Parse(record, time.Now())
	if err != nil {
		return wire.Page[wire.QValue]{}, model.Errorf(model.ErrInvalid, "%w", err)
	}

	run := feature.Derive(&parsed.Experience)
	_, state := nextstep.Walk(run)
	algorithm := cmp.Or(r.Algorithm, nextstep.Default)

	values, errValues := qvalue.At(ctx, p.db, []string{state}, nextstep.TableOf(algorithm))
	network, errNetwork := nextstep.StepNetwork(ctx, p.db, algorithm)
	ranked := nextstep.Advise(algorithm, run, values, network)
	return whole(ranked[:min(len(ranked), cmp.Or(r.K, defaultAdvice))], errors.Join(errValues, errNetwork))
}

// QValues lists Q-values.
func (p *Project) QValues(ctx context.Context, w Window, f wire.QFilter) (wire.Page[wire.QValue], error) {
	return qvalue.List(ctx, p.db, w, f)
}

// TopActions lists the highest Q-values.
func (p *Project) TopActions(ctx context.Context, limit int, f wire.QFilter) (wire.Page[wire.QValue], error) {
	return whole(qvalue.TopActions(ctx, p.db, limit, f))
}

// SetQValues stores values. With keepSeasoned, as for an import, it leaves a stored value that has as many visits.
func (p *Project) SetQValues(ctx context.Context, values []wire.QValue, keepSeasoned bool) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	if len(values) > maxQValues {
		return receipt, model.Errorf(model.ErrTooLarge, "a request may have at most %d Q-values", maxQValues)
	}

	for i := range values {
		capture.CleanAll(&values[i].Algorithm, &values[i].Agent, &values[i].State, &values[i].Action)
	}
	err := p.db.Locked(ctx, func(tx *db.Project, _ *db.Progress) (err error) {
		receipt.Accepted, err = qvalue.Save(ctx, tx, values, keepSeasoned)
		return err
	})
	receipt.Duplicates = len(values) - receipt.Accepted
	return receipt, err
}
