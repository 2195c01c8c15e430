package tombstone

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
)

const selectTombstones = `SELECT kind, digest, length, checksum, salt FROM tombstones WHERE project = $1`

// Load returns what the project has forgotten.
func Load(ctx context.Context, p *db.Project) (Set, error) {
	stones, err := db.Collect(ctx, p, "read tombstones", pgx.RowToStructByPos[Stone], selectTombstones)
	return NewSet(p.Name, stones), err
}

// LoadTextsAndTasks leaves out the runs, which are by far the most.
func LoadTextsAndTasks(ctx context.Context, p *db.Project) (Set, error) {
	stones, err := db.Collect(ctx, p, "read text and task tombstones", pgx.RowToStructByPos[Stone], selectTombstones+` AND kind <> $2`, Run)
	return NewSet(p.Name, stones), err
}

// HasForgottenSince reports whether the project has more tombstones than when a set was read.
func HasForgottenSince(ctx context.Context, p *db.Project, known Set) (hasMore bool, err error) {
	err = p.Row(ctx, "look for new tombstones", `SELECT count(*) > $2 FROM tombstones WHERE project = $1`, known.Len()).Scan(&hasMore)
	return hasMore, err
}

// Save stores tombstones. Storing one twice is harmless.
func Save(ctx context.Context, p *db.Project, stones []Stone) error {
	err := db.ExecEach(ctx, p, "save tombstones", `INSERT INTO tombstones VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		stones, func(s Stone) []any { return []any{s.Kind, s.Digest, s.Length, s.Checksum} })
	if err != nil {
		return fmt.Errorf("store the tombstones: %w", err)
	}
	return nil
}
