package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
)

// NightClaim says whether a firing of the nightly schedule goes ahead.
type NightClaim struct {
	Granted bool `json:"granted"`
	// ByHand marks a trigger from a person, which takes no date and ignores the minimum interval.
	ByHand bool   `json:"byHand"`
	Date   string `json:"date"`
}

// ClaimNight grants each local date to one firing. The date is today's and not the scheduled one,
// so that nights missed while the machine was off are caught up once.
func (a *Activities) ClaimNight(ctx context.Context, scheduled time.Time) (NightClaim, error) {
	nights, err := calendar.New(a.Settings.Schedule)
	if err != nil {
		return NightClaim{}, classify(ctx, err)
	}

	claim := NightClaim{Granted: true, ByHand: !nights.IsStart(scheduled), Date: nights.Date(time.Now())}
	if !claim.ByHand {
		claim.Granted, err = cycle.ClaimNight(ctx, a.Store, claim.Date, activity.GetInfo(ctx).WorkflowExecution.ID)
	}
	if err == nil && claim.Granted {
		err = routing.SweepStrayRoutes(ctx, a.Store)
	}

	// Anyone can claim a night, so its goals are permitted only once a day, when the schedule was due.
	isDue := !claim.ByHand && a.Settings.Schedule.Mode != "idle" && scheduled.Before(time.Now()) && nights.Date(scheduled) == claim.Date
	if err == nil && claim.Granted && isDue {
		err = access.Grant(ctx, a.Store, access.NightPermit, a.Settings.Schedule.MaxDuration)
	}
	return claim, classify(ctx, err)
}

// DueRequest asks for the next projects, by name, that have something to do.
type DueRequest struct {
	Idle   bool   `json:"idle,omitempty"`
	ByHand bool   `json:"byHand,omitempty"`
	After  string `json:"after,omitempty"`
	Limit  int    `json:"limit"`
}

// DueProjects lists them.
func (a *Activities) DueProjects(ctx context.Context, r DueRequest) ([]string, error) {
	query := cycle.DueQuery{Idle: r.Idle, After: r.After, Limit: r.Limit, RunDays: a.Settings.Retention.RunDays}
	if !r.Idle {
		query.Always = slices.Concat(a.projectsWithGoals(ctx), a.projectsToRehearse(ctx))
	}
	if !r.ByHand {
		query.MinInterval = a.Settings.Schedule.MinInterval
	}
	projects, err := cycle.Due(ctx, a.Store, query)
	return projects, classify(ctx, err)
}

// projectsWithGoals lists those that pursue the nightly goals.
func (a *Activities) projectsWithGoals(ctx context.Context) []string {
	if len(a.Settings.Plans.NightlyGoals) == 0 {
		return nil
	}
	return a.projectsInFile(ctx)
}

// projectsToRehearse lists those whose nights may rehearse lessons.
func (a *Activities) projectsToRehearse(ctx context.Context) []string {
	if !a.Settings.Runner.IsOn() || a.Settings.Rehearsal.Nightly == 0 {
		return nil
	}
	return a.projectsInFile(ctx)
}

// projectsInFile only logs a broken file, which must not cost every project its night.
func (a *Activities) projectsInFile(ctx context.Context) []string {
	all, err := workspace.Load(a.Settings.Plans.FileToRead())
	if err != nil {
		activity.GetLogger(ctx).Error("tonight's goals and rehearsals are left out", "error", err)
	}
	return model.SortedKeys(all)
}
