package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pgvector/pgvector-go"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/vector"
)

var peer = flag.String("peer", "", "the aqe program of agentic-qe, for the hook's baseline")

// verdict prints one figure beside its baseline.
func verdict(met bool, format string, args ...any) {
	fmt.Printf("\n  %-7s"+format+"\n", append([]any{map[bool]string{true: "met", false: "MISSED"}[met]}, args...)...)
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func percentile(times []time.Duration, share float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)-1))]
}

var vocabulary = [][]string{
	strings.Split("fix,test,speed up,document,refactor,secure,migrate,profile,review,debug,cover,monitor", ","),
	strings.Fields("flaky slow legacy nightly public internal mobile cached shared broken async paid regional"),
	strings.Fields("checkout login search billing upload invoice profile inventory calendar inbox shipping report webhook payroll gallery chat export"),
	strings.Fields("parser form query job page client schema queue handler cache token migration widget"),
	strings.Split("after the upgrade,on Windows,under load,behind the proxy,in the new time zone,without a network,for large files,in dark mode,on first start", ","),
}

// sentence makes one of some 300,000 task texts.
func sentence(random *rand.Rand) string {
	var words []any
	for _, choices := range vocabulary {
		words = append(words, choices[random.IntN(len(choices))])
	}
	return fmt.Sprintf("%s the %s %s %s %s", words...)
}

// workload is the simulated fleet as 19 agents with varied task texts.
type workload struct {
	*simulation.Fleet
	random *rand.Rand
}

func newWorkload(seed uint64) workload {
	return workload{simulation.New(seed), rand.New(rand.NewPCG(seed, 1))}
}

func (w workload) runs(n int) []client.Experience {
	runs := w.Unadvised(n)
	for i, run := range runs {
		if run.TaskType != "unit-test" {
			runs[i].AgentType += fmt.Sprint("-", w.random.IntN(2))
		}
		run.Execution.Input["task"] = sentence(w.random)
	}
	return runs
}

// records returns runs as JSON.
func (w workload) records(b *testing.B, n int) (records [][]byte) {
	b.Helper()
	for _, run := range w.runs(n) {
		records = append(records, must(json.Marshal(run))(b))
	}
	return records
}

// inParallel has clients share out n jobs, and returns the jobs done in a second.
func inParallel(clients, n int, job func(i int)) float64 {
	return float64(n) / timed(func() {
		var all sync.WaitGroup
		for c := range clients {
			all.Go(func() {
				for i := c; i < n; i += clients {
					job(i)
				}
			})
		}
		all.Wait()
	}).Seconds()
}

// BenchmarkCapture compares with bare writes of the same rows to the same table, from as many clients. Rounds alternate, and medians count.
func BenchmarkCapture(b *testing.B) {
	d := deploy(b, 1)
	w := newWorkload(1)
	pool := must(pgxpool.New(b.Context(), d.postgres.URL+"&pool_max_conns=19"))(b)
	defer pool.Close()

	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 19}}
	for _, c := range []struct {
		name                    string
		clients, size, requests int
		target                  float64
	}{{"batches of 500", 1, 500, 40, 0.25}, {"one run a request, 19 clients", 19, 1, 8000, 0.5}} {
		var ours, bare []float64
		for round := range 5 {
			batches := slices.Collect(slices.Chunk(w.records(b, c.size*c.requests), c.size))
			ours = append(ours, float64(c.size)*inParallel(c.clients, c.requests, func(i int) {
				body := bytes.NewReader(bytes.Join(batches[i], []byte("\n")))
				reply, err := web.Do(must(http.NewRequestWithContext(b.Context(), http.MethodPost, route(d.Client, "experiences"), body))(b))
				require.NoError(b, err)
				defer reply.Body.Close()
				var receipt client.Receipt
				require.NoError(b, json.NewDecoder(reply.Body).Decode(&receipt))
				require.Equal(b, c.size, receipt.Accepted)
			}))

			bare = append(bare, float64(c.size)*inParallel(c.clients, c.requests, func(i int) {
				var rows [][]any
				for j, record := range batches[i] {
					rows = append(rows, []any{"bare", fmt.Sprintf("%d-%d-%06d", c.size, round, i*c.size+j), "test-generator", []string{strings.Repeat("0", 32)}, record})
				}

				if c.size == 1 {
					must(pool.Exec(b.Context(), `INSERT INTO experiences (project, id, agent_type, hashes, body) VALUES ($1, $2, $3, $4, $5)`, rows[0]...))(b)
				} else {
					must(pool.CopyFrom(b.Context(), pgx.Identifier{"experiences"}, []string{"project", "id", "agent_type", "hashes", "body"}, pgx.CopyFromRows(rows)))(b)
				}
			}))
		}

		slices.Sort(ours)
		slices.Sort(bare)
		verdict(ours[2] >= c.target*bare[2], "capture, %s: %.0f/s; bare pgx %.0f/s; ratio %.2f", c.name, ours[2], bare[2], ours[2]/bare[2])
	}
}

