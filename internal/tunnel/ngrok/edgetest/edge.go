// Package edgetest is a stand-in for ngrok's edge on loopback, against which
// tests run the real SDK.
//
//	edge := edgetest.Start(t)
//	edge.Setenv(t) // or append edge.Env() to a child's environment
//	// Open an ngrok tunnel with no settings, and wait until it is up.
//	edge.Client("185.71.76.1").Post(edge.URL()+"/hook", "application/json", body)
package edgetest

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.ngrok.com/muxado/v2"

	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

// Token is the only authtoken that the edge accepts. Like ngrok, it quotes
// any other in its refusal.
const Token = "2edgetestAuthtoken_5fQx9Lm3"

// An Edge accepts agents and brings requests to the one that bound last.
type Edge struct {
	addr, caFile, configDir string
	public                  *httptest.Server
	workers                 sync.WaitGroup

	mu          sync.Mutex
	links       map[net.Conn]struct{}
	bound       muxado.TypedStreamSession
	logins      int
	authRefusal int
	bindRefusal int
	offline     bool
	frozen      bool
	closed      bool
}

// Start runs an edge until the test ends.
func Start(t testing.TB) *Edge {
	t.Helper()
	certificate := tunneltest.Certificate()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	e := &Edge{addr: listener.Addr().String(), configDir: t.TempDir(), links: map[net.Conn]struct{}{}}
	e.public = httptest.NewServer(e.front())
	e.workers.Go(func() { e.accept(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}) })
	t.Cleanup(func() {
		listener.Close()
		e.change(func() { e.closed = true })
		e.Cut()
		e.public.Close()
		e.workers.Wait()
	})

	e.caFile, _ = tunneltest.WritePEM(t, certificate)
	tunneltest.Write(t, filepath.Join(e.configDir, "ngrok", "ngrok.yml"),
		fmt.Sprintf("version: 3\nagent:\n  authtoken: %s\n  connect_url: %s\n  connect_cas: %q\n", Token, e.addr, e.caFile))
	return e
}

// Addr returns the host and port that agents connect to.
func (e *Edge) Addr() string { return e.addr }

// CAFile returns the PEM file that agents must trust.
func (e *Edge) CAFile() string { return e.caFile }

// URL returns the public side's loopback address. It is also the URL that an
// agent is given unless it asks for another.
func (e *Edge) URL() string { return e.public.URL }

// Env returns the variables that point a process at this edge, through an
// ngrok agent configuration that also holds [Token].
func (e *Edge) Env() []string {
	return []string{"XDG_CONFIG_HOME=" + e.configDir, "NGROK_AUTHTOKEN="}
}

// Setenv applies [Edge.Env] to the test's own process.
func (e *Edge) Setenv(t testing.TB) {
	for _, pair := range e.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func (e *Edge) change(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

// Cut breaks every agent's link. They can reconnect at once, unless the edge is offline.
func (e *Edge) Cut() {
	e.change(func() {
		e.bound, e.frozen = nil, false
		for link := range e.links {
			link.Close()
		}
	})
}

// Offline cuts the links and lets no agent back until [Edge.Restore].
func (e *Edge) Offline() {
	e.change(func() { e.offline = true })
	e.Cut()
}

// Freeze keeps the links open but passes no request and answers no heartbeat,
// until an agent logs in again.
func (e *Edge) Freeze() { e.change(func() { e.bound, e.frozen = nil, true }) }

// Refuse answers each later login with this ERR_NGROK code, such as 9040.
func (e *Edge) Refuse(code int) { e.change(func() { e.authRefusal = code }) }

// RefuseBind answers each later request for a URL with this code, such as 334.
func (e *Edge) RefuseBind(code int) { e.change(func() { e.bindRefusal = code }) }

// Restore undoes Offline, Refuse and RefuseBind.
func (e *Edge) Restore() {
	e.change(func() { e.offline, e.authRefusal, e.bindRefusal = false, 0, 0 })
}

// Logins counts the attempts to log in, refused ones included.
func (e *Edge) Logins() (n int) {
	e.change(func() { n = e.logins })
	return n
}

func (e *Edge) accept(listener net.Listener, config *tls.Config) {
	for {
		link, err := listener.Accept()
		if err != nil {
			return
		}
		e.change(func() {
			if e.offline || e.closed {
				link.Close()
				return
			}
			e.links[link] = struct{}{}
			e.workers.Go(func() {
				e.serveAgent(muxado.NewTypedStreamSession(muxado.Server(tls.Server(link, config), &muxado.Config{})))
				e.change(func() { delete(e.links, link) })
			})
		})
	}
}
