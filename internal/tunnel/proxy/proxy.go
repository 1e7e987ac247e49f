// Package proxy is the way in through a reverse proxy or tunnel that the user
// runs: Hookdrill is told its public URL and how far to trust it.
package proxy

import (
	"context"
	"fmt"
	"net"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Kind is this tunnel's name.
const Kind = "proxy"

// A Tunnel stands for the user's own proxy. It cannot see whether that runs.
type Tunnel struct {
	tunnel.Trust
	url, listen string
}

// New prepares for a proxy that serves publicURL and forwards to the address
// listen. With no address the proxy forwards to a listener of the caller's,
// whose requests the caller passes to Source, and Open's listener stays idle.
func New(publicURL, listen string, trust tunnel.Trust) (*Tunnel, error) {
	url, err := tunnel.ParseURL(publicURL)
	if err != nil {
		return nil, err
	}
	return &Tunnel{Trust: trust, url: url, listen: listen}, nil
}

// Open implements [tunnel.Tunnel].
func (t *Tunnel) Open(ctx context.Context, notify func(tunnel.Status)) (*tunnel.Listener, error) {
	return tunnel.Keep(ctx, Kind, notify, t.connect)
}

func (t *Tunnel) connect(ctx context.Context, link *tunnel.Link) error {
	var failed <-chan error
	if t.listen != "" {
		listener, err := net.Listen("tcp", t.listen)
		if err != nil {
			return fmt.Errorf("open the port for the proxy: %w", err)
		}
		defer listener.Close()
		failed = link.Serve(listener)
	}
	link.Up(t.url, t.Note())
	select {
	case err := <-failed:
		return fmt.Errorf("accept from the proxy: %w", err)
	case <-ctx.Done():
		return ctx.Err()
	}
}
