package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// StoreReports stores each project's weekly report. One project's failure leaves the others' stored.
func (a *Activities) StoreReports(ctx context.Context) (stored int, err error) {
	defer heartbeat(ctx)()
	m, errMonitor := monitor.New(a.Settings)
	projects, errProjects := cycle.Projects(ctx, a.Store)
	if err := errors.Join(errMonitor, errProjects); err != nil {
		return 0, classify(ctx, err)
	}

	for _, project := range projects {
		db := a.Store.Project(project.Name)
		report, cause := m.Report(ctx, db, "weekly")
		if cause == nil {
			cause = monitor.SaveReport(ctx, db, report)
		}
		if cause != nil {
			err = errors.Join(err, fmt.Errorf("project %s: %w", project.Name, cause))
		} else {
			stored++
		}
	}

	return stored, classify(ctx, err)
}
