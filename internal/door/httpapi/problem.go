package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/dashboard"
	"github.com/nightlearn/nightlearn/internal/model"
)

// problem turns a service's error into an RFC 9457 document.
func problem(ctx context.Context, err error) error {
	var known huma.StatusError
	switch {
	case err == nil || errors.As(err, &known):
		return err
	case errors.Is(err, model.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, model.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, model.ErrConflict):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, model.ErrTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, err.Error())
	case db.IsOutage(err) || ctx.Err() != nil:
		return huma.ErrorWithHeaders(huma.Error503ServiceUnavailable(err.Error()), http.Header{"Retry-After": {"1"}})
	default:
		slog.Error("a request failed", "error", err)
		return huma.Error500InternalServerError(err.Error())
	}
}

// refuse answers a person's browser with a page, and any other client with a problem document.
func refuse(w http.ResponseWriter, r *http.Request, status int, detail string) {
	if dashboard.WantsPage(r) {
		dashboard.Refuse(w, r, status, detail)
	} else {
		writeProblem(w, status, detail)
	}
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(huma.NewError(status, detail)); err != nil {
		slog.Debug("the client left before its error was written", "error", err)
	}
}

// withProblems answers unknown routes with a problem document, where the mux would use plain text.
func withProblems(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fallback, pattern := mux.Handler(r); pattern == "" {
			discarded := &recorder{ResponseWriter: w, silent: true}
			fallback.ServeHTTP(discarded, r)
			refuse(w, r, discarded.status, "there is no route "+r.Method+" "+r.URL.Path+"; /openapi.json lists them")
			return
		}

		// Bodies are told apart by content, so that curl's default type is no error.
		if r.Header.Get("Content-Type") != protobuf && !dashboard.Serves(r.URL.Path) {
			r.Header.Set("Content-Type", "application/json")
		}
		mux.ServeHTTP(w, r)
	})
}

// recorder notes a reply's status. A silent one sends nothing but headers.
type recorder struct {
	http.ResponseWriter
	status int
	silent bool
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	if !r.silent {
		r.ResponseWriter.WriteHeader(status)
	}
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.silent {
		return len(p), nil
	}
	return r.ResponseWriter.Write(p)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
