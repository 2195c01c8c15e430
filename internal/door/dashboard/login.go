package dashboard

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/nightlearn/nightlearn/internal/service"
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
func Visitor(r *http.Request, s *service.Service, serverToken string) (c service.Caller, known bool, err error) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		_, id, _ := strings.Cut(cookie.Value, ".")
		switch {
		case !hmac.Equal([]byte(cookie.Value), []byte(pass(serverToken, id))):
		case id == "":
			return service.ServerCaller, true, nil
		default:
			return s.HolderOf(r.Context(), id)
		}
	}
	return service.Caller{}, false, nil
}

type loginForm struct {
	Back    string
	Refused bool
}

// private asks for a token unless the API's guard knows the caller, by a cookie or by a header.
func (d *dashboard) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, known := service.CallerOf(r.Context()); known {
			next(w, r)
			return
		}

		form := loginForm{}
		if r.Method == http.MethodGet {
			form.Back = r.URL.RequestURI()
		}
		writePage(w, http.StatusUnauthorized, view{Page: "login", Data: form})
	}
}

func (d *dashboard) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	back := r.PostFormValue("back")
	if !strings.HasPrefix(back, "/p/") || strings.Contains(back, `\`) {
		back = "/"
	}

	cookie, err := d.passFor(r.Context(), strings.TrimSpace(r.PostFormValue("token")))
	if err != nil {
		respond(w, view{}, err)
		return
	}
	if cookie == "" {
		writePage(w, http.StatusUnauthorized, view{Page: "login", Data: loginForm{back, true}})
		return
	}

	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	http.Redirect(w, r, back, http.StatusSeeOther)
}

// passFor returns "" for a token that is wrong.
func (d *dashboard) passFor(ctx context.Context, token string) (string, error) {
	if hmac.Equal([]byte(token), []byte(d.token)) {
		return pass(d.token, ""), nil
	}

	caller, known, err := d.service.Authenticate(ctx, token)
	if !known {
		return "", err
	}
	return pass(d.token, caller.Token.ID), nil
}
