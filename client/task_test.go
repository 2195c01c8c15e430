package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
)

// A recorder gets a task's advice, and reports its run with the ids that close the trials of that advice.
func ExampleRecorder_Do() {
	recorder := client.New(serverURL, "cart").NewRecorder(client.RecorderOptions{})

	err := recorder.Do(context.Background(), "Fix the cart total", client.TaskOptions{AgentType: "coder"}, func(task *client.Task) error {
		fmt.Println(task.WithAdvice("You are a careful coder."))
		task.Step(client.Step{Action: "shell", Input: "make test", Error: "make: *** No rule to make target 'test'.  Stop."})
		task.Outcome(client.LateOutcome{Success: new(true)})
		return nil
	})

	if err := errors.Join(err, recorder.Close()); err != nil {
		log.Fatal(err)
	}
	// Output: You are a careful coder.
}

// behind returns a recorder whose requests pass through a handler, which may hand them on to the real server.
func behind(t *testing.T, options client.RecorderOptions, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) (*client.Recorder, *client.Client) {
	t.Helper()
	target, err := url.Parse(serverURL)
	require.NoError(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, httputil.NewSingleHostReverseProxy(target))
	}))
	t.Cleanup(proxy.Close)

	project := strings.ToLower(t.Name())
	options.Logger = slog.New(slog.DiscardHandler)
	options.FlushTimeout = time.Minute
	if options.Timeout == 0 {
		options.Timeout = time.Minute
	}
	return client.New(proxy.URL, project).NewRecorder(options), client.New(serverURL, project)
}

func directly(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

func stored(t *testing.T, recorder *client.Recorder, c *client.Client) []client.Experience {
	t.Helper()
	require.NoError(t, recorder.Close())
	runs, err := client.Collect(c.Experiences(t.Context()), 0)
	require.NoError(t, err)
	return runs
}

func TestATaskQuotesItsRouteAndRecalls(t *testing.T) {
	recorder, c := behind(t, client.RecorderOptions{}, directly)
	_, err := c.AddPattern(t.Context(), client.NewPattern{Description: "Use make check.", Pinned: true})
	require.NoError(t, err)

	task := recorder.Start(t.Context(), "Fix it", client.TaskOptions{Candidates: []string{"quick", "careful"}})
	assert.Contains(t, task.WithAdvice("Be brief."), "Use make check.")
	arguments := map[string]any{"command": "make test"}
	task.AdviceFor(t.Context(), client.Step{Action: "shell", Input: arguments})
	task.Step(client.Step{Action: "shell", Input: arguments, Error: "no rule"})
	clear(arguments)
	task.Step(client.Step{Action: "odd", Input: math.NaN()})
	task.Usage(10, 0.5)
	task.Usage(5, 0)
	task.End(nil)
	task.Outcome(client.LateOutcome{Success: new(true)})

	run := stored(t, recorder, c)[0]
	assert.Len(t, run.RecallIDs, 2)
	assert.Equal(t, map[string]any{"command": "make test"}, run.Steps[0].Input)
	assert.Equal(t, client.Outcome{Tokens: new(15.0), CostUSD: new(0.5)}, run.Outcome)

	routes, err := client.Collect(c.Routes(t.Context()), 0)
	require.NoError(t, err)
	assert.Equal(t, &client.RouteOutcome{RunID: task.ID, AgentType: task.AgentType, Reward: new(1.0), CostUSD: new(0.5)}, routes[0].Outcome)
}

func TestHowATaskEnded(t *testing.T) {
	recorder, c := behind(t, client.RecorderOptions{}, directly)
	do := func(options client.TaskOptions, work func(*client.Task) error) error {
		return recorder.Do(t.Context(), "Fix it", options, work)
	}

	require.ErrorIs(t, do(client.TaskOptions{TaskID: "error"}, func(*client.Task) error { return io.EOF }), io.EOF)
	require.Error(t, do(client.TaskOptions{TaskID: "cancelled"}, func(*client.Task) error { return context.Canceled }))
	require.NoError(t, do(client.TaskOptions{TaskID: "traced", Traced: true}, func(*client.Task) error { return nil }))
	assert.Panics(t, func() { _ = do(client.TaskOptions{TaskID: "panic"}, func(*client.Task) error { panic("no") }) })

	success := map[string]*bool{}
	for _, run := range stored(t, recorder, c) {
		success[run.TaskID] = run.Execution.Success
	}
	assert.Equal(t, map[string]*bool{"error": new(false), "panic": new(false), "cancelled": nil}, success)
}

func TestASilentServerCostsOneWait(t *testing.T) {
	var questions atomic.Int32
	recorder, c := behind(t, client.RecorderOptions{Timeout: 200 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/experiences") {
			server.ServeHTTP(w, r)
			return
		}
		questions.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})

	for range 3 {
		task := recorder.Start(t.Context(), "Fix it", client.TaskOptions{Candidates: []string{"quick", "careful"}})
		assert.Equal(t, "quick", task.AgentType)
		task.End(nil)
	}
	assert.Len(t, stored(t, recorder, c), 3)
	assert.LessOrEqual(t, questions.Load(), int32(1))
}

func TestALostReceiptStoresNoRunTwice(t *testing.T) {
	var attempts atomic.Int32
	recorder, c := behind(t, client.RecorderOptions{}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/experiences") && attempts.Add(1) < 3 {
			server.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		server.ServeHTTP(w, r)
	})

	recorder.Start(t.Context(), "Fix it", client.TaskOptions{}).End(nil)
	assert.Len(t, stored(t, recorder, c), 1)
	assert.Equal(t, int32(3), attempts.Load())
	assert.Zero(t, recorder.Dropped())
}

func TestAFullBufferDropsTheOldest(t *testing.T) {
	var back atomic.Bool
	recorder, c := behind(t, client.RecorderOptions{BufferBytes: 1000}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !back.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	})

	for i := range 20 {
		recorder.Start(t.Context(), fmt.Sprint("task ", i), client.TaskOptions{}).End(nil)
	}

	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorContains(t, recorder.Flush(impatient), "have not reached Nightlearn")

	back.Store(true)
	runs := stored(t, recorder, c)
	assert.Positive(t, recorder.Dropped())
	assert.Len(t, runs, 20-recorder.Dropped())
	assert.Equal(t, "task 19", runs[0].Execution.Input["task"])
}
