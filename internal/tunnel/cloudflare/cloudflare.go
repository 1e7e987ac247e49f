// Package cloudflare opens a Cloudflare quick tunnel by running the user's cloudflared.
package cloudflare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Kind is this tunnel's name.
const Kind = "cloudflare"

const (
	pollEvery = time.Second
	// Cloudflare forgets a quick tunnel that stays away, and cloudflared then
	// retries in vain; after this long, a new name is the better bet.
	restartAfter = 2 * time.Minute
)

// A Tunnel is a quick tunnel. Each start of cloudflared gives it a new name.
type Tunnel struct {
	program, config         string
	pollEvery, restartAfter time.Duration
}

// Find returns the absolute path of cloudflared; an empty program means the one in PATH.
func Find(program string) (string, error) {
	path, err := exec.LookPath(cmp.Or(program, "cloudflared"))
	if err != nil {
		return "", fmt.Errorf("the cloudflare tunnel needs cloudflared, from https://github.com/cloudflare/cloudflared/releases: %w", err)
	}
	return filepath.Abs(path)
}

// New prepares a tunnel; see [Find] for program. It writes cloudflared's
// configuration in stateDir.
func New(program, stateDir string) (*Tunnel, error) {
	path, err := Find(program)
	if err != nil {
		return nil, err
	}
	return &Tunnel{program: path, config: filepath.Join(stateDir, "cloudflared.yml"), pollEvery: pollEvery, restartAfter: restartAfter}, nil
}

// Open implements [tunnel.Tunnel].
func (t *Tunnel) Open(ctx context.Context, notify func(tunnel.Status)) (*tunnel.Listener, error) {
	return tunnel.Keep(ctx, Kind, notify, t.connect)
}

// Source returns the address in CF-Connecting-IP, which the edge overwrites.
func (*Tunnel) Source(r *http.Request) netip.Addr {
	if values := r.Header.Values("Cf-Connecting-Ip"); len(values) == 1 {
		return tunnel.ParseAddr(values[0])
	}
	return netip.Addr{}
}

// connect runs cloudflared once, in front of a port that nothing else is told of.
func (t *Tunnel) connect(ctx context.Context, link *tunnel.Link) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("open a port for cloudflared: %w", err)
	}
	defer listener.Close()
	failed := link.Serve(listener)
	child, err := start(t.program, t.config, "http://"+listener.Addr().String())
	if err != nil {
		return tunnel.Final(fmt.Errorf("start cloudflared: %w", err))
	}
	defer child.stop()

	var statusAddr string
	var lastUp time.Time
	poll := time.NewTicker(t.pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-failed:
			return fmt.Errorf("accept from cloudflared: %w", err)
		case <-child.exited:
			return fmt.Errorf("cloudflared ended (%s): %s", child.cmd.ProcessState, child.log.complaint())
		case statusAddr = <-child.log.statusAddr:
		case <-poll.C:
		}
		if statusAddr == "" {
			continue
		}
		switch url, err := readyURL(ctx, statusAddr); {
		case err == nil:
			lastUp = time.Now()
			link.Up(url, "The name is new at each start, and can take a minute to resolve.")
		case lastUp.IsZero() || ctx.Err() != nil:
		case time.Since(lastUp) > t.restartAfter:
			return errors.New("cloudflared did not get its connection back, so it is being restarted")
		default:
			link.Down(errors.New("cloudflared has lost its connection to Cloudflare"))
		}
	}
}

// readyURL asks cloudflared's status server for the URL, if the edge is connected.
func readyURL(ctx context.Context, statusAddr string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var quick struct{ Hostname string }
	for _, path := range []string{"/ready", "/quicktunnel"} {
		if err := getJSON(ctx, "http://"+statusAddr+path, &quick); err != nil {
			return "", err
		}
	}
	return tunnel.ParseURL(quick.Hostname)
}

func getJSON(ctx context.Context, url string, v any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return json.NewDecoder(io.LimitReader(reply.Body, 1<<16)).Decode(v)
}
