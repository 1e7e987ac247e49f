package ingress

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A limitedListener makes room for a new connection by closing the one that has
// kept it waiting longest. Refusing the new one instead would let stalled
// senders lock the provider out.
type limitedListener struct {
	net.Listener
	limit int
	start time.Time

	mu    sync.Mutex
	conns map[*conn]struct{}
}

func limitListener(l net.Listener, limit int) net.Listener {
	return &limitedListener{Listener: l, limit: limit, start: time.Now(), conns: map[*conn]struct{}{}}
}

type conn struct {
	net.Conn
	owner *limitedListener
	busy  atomic.Bool  // its request is being handled
	since atomic.Int64 // when it began to wait, on the listener's clock
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: accepted, owner: l}
		c.rest()
		evicted := l.admit(c)
		if evicted != nil {
			_ = evicted.Close()
		}
		if evicted != c {
			return c, nil
		}
	}
}

// admit returns the connection to close, if one must go: c itself when all the others are busy.
func (l *limitedListener) admit(c *conn) *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c] = struct{}{}
	if len(l.conns) <= l.limit {
		return nil
	}
	oldest := c
	for other := range l.conns {
		if !other.busy.Load() && other.since.Load() <= oldest.since.Load() {
			oldest = other
		}
	}
	return oldest
}

func (c *conn) rest() {
	c.since.Store(int64(time.Since(c.owner.start)))
	c.busy.Store(false)
}

func (c *conn) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.conns, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http end a refusal gently, so that the sender can read it.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
