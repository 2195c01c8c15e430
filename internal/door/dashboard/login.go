package dashboard

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

const cookieName = "nightlearn"

// pass is the cookie for the project's token with an id, or for the server's token if that is empty.
// It opens the pages and not the API, and ends when the server's token changes.
func pass(serverToken, id string) string {
	mac := hmac.New(sha256.New, []byte(serverToken))
	mac.Write([]byte("dashboard" + id))
	return strings.TrimSuffix(hex.EncodeToString(mac.Sum(nil))+"."+id, ".")
}

// Visitor returns who a request's cookie was given to. That of a revoked token counts for nothing.
func Visitor(r *http.Request, s *features.All, serverToken string) (c access.Caller, known bool, err error) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		_, id, _ := strings.Cut(cookie.Value, ".")
		switch {
		case !hmac.Equal([]byte(cookie.Value), []byte(pass(serverToken, id))):
		case id == "":
			return access.ServerCaller, true, nil
		default:
			return access.HolderOf(r.Context(), s.Pool, id)
		}
	}
	return access.Caller{}, false, nil
}

// private asks for a token unless the API's guard knows the caller, by a cookie or by a header.
func private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, known := access.CallerOf(r.Context()); known {
			next(w, r)
		} else {
			askForToken(w, r)
		}
	}
}

func askForToken(w http.ResponseWriter, r *http.Request) {
	form := data{}
	if r.Method == http.MethodGet {
		form["Back"] = r.URL.RequestURI()
	}
	showLogin(w, r, form)
}

func showLogin(w http.ResponseWriter, r *http.Request, form data) {
	v := newView(r)
	v.Title, v.Data = "Sign in", form
	v.write(w, http.StatusUnauthorized, "login")
}

func (d *dashboard) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	back := r.PostFormValue("back")
	if !strings.HasPrefix(back, "/p/") || strings.Contains(back, `\`) {
		back = "/"
	}

	pass, err := d.passFor(r.Context(), strings.TrimSpace(r.PostFormValue("token")))
	switch {
	case err != nil:
		newView(r).fail(w, err)
	case pass == "":
		showLogin(w, r, data{"Back": back, "Refused": true})
	default:
		http.SetCookie(w, cookieFor(r, pass))
		http.Redirect(w, r, back, http.StatusSeeOther)
	}
}

func logout(w http.ResponseWriter, r *http.Request) {
	cookie := cookieFor(r, "")
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func cookieFor(r *http.Request, pass string) *http.Cookie {
	return &http.Cookie{Name: cookieName, Value: pass, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: isSecure(r)}
}

// isSecure reports whether the browser speaks TLS. Behind a proxy that does not say so, the origin of its form does.
func isSecure(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(r.Header.Get("Origin"), "https://")
}

// addressOf returns the server's address as the browser knows it. It is only shown, and never trusted.
func addressOf(r *http.Request) string {
	forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
	host := cmp.Or(forwarded, r.Host)
	if isSecure(r) {
		return "https://" + host
	}
	return "http://" + host
}

// passFor returns "" for a token that is wrong.
func (d *dashboard) passFor(ctx context.Context, token string) (string, error) {
	if hmac.Equal([]byte(token), []byte(d.token)) {
		return pass(d.token, ""), nil
	}

	caller, known, err := access.Authenticate(ctx, d.service.Pool, token)
	if !known {
		return "", err
	}
	return pass(d.token, caller.Token.ID), nil
}
