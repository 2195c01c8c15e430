package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const tokenJSON = `json_build_object('id', id, 'project', project, 'name', name, 'scopes', scopes, 'createdAt', created_at, 'revokedAt', revoked_at)`

// AddToken stores a token by its hash.
func (p *Project) AddToken(ctx context.Context, id string, n wire.NewToken, hash []byte) (token wire.Token, err error) {
	err = p.row(ctx, `
		INSERT INTO tokens (project, id, name, scopes, hash) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING
		RETURNING `+tokenJSON, id, n.Name, n.Scopes, hash).Scan(&token)
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.Errorf(model.ErrConflict, "project %s has a token named %s; revoke it, or choose another name", p.Name, n.Name)
	}
	return token, err
}

// LiveToken returns the token with an id or a hash, or nil if there is none or it is revoked.
func (s *Store) LiveToken(ctx context.Context, id string, hash []byte) (token *wire.Token, err error) {
	err = s.pool.QueryRow(ctx, `SELECT (SELECT `+tokenJSON+` FROM tokens WHERE (id = $1 OR hash = $2) AND revoked_at IS NULL)`, id, hash).Scan(&token)
	return token, err
}

// Tokens lists the project's tokens.
func (p *Project) Tokens(ctx context.Context, w Window) (wire.Page[wire.Token], error) {
	return page[wire.Token](ctx, p, w, `SELECT seq, `+tokenJSON+` FROM tokens WHERE project = $1`)
}

// RevokeToken ends a token. One that has ended keeps its time.
func (p *Project) RevokeToken(ctx context.Context, id string) (wire.Token, error) {
	return one[wire.Token](ctx, p, "token", `
		UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE project = $1 AND id = $2 RETURNING `+tokenJSON, id)
}

// OpenAuditEntry stores an entry that has no result yet.
func (p *Project) OpenAuditEntry(ctx context.Context, e wire.AuditEntry) (seq int64, err error) {
	err = p.row(ctx, `INSERT INTO audit (project, actor, action, subject) VALUES ($1, $2, $3, $4) RETURNING seq`, e.Actor, e.Action, e.Subject).Scan(&seq)
	return seq, err
}

// CloseAuditEntry gives an entry its result.
func (p *Project) CloseAuditEntry(ctx context.Context, seq int64, subject string, status int) error {
	return p.exec(ctx, `UPDATE audit SET subject = $3, status = $4 WHERE project = $1 AND seq = $2`, seq, subject, status)
}

// Audit lists the project's entries, and those that concern every project.
func (p *Project) Audit(ctx context.Context, w Window) (wire.Page[wire.AuditEntry], error) {
	return page[wire.AuditEntry](ctx, p, w, `SELECT seq, to_json(a) FROM audit a WHERE project IN ($1, '')`)
}
