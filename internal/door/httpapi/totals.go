package httpapi

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
)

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
