package httpapi

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

type health struct {
	Status string `json:"status"`
}

func (a *api) systemRoutes() {
	global(a, "GET /healthz", "The process is alive", func(context.Context, *struct{}) (health, error) { return health{"alive"}, nil })
	global(a, "GET /readyz", "A cycle could run", func(ctx context.Context, _ *struct{}) (health, error) { return health{"ready"}, a.Monitor.Ready(ctx) })
	global(a, "GET /v1/projects", "List projects", func(ctx context.Context, _ *struct{}) (wire.Page[wire.Project], error) {
		return a.Projects.List(ctx)
	})
}

func (a *api) projectRoutes() {
	type forAgent struct {
		InProject
		AgentType string `query:"agentType"`
	}

	route(a, "GET status", "Say where learning stands", func(ctx context.Context, p *db.Project, in *forAgent) (wire.LearningStatus, error) {
		return a.Cycles.Status(ctx, p, in.AgentType)
	})
	type switching struct {
		InProject
		Body wire.Switch
	}

	route(a, "POST learning", "Turn learning on or off", func(ctx context.Context, p *db.Project, in *switching) (wire.LearningStatus, error) {
		return a.Cycles.Switch(ctx, p, in.Body)
	})
	send(a, "POST reset", "Delete a project's data", a.Projects.Reset)
	route(a, "POST import", "Restore an export", func(ctx context.Context, p *db.Project, in *Raw) (wire.Receipt, error) {
		body, err := in.reader()
		if err != nil {
			return wire.Receipt{}, err
		}
		return a.Projects.Restore(ctx, p, body)
	})
	huma.Register(a, huma.Operation{Method: http.MethodGet, Path: projectPath + "export", OperationID: "get-export", Summary: "Export a project whole"}, a.export)

	type registering struct {
		OnItem
		Body wire.Profile
	}

	route(a, "PUT agents/{id}", "Register an agent", func(ctx context.Context, p *db.Project, in *registering) (wire.Agent, error) {
		return cycle.Register(ctx, p, in.ID, in.Body)
	})
	amend(a, "POST agents/{id}/busy", "Mark an agent busy", a.Cycles.MarkBusy)
	item(a, "POST agents/{id}/idle", "Mark an agent idle", cycle.MarkIdle)
	list(a, "GET agents", "List agents", cycle.Agents)
}

func (a *api) export(ctx context.Context, in *InProject) (*huma.StreamResponse, error) {
	project, err := a.Projects.Open(in.Project)
	if err != nil {
		return nil, problem(ctx, err)
	}

	return &huma.StreamResponse{Body: func(stream huma.Context) {
		stream.SetHeader("Content-Type", "application/json")
		if err := a.Projects.Export(ctx, project, stream.BodyWriter()); err != nil {
			slog.Error("an export broke off", "project", in.Project, "error", err)
			// The status has been sent. Breaking the connection is the only way left to tell the client.
			panic(http.ErrAbortHandler)
		}
	}}, nil
}

func (a *api) accessRoutes() {
	send(a, "POST tokens", "Make a token", access.CreateToken)
	list(a, "GET tokens", "List tokens", access.Tokens)
	item(a, "POST tokens/{id}/revoke", "Revoke a token", access.RevokeToken)
	list(a, "GET audit", "List who changed or ran what", access.Audit)
	send(a, "POST forget", "Delete a text, a run or a task, and what was derived from it", a.Projects.Forget)
}
