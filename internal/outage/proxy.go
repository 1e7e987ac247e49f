package outage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A proxy passes TCP connections on to a server. While broken it resets them,
// old and new. It keeps listening, so that nothing else can take its port.
type proxy struct {
	listener net.Listener
	to       string
	used     atomic.Bool
	serving  sync.WaitGroup

	mu    sync.Mutex
	spell *spell // nil while broken
}

// A spell is a time between outages, with the connections made in it.
type spell struct {
	ctx   context.Context
	end   context.CancelFunc
	links sync.WaitGroup
}

func startProxy(listen, to string) (*proxy, error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("start the proxy for %s: %w", to, err)
	}
	p := &proxy{listener: listener, to: to}
	err = p.mend(context.Background())
	p.serving.Go(p.serve)
	return p, err
}

func (p *proxy) serve() {
	for {
		conn, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of file descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		p.used.Store(true)
		client := conn.(*net.TCPConn)
		p.mu.Lock()
		if s := p.spell; s != nil {
			s.links.Go(func() { p.link(s.ctx, client) })
		} else {
			reset(client)
		}
		p.mu.Unlock()
	}
}

func (p *proxy) link(ctx context.Context, client *net.TCPConn) {
	defer client.Close()
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", p.to)
	if err != nil {
		reset(client)
		return
	}
	server := conn.(*net.TCPConn)
	defer server.Close()
	cut := func() {
		reset(client)
		reset(server)
	}
	defer context.AfterFunc(ctx, cut)()
	pass := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil {
			cut()
		}
		_ = to.CloseWrite()
	}
	var back sync.WaitGroup
	back.Go(func() { pass(client, server) })
	pass(server, client)
	back.Wait()
}

// reset ends a connection as a crashed server would, with no orderly close.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

func (p *proxy) fail(context.Context) error {
	p.mu.Lock()
	s := p.spell
	p.spell = nil
	p.mu.Unlock()
	if s != nil {
		s.end()
		s.links.Wait()
	}
	return nil
}

func (p *proxy) mend(context.Context) error {
	s := &spell{}
	s.ctx, s.end = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spell = s
	return nil
}

func (p *proxy) close() error {
	err := p.listener.Close()
	p.serving.Wait()
	return errors.Join(err, p.fail(context.Background()))
}
