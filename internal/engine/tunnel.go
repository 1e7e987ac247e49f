package engine

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/ingress"
	"github.com/hookdrill/hookdrill/internal/store"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

// A way is one tunnel from the request to open it until it is closed.
type way struct {
	spec   kinds.Spec
	tunnel tunnel.Tunnel
	status atomic.Pointer[tunnel.Status]
	cancel context.CancelFunc
	opened chan struct{}   // closed once server is set, or never will be
	server *ingress.Server // nil if it did not open
	socket *tunnel.Listener
}

// feedsLocal reports whether requests on the local listener come through this tunnel.
func (w *way) feedsLocal() bool { return w.spec.FeedsLocal() && w.status.Load().State == tunnel.Up }

// A TunnelRequest asks for a public URL.
type TunnelRequest struct {
	kinds.Spec
	Remember bool // save the settings, and the token if one is given, for the next time it is asked for
}

// tokenOwner cannot be an endpoint's name.
func tokenOwner(kind string) string { return "tunnel:" + kind }

// tokenOf returns the field that holds the token for the spec's kind.
func tokenOf(spec *kinds.Spec) *string {
	if spec.Name() == kinds.SSH {
		return &spec.PinggyToken
	}
	return &spec.Token
}

// OpenTunnel replaces any tunnel with a new one, and returns once that is up or
// has given up. With no token given, the saved one is used, else the environment's.
func (e *Engine) OpenTunnel(ctx context.Context, req TunnelRequest) (tunnel.Status, error) {
	if e.listening() == nil {
		return tunnel.Status{}, ErrNotListening
	}
	w, life, err := e.replaceWay(req)
	if err != nil {
		return tunnel.Status{}, err
	}
	stop := context.AfterFunc(ctx, w.cancel) // only until it is up
	socket, err := w.tunnel.Open(life, func(s tunnel.Status) { e.noteTunnel(w, s) })
	stop()
	if err == nil {
		w.socket, w.server = socket, e.gate.Serve(socket.View(), func(a *ingress.Arrival) capture.Reply { return e.receive(a, w) })
	}
	close(w.opened)
	if err == nil && req.Remember {
		err = e.rememberTunnel(req.Spec)
	}
	return *w.status.Load(), err
}

func (e *Engine) replaceWay(req TunnelRequest) (*way, context.Context, error) {
	spec := req.Spec
	if *tokenOf(&spec) == "" {
		saved, err := e.archive.secrets.Get(tokenOwner(spec.Name()))
		if err != nil {
			return nil, nil, err
		}
		if len(saved) > 0 {
			*tokenOf(&spec) = saved[0].Value
		}
	}
	e.rememberSecret(*tokenOf(&spec))
	t, err := kinds.New(spec, string(e.archive.dir))
	if err != nil {
		return nil, nil, err
	}
	life, cancel := context.WithCancel(e.ctx)
	w := &way{spec: spec, tunnel: t, cancel: cancel, opened: make(chan struct{})}
	w.status.Store(&tunnel.Status{Kind: spec.Name(), State: tunnel.Connecting, Since: time.Now()})
	e.tunnelChange.Lock()
	defer e.tunnelChange.Unlock()
	e.way.Load().close()
	e.way.Store(w)
	return w, life, nil
}

func (e *Engine) rememberTunnel(spec kinds.Spec) error {
	if token := *tokenOf(&spec); token != "" {
		e.setupChange.Lock()
		_, err := e.archive.secrets.Save(tokenOwner(spec.Name()), capture.Secret{Label: spec.Name() + " token", Value: token})
		e.setupChange.Unlock()
		if err != nil {
			return err
		}
	}
	spec.Token, spec.PinggyToken, spec.ProxyURL = "", "", ""
	return e.remember(func(s *Settings) { s.Tunnel = spec })
}

// ForgetToken deletes the saved token of a kind of tunnel.
func (e *Engine) ForgetToken(_ context.Context, kind string) (None, error) {
	e.setupChange.Lock()
	defer e.setupChange.Unlock()
	return None{}, e.archive.secrets.Delete(tokenOwner(kind), "")
}

// CloseTunnel makes Hookdrill local again.
func (e *Engine) CloseTunnel(context.Context, None) (None, error) {
	e.closeTunnel()
	return None{}, nil
}

func (e *Engine) closeTunnel() {
	e.tunnelChange.Lock()
	defer e.tunnelChange.Unlock()
	e.way.Load().close()
	e.way.Store(nil)
	e.watchers.changed()
}

func (w *way) close() {
	if w == nil {
		return
	}
	select {
	case <-w.opened:
	default:
		w.cancel()
		<-w.opened
	}
	if w.server != nil {
		w.server.Close(shutdownGrace)
		_ = w.socket.Close()
	}
	w.cancel()
}

func (e *Engine) noteTunnel(w *way, s tunnel.Status) {
	before := w.status.Swap(&s)
	if err := e.writer.LogTunnel(store.TunnelChange{At: time.Now(), Kind: s.Kind, State: string(s.State), URL: s.URL, Message: s.Message}); err != nil {
		e.trouble(err)
	}
	e.log.Info("tunnel", "kind", s.Kind, "state", s.State)
	switch {
	case s.State == tunnel.Up && before.State == tunnel.Down:
		e.notify(Info, strings.TrimSpace(fmt.Sprintf("The tunnel is back at %s. It was down from %s to %s; check that the provider retries what it sent meanwhile. %s",
			s.URL, before.Since.Format(time.TimeOnly), s.Since.Format(time.TimeOnly), s.Message)))
	case s.State == tunnel.Up:
		e.notify(Info, strings.TrimSpace("Public URL: "+s.URL+"  "+s.Message))
	case s.State == tunnel.Down && before.Message != s.Message:
		e.notify(Warning, "The tunnel is down, reconnecting: "+s.Message)
	case s.State == tunnel.Connecting && s.Message != "" && before.Message != s.Message:
		e.notify(Warning, "The tunnel is not up yet, trying again: "+s.Message)
	case s.State == tunnel.Failed:
		e.notify(Failure, "The tunnel has stopped: "+strings.TrimSuffix(s.Message, ".")+". Local capture goes on.")
	default:
		e.watchers.changed()
	}
}
