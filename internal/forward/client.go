// Package forward sends one request once and describes what came of it. It
// writes the request itself, because net/http's transport escapes paths again,
// adds headers and may resend: one call here is never more than one delivery.
package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// DefaultTimeout is how long a call waits when it names no timeout.
const DefaultTimeout = 30 * time.Second

// Cancelled is the error of a call whose context ended before anything was sent.
const Cancelled = "cancelled before sending"

// Options say how a Client connects.
type Options struct {
	CAFile   string // PEM certificates to trust besides the system's
	Insecure bool   // accept any certificate
	NoReuse  bool   // a new connection for every call
}

// A Client sends requests. It is safe for concurrent use.
type Client struct {
	tls  *tls.Config
	pool *pool // nil when connections are not reused
}

// NewClient returns a client that uses no proxy and speaks HTTP/1.1.
func NewClient(o Options) (*Client, error) {
	roots, err := Roots(o.CAFile)
	if err != nil {
		return nil, err
	}
	c := &Client{tls: &tls.Config{InsecureSkipVerify: o.Insecure, RootCAs: roots}}
	if !o.NoReuse {
		c.pool = newPool()
	}
	return c, nil
}

// Roots returns the system's certificates with those of a PEM file. For "" it
// returns nil, which stands for the system's alone.
func Roots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return roots, nil
}

// Close releases idle connections.
func (c *Client) Close() { c.pool.close() }

// A Call is one sending. Its hooks may be nil and run before Send returns.
type Call struct {
	URL      string // absolute; its path and query go out as written
	Host     string // the Host header; "" means the URL's. The TLS name is always the URL's.
	Request  *capture.Request
	Timeout  time.Duration
	Truncate bool  // announce the whole body, send half of it and stop
	Link     *Link // a connection to use, from Connect; Send takes it over

	BeforeSend func()              // connected, nothing written
	Sent       func()              // the last byte is written
	Replied    func(capture.Reply) // the reply is read
}

// Send makes the call. A failure is a result, not an error.
func (c *Client) Send(ctx context.Context, call Call) capture.Exchange {
	x := capture.Exchange{StartedAt: time.Now()}
	call.Timeout = cmp.Or(call.Timeout, DefaultTimeout)
	x.Outcome, x.Error = c.send(ctx, &call, &x)
	x.Took = time.Since(x.StartedAt)
	if x.Outcome == capture.Replied && call.Replied != nil {
		call.Replied(x.Reply)
	}
	return x
}

func (c *Client) send(ctx context.Context, call *Call, x *capture.Exchange) (capture.Outcome, string) {
	origin, rest := splitURL(call.URL)
	target, err := parseOrigin(origin)
	if err != nil {
		return capture.NotSent, err.Error()
	}
	message, err := encode(call, cmp.Or(call.Host, target.host), cmp.Or(rest, "/"), c.pool == nil)
	if err != nil {
		return capture.NotSent, err.Error()
	}
	conn := call.Link.take()
	if conn == nil {
		conn = c.pool.take(origin)
	}
	if conn == nil {
		conn, err = c.dial(ctx, target, call.Timeout)
	}
	x.Connect = time.Since(x.StartedAt)
	if ctx.Err() != nil {
		if err == nil {
			_ = conn.Close()
		}
		return capture.NotSent, Cancelled
	}
	if err != nil {
		return capture.Unreachable, err.Error()
	}
	if call.BeforeSend != nil {
		call.BeforeSend()
	}

	_ = conn.SetDeadline(x.StartedAt.Add(call.Timeout))
	stop := context.AfterFunc(ctx, func() { _ = conn.tcp.Close() })
	reusable, err := conn.exchange(call, message, &x.Reply)
	if stop() && reusable {
		c.pool.put(origin, conn)
	} else {
		_ = conn.tcp.Close()
	}
	var netErr net.Error
	switch {
	case err == nil:
		return capture.Replied, ""
	case ctx.Err() != nil:
		return capture.Interrupted, "sent, outcome unknown: cancelled before a reply came"
	case errors.As(err, &netErr) && netErr.Timeout():
		return capture.TimedOut, fmt.Sprintf("sent, outcome unknown: no reply within %s", call.Timeout)
	case errors.Is(err, errNotHTTP) || errors.Is(err, errHalfReply):
		return capture.Broken, "sent, outcome unknown: " + err.Error()
	default:
		return capture.Broken, "sent, outcome unknown: the connection ended before a reply"
	}
}

// A Link is a connection on which nothing has been sent. It lets a caller learn
// that the app is back without making an attempt.
type Link struct{ conn atomic.Pointer[conn] }

// Connect opens a Link to the target.
func (c *Client) Connect(ctx context.Context, t Target) (*Link, error) {
	conn, err := c.dial(ctx, t, connectTimeout)
	if err != nil {
		return nil, err
	}
	link := new(Link)
	link.conn.Store(conn)
	return link, nil
}

func (l *Link) take() *conn {
	if l == nil {
		return nil
	}
	return l.conn.Swap(nil)
}

// Close hangs up, unless a call has taken the link over. A nil Link may be closed.
func (l *Link) Close() {
	if conn := l.take(); conn != nil {
		_ = conn.Close()
	}
}

// Reach connects to the target and hangs up without sending anything.
func (c *Client) Reach(ctx context.Context, t Target) error {
	link, err := c.Connect(ctx, t)
	link.Close()
	return err
}
