package process

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"
)

func (r readiness) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(r.address)
	if strings.HasSuffix(host, ".localhost") {
		host = "localhost"
	}
	dialer := net.Dialer{Timeout: time.Second}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// listening reports whether anything accepts connections on the ready address.
func (r readiness) listening(ctx context.Context) bool {
	if r.address == "" {
		return false
	}
	conn, err := r.dial(ctx, "", "")
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// answering reports whether the ready URL gives anything but a server error.
func (r readiness) answering(ctx context.Context) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return false
	}
	transport := http.Transport{
		DialContext:       r.dial,
		DisableKeepAlives: true,
		// Development certificates are self-signed, and only the status is read.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return false
	}
	_ = reply.Body.Close()
	return reply.StatusCode < http.StatusInternalServerError
}

// wait returns once the process is ready. logged is closed by its ready line.
func (r readiness) wait(ctx context.Context, logged <-chan struct{}) error {
	switch {
	case r.url != "":
		return poll(ctx, func() bool { return r.answering(ctx) })
	case r.address != "":
		return poll(ctx, func() bool { return r.listening(ctx) })
	case r.line != nil:
		select {
		case <-logged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
