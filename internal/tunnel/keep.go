package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	openTries   = 3 // a tunnel that has never been up is given up after so many
	connectWait = 45 * time.Second
	firstPause  = 250 * time.Millisecond
	longestWait = 30 * time.Second
	messageSize = 600
)

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks a refusal that trying again will not change.
func Final(err error) error { return finalError{err} }

// A Connector makes one connection to a tunnel service and reports on it
// through link. It returns the reason when the connection is over, and
// promptly once ctx ends.
type Connector func(ctx context.Context, link *Link) error

// Keep implements [Tunnel.Open] over a Connector, which it calls again, after
// growing pauses, whenever a connection ends with an error that is not [Final].
func Keep(ctx context.Context, kind string, notify func(Status), connect Connector) (*Listener, error) {
	ctx, cancel := context.WithCancel(ctx)
	k := &keeper{
		notify: notify,
		cancel: cancel,
		status: Status{Kind: kind},
		conns:  make(chan net.Conn),
		opened: make(chan struct{}),
		done:   make(chan struct{}),
	}
	k.set(Connecting, "", "")
	go func() {
		defer close(k.done)
		defer cancel()
		if err := k.run(ctx, connect); err != nil {
			k.err = errors.New(tidy(err.Error()))
			k.set(Failed, "", err.Error())
		} else {
			k.set(Off, "", "")
		}
	}()
	select {
	case <-k.opened:
		return &Listener{keeper: k, close: k.end}, nil
	case <-k.done:
		if k.err != nil {
			return nil, k.err
		}
		return nil, ctx.Err()
	}
}

// A keeper holds what outlives a tunnel's connections.
type keeper struct {
	notify func(Status)
	cancel context.CancelFunc
	conns  chan net.Conn
	opened chan struct{} // closed on first being up
	done   chan struct{}
	err    error // why it failed; read after done

	mu     sync.Mutex
	status Status
}

// run returns nil when asked to stop, and otherwise why it gave up.
func (k *keeper) run(ctx context.Context, connect Connector) error {
	pause := firstPause
	for try := 1; ; try++ {
		link, err := k.attempt(ctx, connect)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the error only says that it was asked to stop
		}
		if errors.As(err, new(finalError)) || !link.WasUp() && try == openTries {
			return err
		}
		if link.WasUp() {
			link.Down(err)
		} else {
			k.set(Connecting, "", err.Error())
		}
		if !link.upAt.IsZero() && time.Since(link.upAt) > longestWait {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		pause = min(2*pause, longestWait)
	}
}

func (k *keeper) attempt(ctx context.Context, connect Connector) (*Link, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	link := &Link{keeper: k, ended: ctx.Done()}
	link.late = time.AfterFunc(connectWait, func() {
		err := fmt.Errorf("the tunnel did not come up within %v; a firewall or the network may be blocking it", connectWait)
		if !link.WasUp() {
			err = Final(err)
		}
		cancel(err)
	})
	defer link.late.Stop()
	err := connect(ctx, link)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return link, err
}

// set announces a status unless it is the present one. An empty url keeps the last.
func (k *keeper) set(state State, url, message string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	last := k.status
	next := Status{Kind: last.Kind, State: state, URL: last.URL, Message: tidy(message), Since: last.Since}
	if url != "" {
		next.URL = capture.Printable(url)
	}
	if state == last.State && next.URL == last.URL && (state == Up || next.Message == last.Message) {
		return
	}
	if state != last.State {
		next.Since = time.Now()
	}
	if last.URL != "" && next.URL != last.URL {
		next.FormerURL = last.URL
		next.Message = strings.TrimSpace(fmt.Sprintf("The URL has changed from %s: give the provider the new one. %s", last.URL, next.Message))
	}
	k.status = next
	k.notify(next)
	if last.URL == "" && next.URL != "" {
		close(k.opened)
	}
}

// tidy makes one printable line of text that may quote a remote service.
func tidy(text string) string {
	return capture.Printable(capture.Shorten(strings.Join(strings.Fields(text), " "), messageSize))
}

func (k *keeper) end() {
	k.cancel()
	<-k.done
}

// A Link is how a [Connector] reports on its connection. Only the Connector's
// own goroutine may call Up and Down.
type Link struct {
	keeper *keeper
	ended  <-chan struct{}
	late   *time.Timer
	upAt   time.Time
}

// Up says that requests to url now arrive. The note, if any, is shown to the user.
func (l *Link) Up(url, note string) {
	l.late.Stop()
	if l.upAt.IsZero() {
		l.upAt = time.Now()
	}
	l.keeper.set(Up, url, note)
}

// Down reports an outage that the connection will mend by itself.
func (l *Link) Down(reason error) { l.keeper.set(Down, "", reason.Error()) }

// WasUp reports whether the tunnel has been up, on this connection or an earlier one.
func (l *Link) WasUp() bool {
	select {
	case <-l.keeper.opened:
		return true
	default:
		return false
	}
}

// Deliver hands a caller's connection to the tunnel's listener, or closes it
// if the link ends first.
func (l *Link) Deliver(conn net.Conn) {
	select {
	case l.keeper.conns <- conn:
	case <-l.ended:
		conn.Close()
	}
}

// Serve delivers what a listener accepts, in the background, until accepting
// fails, as it does once the listener is closed. The error arrives on the channel.
func (l *Link) Serve(listener net.Listener) <-chan error {
	failed := make(chan error, 1)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				failed <- err
				return
			}
			l.Deliver(conn)
		}
	}()
	return failed
}
