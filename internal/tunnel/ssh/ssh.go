// Package ssh opens a reverse tunnel with a built-in SSH client: to
// localhost.run, Pinggy, a sish server or the user's own OpenSSH server.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Kind is this tunnel's name.
const Kind = "ssh"

// A silent link is noticed within twice this time.
const keepAlive = 10 * time.Second

// Options describe a tunnel.
type Options struct {
	// Server is "localhost.run" (the default), "pinggy" or [user@]host[:port].
	Server string
	// URL is the public URL. Without it the server must announce one, which
	// plain OpenSSH does not.
	URL string
	// Remote is the [host:]port to listen on at the server. For a tunnel
	// service, the host asks for a name.
	Remote string

	KeyFile     string // by default the agent's keys and the usual files, but none for a free service
	AgentSocket string
	PinggyToken string

	KnownHosts string // the file in which servers' keys are kept
	Trust      tunnel.Trust
}

// A Tunnel is a remote port forward.
type Tunnel struct {
	service
	options   Options
	forward   forwardRequest
	keepAlive time.Duration
	sish      atomic.Bool // the server has spoken as sish does
}

// A forwardRequest is the payload of "tcpip-forward" (RFC 4254, section 7.1).
type forwardRequest struct {
	Host string
	Port uint32
}

// New checks the options. It makes no connection.
func New(o Options) (t *Tunnel, err error) {
	if o.URL != "" {
		if o.URL, err = tunnel.ParseURL(o.URL); err != nil {
			return nil, err
		}
	}
	t = &Tunnel{options: o, keepAlive: keepAlive}
	if t.service, err = serviceFor(o); err != nil {
		return nil, err
	}
	remote := cmp.Or(o.Remote, t.remote)
	if remote == "" {
		return nil, fmt.Errorf("say which port to open on %s: the one that %s leads to", t.addr, o.URL)
	}
	if !strings.Contains(remote, ":") {
		remote = ":" + remote
	}
	host, portText, _ := net.SplitHostPort(remote)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 && t.plain {
		return nil, fmt.Errorf("the remote port %q is not like 8080 or 0.0.0.0:8080", o.Remote)
	}
	t.forward = forwardRequest{cmp.Or(host, "localhost"), uint32(port)}
	return t, nil
}

// Open implements [tunnel.Tunnel].
func (t *Tunnel) Open(ctx context.Context, notify func(tunnel.Status)) (*tunnel.Listener, error) {
	return tunnel.Keep(ctx, Kind, notify, t.connect)
}

// Source implements [tunnel.Tunnel].
func (t *Tunnel) Source(r *http.Request) netip.Addr {
	if source := t.source(); source != nil {
		return source(r)
	}
	return netip.Addr{}
}

// source returns the way to tell the caller's address, or nil if there is none.
func (t *Tunnel) source() func(*http.Request) netip.Addr {
	switch hops := t.options.Trust.Hops(); {
	case hops > 0 && t.plain:
		return t.options.Trust.Source
	case hops > 0 || t.sish.Load():
		return func(r *http.Request) netip.Addr { return tunnel.Forwarded(r, max(hops, 1)) }
	case t.sourceHeader != "":
		return func(r *http.Request) netip.Addr { return tunnel.FromEnd(r.Header.Values(t.sourceHeader), 1) }
	case t.proxyProtocol, t.plain && t.forward.Host != "localhost" && strings.HasPrefix(t.options.URL, "http:"):
		return directCaller
	}
	return nil
}

// directCaller returns the connection's origin, unless that is the server itself.
func directCaller(r *http.Request) netip.Addr {
	if addr := tunnel.ParseAddr(r.RemoteAddr); !addr.IsLoopback() {
		return addr
	}
	return netip.Addr{}
}

func (t *Tunnel) connect(ctx context.Context, link *tunnel.Link) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	client, note, err := t.dial(ctx)
	if err != nil {
		return err
	}
	// The library's own listener is of no use here: it refuses origins that are
	// not IP addresses, and the tunnel services send such.
	channels := client.HandleChannelOpen("forwarded-tcpip")
	workers.Go(func() {
		for channel := range channels {
			workers.Go(func() { t.carry(ctx, channel, link) })
		}
		if t.plain { // otherwise the session ends it, and may know why
			end(fmt.Errorf("the connection to %s was lost", t.addr))
		}
	})
	workers.Go(func() { t.watch(ctx, client, end) })

	if ok, _, err := client.SendRequest("tcpip-forward", true, ssh.Marshal(t.forward)); err != nil {
		return fmt.Errorf("the connection to %s was lost: %w", t.addr, err)
	} else if !ok {
		return fmt.Errorf("%s refused to open %s:%d: it is in use or reserved, or forwarding is not allowed (AllowTcpForwarding)", t.addr, t.forward.Host, t.forward.Port)
	}
	urls := make(chan string)
	if !t.plain {
		output, err := t.session(client)
		if err != nil {
			return fmt.Errorf("open a session on %s: %w", t.addr, err)
		}
		workers.Go(func() { end(t.announcements(ctx, output, urls)) })
	}
	for url := t.options.URL; ; {
		if url != "" && t.source() == nil {
			link.Up(url, note+" "+t.options.Trust.Note())
		} else if url != "" {
			link.Up(url, note)
		}
		select {
		case announced := <-urls:
			url = cmp.Or(t.options.URL, announced)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// dial logs in. The connection is closed when ctx ends. The note tells of a
// key that is trusted for the first time.
func (t *Tunnel) dial(ctx context.Context) (client *ssh.Client, note string, err error) {
	auth, release, err := t.auth(ctx)
	if err != nil {
		return nil, "", tunnel.Final(err)
	}
	defer release()
	host, err := loadHost(t.options.KnownHosts, t.addr)
	if err != nil {
		return nil, "", tunnel.Final(err)
	}
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", t.addr)
	if err != nil {
		return nil, "", fmt.Errorf("cannot reach %s: %w", t.addr, err)
	}
	context.AfterFunc(ctx, func() { tcp.Close() })
	conn, channels, requests, err := ssh.NewClientConn(tcp, t.addr, &ssh.ClientConfig{
		User: t.user, Auth: auth, HostKeyCallback: host.check, HostKeyAlgorithms: host.algorithms(),
	})
	if refusal, ok := errors.AsType[hostKeyError](err); ok {
		return nil, "", tunnel.Final(refusal)
	} else if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, "", tunnel.Final(fmt.Errorf("%s refused the login; check the user name, and name a key that it accepts or add one to the SSH agent", t.addr))
	} else if err != nil {
		return nil, "", fmt.Errorf("no SSH connection to %s: %w", t.addr, err)
	}
	return ssh.NewClient(conn, channels, requests), host.note(), nil
}

// watch ends the connection when the server stops answering.
func (t *Tunnel) watch(ctx context.Context, client *ssh.Client, end context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(t.keepAlive):
		}
		late := time.AfterFunc(t.keepAlive, func() { end(fmt.Errorf("%s has stopped answering", t.addr)) })
		_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
		late.Stop()
	}
}
