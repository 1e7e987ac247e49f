package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/ingress"
	"github.com/hookdrill/hookdrill/internal/metrics"
)

// shutdownGrace is how long requests under way may take to finish when a listener closes.
const shutdownGrace = 2 * time.Second

// A ListenRequest says how to listen. Its zero value uses the saved settings.
type ListenRequest struct {
	Addr       string
	File       string                 // a hookdrill.toml that the user named, so its commands may run
	Override   func(*config.Endpoint) // makes this run's only endpoint, from the file's if there is one
	Faults     []string
	Metrics    string // a loopback address
	Thresholds metrics.Thresholds

	// Lenient keeps going, with a notice, when the saved address is taken, the
	// saved file is gone or a secret cannot be read. A window can mend those.
	Lenient bool
}

type listener struct {
	addr        netip.AddrPort
	server      *ingress.Server
	stopMetrics func() // nil when none are served
	metricsURL  string
	thresholds  metrics.Thresholds
}

func (l *listener) url() string {
	if l.addr.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", l.addr.Port())
	}
	return "http://" + l.addr.String()
}

func (l *listener) close() {
	if l.server != nil {
		l.server.Close(shutdownGrace)
	}
	if l.stopMetrics != nil {
		l.stopMetrics()
	}
}

// listening returns the listener, or nil. Once there is one, there are routes too.
func (e *Engine) listening() *listener { return e.current().listener }

// Listen starts capturing on the local address and delivering what waits.
// Nothing is public until OpenTunnel. Only the owner's own process can call it.
// After an error nothing is listening.
func (e *Engine) Listen(req ListenRequest) error {
	if e.listening() != nil {
		return errors.New("already listening")
	}
	if err := req.Thresholds.Check(); err != nil {
		return err
	}
	socket, err := e.bind(req)
	if err != nil {
		return err
	}
	l := &listener{addr: socket.Addr().(*net.TCPAddr).AddrPort(), thresholds: req.Thresholds}
	l.addr = netip.AddrPortFrom(l.addr.Addr().Unmap(), l.addr.Port())
	if err = e.serveMetrics(l, req.Metrics); err == nil {
		err = e.reconfigure(func(s *setup) error {
			s.listener = l
			return e.startingSetup(s, req)
		})
	}
	if err != nil {
		l.close()
		e.faults.Clear()
		_ = socket.Close()
		return err
	}
	e.metrics.Inherit(time.Now(), e.queueFigures().Waiting)
	l.server = e.gate.Serve(socket, func(a *ingress.Arrival) capture.Reply {
		if w := e.way.Load(); w != nil && w.feedsLocal() {
			return e.receive(a, w)
		}
		return e.receive(a, nil)
	})
	e.spawn(e.keepHouse)
	return nil
}

func (e *Engine) bind(req ListenRequest) (net.Listener, error) {
	addr := listenAddress(cmp.Or(req.Addr, e.current().settings.Addr, DefaultAddr))
	socket, err := net.Listen("tcp", addr)
	if err != nil && req.Lenient && req.Addr == "" {
		if socket, err = net.Listen("tcp", "127.0.0.1:0"); err == nil {
			e.notify(Warning, fmt.Sprintf("%s is not free, so this run listens on %s.", addr, socket.Addr()))
		}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s (%w); choose another address with --addr", addr, op.Err)
	}
	return socket, err
}

// listenAddress keeps a bare port on loopback: other interfaces must be named.
func listenAddress(addr string) string {
	if _, err := strconv.ParseUint(strings.TrimPrefix(addr, ":"), 10, 16); err == nil {
		return "127.0.0.1:" + strings.TrimPrefix(addr, ":")
	}
	return addr
}

// SetAddr saves the local address for later runs; "" is the default.
func (e *Engine) SetAddr(_ context.Context, addr string) (None, error) {
	if _, _, err := net.SplitHostPort(listenAddress(cmp.Or(addr, DefaultAddr))); err != nil {
		return None{}, fmt.Errorf("%q is not an address such as %s", addr, DefaultAddr)
	}
	return None{}, e.remember(func(s *Settings) { s.Addr = addr })
}

func (e *Engine) startingSetup(s *setup, req ListenRequest) error {
	s.file = nil
	if req.File != "" {
		if err := e.loadFile(s, req.File, func(string) bool { return true }); err != nil {
			return err
		}
	} else if saved := s.settings; saved.File != "" && req.Override == nil {
		if err := e.loadFile(s, saved.File, func(digest string) bool { return digest == saved.Agreed }); err != nil {
			if !req.Lenient {
				return fmt.Errorf("the file last opened in the window: %w", err)
			}
			e.notify(Failure, fmt.Sprintf("The saved endpoints are in force, because the file could not be opened: %v", err))
		}
	}
	if req.Override != nil {
		var only config.Endpoint
		if s.fromFile() {
			if len(s.file.Endpoints) > 1 {
				return errors.New("the file has several endpoints, so flags cannot say which to change; edit the file instead")
			}
			only = s.file.Endpoints[0]
		}
		req.Override(&only)
		s.flags = []config.Endpoint{only}
		if err := config.CheckEndpoints(s.flags); err != nil {
			return err
		}
	}
	for _, d := range s.endpoints() {
		if _, problem := e.archive.endpointSecrets(d, s.usesSaved(d)); problem != nil && !req.Lenient {
			return fmt.Errorf("endpoint %q: %w", d.Name, problem)
		}
	}
	faults, err := parseFaults(req.Faults, s.supervisor)
	for _, f := range faults {
		e.faults.Arm(f)
	}
	return err
}

func (e *Engine) startWorkers(r *routes) {
	for _, ep := range r.endpoints {
		e.metrics.Declare(ep.Name, ep.Provider)
		e.spawn(func() { e.verifyPending(r.ctx, ep) })
		if ep.client != nil {
			e.spawn(func() { e.dispatch(r.ctx, ep) })
		}
	}
	e.spawn(func() { e.announceStranded(r) })
}

func (e *Engine) serveMetrics(l *listener, addr string) error {
	if addr == "" {
		return nil
	}
	if t, err := forward.ParseTarget(strings.TrimSuffix(listenAddress(addr), ":0")); err != nil || !t.Local() || t.Unspecified() {
		return fmt.Errorf("metrics are served on loopback only; give an address such as 127.0.0.1:9464, not %s", addr)
	}
	socket, err := net.Listen("tcp", listenAddress(addr))
	if err != nil {
		return fmt.Errorf("serve metrics: %w", err)
	}
	server := &http.Server{Handler: e.metrics.Handler(), ReadHeaderTimeout: 10 * time.Second}
	l.metricsURL = "http://" + socket.Addr().String() + "/metrics"
	l.stopMetrics = func() { _, _ = server.Close(), socket.Close() } // Serve may not have taken the socket yet
	go func() { _ = server.Serve(socket) }()
	return nil
}

// isOwn reports whether a request to t would come back to this engine, whose listener l may be nil.
func (e *Engine) isOwn(t forward.Target, l *listener) bool {
	if w := e.way.Load(); w != nil {
		if public := w.status.Load().URL; public != "" && strings.HasPrefix(t.String(), public+"/") {
			return true
		}
	}
	if l == nil {
		return false
	}
	if named, err := netip.ParseAddrPort(t.Address()); err == nil && !t.Unspecified() && !l.addr.Addr().IsUnspecified() {
		return named == l.addr
	}
	return t.Local() && strings.HasSuffix(t.Address(), ":"+strconv.Itoa(int(l.addr.Port())))
}

// Listening reports whether Listen has succeeded.
func (e *Engine) Listening() bool { return e.listening() != nil }
