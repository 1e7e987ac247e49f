package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

// A guest opens tunnels and arms faults for the window, and remembers them. A
// `hookdrill listen` that the window has joined outlives it, and must not be left with them.
type guest struct {
	session *control.Session

	mu     sync.Mutex
	public bool
	faults []int
}

func (g *guest) openTunnel(ctx context.Context, spec kinds.Spec) (tunnel.Status, error) {
	status, err := g.session.OpenTunnel(ctx, engine.TunnelRequest{Spec: spec, Remember: true})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.public = g.public || status.State != "" || ctx.Err() != nil // one that was cut short may come up all the same
	return status, err
}

func (g *guest) closeTunnel(ctx context.Context) error {
	g.mu.Lock()
	g.public = false
	g.mu.Unlock()
	return g.session.CloseTunnel(ctx)
}

func (g *guest) arm(ctx context.Context, spec string) error {
	armed, err := g.session.ArmFaults(ctx, []string{spec})
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, f := range armed {
		g.faults = append(g.faults, f.ID)
	}
	return err
}

// leave must be called after the window's other work has ended.
func (g *guest) leave() (err error) {
	if g.session.IsOwner() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if len(g.faults) > 0 {
		_, err = g.session.ClearFaults(ctx, g.faults)
	}
	if g.public {
		err = errors.Join(err, g.closeTunnel(ctx))
	}
	return err
}
