package httpapi

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/door/dashboard"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/sys/peer"
)

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// guard keeps out those without the token, and the web pages that a user of this machine happens to visit.
func guard(s *features.All, token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		exempt := r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || dashboard.Serves(r.URL.Path)
		caller, known, err := identify(r, s, token)

		switch {
		// A foreign name that resolves to this machine would make its page same-origin.
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, r, http.StatusForbidden, "without a token, the API answers only to localhost and loopback addresses")
		case isForeign(r):
			refuse(w, r, http.StatusForbidden, "requests from other web pages are refused")
		case err != nil && r.URL.Path != "/healthz" && r.URL.Path != "/logout":
			writeOutage(w, r, fmt.Errorf("check who is calling: %w", err))
		case !known && !exempt:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, r, http.StatusUnauthorized, "send the server's token, or a project's that is not revoked, as `Authorization: Bearer`; the CLI reads it from NIGHTLEARN_TOKEN")
		case !isStorable(r.URL):
			refuse(w, r, http.StatusBadRequest, "the URL has a NUL, a bad escape, or bytes that are not UTF-8")
		case known:
			next.ServeHTTP(w, r.WithContext(access.WithCaller(r.Context(), caller)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// identify finds out who is calling. A cookie counts only on the dashboard's pages.
func identify(r *http.Request, s *features.All, token string) (caller access.Caller, known bool, err error) {
	shown, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case dashboard.IsAsset(r.URL.Path):
		// The page that says that the database is down needs its styles, and checking a token may need the database.
		return access.Caller{}, false, nil
	case dashboard.Serves(r.URL.Path) && !isBearer:
		return identifyVisitor(r, s, token)
	case token == "":
		return access.LocalCaller, true, nil
	case isBearer && subtle.ConstantTimeCompare([]byte(shown), []byte(token)) == 1:
		return access.ServerCaller, true, nil
	case isBearer:
		return access.Authenticate(r.Context(), s.Pool, shown)
	default:
		return access.Caller{}, false, nil
	}
}

// identifyVisitor first makes sure of the database, so that a person soon gets a page if that hangs.
func identifyVisitor(r *http.Request, s *features.All, token string) (caller access.Caller, known bool, err error) {
	const patience = 3 * time.Second

	if err := s.Pool.Reach(r.Context(), patience); err != nil {
		return caller, false, err
	}
	if token == "" {
		return access.LocalCaller, true, nil
	}
	return dashboard.Visitor(r, s, token)
}

func isForeign(r *http.Request) bool {
	// A browser's own word holds also behind a proxy that changes the host.
	site := r.Header.Get("Sec-Fetch-Site")
	if site == "same-origin" {
		return false
	}

	if origin := r.Header.Get("Origin"); origin != "" {
		page, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(page.Host, r.Host)
	}
	return (site == "cross-site" || site == "same-site") && strings.HasPrefix(r.URL.Path, "/v1/")
}

func isStorable(u *url.URL) bool {
	query, err := url.QueryUnescape(u.RawQuery)
	return err == nil && utf8.ValidString(u.Path+query) && !strings.Contains(u.Path+query, "\x00")
}

type accountKey struct{}

// accountLookup returns the account that made a request's connection. It asks the system once for each connection.
type accountLookup func() (uid int, err error)

func withAccountLookup(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, accountKey{}, accountLookup(sync.OnceValues(func() (int, error) { return peer.Account(conn) })))
}

// OnlyFor refuses all of this machine's accounts but one, for a server that has no token. It is to be given to Serve.
func OnlyFor(owner int, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		uid, err := r.Context().Value(accountKey{}).(accountLookup)()

		switch {
		case err == nil && uid == owner, r.URL.Path == "/healthz", r.URL.Path == "/readyz":
			next.ServeHTTP(w, r)
		case err != nil:
			refuse(w, r, http.StatusForbidden, fmt.Sprint("without a token, the server answers only the account that runs it: ", err))
		default:
			refuse(w, r, http.StatusForbidden, "without a token, the server answers only the account that runs it; its owner can set server.token and give out tokens")
		}
	})
}
