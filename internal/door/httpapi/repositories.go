package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

// repositoryRoutes serve the coding agents' door: a repository's project, its lessons file, and its conversations.
func (a *api) repositoryRoutes() {
	type locating struct{ Body wire.Repository }
	global(a, "POST /v1/locate", "Find a repository's project", func(ctx context.Context, in *locating) (wire.Located, error) {
		return a.service.Locate(ctx, in.Body)
	})
	route(a, "POST rename", "Rename a project", func(ctx context.Context, p *service.Project, in *sending[wire.Move]) (wire.Moved, error) {
		return p.Rename(ctx, orZero(in.Body))
	})
	route(a, "POST merge", "Merge a project into another", func(ctx context.Context, p *service.Project, in *sending[wire.Move]) (wire.Moved, error) {
		return p.Merge(ctx, orZero(in.Body))
	})
	route(a, "POST move-runs", "Move runs to other projects", func(ctx context.Context, p *service.Project, in *sending[wire.RunMove]) (wire.RunsMoved, error) {
		return p.MoveRuns(ctx, orZero(in.Body))
	})

	type sharing struct {
		InProject
		Body wire.SharedLessons
	}

	route(a, "POST shared-lessons", "Follow a repository's lessons file", func(ctx context.Context, p *service.Project, in *sharing) (wire.SharedLoaded, error) {
		return p.LoadSharedLessons(ctx, in.Body)
	})
	route(a, "POST shared-lessons/draft", "Say what a repository's lessons file should hold",
		func(ctx context.Context, p *service.Project, in *sharing) (wire.SharedLessons, error) {
			return p.SharedLessons(ctx, in.Body)
		})

	route(a, "GET conversations", "List the latest conversations and tasks that asked for advice",
		func(ctx context.Context, p *service.Project, _ *InProject) (wire.Page[wire.Conversation], error) {
			return p.Conversations(ctx)
		})
	route(a, "GET conversations/{id}", "Say what a conversation was told, was denied and followed",
		func(ctx context.Context, p *service.Project, in *OnItem) (wire.ConversationAdvice, error) {
			return p.ConversationAdvice(ctx, in.ID)
		})
}
