package run

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
)

// loadSpelling returns how the project spells a name in a field, or "" if it has met the name in no case.
// Spellings that were stored side by side stay apart.
func loadSpelling(ctx context.Context, p *db.Project, field, name string) (spelling string, err error) {
	err = p.Row(ctx, "read spelling", `
		SELECT coalesce((SELECT spelling FROM spellings WHERE project = $1 AND field = $2 AND lower(spelling) = lower($3)
			ORDER BY spelling <> $3, spelling LIMIT 1), '')`, field, name).Scan(&spelling)
	return spelling, err
}

// AddSpelling makes a name known.
func AddSpelling(ctx context.Context, p *db.Project, field, name string) error {
	return p.Exec(ctx, "add spelling", `INSERT INTO spellings VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, field, name)
}
