package httpapi

import (
	"context"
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
	// The bodies that are being decoded may cost this much together, by estimate. Others wait their turn, unless they are small.
	decodingBytes, smallCost = 256 << 20, 1 << 20
	// These estimate what decoding costs. A large body is decoded in parts, so there is a most.
	costPerByte, costPerValue, mostCost = 10, 300, decodingBytes / 2
	// bodyLimit keeps a stalled client from holding its share.
	bodyLimit = 2 * time.Minute
)

var errOverloaded = model.Errorf(model.ErrUnavailable, "the server has as much in hand as it can hold; try again")

// share is one request's part of the budget.
type share struct {
	budget     *semaphore.Weighted
	held, used int64

	decoding *semaphore.Weighted
	cost     int64
}

type shareKey struct{}

// shed turns requests away when the budget is spent, so that overload costs no memory.
func shed(next http.Handler) http.Handler {
	budget := semaphore.NewWeighted(budgetBytes)
	decoding := semaphore.NewWeighted(decodingBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := &share{budget: budget, held: leastBytes, decoding: decoding}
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
		defer func() {
			budget.Release(s.held)
			decoding.Release(s.cost)
		}()

		request := r.WithContext(context.WithValue(r.Context(), shareKey{}, s))
		next.ServeHTTP(w, request)
		r.Pattern = request.Pattern
	})
}

func shareOf(ctx context.Context) *share { return ctx.Value(shareKey{}).(*share) }

// Write counts bytes that are held. The share grows with a body whose size was not stated, as when it is compressed.
func (s *share) Write(p []byte) (int, error) {
	if err := s.grow(len(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *share) grow(bytes int) error {
	s.used += int64(bytes)
	if s.used <= s.held {
		return nil
	}

	if !s.budget.TryAcquire(s.used - s.held) {
		return errOverloaded
	}
	s.held = s.used
	return nil
}

// awaitDecoding waits until there is memory to decode a body. The request keeps that until it ends.
func (s *share) awaitDecoding(ctx context.Context, bytes, values int) error {
	cost := min(mostCost, int64(bytes)*costPerByte+int64(values)*costPerValue)
	if cost <= smallCost || s.cost > 0 {
		return nil
	}

	if err := s.decoding.Acquire(ctx, cost); err != nil {
		return err
	}
	s.cost = cost
	return nil
}
