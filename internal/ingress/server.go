// Package ingress turns HTTP requests from anywhere into values, and writes or
// withholds the reply. It bounds what senders can hold: connections, memory,
// disk and time.
package ingress

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Limits bound what senders can hold.
type Limits struct {
	Connections int           // past this, the longest-waiting one is closed
	Stall       time.Duration // for the head to arrive, and between two reads of the body
	Body        time.Duration // for the whole body
	Memory      int64         // bytes of large bodies being handled at once
	Spool       int64         // bytes of large bodies still arriving, kept on disk
}

// DefaultLimits are the limits that Hookdrill documents.
func DefaultLimits() Limits {
	return Limits{Connections: 1024, Stall: 10 * time.Second, Body: 5 * time.Minute, Memory: 64 << 20, Spool: 1 << 30}
}

const maxHead = 64 << 10

// An Arrival is one request, read to its end or as far as it could be.
type Arrival struct {
	At      time.Time
	Request capture.Request
	HTTP    *http.Request // for the tunnel to say who called; its body is spent
	Size    int64
	Refusal *Refusal // set when Request.Body is only the start of the body
}

// A Refusal says why a body was not taken whole.
type Refusal struct {
	Status int
	Reason string
}

// A Handler decides the reply. With the zero Reply, the connection is cut instead.
type Handler func(*Arrival) capture.Reply

// A Gate holds the budgets that all of a process's listeners share.
type Gate struct {
	limits   Limits
	spoolDir string
	memory   *semaphore.Weighted
	spool    *semaphore.Weighted
}

// NewGate returns a gate that keeps large bodies in spoolDir while they arrive.
func NewGate(spoolDir string, limits Limits) *Gate {
	return &Gate{limits, spoolDir, semaphore.NewWeighted(limits.Memory), semaphore.NewWeighted(limits.Spool)}
}

// A Server serves one listener.
type Server struct {
	http *http.Server
	done chan struct{}
}

type connKey struct{}

// Serve handles every request on l, whatever its method and path, until the
// listener fails or the server is closed.
func (g *Gate) Serve(l net.Listener, handle Handler) *Server {
	s := &Server{done: make(chan struct{}), http: &http.Server{
		// No ServeMux, which cleans paths, and no WriteTimeout, which can corrupt a tunnel's shared link.
		Handler:                      http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, handle) }),
		DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout:            g.limits.Stall,
		IdleTimeout:                  10 * time.Minute, // longer than tunnels keep theirs, so they close first
		MaxHeaderBytes:               maxHead,
		ErrorLog:                     log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c)
		},
	}}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(limitListener(l, g.limits.Connections))
	}()
	return s
}

// Close stops accepting, lets requests finish for up to grace, and cuts the rest.
func (s *Server) Close(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if errors.Is(s.http.Shutdown(ctx), context.DeadlineExceeded) {
		_ = s.http.Close()
	}
	<-s.done
}

func (g *Gate) serve(w http.ResponseWriter, r *http.Request, handle Handler) {
	a := Arrival{At: time.Now(), HTTP: r, Request: capture.Request{
		Method: r.Method, Target: r.RequestURI, Host: r.Host, Proto: r.Proto,
		Headers: capture.HeadersFrom(r.Header), Chunked: len(r.TransferEncoding) > 0,
	}}
	c := r.Context().Value(connKey{}).(*conn)
	held := g.readBody(c, &a)
	a.Request.Trailers = capture.HeadersFrom(r.Trailer)

	reply := func() capture.Reply {
		c.busy.Store(true)
		defer c.rest()
		if held > 0 {
			defer g.memory.Release(held)
		}
		return handle(&a)
	}()
	if reply.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	header := w.Header()
	for _, h := range reply.Headers {
		header.Add(h.Name, h.Value)
	}
	if !reply.Headers.Has("Content-Type") {
		header["Content-Type"] = nil // or net/http would guess one
	}
	if a.Refusal != nil {
		header.Set("Connection", "close")
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body)
}
