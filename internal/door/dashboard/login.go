package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
)

const cookieName = "nightlearn"

// pass is the cookie for a token. It opens the pages and not the API, and ends when the token changes.
func pass(token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("dashboard"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (d *dashboard) admits(shown string) bool {
	return hmac.Equal([]byte(shown), []byte(pass(d.token)))
}

type loginForm struct {
	Back    string
	Refused bool
}

// private asks for the token unless the request has it, as a cookie or as the API takes it.
func (d *dashboard) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie, absent := r.Cookie(cookieName)
		if d.token == "" || absent == nil && d.admits(cookie.Value) || d.admits(pass(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))) {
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
	if !d.admits(pass(strings.TrimSpace(r.PostFormValue("token")))) {
		writePage(w, http.StatusUnauthorized, view{Page: "login", Data: loginForm{back, true}})
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: pass(d.token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	http.Redirect(w, r, back, http.StatusSeeOther)
}
