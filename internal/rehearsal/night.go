package rehearsal

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

// projectsToRehearse lists those whose nights may rehearse lessons.
func (wk *Worker) projectsToRehearse() []string {
	if !wk.Settings.Runner.IsOn() || wk.Settings.Rehearsal.Nightly == 0 {
		return nil
	}
	return wk.runner.Projects()
}

// retryAfter is how long the nights pass over a lesson whose rehearsal ended without evidence.
const retryAfter = 7 * 24 * time.Hour

// OpenNightlyRehearsal lists the next rehearsal of a night that has had some already, and returns its id. That is empty if there is none to do.
func (wk *Worker) OpenNightlyRehearsal(ctx context.Context, projectName string, done int) (id string, err error) {
	if done >= wk.Settings.Rehearsal.Nightly || !slices.Contains(wk.projectsToRehearse(), projectName) {
		return "", nil
	}

	if err := wk.RequirePermit(ctx, access.NightPermit); err != nil {
		return "", err
	}

	project := wk.Pool.Project(projectName)
	lessons, err := lesson.All(ctx, project, wire.Trial)
	if err != nil {
		return "", err
	}

	latest, err := latestRehearsals(ctx, project, time.Now().Add(-retryAfter))
	if err != nil {
		return "", err
	}

	// A rehearsal that was stopped halfway comes first, since it is partly paid for.
	lessons = mostValuable(lifecycle.WithoutHazards(lessons), agents.Headless(wk.Settings.Runner).Type)
	begun := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == wire.RehearsalStopped })
	untried := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == "" })

	for _, lesson := range slices.Concat(begun, untried) {
		id, opened, err := open(ctx, project, uuid.Must(uuid.NewV7()).String(), wire.RehearsalRequest{PatternID: lesson.ID}, lesson.Description)
		if err != nil || opened {
			return id, err
		}
	}
	return "", nil
}
