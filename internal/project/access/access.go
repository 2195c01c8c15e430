// Package access says who may do what: tokens, permits for work that runs commands, and the audit log.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// tokenPrefix lets redaction and secret scanners know a project's token.
const tokenPrefix = "nlt_"

var (
	// AllScopes lists the scopes that a token may have.
	AllScopes = []wire.Scope{wire.ScopeCapture, wire.ScopeRead, wire.ScopeCurate, wire.ScopePlans}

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
func Authenticate(ctx context.Context, pool *db.Pool, secret string) (c Caller, known bool, err error) {
	if !strings.HasPrefix(secret, tokenPrefix) {
		return Caller{}, false, nil
	}
	return holderOf(liveToken(ctx, pool, "", hashOfToken(secret)))
}

// HolderOf is Authenticate for a door that has checked by itself that the caller once showed the token with this id.
func HolderOf(ctx context.Context, pool *db.Pool, id string) (c Caller, known bool, err error) {
	return holderOf(liveToken(ctx, pool, id, nil))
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
func CreateToken(ctx context.Context, p *db.Project, n wire.NewToken) (wire.Token, error) {
	isUnknown := func(s wire.Scope) bool { return !slices.Contains(AllScopes, s) }
	switch caller, _ := CallerOf(ctx); {
	case caller == LocalCaller:
		return wire.Token{}, model.Errorf(model.ErrConflict, "this server asks for no token, so one would limit nobody; restart it with NIGHTLEARN_TOKEN set")
	case !tokenName.MatchString(n.Name):
		return wire.Token{}, model.Errorf(model.ErrInvalid, "name: must be 1 to 64 letters, digits and . _ @ -")
	case len(n.Scopes) == 0 || slices.ContainsFunc(n.Scopes, isUnknown):
		return wire.Token{}, model.Errorf(model.ErrInvalid, "scopes: must be one or more of %v", AllScopes)
	}

	slices.Sort(n.Scopes)
	n.Scopes = slices.Compact(n.Scopes)
	secret := tokenPrefix + rand.Text() + rand.Text()

	token, err := addToken(ctx, p, model.Hash(rand.Text()), n, hashOfToken(secret))
	if err != nil {
		return wire.Token{}, err
	}

	NoteSubject(ctx, token.Name+" ("+token.ID+")")
	token.Secret = secret
	return token, nil
}

// auditPatience is how long the end of an entry may take to store, after its request has gone.
const auditPatience = 5 * time.Second

type subjectKey struct{}

// NoteSubject tells the audit log what an action is about, where its address does not say so.
func NoteSubject(ctx context.Context, subject string) {
	if noted, isAudited := ctx.Value(subjectKey{}).(*string); isAudited {
		*noted = subject
	}
}

// Audited logs an action and then carries it out, so that nothing is done without a record. Act returns the status of its reply.
func Audited(ctx context.Context, p *db.Project, entry wire.AuditEntry, act func(context.Context) (status int)) error {
	clean := func(subject string) string { return model.Shorten(capture.CleanID(subject), 2*capture.MaxNameBytes) }

	entry.Subject = clean(entry.Subject)
	seq, err := openAuditEntry(ctx, p, entry)
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}

	status := act(context.WithValue(ctx, subjectKey{}, &entry.Subject))

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditPatience)
	defer cancel()
	if err := closeAuditEntry(closing, p, seq, clean(entry.Subject), status); err != nil {
		slog.Error("the audit log lacks an action's result", "action", entry.Action, "status", status, "error", err)
	}
	return nil
}
