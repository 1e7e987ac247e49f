package forward

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	// MaxReply is how much of a reply's body is read; the rest is cut.
	MaxReply = 4 << 20

	maxReplyHead = 1 << 20
	// A message this small fits the socket's buffers, so writing it cannot wait on the app.
	smallMessage = 32 << 10
)

var (
	errNotHTTP   = errors.New("the reply was not HTTP")
	errHalfReply = errors.New("the reply broke off")
)

type conn struct {
	net.Conn
	tcp    *net.TCPConn
	limit  io.LimitedReader
	reader *bufio.Reader
	expiry *time.Timer // runs while the connection is idle
}

func newConn(c net.Conn, tcp *net.TCPConn) *conn {
	wrapped := &conn{Conn: c, tcp: tcp, limit: io.LimitedReader{R: c}}
	wrapped.reader = bufio.NewReader(&wrapped.limit)
	return wrapped
}

// exchange writes the message and reads the reply. A failed write is not an
// error in itself: an app may answer, with 413 say, without reading the body.
func (c *conn) exchange(call *Call, message net.Buffers, reply *capture.Reply) (reusable bool, err error) {
	write := func() bool {
		if _, err := message.WriteTo(c.Conn); err != nil {
			return false
		}
		if call.Truncate {
			_ = c.tcp.CloseWrite()
		}
		if call.Sent != nil {
			call.Sent()
		}
		return !call.Truncate
	}
	if len(call.Request.Body) <= smallMessage {
		written := write()
		open, err := c.read(call.Request.Method, reply)
		return written && open, err
	}
	written := make(chan bool, 1)
	go func() { written <- write() }()
	open, err := c.read(call.Request.Method, reply)
	_ = c.SetWriteDeadline(time.Now())
	return <-written && open, err
}

func (c *conn) read(method string, reply *capture.Reply) (open bool, err error) {
	c.limit.N = maxReplyHead
	var response *http.Response
	for response == nil || response.StatusCode < 200 && response.StatusCode != http.StatusSwitchingProtocols {
		if _, err := c.reader.Peek(1); err != nil {
			return false, err
		}
		//nolint:bodyclose // closing would drain an endless body; the connection is closed instead
		if response, err = http.ReadResponse(c.reader, &http.Request{Method: method}); err != nil {
			if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.ErrUnexpectedEOF) {
				return false, err
			}
			return false, fmt.Errorf("%w (%s)", errNotHTTP, capture.Shorten(err.Error(), 120))
		}
	}
	c.limit.N = 8 * MaxReply // room for chunk framing
	reply.Status, reply.Headers = response.StatusCode, capture.HeadersFrom(response.Header)
	if response.Body != http.NoBody {
		reply.Body, err = io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
		// Half an acknowledgement is none. Half a refusal still says why, and apps often cut those short.
		if err != nil && reply.Status < 300 {
			*reply = capture.Reply{}
			return false, fmt.Errorf("%w: %w", errHalfReply, err)
		}
		reply.Cut = err != nil || len(reply.Body) > MaxReply
		reply.Body = reply.Body[:min(len(reply.Body), MaxReply)]
	}
	return !reply.Cut && !response.Close && reply.Status >= 200 && c.reader.Buffered() == 0, nil
}
