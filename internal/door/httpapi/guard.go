package httpapi

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/door/dashboard"
)

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// guard keeps out those without the token, and the web pages that a user of this machine happens to visit.
func guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		exempt := r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || dashboard.Serves(r.URL.Path)
		switch {
		// A foreign name that resolves to this machine would make its page same-origin.
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			writeProblem(w, http.StatusForbidden, "without a token, the API answers only to localhost and loopback addresses")
		case isForeign(r):
			writeProblem(w, http.StatusForbidden, "requests from other web pages are refused")
		case token != "" && !exempt && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, "send the server's token as `Authorization: Bearer`; the CLI reads it from NIGHTLEARN_TOKEN")
		case !isStorable(r.URL):
			writeProblem(w, http.StatusBadRequest, "the URL has a NUL, a bad escape, or bytes that are not UTF-8")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isForeign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		page, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(page.Host, r.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && strings.HasPrefix(r.URL.Path, "/v1/")
}

func isStorable(u *url.URL) bool {
	query, err := url.QueryUnescape(u.RawQuery)
	return err == nil && utf8.ValidString(u.Path+query) && !strings.Contains(u.Path+query, "\x00")
}
