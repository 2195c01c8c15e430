package httpapi

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/features"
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
