package dashboard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// WantsPage reports whether a request comes from a browser that would show the reply to a person.
func WantsPage(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.URL.Path, "/v1/")
}

// Refuse answers with a page a request that did not get as far as one.
func Refuse(w http.ResponseWriter, r *http.Request, status int, detail string) {
	switch status {
	case http.StatusUnauthorized:
		askForToken(w, r)
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		newView(r).refuse(w, status, "there is no page at "+model.Shorten(r.URL.Path, 200))
	default:
		newView(r).refuse(w, status, detail)
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, model.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, model.ErrInvalid):
		return http.StatusUnprocessableEntity
	case errors.Is(err, model.ErrConflict):
		return http.StatusConflict
	case db.IsOutage(err), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func (v *view) fail(w http.ResponseWriter, err error) {
	status := statusOf(err)
	if status == http.StatusInternalServerError {
		slog.Error("a page failed", "path", v.request.URL.Path, "error", err)
	}
	v.refuse(w, status, err.Error())
}

// missing names what a detail page is about, by its tab, and says how that can have gone.
var missing = map[string]struct{ noun, hint string }{
	"patterns":   {"lesson", "Its id may be mistyped, or it was forgotten."},
	"rules":      {"lesson", "Its id may be mistyped, or it was forgotten."},
	"runs":       {"run", "It may have been forgotten, or be past its retention."},
	"errors":     {"error", "An error has a page once a cycle has taken in a run with it."},
	"plans":      {"goal", "Its id may be mistyped, or it is past its retention."},
	"rehearsals": {"rehearsal", "Its id may be mistyped, or it is past its retention."},
}

func (v *view) refuse(w http.ResponseWriter, status int, detail string) {
	v.Data = data{"Detail": detail}

	what, isKnown := missing[v.Tab]
	if strings.Contains(v.request.Pattern, "/conversations/") {
		what.noun = "conversation"
	}

	switch {
	case status == http.StatusNotFound && isKnown:
		v.Title = "No such " + what.noun
		v.Data["Detail"] = fmt.Sprintf("Project %s has no %s %q. %s", v.Project, what.noun, model.Shorten(v.request.PathValue("id"), 80), what.hint)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		v.Title = "Not found"
	case status == http.StatusForbidden:
		v.Title = "Not allowed"
	case status == http.StatusServiceUnavailable:
		v.Title = "A service does not answer"
		v.Data["IsOutage"] = true
		w.Header().Set("Retry-After", "1")
	default:
		v.Title = "That did not work"
	}
	v.write(w, status, "problem")
}