func BenchmarkHook(b *testing.B) {
	d := deploy(b, 1)
	dir := b.TempDir()
	testenv.Learn(b, d.Client, stumbles(0, 30, "pnpm vitest run")...)
	measure := func(command func() *exec.Cmd) (cpu, wall time.Duration) {
		var cpus, walls []time.Duration
		for range 21 {
			cmd := command()
			cmd.Dir = dir
			walls = append(walls, timed(func() { require.NoError(b, cmd.Run()) }))
			cpus = append(cpus, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
		return percentile(cpus, 0.5), percentile(walls, 0.5)
	}

	var peerCPU, peerWall time.Duration
	if *peer != "" {
		peerCPU, peerWall = measure(func() *exec.Cmd {
			return exec.CommandContext(b.Context(), *peer, "hooks", "post-task", "--task-id", "t", "--success", "true", "--json")
		})
	}

	transcript := write(b, filepath.Join(dir, "session.jsonl"), `{"type":"user","uuid":"u","sessionId":"s","cwd":"/","message":{"content":"run the tests"}}
{"type":"assistant","uuid":"a","parentUuid":"u","sessionId":"s","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"npm test"}}]}}
{"type":"user","uuid":"r","parentUuid":"a","sessionId":"s","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"ok"}]}}
`)

	for _, event := range []string{"UserPromptSubmit", "PostToolUseFailure", "Stop"} {
		cpu, wall := measure(func() *exec.Cmd {
			cmd := binary(b, []string{"NIGHTLEARN_HOME=" + dir}, "hook", "claude-code", "--url", d.URL, "--project", d.Project)
			cmd.Stdin = bytes.NewReader(must(json.Marshal(map[string]string{
				"hook_event_name": event, "session_id": "s", "cwd": dir, "transcript_path": transcript, "prompt": "run the tests", "error": missingScript,
			}))(b))
			return cmd
		})
		verdict(cpu <= peerCPU/10, "hook, %s: %v of CPU, %v in all; the peer (-peer) %v and %v", event, cpu, wall, peerCPU, peerWall)
	}
}

// lessonTexts is the texts of 10,000 lessons that apply to every task, and new texts to ask with, all with the model's vectors.
type lessonTexts struct {
	texts, queries []string
	vectors        map[string][]float32
}

var manyLessons = sync.OnceValues(func() (l lessonTexts, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	seen := map[string]bool{}
	for len(l.texts) < 10_300 {
		if text := sentence(random); !seen[text] {
			l.texts = append(l.texts, text)
			seen[text] = true
		}
	}

	embedder, err := embedding.Open(context.Background(), config.Embedding{Embedder: "model"}, os.Stderr)
	if err != nil {
		return l, err
	}

	l.vectors, err = embedder.Embed(context.Background(), l.texts)
	l.queries = l.texts[10_000:]
	l.texts = l.texts[:10_000]
	return l, err
})

// addManyLessons gives a project those lessons.
func addManyLessons(b *testing.B, d *deployment) {
	b.Helper()
	st := must(db.Open(b.Context(), d.postgres.URL))(b)
	lessons := []*model.Lesson{}
	texts := map[string]string{}
	defer st.Close()

	for i, text := range must(manyLessons())(b).texts {
		l := &model.Lesson{Kind: contrast.Name, Prior: 0.8, Pattern: wire.Pattern{
			ID: fmt.Sprint("p", i), Version: 1, Status: client.Trial, Source: client.FromPerson, Description: text, Actions: []string{fmt.Sprint("action", i)},
			Confidence: 0.8, Evidence: client.Evidence{Metric: client.Success}, CreatedAt: time.Now(), UpdatedAt: time.Now(),
		}}
		lessons = append(lessons, l)
		texts[l.ID] = text
	}

	require.NoError(b, st.Project(d.Project).Locked(b.Context(), func(tx *db.Project, _ *db.Progress) error {
		return errors.Join(lesson.Save(b.Context(), tx, lessons, lessons), lesson.SaveVectors(b.Context(), tx, "all-MiniLM-L6-v2", texts, must(manyLessons())(b).vectors))
	}))
}

func BenchmarkVectors(b *testing.B) {
	d := deploy(b, 1)
	l := must(manyLessons())(b)
	addManyLessons(b, d)
	conn := must(pgx.Connect(b.Context(), d.postgres.URL))(b)
	defer conn.Close(b.Context())

	must(conn.Exec(b.Context(), `CREATE INDEX ON patterns USING hnsw (embedding vector_ip_ops); ANALYZE patterns; SET enable_seqscan = off`))(b)
	var vectors [][]float32
	for _, text := range l.texts {
		vectors = append(vectors, l.vectors[text])
	}

	index := vector.NewIndex(vectors)
	measure := func(search func(query []float32) []int) (p95 time.Duration, recall float64) {
		var times []time.Duration
		found := map[string][]int{}
		for range 10 {
			for _, query := range l.queries {
				v := l.vectors[query]
				places := []int(nil)
				times = append(times, timed(func() { places = search(v) }))
				found[query] = places
			}
		}

		for query, places := range found {
			var exact []float64
			for _, v := range vectors {
				exact = append(exact, -vector.Dot(l.vectors[query], v))
			}
			tenth := slices.Sorted(slices.Values(exact))[9]
			recall += float64(len(model.Filter(places, func(place int) bool { return exact[place] <= tenth }))) / float64(10*len(found))
		}
		return percentile(times, 0.95), recall
	}

	ours, recall := measure(func(query []float32) []int { return index.Nearest(query, 10, nil) })
	theirs, theirRecall := measure(func(query []float32) []int {
		return must(pgx.CollectRows(must(conn.Query(b.Context(),
			`SELECT substr(id, 2)::int FROM patterns ORDER BY embedding <#> $1::text::vector LIMIT 10`, pgvector.NewVector(query).String()))(b), pgx.RowTo[int]))(b)
	})
	verdict(ours < 100*time.Microsecond && recall >= 0.95 && 5*ours <= theirs,
		"top 10 of 10,000: p95 %v with recall %.3f; pgvector's HNSW %v with recall %.3f", ours, recall, theirs, theirRecall)
}

func BenchmarkRecall(b *testing.B) {
	d := deploy(b, 1, "NIGHTLEARN_EMBEDDING_EMBEDDER=model")
	w := newWorkload(1)
	addManyLessons(b, d)
	var times []time.Duration
	ask := func() {
		request := client.RecallRequest{AgentType: "coder", TaskID: fmt.Sprint(w.random.Int()), Input: map[string]any{"task": sentence(w.random)}}
		times = append(times, timed(func() { must(d.Recall(b.Context(), request))(b) }))
	}

	for range 1001 {
		ask()
	}
	first := times[0]
	quiet := percentile(times[1:], 0.99)
	verdict(quiet < 50*time.Millisecond, "recall, 10,000 lessons: p50 %v, p99 %v; the first, which loads them, %v", percentile(times, 0.5), quiet, first)
	must(d.Record(b.Context(), w.runs(5000)...))(b)
	times = nil
	cycle := must(d.Sleep(b.Context(), client.CycleRequest{}))(b)
	for ; !ended(cycle); cycle = must(d.Cycle(b.Context(), cycle.ID))(b) {
		for range 20 {
			ask()
		}
	}

	require.Equal(b, client.Completed, cycle.Status)
	busy := percentile(times, 0.99)
	verdict(busy < 100*time.Millisecond, "recall during a cycle (%s): p50 %v, p99 %v, %.1f times the quiet one", phaseTimes(cycle), percentile(times, 0.5), busy, busy.Seconds()/quiet.Seconds())
}
