package forward

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

const connectTimeout = 5 * time.Second

// dial connects to t. Its error says, in plain words, everything that was tried.
func (c *Client) dial(ctx context.Context, t Target, timeout time.Duration) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, min(timeout, connectTimeout))
	defer cancel()
	addresses := []string{t.Address()}
	if t.namedLocalhost() {
		// Many resolvers know no app.localhost, and some list one family only.
		addresses = []string{net.JoinHostPort("127.0.0.1", t.port), net.JoinHostPort("::1", t.port)}
	}
	var failures []string
	for _, address := range addresses {
		tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			failures = append(failures, address+": "+dialCause(err))
			continue
		}
		if t.scheme == "https" {
			return c.secure(ctx, t, tcp.(*net.TCPConn))
		}
		return newConn(tcp, tcp.(*net.TCPConn)), nil
	}
	return nil, fmt.Errorf("cannot reach the app (tried %s)", strings.Join(failures, "; "))
}

func dialCause(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name did not resolve: " + dns.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err.Error()
	}
	return err.Error()
}

func (c *Client) secure(ctx context.Context, t Target, tcp *net.TCPConn) (*conn, error) {
	config := c.tls.Clone()
	config.ServerName = t.hostname
	secured := tls.Client(tcp, config)
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return newConn(secured, tcp), nil
	}
	_ = tcp.Close()
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("TLS: the certificate of %s is not trusted (%w); give its CA with ca_file or --ca-file, or skip the check with insecure", t.host, invalid.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return nil, fmt.Errorf("TLS: %s does not speak TLS; use http:// in the target", t.host)
	}
	return nil, fmt.Errorf("TLS: the handshake with %s failed: %w", t.host, err)
}
