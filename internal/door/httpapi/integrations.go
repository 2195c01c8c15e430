package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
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

// repositoryRoutes serve the coding agents' door: a repository's project, its lessons file, and its conversations.
func (a *api) repositoryRoutes() {
	type locating struct{ Body wire.Repository }
	global(a, "POST /v1/locate", "Find a repository's project", func(ctx context.Context, in *locating) (wire.Located, error) {
		return a.Projects.Locate(ctx, in.Body)
	})
	send(a, "POST rename", "Rename a project", a.Projects.Rename)
	send(a, "POST merge", "Merge a project into another", a.Projects.Merge)
	send(a, "POST move-runs", "Move runs to other projects", a.Projects.MoveRuns)

	type sharing struct {
		InProject
		Body wire.SharedLessons
	}

	route(a, "POST shared-lessons", "Follow a repository's lessons file", func(ctx context.Context, p *db.Project, in *sharing) (wire.SharedLoaded, error) {
		return a.Lessons.LoadSharedLessons(ctx, p, in.Body)
	})
	route(a, "POST shared-lessons/draft", "Say what a repository's lessons file should hold",
		func(ctx context.Context, p *db.Project, in *sharing) (wire.SharedLessons, error) {
			return a.Lessons.SharedLessons(ctx, p, in.Body)
		})

	get(a, "GET conversations", "List the latest conversations and tasks that asked for advice", serving.Conversations)
	item(a, "GET conversations/{id}", "Say what a conversation was told, was denied and followed", serving.ConversationAdvice)
}
