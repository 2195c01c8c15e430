package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// After a question goes unanswered, none is asked for this long. An outage then costs one wait, not one a task.
	restAfterSilence = 5 * time.Second

	sendTimeout  = 30 * time.Second
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
	runsRoute    = "experiences"
)

// RecorderOptions adjusts a Recorder. The zero value is ready to use.
type RecorderOptions struct {
	// Timeout is the longest that an agent waits for its route and its advice together. The default is two seconds.
	Timeout time.Duration
	// FlushTimeout is the longest that Flush and Close wait. The default is five seconds.
	FlushTimeout time.Duration
	// BufferBytes is how much may wait while the server is away; 32 MiB by default. Past it, the oldest runs are dropped.
	BufferBytes int
	// Logger gets the faults that are kept from the agent. The default is slog.Default.
	Logger *slog.Logger
}

// Recorder wraps an agent's tasks: it gets their advice, and sends their runs in the background. The server's faults
// are logged and never returned to a task. It is safe for concurrent use. Close it before the program ends.
type Recorder struct {
	client  Client
	options RecorderOptions

	restingUntil atomic.Pointer[time.Time]
	// open ends when the recorder is closed.
	open  context.Context
	close context.CancelFunc
	hurry chan struct{}

	mu           sync.Mutex
	waiting      []pending
	waitingBytes int
	inHand       int
	dropped      int
	overflowing  bool
	// drained is nil unless runs are being sent, and is closed once none is left.
	drained chan struct{}
}

// pending is a run, or a late outcome, that the server has not acknowledged.
type pending struct {
	route string
	body  []byte
}

// NewRecorder returns a recorder for the client's project.
func (c *Client) NewRecorder(options RecorderOptions) *Recorder {
	options.Timeout = cmp.Or(options.Timeout, 2*time.Second)
	options.FlushTimeout = cmp.Or(options.FlushTimeout, 5*time.Second)
	options.BufferBytes = cmp.Or(options.BufferBytes, 32<<20)
	options.Logger = cmp.Or(options.Logger, slog.Default())

	r := &Recorder{client: *c, options: options, hurry: make(chan struct{}, 1)}
	r.client.Retries = 0
	r.open, r.close = context.WithCancel(context.Background())
	return r
}

// Flush waits until the finished runs are sent. Its error says how many were not, when the context or FlushTimeout ended.
func (r *Recorder) Flush(ctx context.Context) error {
	r.mu.Lock()
	drained := r.drained
	r.mu.Unlock()
	if drained == nil {
		return nil
	}

	select {
	case r.hurry <- struct{}{}:
	default:
	}

	ctx, cancel := context.WithTimeout(ctx, r.options.FlushTimeout)
	defer cancel()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		return fmt.Errorf("%d record(s) have not reached Nightlearn at %s: %w", len(r.waiting)+r.inHand, r.client.URL, ctx.Err())
	}
}

// Close flushes, and then gives up on what is left. It logs that loss too, so it can be deferred.
func (r *Recorder) Close() error {
	defer r.close()

	err := r.Flush(context.Background())
	if err != nil {
		r.options.Logger.Error("nightlearn: runs are lost", "error", err)
	}
	return err
}

// Dropped counts the records that the server refused, that the buffer had no room for, or that Close gave up on.
func (r *Recorder) Dropped() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dropped
}

// ask returns the answer, or the zero value if there is none before the context ends.
func ask[T any](ctx context.Context, r *Recorder, route string, question any) T {
	var none T
	if until := r.restingUntil.Load(); until != nil && time.Now().Before(*until) {
		return none
	}

	answer, err := call[T](ctx, &r.client, post(route, question))
	if err == nil {
		return answer
	}

	r.options.Logger.Warn("nightlearn: going on without "+route, "error", err)
	// The agent's own deadline or cancellation says nothing of the server.
	callerLeft := ctx.Err() != nil && !errors.Is(context.Cause(ctx), errTooSlow)
	if isPassing(err) && !callerLeft {
		r.restingUntil.Store(new(time.Now().Add(restAfterSilence)))
	}
	return none
}

var errTooSlow = errors.New("the server took too long")

func (r *Recorder) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.options.Timeout, errTooSlow)
}

// isPassing reports whether the same request may work later.
func isPassing(err error) bool {
	refusal, refused := errors.AsType[*Error](err)
	if !refused {
		return true
	}

	switch refusal.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return false
	}
}

func (r *Recorder) put(route string, body []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.waiting = append(r.waiting, pending{route, body})
	r.waitingBytes += len(body)
	for r.waitingBytes > r.options.BufferBytes && len(r.waiting) > 1 {
		r.takeOldest()
		r.dropped++
		if !r.overflowing {
			r.options.Logger.Warn("nightlearn: the buffer is full, so the oldest runs are dropped", "bytes", r.options.BufferBytes)
			r.overflowing = true
		}
	}

	if r.drained == nil {
		r.drained = make(chan struct{})
		go r.sendAll()
	}
}

func (r *Recorder) takeOldest() []byte {
	body := r.waiting[0].body
	r.waiting[0] = pending{}
	r.waiting = r.waiting[1:]
	r.waitingBytes -= len(body)
	return body
}

func (r *Recorder) sendAll() {
	for {
		batch, records := r.nextBatch()
		if records == 0 {
			return
		}

		lost := r.deliver(batch, records)
		r.mu.Lock()
		r.dropped += lost
		r.mu.Unlock()
	}
}

// nextBatch takes some runs, or one late outcome. When there is nothing, the sending is over.
func (r *Recorder) nextBatch() (batch pending, records int) {
	r.mu.Lock()
	defer r.mu.Unlock()

	for len(r.waiting) > 0 && records < batchRecords && len(batch.body) < batchBytes {
		if records > 0 && (batch.route != runsRoute || r.waiting[0].route != runsRoute) {
			break
		}
		batch.route = r.waiting[0].route
		batch.body = append(append(batch.body, r.takeOldest()...), '\n')
		records++
	}

	r.inHand = records
	if records == 0 {
		close(r.drained)
		r.drained = nil
		r.overflowing = false
	}
	return batch, records
}

// deliver tries until the server answers for good, and returns how many records are lost.
// Sending twice is safe: a run has its id and its time, so the server knows it for a duplicate.
func (r *Recorder) deliver(batch pending, records int) (lost int) {
	pause := firstPause
	for attempt := 0; ; attempt++ {
		ctx, cancel := context.WithTimeout(r.open, sendTimeout)
		receipt, err := call[Receipt](ctx, &r.client, post(batch.route, batch.body))
		cancel()

		switch {
		case err == nil:
			for _, rejection := range receipt.Rejected {
				r.options.Logger.Error("nightlearn: the server rejected a run", "error", rejection.Error)
			}
			return len(receipt.Rejected)
		case !isPassing(err) || r.open.Err() != nil:
			r.options.Logger.Error("nightlearn: runs are lost", "records", records, "error", err)
			return records
		case attempt == 0:
			r.options.Logger.Warn("nightlearn: runs wait in memory", "error", err)
		}

		wait := pause + rand.N(pause/2)
		if refusal, refused := errors.AsType[*Error](err); refused {
			wait = max(wait, min(refusal.retryAfter, longestPause))
		}

		select {
		case <-r.open.Done():
		case <-r.hurry:
			pause = firstPause
		case <-time.After(wait):
			pause = min(2*pause, longestPause)
		}
	}
}
