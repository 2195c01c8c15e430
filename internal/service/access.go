package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// tokenPrefix lets redaction and secret scanners know a project's token.
const tokenPrefix = "nlt_"

var (
	allScopes = []wire.Scope{wire.ScopeCapture, wire.ScopeRead, wire.ScopeCurate, wire.ScopePlans}

	tokenName = lazyregexp.New(`^[\pL\pN._@-]{1,64}$`)
)

// Caller is who makes a request.
type Caller struct {
	// Name stands in the audit log.
	Name string
	// Token is nil for the operator, who may do anything.
	Token *wire.Token
}

// The operator, on a server with a token and on one without.
var (
	ServerCaller = Caller{Name: "server"}
	LocalCaller  = Caller{Name: "local"}
)

// May reports whether the caller has one of the scopes in a project.
func (c Caller) May(project string, scopes ...wire.Scope) bool {
	if c.Token == nil {
		return true
	}
	return c.Token.Project == project && slices.ContainsFunc(scopes, func(s wire.Scope) bool { return slices.Contains(c.Token.Scopes, s) })
}

type callerKey struct{}

// WithCaller returns a context that says who is calling.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns who is calling, if a door has found that out.
func CallerOf(ctx context.Context) (c Caller, known bool) {
	c, known = ctx.Value(callerKey{}).(Caller)
	return c, known
}

// Authenticate returns the holder of a project's token. It is not known if the token is wrong or revoked.
func (s *Service) Authenticate(ctx context.Context, secret string) (c Caller, known bool, err error) {
	if !strings.HasPrefix(secret, tokenPrefix) {
		return Caller{}, false, nil
	}
	return holderOf(access.LiveToken(ctx, s.store, "", hashOfToken(secret)))
}

// HolderOf is Authenticate for a door that has checked by itself that the caller once showed the token with this id.
func (s *Service) HolderOf(ctx context.Context, id string) (c Caller, known bool, err error) {
	return holderOf(access.LiveToken(ctx, s.store, id, nil))
}

func holderOf(token *wire.Token, err error) (Caller, bool, error) {
	if token == nil || err != nil {
		return Caller{}, false, err
	}
	return Caller{Name: token.Name + " (" + token.ID + ")", Token: token}, true, nil
}

// hashOfToken needs no salt or stretching, as a token is random.
func hashOfToken(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// CreateToken makes a token. Only its hash is stored.
func (p *Project) CreateToken(ctx context.Context, n wire.NewToken) (wire.Token, error) {
	isUnknown := func(s wire.Scope) bool { return !slices.Contains(allScopes, s) }
	switch {
	case p.settings.Server.Token == "":
		return wire.Token{}, model.Errorf(model.ErrConflict, "this server asks for no token, so one would limit nobody; restart it with NIGHTLEARN_TOKEN set")
	case !tokenName.MatchString(n.Name):
		return wire.Token{}, model.Errorf(model.ErrInvalid, "name: must be 1 to 64 letters, digits and . _ @ -")
	case len(n.Scopes) == 0 || slices.ContainsFunc(n.Scopes, isUnknown):
		return wire.Token{}, model.Errorf(model.ErrInvalid, "scopes: must be one or more of %v", allScopes)
	}

	slices.Sort(n.Scopes)
	n.Scopes = slices.Compact(n.Scopes)
	secret := tokenPrefix + rand.Text() + rand.Text()

	token, err := access.AddToken(ctx, p.db, model.Hash(rand.Text()), n, hashOfToken(secret))
	if err != nil {
		return wire.Token{}, err
	}

	NoteSubject(ctx, token.Name+" ("+token.ID+")")
	token.Secret = secret
	return token, nil
}

// Tokens lists the project's tokens.
func (p *Project) Tokens(ctx context.Context, w Window) (wire.Page[wire.Token], error) {
	return access.Tokens(ctx, p.db, w)
}

// RevokeToken ends a token. Every request checks its token, so this holds at once in every process.
func (p *Project) RevokeToken(ctx context.Context, id string) (wire.Token, error) {
	return access.RevokeToken(ctx, p.db, id)
}
