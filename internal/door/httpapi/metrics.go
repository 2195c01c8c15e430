package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
)

// metrics have only labels with a fixed set of values.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
	records  *prometheus.CounterVec
}

func newMetrics(s *features.All) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "http_request_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}, []string{"route", "status"}),
		records: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "records_total", Help: "Records sent, by what became of them."}, []string{"result"}),
	}

	prometheus.WrapRegistererWithPrefix("nightlearn_", m.registry).
		MustRegister(m.requests, m.records, totals{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.count(wire.Receipt{})
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		reply := &recorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(reply, r)
		m.requests.WithLabelValues(cmp.Or(r.Pattern, "unknown"), strconv.Itoa(reply.status)).Observe(time.Since(start).Seconds())
	})
}

func (m *metrics) count(receipt wire.Receipt) {
	m.records.WithLabelValues("accepted").Add(float64(receipt.Accepted))
	m.records.WithLabelValues("duplicate").Add(float64(receipt.Duplicates))
	m.records.WithLabelValues("rejected").Add(float64(len(receipt.Rejected)))
}

const scrapeLimit = 3 * time.Second

// totals reads the database at each scrape. It has no label for the project, of which there may be any number.
type totals struct{ service *features.All }

// Describe implements prometheus.Collector. It describes nothing, since what is collected depends on the database answering.
func (totals) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (t totals) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeLimit)
	defer cancel()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	gauges := func(name, help, label string, counts map[string]int, values ...string) {
		for _, value := range values {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, []string{label}, nil), prometheus.GaugeValue, float64(counts[value]), value)
		}
	}

	all, err := monitor.LoadTotals(ctx, t.service.Pool)
	gauge("ready", "1 if a cycle could run: the database and Temporal answer, and a worker polls.", map[bool]float64{true: 1}[t.service.Monitor.Ready(ctx) == nil])
	if err != nil {
		slog.Warn("could not read the totals for Prometheus", "error", err)
		return
	}

	gauge("projects", "Projects.", float64(all.Projects))
	gauge("backlog_runs", "Runs that wait for a cycle.", float64(all.Backlog))
	if all.LastCompleted != nil {
		gauge("last_cycle_timestamp_seconds", "When a cycle last completed.", *all.LastCompleted)
	}

	gauges("patterns", "Lessons.", "status", all.Patterns, "candidate", "held", "trial", "proven", "retired")
	gauges("recent_cycles", "Cycles that ended in the last 24 hours.", "status", all.Cycles, "completed", "woken", "failed")
	gauges("alerts", "Alerts that have not cleared.", "kind", all.Alerts, alerts.Kinds...)
}
