package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

// content is a reply that is not encoded as JSON.
type content struct {
	Type string `header:"Content-Type"`
	Body []byte
}

func (a *api) integrationRoutes() {
	route(a, "POST imported-patterns", "Add another tool's lessons as candidates",
		func(ctx context.Context, p *service.Project, in *sending[[]wire.ImportedPattern]) (wire.Receipt, error) {
			return p.ImportPatterns(ctx, orZero(in.Body))
		})

	huma.Register(a, huma.Operation{Method: http.MethodGet, Path: projectPath + "snapshot", OperationID: "get-snapshot", Summary: "Get the hook's snapshot of lessons"},
		func(ctx context.Context, in *InProject) (*content, error) {
			project, err := a.service.Project(in.Project)
			reply := &content{Type: "application/octet-stream"}
			if err == nil {
				reply.Body, err = project.Snapshot(ctx)
			}
			return reply, problem(ctx, err)
		})

	type storing struct {
		InProject
		Body wire.Memory
	}

	route(a, "POST memories", "Store an agent's note", func(ctx context.Context, p *service.Project, in *storing) (wire.Memory, error) {
		return p.Remember(ctx, in.Body)
	})
	type querying struct {
		Listing
		AgentID   string `query:"agentId" doc:"Without it, only shared notes are listed."`
		Text      string `query:"text"`
		Namespace string `query:"namespace" enum:"private,shared"`
		ByMeaning bool   `query:"byMeaning" doc:"Add the notes that mean much the same as the text. The list is then one page, best first."`
	}

	route(a, "GET memories", "List notes", func(ctx context.Context, p *service.Project, in *querying) (wire.Page[wire.Memory], error) {
		return p.Memories(ctx, in.window(), wire.MemoryQuery{AgentID: in.AgentID, Text: in.Text, Namespace: in.Namespace, ByMeaning: in.ByMeaning})
	})
}
