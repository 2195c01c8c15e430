package rules

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// Files lists the files that rules were imported from.
func Files(ctx context.Context, p *db.Project) (wire.Page[wire.InstructionFile], error) {
	return db.Whole(db.Collect(ctx, p, "read the instruction files", pgx.RowTo[wire.InstructionFile], `SELECT file FROM instruction_files WHERE project = $1 ORDER BY path`))
}

// saveFile replaces what is known of a file under any of its names. An empty file leaves nothing.
func saveFile(ctx context.Context, p *db.Project, file wire.InstructionFile, links []string) error {
	err := p.Exec(ctx, "save the instruction file", `DELETE FROM instruction_files WHERE project = $1 AND (path = $2 OR path = ANY($3))`, file.Path, links)
	if err != nil || len(file.Sections) == 0 && !file.InRepository {
		return err
	}
	return p.Exec(ctx, "save the instruction file", `INSERT INTO instruction_files VALUES ($1, $2, $3)`, file.Path, file)
}
