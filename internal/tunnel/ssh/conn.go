package ssh

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/pires/go-proxyproto"
	"golang.org/x/crypto/ssh"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// stallLimit is how long a caller may take to start, or to take the end of a reply.
const stallLimit = 30 * time.Second

// carry serves one caller's channel as a connection, until that is closed.
func (t *Tunnel) carry(ctx context.Context, offer ssh.NewChannel, link *tunnel.Link) {
	var opened struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	_ = ssh.Unmarshal(offer.ExtraData(), &opened) // then the origin is unknown
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	defer channel.Close()
	stalled := time.AfterFunc(stallLimit, func() { channel.Close() })
	defer stalled.Stop()

	incoming := bufio.NewReader(channel)
	var remote net.Addr = tunnel.Addr(net.JoinHostPort(opened.Origin, strconv.Itoa(int(opened.OriginPort))))
	if t.proxyProtocol {
		header, err := proxyproto.Read(incoming)
		if err != nil && !errors.Is(err, proxyproto.ErrNoProxyProtocol) {
			return
		}
		if remote = tunnel.Addr("unknown"); err == nil && header.Command.IsProxy() && header.SourceAddr != nil {
			remote = header.SourceAddr
		}
	}
	stalled.Stop()

	reads, received := net.Pipe()
	writes, toSend := net.Pipe()
	defer toSend.Close()
	defer received.Close()
	defer context.AfterFunc(ctx, func() { toSend.Close() })()
	go func() {
		defer received.Close()
		_, _ = io.Copy(received, incoming)
	}()
	link.Deliver(&conn{Conn: reads, writes: writes, remote: remote, stalled: stalled})
	_, _ = io.Copy(channel, toSend)
	_ = channel.CloseWrite()
}

// A conn gives an SSH channel the deadlines that an HTTP server depends on. Each
// direction is a pipe of its own, so a caller that has finished sending still gets its reply.
type conn struct {
	net.Conn
	writes  net.Conn
	remote  net.Addr
	stalled *time.Timer
}

func (c *conn) Write(p []byte) (int, error)        { return c.writes.Write(p) }
func (c *conn) RemoteAddr() net.Addr               { return c.remote }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.writes.SetWriteDeadline(t) }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) Close() error {
	c.stalled.Reset(stallLimit)
	return errors.Join(c.Conn.Close(), c.writes.Close())
}
