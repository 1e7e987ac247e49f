// Package ngrok opens an ngrok endpoint with the official SDK.
package ngrok

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	sdk "golang.ngrok.com/ngrok/v2"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Kind is this tunnel's name.
const Kind = "ngrok"

// A silent link is noticed within twice this time.
const heartbeat = 10 * time.Second

// ErrNoToken means that no authtoken was found anywhere.
var ErrNoToken = errors.New("ngrok needs an authtoken: copy yours from " + tokenPage +
	" into the window's tunnel settings or " + TokenEnv + ", or run \"ngrok config add-authtoken\"")

// A Tunnel is one ngrok endpoint.
type Tunnel struct {
	token     string
	url       string
	options   []sdk.AgentOption
	heartbeat time.Duration
}

// New prepares a tunnel. An empty reservedURL leaves the choice to ngrok.
func New(account Account, reservedURL string) (*Tunnel, error) {
	if account.Token == "" {
		return nil, ErrNoToken
	}
	roots, err := account.roots()
	if err != nil {
		return nil, fmt.Errorf("ngrok's connect_cas: %w", err)
	}
	t := &Tunnel{token: account.Token, heartbeat: heartbeat, options: []sdk.AgentOption{
		sdk.WithAuthtoken(account.Token),
		sdk.WithAgentConnectURL(account.ConnectURL),
		sdk.WithAgentConnectCAs(roots),
		sdk.WithLogger(slog.New(slog.DiscardHandler)), // the SDK logs refusals, which quote the token
	}}
	if account.ProxyURL != "" {
		if u, err := url.Parse(account.ProxyURL); err != nil || u.Scheme != "socks5" && u.Scheme != "socks5h" {
			// The URL is not quoted, as it may hold a password.
			return nil, errors.New("ngrok's proxy_url must be like socks5://host:1080, the only kind that its SDK supports")
		}
		t.options = append(t.options, sdk.WithProxyURL(account.ProxyURL))
	}
	if reservedURL != "" {
		if t.url, err = tunnel.ParseURL(reservedURL); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Open implements [tunnel.Tunnel].
func (t *Tunnel) Open(ctx context.Context, notify func(tunnel.Status)) (*tunnel.Listener, error) {
	return tunnel.Keep(ctx, Kind, notify, t.connect)
}

// Source returns the address that the edge reports outside the request.
func (*Tunnel) Source(r *http.Request) netip.Addr { return tunnel.ParseAddr(r.RemoteAddr) }

// connect runs one agent. The SDK mends a broken link itself and so keeps the
// URL; but it also retries every refusal for ever, so a refusal ends the agent.
func (t *Tunnel) connect(ctx context.Context, link *tunnel.Link) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	changes := make(chan error) // nil when the link is back
	connected := false          // the SDK reports these two events one at a time
	report := func(err error) {
		select {
		case changes <- err:
		case <-ctx.Done():
		}
	}
	onEvent := func(event sdk.Event) {
		switch event := event.(type) {
		case *sdk.EventAgentConnectSucceeded:
			if connected {
				report(nil)
			}
			connected = true
		case *sdk.EventAgentDisconnected:
			switch err := event.Error; {
			case err == nil: // the agent has ended
			case !connected || errorCode.MatchString(err.Error()):
				cancel(err)
			default:
				report(err)
			}
		}
	}
	fail := func(err error) error {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return t.explain(err, link.WasUp())
	}

	agent, err := sdk.NewAgent(append([]sdk.AgentOption{
		sdk.WithEventHandler(onEvent),
		sdk.WithHeartbeatInterval(t.heartbeat),
		sdk.WithHeartbeatTolerance(t.heartbeat),
	}, t.options...)...)
	if err != nil {
		return fail(err)
	}
	defer agent.Disconnect() //nolint:errcheck // the link is of no further use
	endpoint, err := agent.Listen(ctx, sdk.WithURL(t.url))
	if err != nil {
		return fail(err)
	}
	// The SDK closes the endpoint after Disconnect. Closing it here would
	// wait for a silent edge, or race with a link that is being closed.
	failed := link.Serve(endpoint)
	link.Up(endpoint.URL().String(), "")
	for {
		select {
		case err := <-changes:
			if err == nil {
				link.Up(endpoint.URL().String(), "")
			} else {
				link.Down(t.explain(err, true))
			}
		case err := <-failed:
			if ctx.Err() == nil { // someone stopped the endpoint on purpose
				return tunnel.Final(fmt.Errorf("the endpoint was stopped: %w", fail(err)))
			}
			return fail(err)
		case <-ctx.Done():
			return fail(nil)
		}
	}
}
