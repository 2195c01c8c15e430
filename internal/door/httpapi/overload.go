package httpapi

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// The requests in hand may hold this many bytes together. Each counts for at least leastBytes, which allows 512 at once.
	budgetBytes, leastBytes = 2 * capture.MaxBodyBytes, 256 << 10
	// bodyLimit keeps a stalled client from holding its share.
	bodyLimit = 2 * time.Minute
)

var errOverloaded = model.Errorf(model.ErrUnavailable, "the server has as much in hand as it can hold; try again")

// share is one request's part of the budget.
type share struct {
	budget     *semaphore.Weighted
	held, used int64
}

type shareKey struct{}

// shed turns requests away when the budget is spent, so that overload costs no memory.
func shed(next http.Handler) http.Handler {
	budget := semaphore.NewWeighted(budgetBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := &share{budget: budget, held: leastBytes}
		// An export is read as a stream, whatever its size.
		if r.ContentLength != 0 && !strings.HasSuffix(r.URL.Path, "/import") {
			s.held = max(s.held, min(r.ContentLength, capture.MaxBodyBytes))
			if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyLimit)); err != nil {
				slog.Debug("a request's body has no time limit", "error", err)
			}
		}
		if r.URL.Path == "/healthz" || r.URL.Path == "/metrics" {
			s.held = 0
		}
		if !budget.TryAcquire(s.held) {
			w.Header().Set("Retry-After", "1")
			writeProblem(w, http.StatusTooManyRequests, errOverloaded.Error())
			return
		}
		defer func() { budget.Release(s.held) }()
		request := r.WithContext(context.WithValue(r.Context(), shareKey{}, s))
		next.ServeHTTP(w, request)
		r.Pattern = request.Pattern
	})
}

// charged makes a request's share grow with a body whose size it did not state, as when it is compressed.
func charged(ctx context.Context, body io.Reader) io.Reader {
	return io.TeeReader(body, ctx.Value(shareKey{}).(*share))
}

// Write counts bytes that were read.
func (s *share) Write(p []byte) (int, error) {
	if s.used += int64(len(p)); s.used > s.held {
		if !s.budget.TryAcquire(s.used - s.held) {
			return 0, errOverloaded
		}
		s.held = s.used
	}
	return len(p), nil
}
