package httpapi

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/nightlearn/nightlearn/internal/sys/peer"
)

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
