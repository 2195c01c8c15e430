package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
)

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
