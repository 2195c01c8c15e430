package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// BenchmarkWake times from the wake request until the cycle is recorded as woken, at random moments of each phase in turn.
// N1 is caught while the real model embeds long texts.
func BenchmarkWake(b *testing.B) {
	s := testenv.Start(b, func(c *config.Config) { c.Embedding.Embedder = "model" })
	random := rand.New(rand.NewPCG(1, 1))
	fleet := simulation.New(1)
	embedding := s.In("embedding")
	long := fleet.Unadvised(5000)
	for i := range long {
		long[i].Execution.Input = map[string]any{"task": fmt.Sprint(i, strings.Repeat(" x7-q", 100))}
	}
	must(embedding.Record(b.Context(), long...))(b)
	must(s.Record(b.Context(), fleet.Unadvised(20_000)...))(b)

	var latencies []time.Duration
	for b.Loop() {
		phase := []client.PhaseName{client.N1, client.N2, client.N3, client.REM}[len(latencies)%4]
		c := s.Client
		delay := 100 * time.Millisecond
		if phase == client.N1 {
			c, delay = embedding, 2*time.Second
		}

		for attempt := 0; ; attempt++ {
			require.Less(b, attempt, 20, "could not catch %s", phase)
			must(s.Record(b.Context(), fleet.Unadvised(10)...))(b)
			id := must(c.Sleep(b.Context(), client.CycleRequest{}))(b).ID
			awaitCycle(b, c, id, reached(phase))
			time.Sleep(time.Duration(random.Int64N(int64(delay))))
			start := time.Now()
			must(c.Wake(b.Context(), client.Wake{}))(b)
			if awaitCycle(b, c, id, ended).Status == client.Woken {
				latencies = append(latencies, time.Since(start))
				break
			}
		}
	}

	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(latencies[len(latencies)/2].Milliseconds()), "p50-ms")
	b.ReportMetric(float64(slices.Max(latencies).Milliseconds()), "max-ms")
}

// BenchmarkParts shows what each part earns, on the simulated fleet. Each iteration is another world of ten days,
// in which one helpful action turns harmful after the sixth. The last three days are scored.
func BenchmarkParts(b *testing.B) {
	const days, turnsAfter, scored, runs = 10, 6, 3, 2000
	for _, variant := range []struct {
		name   string
		adjust func(*config.Config)
	}{
		{"everything", func(*config.Config) {}},
		{"no-trials", func(c *config.Config) { c.Trials.Holdout = 0 }},
		{"no-REM", func(c *config.Config) { c.Dream.Proposer = "off" }},
		{"no-transfer", func(c *config.Config) { c.Transfer.Enabled = false }},
		{"random-proposals", func(c *config.Config) { c.Dream.Proposer = "random" }},
	} {
		b.Run(variant.name, func(b *testing.B) {
			s := testenv.Start(b, variant.adjust)
			var sum simulation.Day
			var worlds uint64
			for b.Loop() {
				worlds++
				fleet := simulation.New(worlds)
				c := s.In(fmt.Sprint("world-", worlds))
				for n := range days {
					fleet.Turned = n >= turnsAfter
					if day := must(fleet.Work(b.Context(), c, runs))(b); n >= days-scored {
						sum.Gain += day.Gain
						sum.Possible += day.Possible
						sum.Harmful += day.Harmful
					}
					testenv.Learn(b, c)
				}
			}

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*sum.Gain/sum.Possible, "%-of-possible-gain")
			b.ReportMetric(100*sum.Harmful/float64(scored*worlds), "%-harmful-advice")
		})
	}
}
