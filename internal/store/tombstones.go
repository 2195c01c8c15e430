package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

const selectTombstones = `SELECT kind, digest, length, checksum, salt FROM tombstones WHERE project = $1`

// Tombstones returns what the project has forgotten.
func (p *Project) Tombstones(ctx context.Context) (tombstone.Set, error) {
	stones, err := collect(ctx, p, pgx.RowToStructByPos[tombstone.Stone], selectTombstones)
	return tombstone.NewSet(p.Name, stones), err
}

// TextAndTaskTombstones leaves out the runs, which are by far the most.
func (p *Project) TextAndTaskTombstones(ctx context.Context) (tombstone.Set, error) {
	stones, err := collect(ctx, p, pgx.RowToStructByPos[tombstone.Stone], selectTombstones+` AND kind <> $2`, tombstone.Run)
	return tombstone.NewSet(p.Name, stones), err
}

// HasForgottenSince reports whether the project has more tombstones than when a set was read.
func (p *Project) HasForgottenSince(ctx context.Context, known tombstone.Set) (hasMore bool, err error) {
	err = p.row(ctx, `SELECT count(*) > $2 FROM tombstones WHERE project = $1`, known.Len()).Scan(&hasMore)
	return hasMore, err
}

func (p *Project) saveTombstones(ctx context.Context, stones []tombstone.Stone) error {
	err := execEach(ctx, p, `INSERT INTO tombstones VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		stones, func(s tombstone.Stone) []any { return []any{s.Kind, s.Digest, s.Length, s.Checksum} })
	if err != nil {
		return fmt.Errorf("store the tombstones: %w", err)
	}
	return nil
}
