package store

import "context"

// Spelling returns how the project spells a name in a field, or "" if it has met the name in no case.
// Spellings that were stored side by side stay apart.
func (p *Project) Spelling(ctx context.Context, field, name string) (spelling string, err error) {
	err = p.row(ctx, `
		SELECT coalesce((SELECT spelling FROM spellings WHERE project = $1 AND field = $2 AND lower(spelling) = lower($3)
			ORDER BY spelling <> $3, spelling LIMIT 1), '')`, field, name).Scan(&spelling)
	return spelling, err
}

// AddSpelling makes a name known.
func (p *Project) AddSpelling(ctx context.Context, field, name string) error {
	return p.exec(ctx, `INSERT INTO spellings VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, field, name)
}
