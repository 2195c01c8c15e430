package transfer

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
)

// recoveriesElsewhere returns, by project, the served recoveries that other projects learned in a repository's folder.
// Work that belongs to no repository neither gives nor gets any, and nor does a project that has ever had a token of its own.
func recoveriesElsewhere(ctx context.Context, p *db.Project) (lessons map[string][]*model.Lesson, err error) {
	if model.IsFolderProject(p.Name) {
		return nil, nil
	}

	err = p.Row(ctx, "read recoveries elsewhere", `
		SELECT json_object_agg(project, lessons) FROM (
			SELECT project, json_agg(lesson ORDER BY seq) AS lessons FROM patterns
			WHERE project <> $1 AND status IN ('trial', 'proven') AND lesson ? 'folders' AND lesson->>'kind' = '`+string(recovery.Name)+`'
				AND project <> $2 AND project NOT LIKE '%' || $3
				AND NOT EXISTS (SELECT FROM tokens t WHERE t.project IN ($1, patterns.project))
			GROUP BY project) others`, model.DefaultProject, model.FolderSuffix).Scan(&lessons)
	return lessons, err
}
