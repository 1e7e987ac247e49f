package outage

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// timeout bounds one break or mend; a container can take a while to stop.
const timeout = time.Minute

// A means is one way to make a dependency fail.
type means interface {
	fail(ctx context.Context) error
	mend(ctx context.Context) error
	close() error
}

// An Outage breaks and mends one dependency. It is safe for concurrent use.
type Outage struct {
	means means

	mu             sync.Mutex
	broken, closed bool
}

// Open prepares an outage and starts its TCP proxy, if it has one, so call it
// before the app starts. dir is the folder of hookdrill.toml. env holds
// NAME=value settings that are added to a command's environment.
func Open(spec Spec, dir string, env []string) (*Outage, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	switch {
	case spec.SQLite != "":
		return &Outage{means: &writeLock{path: tomlfile.Resolve(dir, spec.SQLite)}}, nil
	case spec.Listen != "":
		p, err := startProxy(spec.Listen, spec.To)
		if err != nil {
			return nil, err
		}
		return &Outage{means: p}, nil
	}
	return &Outage{means: commands{
		breaks: process.Command{Line: spec.Break, Dir: dir, Env: env},
		mends:  process.Command{Line: spec.Mend, Dir: dir, Env: env},
	}}, nil
}

// Addr returns the address of the TCP proxy, or "" if there is none.
func (o *Outage) Addr() string {
	if p, ok := o.means.(*proxy); ok {
		return p.listener.Addr().String()
	}
	return ""
}

// Bypassed reports whether there is a TCP proxy that nothing has ever connected
// to. The app then reaches its server some other way, and Break does not touch it.
func (o *Outage) Bypassed() bool {
	p, ok := o.means.(*proxy)
	return ok && !p.used.Load()
}

// Break returns once the dependency is failing. It stays so until Mend or
// Close, whatever becomes of ctx. A break that fails half-way is mended.
func (o *Outage) Break(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return errors.New("break: the outage is closed")
	}
	if o.broken {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	o.broken = true
	if err := o.means.fail(ctx); err != nil {
		return errors.Join(fmt.Errorf("break: %w", err), o.mend(ctx))
	}
	return nil
}

// Mend undoes Break, and does nothing if nothing is broken. It carries on when
// ctx is cancelled, so that an interrupted drill leaves the user's system whole.
func (o *Outage) Mend(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.mend(ctx)
}

func (o *Outage) mend(ctx context.Context) error {
	if !o.broken {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := o.means.mend(ctx); err != nil {
		return fmt.Errorf("mend: %w", err)
	}
	o.broken = false
	return nil
}

// Close mends what is broken and stops the proxy.
func (o *Outage) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	o.closed = true
	return errors.Join(o.mend(context.Background()), o.means.close())
}

type commands struct{ breaks, mends process.Command }

func (c commands) fail(ctx context.Context) error {
	_, err := c.breaks.Run(ctx)
	return err
}

func (c commands) mend(ctx context.Context) error {
	_, err := c.mends.Run(ctx)
	return err
}

func (commands) close() error { return nil }
