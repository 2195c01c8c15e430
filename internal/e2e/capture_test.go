package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func post(t *testing.T, c *client.Client, body string) client.Receipt {
	t.Helper()
	status, reply := send(t, "POST", route(c, "experiences"), strings.NewReader(body))
	require.Equal(t, 200, status, reply)
	return fromJSON[client.Receipt](t, reply)
}

func TestCapture(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	t.Run("one bad record spoils no other, and sending again adds nothing", func(t *testing.T) {
		c := s.In("mixed")
		body := `{"agentType":"a"}
{"agentType":"a","id":"cut

{"agentType":"a","steps":[{},{"error":7}]}
{"agentType":"a","outcome":{"quality_score":1.5}}
{"agentId":"b","id":"x/1"}`

		receipt := post(t, c, body)
		assert.Equal(t, 2, receipt.Accepted)
		assert.Equal(t, []client.Rejection{
			{Line: 2, Error: "broken JSON: the record is cut off"},
			{Line: 4, Error: "steps[1].error: must be a string, not a number"},
			{Line: 5, Error: "outcome.quality_score: 1.5 is outside 0 to 1"},
		}, receipt.Rejected)

		again := post(t, c, `[{ "id":"x/1", "agentId":"b" }, {"agentType":"a"}]`)
		assert.Equal(t, client.Receipt{Duplicates: 2, Rejected: []client.Rejection{}}, again)
		assert.Equal(t, "b", must(c.Experience(t.Context(), "x/1"))(t).AgentID)
	})

	t.Run("damaged text is repaired, secrets go, and unknown fields stay", func(t *testing.T) {
		c := s.In("damaged")
		receipt := post(t, c, "{\"id\":\"d\",\"agentType\":\"a\\u0000\",\"k\\u0000\":\"\\ud800 \xff\",\"big\":1e999,"+
			`"execution":{"input":{"task":"psql postgres://me:hunter2@db \u0000","api_key":"plain"}},"steps":[{"input":"x\u0000","error":"y\u0000"}]}`)
		require.Equal(t, 1, receipt.Accepted, receipt.Rejected)

		_, stored := send(t, "GET", route(c, "experiences/d"), nil)
		assert.Contains(t, stored, "\"k\ufffd\":\"\ufffd \ufffd\"")
		assert.Contains(t, stored, `"big":1e999`)
		assert.NotContains(t, stored, "hunter2")
		assert.NotContains(t, stored, "plain")
		assert.Equal(t, 1, testenv.Learn(t, c).Phases[0].Counts["runs"])
	})

	t.Run("only more steps replace a record", func(t *testing.T) {
		c := s.In("growing")
		short := `{"id":"g","agentId":"a","steps":[{"action":"one"}]}`
		long := `{"id":"g","agentId":"a","steps":[{"action":"one"},{"action":"two"}]}`
		assert.Equal(t, 2, post(t, c, short+"\n"+long).Accepted)
		assert.Equal(t, 2, post(t, c, long+"\n"+short).Duplicates)
		assert.Len(t, post(t, c, strings.Replace(long, "two", "other", 1)).Rejected, 1)
		assert.Len(t, must(c.Experience(t.Context(), "g"))(t).Steps, 2)

		testenv.Learn(t, c)
		assert.True(t, *must(c.SetOutcome(t.Context(), "g", client.LateOutcome{Success: new(true)}))(t).Execution.Success)
		assert.Equal(t, 1, must(c.Status(t.Context(), ""))(t).Backlog)
		assert.Equal(t, 1, post(t, c, long).Duplicates)
	})

	t.Run("input past a limit is refused", func(t *testing.T) {
		c := s.In("limits")
		deep := `{"agentId":"a","x":` + strings.Repeat("[", capture.MaxDepth) + strings.Repeat("]", capture.MaxDepth) + "}"
		large := `{"agentId":"a","x":"` + strings.Repeat("x", capture.MaxRecordBytes) + `"}`
		receipt := post(t, c, deep+"\n"+large+"\n"+`{"agentId":"a"}`)
		require.Len(t, receipt.Rejected, 2)
		assert.Contains(t, receipt.Rejected[0].Error, "nested more than 64")
		assert.Contains(t, receipt.Rejected[1].Error, "the limit is 8388608")

		bomb := zipped(t, `{"agentId":"b"}`+strings.Repeat(" ", capture.MaxBodyBytes))
		status, _ := send(t, "POST", route(c, "experiences"), strings.NewReader(bomb), "Content-Encoding", "gzip")
		assert.Equal(t, 413, status)
		assert.Equal(t, 1, must(c.Status(t.Context(), ""))(t).Runs)
	})

	t.Run("overlapping batches store each run once", func(t *testing.T) {
		c := s.In("racing")
		runs := simulation.New(1).Unadvised(450)
		var accepted atomic.Int64
		var senders sync.WaitGroup
		for range 6 {
			slices.Reverse(runs)
			batch := slices.Clone(runs)
			senders.Go(func() { accepted.Add(int64(must(c.Record(t.Context(), batch...))(t).Accepted)) })
		}

		senders.Wait()
		assert.EqualValues(t, 450, accepted.Load())
		assert.Len(t, must(client.Collect(c.Experiences(t.Context()), 0))(t), 450)
	})

	t.Run("import goes on past a bad file, and agrees with the API on duplicates", func(t *testing.T) {
		c := s.In("imported")
		dir := t.TempDir()
		write(t, filepath.Join(dir, "a.jsonl.gz"), zipped(t, "{\"agentType\":\"a\"}\n{\"agentType\":5,\"execution\":{\"success\":\"maybe\"}}\n"))
		write(t, filepath.Join(dir, "b.csv"), "\x89PNG")
		write(t, filepath.Join(dir, "c.json"), "\ufeff[\r\n {\"agent_type\": \"b\", \"Outcome\": {\"qualityScore\": \"0,9\"}}\r\n]\r\n")
		r := run(t, c, "", "import", dir)
		assert.Equal(t, 1, r.status)
		assert.Contains(t, r.out, "2 accepted, 0 duplicates, 2 rejected")
		assert.Contains(t, r.out, "a.jsonl.gz:2: execution.success: must be true or false")
		assert.Equal(t, 1, post(t, c, `{"agentType":"b","outcome":{"quality_score":0.9}}`).Duplicates)
		assert.Contains(t, run(t, c, `{"agentType":"a"}`, "import", "-").out, "0 accepted, 1 duplicate")
	})
}

