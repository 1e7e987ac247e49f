// Package metrics counts what the engine does, for Prometheus, for the window's
// charts and for alerts.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// The stages at which a webhook can fail.
const (
	StageReceive = "receive"
	StageVerify  = "verify"
	StageDeliver = "deliver"
)

// Queue is the delivery queue in figures.
type Queue struct {
	Waiting, Dead int64
	OldestAge     time.Duration
}

// A Recorder is safe for concurrent use.
type Recorder struct {
	registry *prometheus.Registry
	received *prometheus.CounterVec
	failed   *prometheus.CounterVec
	latency  *prometheus.HistogramVec

	mu        sync.Mutex
	current   Point
	history   []Point
	inherited Point // the queue as this run found it
}

// NewRecorder returns a recorder that asks queue for the queue's figures when scraped.
func NewRecorder(queue func() Queue) *Recorder {
	r := &Recorder{
		registry: prometheus.NewRegistry(),
		received: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "webhook_received_total", Help: "Requests stored.",
		}, []string{"endpoint", "provider", "verdict"}),
		failed: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "webhook_failed_total", Help: "Requests not taken or refused, and deliveries not acknowledged.",
		}, []string{"endpoint", "stage"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "webhook_processing_latency_ms", Help: "Milliseconds that the app took over a delivery.",
			Buckets: []float64{1, 5, 10, 25, 50, 100, 250, 500, 1000, 3000, 10000, 30000},
		}, []string{"endpoint"}),
	}
	gauge := func(name, help string, value func(Queue) float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return value(queue()) })
	}
	r.registry.MustRegister(r.received, r.failed, r.latency, collectors.NewGoCollector(),
		gauge("queue_depth", "Captures that wait for a check or a delivery.", func(q Queue) float64 { return float64(q.Waiting) }),
		gauge("dlq_count", "Dead letters.", func(q Queue) float64 { return float64(q.Dead) }),
		gauge("queue_oldest_age_seconds", "Age of the oldest waiting capture.", func(q Queue) float64 { return q.OldestAge.Seconds() }),
	)
	return r
}

// Declare makes an endpoint's series exist before anything has happened to it.
func (r *Recorder) Declare(endpoint, provider string) {
	r.received.WithLabelValues(endpoint, provider, string(capture.Valid))
	r.latency.WithLabelValues(endpoint)
	for _, stage := range []string{StageReceive, StageVerify, StageDeliver} {
		r.failed.WithLabelValues(endpoint, stage)
	}
}

// Handler serves Prometheus's text format.
func (r *Recorder) Handler() http.Handler {
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{})
}

// Received counts a stored request.
func (r *Recorder) Received(s *capture.Summary) {
	r.received.WithLabelValues(s.Endpoint, s.Provider, string(s.Verdict)).Inc()
	r.mu.Lock()
	r.current.Arrivals++
	r.mu.Unlock()
}

// Failed counts a failure.
func (r *Recorder) Failed(endpoint, stage string) {
	r.failed.WithLabelValues(endpoint, stage).Inc()
	r.mu.Lock()
	r.current.Failures++
	r.mu.Unlock()
}

// Attempted counts a live delivery.
func (r *Recorder) Attempted(endpoint string, a *capture.Attempt) {
	if !a.Acknowledged {
		r.Failed(endpoint, StageDeliver)
	}
	if a.Outcome != capture.Replied {
		return
	}
	r.latency.WithLabelValues(endpoint).Observe(a.Took.Seconds() * 1000)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current.Replies++
	r.current.TotalLatency += a.Took
	r.current.MaxLatency = max(r.current.MaxLatency, a.Took)
	if a.Reply.Status >= 500 {
		r.current.ServerErrors++
	}
}
