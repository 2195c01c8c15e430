package store

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Permit names work that runs commands and has no row of its own to show who asked for it.
type Permit string

// NightPermit is for the nightly goals and rehearsals of every project.
const NightPermit Permit = "night"

// ValidationPermit is for a lesson's sandbox validation.
func ValidationPermit(project, lessonID string) Permit {
	return Permit(model.Hash("validation", project, lessonID))
}

// SearchPermit is for a search of a project's history for scenarios.
func SearchPermit(project string) Permit { return Permit(model.Hash("scenarios", project)) }

// Grant gives a permit for some time. A time of 0 takes it back.
func (s *Store) Grant(ctx context.Context, permit Permit, lasts time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		WITH expired AS (DELETE FROM permits WHERE expires_at < now() AND subject <> $1)
		INSERT INTO permits VALUES ($1, now() + $2::interval) ON CONFLICT (subject) DO UPDATE SET expires_at = excluded.expires_at`, permit, lasts)
	return err
}

// IsGranted reports whether a permit holds.
func (s *Store) IsGranted(ctx context.Context, permit Permit) (isGranted bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM permits WHERE subject = $1 AND expires_at > now())`, permit).Scan(&isGranted)
	return isGranted, err
}
