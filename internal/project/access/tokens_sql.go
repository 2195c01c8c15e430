package access

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

const tokenJSON = `json_build_object('id', id, 'project', project, 'name', name, 'scopes', scopes, 'createdAt', created_at, 'revokedAt', revoked_at)`

// addToken stores a token by its hash.
func addToken(ctx context.Context, p *db.Project, id string, n wire.NewToken, hash []byte) (token wire.Token, err error) {
	err = p.Row(ctx, "add token", `
		INSERT INTO tokens (project, id, name, scopes, hash) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING
		RETURNING `+tokenJSON, id, n.Name, n.Scopes, hash).Scan(&token)
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.Errorf(model.ErrConflict, "project %s has a token named %s; revoke it, or choose another name", p.Name, n.Name)
	}
	return token, err
}

// liveToken returns the token with an id or a hash, or nil if there is none or it is revoked.
func liveToken(ctx context.Context, pool *db.Pool, id string, hash []byte) (token *wire.Token, err error) {
	err = pool.Row(ctx, "read live token", `SELECT (SELECT `+tokenJSON+` FROM tokens WHERE (id = $1 OR hash = $2) AND revoked_at IS NULL)`, id, hash).Scan(&token)
	return token, err
}

// Tokens lists the project's tokens.
func Tokens(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Token], error) {
	return db.Page[wire.Token](ctx, p, "read tokens", w, `SELECT seq, `+tokenJSON+` FROM tokens WHERE project = $1`)
}

// RevokeToken ends a token. One that has ended keeps its time.
func RevokeToken(ctx context.Context, p *db.Project, id string) (wire.Token, error) {
	return db.One[wire.Token](ctx, p, "token", `
		UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE project = $1 AND id = $2 RETURNING `+tokenJSON, id)
}
