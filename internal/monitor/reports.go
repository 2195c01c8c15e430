package monitor

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/cycle"
)

// StoreReports stores each project's weekly report. One project's failure leaves the others' stored.
func (s *Service) StoreReports(ctx context.Context) (stored int, err error) {
	projects, err := cycle.Projects(ctx, s.Pool)
	if err != nil {
		return 0, err
	}

	for _, project := range projects {
		p := s.Pool.Project(project.Name)
		report, cause := s.Report(ctx, p, "weekly")
		if cause == nil {
			cause = saveReport(ctx, p, report)
		}
		if cause != nil {
			err = errors.Join(err, fmt.Errorf("project %s: %w", project.Name, cause))
		} else {
			stored++
		}
	}

	return stored, err
}
