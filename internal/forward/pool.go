package forward

import (
	"slices"
	"sync"
	"time"
)

// A request written to a connection that the app is closing has an unknown
// outcome and is never resent, so reuse is kept to where it is safe: within a
// burst, far inside any keep-alive timeout, and only with an app that has been
// seen to leave a connection open.
const (
	idleFor   = 100 * time.Millisecond
	provenBy  = 20 * time.Millisecond
	idleConns = 64
)

// A pool holds idle connections by origin. A nil pool holds none.
type pool struct {
	mu     sync.Mutex
	idle   map[string][]*conn
	proven map[string]bool
}

func newPool() *pool {
	return &pool{idle: map[string][]*conn{}, proven: map[string]bool{}}
}

func (p *pool) take(origin string) *conn {
	if p == nil {
		return nil
	}
	for {
		p.mu.Lock()
		idle := p.idle[origin]
		if len(idle) == 0 || !p.proven[origin] {
			p.mu.Unlock()
			return nil
		}
		c := idle[len(idle)-1]
		p.idle[origin] = idle[:len(idle)-1]
		p.mu.Unlock()
		c.expiry.Stop()
		if stillOpen(c.tcp) {
			return c
		}
		_ = c.tcp.Close()
	}
}

func (p *pool) put(origin string, c *conn) {
	if p == nil {
		_ = c.tcp.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[origin]) >= idleConns {
		_ = c.tcp.Close()
		return
	}
	wait := provenBy
	if p.proven[origin] {
		wait = idleFor
	}
	p.idle[origin] = append(p.idle[origin], c)
	c.expiry = time.AfterFunc(wait, func() { p.expire(origin, c) })
}

func (p *pool) expire(origin string, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle[origin], c); i >= 0 {
		p.idle[origin] = slices.Delete(p.idle[origin], i, i+1)
		p.proven[origin] = stillOpen(c.tcp)
		_ = c.tcp.Close()
	}
}

func (p *pool) close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		for _, c := range idle {
			c.expiry.Stop()
			_ = c.tcp.Close()
		}
	}
	clear(p.idle)
}
