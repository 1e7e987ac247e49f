package engine

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/store"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Status is the owner's condition now. It holds no secret.
type Status struct {
	PID         int
	Listening   bool
	LocalURL    string
	NetworkAddr string // the listener's, if other machines can reach it
	MetricsURL  string
	Tunnel      tunnel.Status
	Endpoints   []EndpointStatus // only while listening

	File         string // the open hookdrill.toml
	FileAgreed   bool   // its commands may run
	FromFile     bool   // the endpoints are the file's, so they cannot be edited here
	Processes    []process.Status
	Faults       []fault.Armed
	Paused       bool
	Backlog      store.Backlog
	Stored       store.Extent
	Alerts       []metrics.Alert
	StandIn      StandInStatus
	Settings     Settings
	HasEndpoints bool // false until the user has set one up
}

// EndpointStatus is an endpoint in force.
type EndpointStatus struct {
	config.Endpoint
	Secrets      []string // labels, the one to sign with first
	Problem      string   // why it refuses everything, if it does
	Health       Health
	HealthDetail string
}

// A StatusRequest says how much effort a status may take.
type StatusRequest struct {
	// Probe has targets that nothing was sent to lately tried with a bare
	// connection, in the background. A change follows if their health changes.
	Probe bool
}

// Status is cheap enough to ask for after every change.
func (e *Engine) Status(_ context.Context, req StatusRequest) (Status, error) {
	e.mu.Lock()
	s, l := e.setup, e.setup.listener
	status := Status{PID: os.Getpid(), Alerts: e.alerts, StandIn: e.standIn.status(), Settings: s.settings}
	e.mu.Unlock()
	status.Tunnel, status.Faults, status.Paused = tunnel.Status{State: tunnel.Off}, e.faults.List(), e.paused.Load()
	status.FileAgreed, status.FromFile = s.agreed, s.fromFile()
	status.HasEndpoints = s.flags != nil || s.fromFile() || len(s.settings.Endpoints) > 0
	if s.file != nil {
		status.File = s.file.Path
	}
	if running, _ := e.processesOf(&s); running != nil {
		status.Processes = running.Status()
	}
	if w := e.way.Load(); w != nil {
		status.Tunnel = *w.status.Load()
	}
	if r := e.routes.Load(); l != nil {
		status.Listening, status.LocalURL, status.MetricsURL = true, l.url(), l.metricsURL
		if !l.addr.Addr().IsLoopback() {
			status.NetworkAddr = l.addr.String()
		}
		for _, ep := range r.endpoints {
			status.Endpoints = append(status.Endpoints, ep.status())
			if req.Probe && ep.client != nil && ep.health.due(5*time.Second) {
				e.spawn(func() { e.probe(r.ctx, ep) })
			}
		}
	}
	var backlogErr, extentErr error
	status.Backlog, backlogErr = e.currentBacklog()
	status.Stored, extentErr = e.archive.Extent()
	return status, errors.Join(backlogErr, extentErr)
}

func (ep *endpoint) status() EndpointStatus {
	s := EndpointStatus{Endpoint: ep.Endpoint, Problem: errorText(ep.problem)}
	s.Health, s.HealthDetail = ep.health.get()
	for _, secret := range ep.secrets {
		s.Secrets = append(s.Secrets, secret.Label)
	}
	return s
}

func (e *Engine) probe(ctx context.Context, ep *endpoint) {
	if err := ep.client.Reach(ctx, ep.target); ctx.Err() == nil {
		e.noteHealth(ep, errorText(err))
	}
}

// A backlogCache keeps a long queue from being counted over and over.
type backlogCache struct {
	mu      sync.Mutex
	backlog store.Backlog
	until   time.Time
}

func (e *Engine) currentBacklog() (store.Backlog, error) {
	c := &e.backlog
	c.mu.Lock()
	defer c.mu.Unlock()
	start := time.Now()
	if start.Before(c.until) {
		return c.backlog, nil
	}
	backlog, err := e.archive.reader.Backlog()
	if c.backlog = backlog; backlog.Waiting+backlog.Dead > 10_000 {
		c.until = start.Add(min(20*time.Since(start), metrics.Step))
	}
	return backlog, err
}

func (e *Engine) queueFigures() metrics.Queue {
	b, err := e.currentBacklog()
	if err != nil {
		e.trouble(err)
	}
	q := metrics.Queue{Waiting: b.Waiting, Dead: b.Dead}
	if b.Waiting > 0 {
		q.OldestAge = max(time.Since(b.Oldest), 0)
	}
	return q
}

// A HistoryRequest asks for the last Span, of at most a day, as so many Points.
type HistoryRequest struct {
	Span   time.Duration
	Points int
}

// History returns this run's arrivals, failures, latency and backlog over time.
func (e *Engine) History(_ context.Context, req HistoryRequest) ([]metrics.Point, error) {
	if req.Span <= 0 || req.Points < 1 || req.Points > 10_000 {
		return nil, errors.New("a history needs a span and from 1 to 10,000 points")
	}
	// Periods end at round times, so that what has passed stays in its own.
	period := req.Span / time.Duration(req.Points)
	return e.metrics.History(time.Now().Truncate(period).Add(period), req.Span, req.Points), nil
}
