package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

// repositoryRoutes serve the coding agents' door: a repository's project, its lessons file, and its conversations.
func (a *api) repositoryRoutes() {
	type locating struct{ Body client.Repository }
	global(a, "POST /v1/locate", "Find a repository's project", func(ctx context.Context, in *locating) (client.Located, error) {
		return a.service.Locate(ctx, in.Body)
	})
	route(a, "POST rename", "Rename a project", func(ctx context.Context, p *service.Project, in *sending[client.Move]) (client.Moved, error) {
		return p.Rename(ctx, orZero(in.Body))
	})
	route(a, "POST merge", "Merge a project into another", func(ctx context.Context, p *service.Project, in *sending[client.Move]) (client.Moved, error) {
		return p.Merge(ctx, orZero(in.Body))
	})
	route(a, "POST move-runs", "Move runs to other projects", func(ctx context.Context, p *service.Project, in *sending[client.RunMove]) (client.RunsMoved, error) {
		return p.MoveRuns(ctx, orZero(in.Body))
	})

	type sharing struct {
		InProject
		Body client.SharedLessons
	}

	route(a, "POST shared-lessons", "Follow a repository's lessons file", func(ctx context.Context, p *service.Project, in *sharing) (client.SharedLoaded, error) {
		return p.LoadSharedLessons(ctx, in.Body)
	})
	route(a, "POST shared-lessons/draft", "Say what a repository's lessons file should hold",
		func(ctx context.Context, p *service.Project, in *sharing) (client.SharedLessons, error) {
			return p.SharedLessons(ctx, in.Body)
		})

	route(a, "GET conversations", "List the latest conversations and tasks that asked for advice",
		func(ctx context.Context, p *service.Project, _ *InProject) (client.Page[client.Conversation], error) {
			return p.Conversations(ctx)
		})
	route(a, "GET conversations/{id}", "Say what a conversation was told, was denied and followed",
		func(ctx context.Context, p *service.Project, in *OnItem) (client.ConversationAdvice, error) {
			return p.ConversationAdvice(ctx, in.ID)
		})
}
