package tunnel

import (
	"errors"
	"net"
	"sync"
)

// A Listener accepts a tunnel's callers, across its reconnections.
type Listener struct {
	keeper *keeper
	close  func()
	closed <-chan struct{} // nil unless it is a view
}

// Accept fails once the tunnel has ended, with an error that matches [net.ErrClosed].
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.keeper.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-l.keeper.done:
		return nil, errors.Join(l.keeper.err, net.ErrClosed)
	}
}

// Close ends the tunnel with all its connections, and waits for that.
func (l *Listener) Close() error {
	l.close()
	return nil
}

// Addr implements [net.Listener]. The public URL is in the [Status].
func (*Listener) Addr() net.Addr { return Addr("tunnel") }

// View returns a listener of the same callers whose Close leaves the tunnel
// open, so that a server that is shutting down can still send its last replies.
func (l *Listener) View() net.Listener {
	closed := make(chan struct{})
	return &Listener{keeper: l.keeper, close: sync.OnceFunc(func() { close(closed) }), closed: closed}
}

// An Addr is an address known only as text.
type Addr string

// Network implements [net.Addr].
func (Addr) Network() string { return "tcp" }

func (a Addr) String() string { return string(a) }