func zipped(t *testing.T, text string) string {
	t.Helper()
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	must(io.WriteString(w, text))(t)
	require.NoError(t, w.Close())
	return buffer.String()
}

func TestAPIGuards(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	expect := func(want int, method, url string, headers ...string) {
		t.Helper()
		status, reply := send(t, method, url, nil, headers...)
		assert.Equal(t, want, status, "%s %s %v: %s", method, url, headers, reply)
	}

	patterns := route(s.Client, "patterns")
	expect(200, "GET", patterns, "Origin", s.URL)
	expect(403, "GET", patterns, "Host", "rebound.example:7420")
	expect(403, "POST", route(s.Client, "wake"), "Origin", "https://foreign.example")
	expect(403, "POST", route(s.Client, "wake"), "Origin", "null")
	expect(403, "GET", patterns, "Sec-Fetch-Site", "cross-site")
	expect(200, "POST", route(s.Client, "wake"))
	expect(404, "GET", patterns+"/absent")
	expect(404, "GET", s.URL+"/nowhere")
	expect(405, "DELETE", patterns)
	expect(422, "GET", patterns+"?cursor=x")
	expect(422, "GET", patterns+"?status=good")
	expect(400, "GET", patterns+"/%00")
	expect(422, "GET", route(s.In("Capitals"), "patterns"))

	_, empty := send(t, "GET", patterns, nil)
	assert.JSONEq(t, `{"items": []}`, empty)
	_, spec := send(t, "GET", s.URL+"/openapi.json", nil)
	assert.Contains(t, spec, "/v1/projects/{project}/recall")

	_, metrics := send(t, "GET", s.URL+"/metrics", nil)
	assert.Contains(t, metrics, fmt.Sprintf("route=%q", "GET /v1/projects/{project}/patterns"))
	for line := range strings.Lines(metrics) {
		assert.Regexp(t, `^(# \w+ )?nightlearn_`, line)
	}

	s.Restart(t, func(c *config.Config) { c.Server.Token = "sesame" })
	patterns = route(s.Client, "patterns")
	expect(401, "GET", patterns)
	expect(401, "GET", patterns, "Authorization", "Bearer sesam")
	expect(200, "GET", patterns, "Authorization", "Bearer sesame")
	expect(200, "GET", s.URL+"/healthz")

	refused := run(t, s.Client, "", "serve", "--listen", "0.0.0.0:0")
	assert.Equal(t, 1, refused.status)
	assert.Contains(t, refused.notice, "set NIGHTLEARN_TOKEN")
	assert.Equal(t, 2, run(t, s.Client, "", "patterns", "list", "--format", "xml").status)
	assert.Equal(t, 2, run(t, s.Client, "", "learn", "nothing").status)
}
