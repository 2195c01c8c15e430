package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// content is a reply that is not encoded as JSON.
type content struct {
	Type string `header:"Content-Type"`
	Body []byte
}

func (a *api) integrationRoutes() {
	send(a, "POST imported-patterns", "Add another tool's lessons as candidates", a.Lessons.Import)

	huma.Register(a, huma.Operation{Method: http.MethodGet, Path: projectPath + "snapshot", OperationID: "get-snapshot", Summary: "Get the hook's snapshot of lessons"},
		func(ctx context.Context, in *InProject) (*content, error) {
			project, err := a.Projects.Open(in.Project)
			reply := &content{Type: "application/octet-stream"}
			if err == nil {
				reply.Body, err = a.Advice.Snapshot(ctx, project)
			}
			return reply, problem(ctx, err)
		})

	type storing struct {
		InProject
		Body wire.Memory
	}

	route(a, "POST memories", "Store an agent's note", func(ctx context.Context, p *db.Project, in *storing) (wire.Memory, error) {
		return a.Notes.Remember(ctx, p, in.Body)
	})
	type querying struct {
		Listing
		AgentID   string `query:"agentId" doc:"Without it, only shared notes are listed."`
		Text      string `query:"text"`
		Namespace string `query:"namespace" enum:"private,shared"`
		ByMeaning bool   `query:"byMeaning" doc:"Add the notes that mean much the same as the text. The list is then one page, best first."`
	}

	route(a, "GET memories", "List notes", func(ctx context.Context, p *db.Project, in *querying) (wire.Page[wire.Memory], error) {
		return a.Notes.Memories(ctx, p, in.window(), wire.MemoryQuery{AgentID: in.AgentID, Text: in.Text, Namespace: in.Namespace, ByMeaning: in.ByMeaning})
	})
}
