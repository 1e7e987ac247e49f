// Package apptest plays the user's app and the provider in tests, over raw TCP.
// A net/http server or client would hide the very changes that tests look for.
package apptest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen.
const Patience = 60 * time.Second

// Replies that are not HTTP.
const (
	Hang   = "hang"    // read the request and never answer
	HangUp = "hang up" // read the request and close the connection
)

// Reply returns a raw response with this status, body and header lines.
func Reply(status int, body string, headers ...string) string {
	lines := append([]string{fmt.Sprintf("HTTP/1.1 %d %s", status, http.StatusText(status))}, headers...)
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", strings.Join(lines, "\r\n"), len(body), body)
}

// A Request is what the app received.
type Request struct {
	Number int    // from 1
	Head   string // the request line and header lines, as they were written
	Target string
	Header http.Header
	Host   string
	Body   []byte
	Cut    bool // the body ended early
}

// An App records requests and answers them.
type App struct {
	t    testing.TB
	addr string

	mu       sync.Mutex
	handle   func(Request) string
	listener net.Listener
	conns    map[net.Conn]bool
	requests []Request
	work     sync.WaitGroup
}

// Start runs an app on 127.0.0.1 until the test ends. With a nil handle it answers 200.
func Start(t testing.TB, handle func(Request) string) *App {
	return StartOn(t, "127.0.0.1", handle)
}

// StartOn is Start on another loopback address.
func StartOn(t testing.TB, host string, handle func(Request) string) *App {
	a := &App{t: t, addr: freeAddrOn(t, host), handle: handle, conns: map[net.Conn]bool{}}
	a.Restart()
	t.Cleanup(a.Stop)
	return a
}

// FreeAddr returns an unused loopback address below the ports that the system hands out,
// so that it stays free while a test has its server stopped.
func FreeAddr(t testing.TB) string { return freeAddrOn(t, "127.0.0.1") }

func freeAddrOn(t testing.TB, host string) string {
	t.Helper()
	var err error
	for range 100 {
		var l net.Listener
		if l, err = net.Listen("tcp", net.JoinHostPort(host, fmt.Sprint(10000+rand.IntN(20000)))); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Skipf("cannot listen on %s: %v", host, err)
	return ""
}

// URL returns the app's origin.
func (a *App) URL() string { return "http://" + a.addr }

// Port returns the app's port.
func (a *App) Port() string { return a.addr[strings.LastIndexByte(a.addr, ':')+1:] }

// Handle replaces the handler.
func (a *App) Handle(handle func(Request) string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handle = handle
}

// Restart listens again on the same address, after Stop.
func (a *App) Restart() {
	l, err := net.Listen("tcp", a.addr)
	if err != nil {
		a.t.Errorf("start the app: %v", err)
		return
	}
	a.mu.Lock()
	a.listener = l
	a.mu.Unlock()
	a.work.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			a.mu.Lock()
			if a.conns[conn] = true; a.listener != l {
				_ = conn.Close()
			}
			a.mu.Unlock()
			a.work.Go(func() { a.serve(conn) })
		}
	})
}

// Stop closes the listener and every connection, as the death of a process would.
func (a *App) Stop() {
	a.mu.Lock()
	if a.listener != nil {
		_ = a.listener.Close()
		a.listener = nil
	}
	for conn := range a.conns {
		_ = conn.Close()
	}
	a.mu.Unlock()
	a.work.Wait()
}

func (a *App) serve(conn net.Conn) {
	defer func() {
		_ = conn.Close()
		a.mu.Lock()
		delete(a.conns, conn)
		a.mu.Unlock()
	}()
	var seen bytes.Buffer
	reader := bufio.NewReader(io.TeeReader(conn, &seen))
	for {
		parsed, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		head, _, _ := strings.Cut(seen.String(), "\r\n\r\n")
		body, err := io.ReadAll(parsed.Body)
		seen.Reset()
		a.mu.Lock()
		r := Request{len(a.requests) + 1, head, parsed.RequestURI, parsed.Header, parsed.Host, body, err != nil}
		a.requests = append(a.requests, r)
		handle := a.handle
		a.mu.Unlock()
		reply := Reply(http.StatusOK, "")
		if handle != nil {
			reply = handle(r)
		}
		if reply == Hang {
			_, _ = io.Copy(io.Discard, conn)
		}
		if reply == Hang || reply == HangUp || r.Cut {
			return
		}
		if _, err := io.WriteString(conn, reply); err != nil || parsed.Close {
			return
		}
	}
}

// Requests returns what has been received so far.
func (a *App) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Await returns what has been received once that is at least n requests.
func (a *App) Await(n int) []Request {
	a.t.Helper()
	Eventually(a.t, fmt.Sprintf("the app has received %d requests", n), func() bool { return len(a.Requests()) >= n })
	return a.Requests()
}

// Eventually waits until a condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// MustContain fails the test for each part that is missing from text.
func MustContain(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}
