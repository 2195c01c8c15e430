package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestOverloadIsTurnedAway(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	post := func(body io.Reader, length int64, encoding string) (status int, retryAfter string) {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, route(s.Client, "experiences"), body))(t)
		request.ContentLength = length
		request.Header.Set("Content-Encoding", encoding)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer reply.Body.Close()
		return reply.StatusCode, reply.Header.Get("Retry-After")
	}

	// stall begins an upload, and returns once the server is reading it.
	stall := func(length int64) io.Closer {
		body, feed := io.Pipe()
		go post(body, length, "")
		must(feed.Write(make([]byte, 32<<20)))(t)
		return feed
	}

	const record = `{"agentType": "coder"}`
	first := stall(capture.MaxBodyBytes)
	second := stall(capture.MaxBodyBytes - 1<<20)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, record+strings.Repeat(" ", 2<<20)))(t)
	require.NoError(t, packer.Close())
	status, retryAfter := post(&packed, int64(packed.Len()), "gzip")
	assert.Equal(t, []any{http.StatusServiceUnavailable, "1"}, []any{status, retryAfter}, "a body counts as it unpacks")

	require.NoError(t, second.Close())
	testenv.Eventually(t, "room", func() bool {
		status, _ := post(strings.NewReader(strings.Repeat(" ", 2<<20)), 2<<20, "")
		return status == http.StatusOK
	})

	second = stall(capture.MaxBodyBytes)
	status, retryAfter = post(strings.NewReader(record), int64(len(record)), "")
	assert.Equal(t, []any{http.StatusTooManyRequests, "1"}, []any{status, retryAfter})
	status, _ = send(t, http.MethodGet, s.URL+"/healthz", nil)
	assert.Equal(t, http.StatusOK, status)
	require.NoError(t, errors.Join(first.Close(), second.Close()))
	assert.Equal(t, 1, must(s.Record(t.Context(), client.Experience{AgentType: "coder"}))(t).Accepted, "the client waits and tries again")
}

func TestSingleRecordsAtOnceAreEachStoredOnce(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	var accepted, duplicates atomic.Int64
	inParallel(19, 19*30, func(i int) {
		receipt := must(s.Record(t.Context(), client.Experience{ID: fmt.Sprint(i / 3), AgentType: "coder"}))(t)
		accepted.Add(int64(receipt.Accepted))
		duplicates.Add(int64(receipt.Duplicates))
	})
	assert.Equal(t, []int64{190, 380}, []int64{accepted.Load(), duplicates.Load()})
	assert.Equal(t, 190, must(s.Status(t.Context(), ""))(t).Runs)
}

func TestSingleRecordsAtOnceEachGetTheirOwnReceipt(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), client.Experience{ID: "taken", AgentType: "coder"}))(t)
	must(s.Forget(t.Context(), client.ForgetRequest{Task: "forgotten", Confirm: true}))(t)

	inParallel(19, 19*12, func(i int) {
		run := client.Experience{ID: fmt.Sprint(i), AgentType: "tester"}
		switch i % 3 {
		case 0:
			run.ID = "taken"
			assert.Len(t, must(s.Record(t.Context(), run))(t).Rejected, 1, "a conflict")
		case 1:
			run.TaskID = "forgotten"
			assert.Equal(t, 1, must(s.Record(t.Context(), run))(t).Skipped, "a forgotten task")
		case 2:
			must(s.SetOutcome(t.Context(), run.ID, client.LateOutcome{Success: new(true)}))(t)
			assert.Equal(t, 1, must(s.Record(t.Context(), run))(t).Accepted, "a new run")
			assert.Equal(t, new(true), must(s.Experience(t.Context(), run.ID))(t).Execution.Success, "its early outcome")
		}
	})
	assert.Equal(t, 1+19*4, must(s.Status(t.Context(), ""))(t).Runs)
}

func TestEveryProcessFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	other := testenv.Start(t, func(c *config.Config) { c.Database = s.Settings.Database })
	served := func() (ids []string) {
		for _, p := range must(other.Recall(t.Context(), client.RecallRequest{Preview: true}))(t).Patterns {
			ids = append(ids, p.ID)
		}
		return ids
	}

	kept := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"kept"}}))(t).ID
	assert.Equal(t, []string{kept}, served())
	doomed := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"doomed"}}))(t).ID
	assert.ElementsMatch(t, []string{kept, doomed}, served())

	ok(t, s.Client, "patterns", "retire", doomed)
	assert.Equal(t, []string{kept}, served())
	ok(t, s.Client, "patterns", "restore", doomed)
	assert.ElementsMatch(t, []string{kept, doomed}, served())
}
