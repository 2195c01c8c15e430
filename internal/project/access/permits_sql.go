package access

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Permit shows that Nightlearn itself asked for some work that runs commands.
//
// Whoever can use Temporal can have any activity called with any arguments. Where other accounts can, such an activity
// first looks in the database, which they cannot reach, for a permit or for the work's own row.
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
func Grant(ctx context.Context, pool *db.Pool, permit Permit, lasts time.Duration) error {
	return pool.Exec(ctx, "save the permit", `
		WITH expired AS (DELETE FROM permits WHERE expires_at < now() AND subject <> $1)
		INSERT INTO permits VALUES ($1, now() + $2::interval) ON CONFLICT (subject) DO UPDATE SET expires_at = excluded.expires_at`, permit, lasts)
}

// IsGranted reports whether a permit holds.
func IsGranted(ctx context.Context, pool *db.Pool, permit Permit) (isGranted bool, err error) {
	err = pool.Row(ctx, "look for the permit", `SELECT EXISTS (SELECT FROM permits WHERE subject = $1 AND expires_at > now())`, permit).Scan(&isGranted)
	return isGranted, err
}

// ErrNotPermitted refuses work that has no permit.
var ErrNotPermitted = model.Errorf(model.ErrInvalid, "other accounts can use this Temporal, so work that runs commands must be started through nightlearn")

// PermitLife is how long a permit lasts if its work never ends it.
const PermitLife = 12 * time.Hour
