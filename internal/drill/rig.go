package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/process"
)

// A rig is the app with everything attached to it for one run.
type rig struct {
	*plan
	client                 *forward.Client
	effects, stored, state *probe.Probe
	storage, queue         *outage.Outage
	api                    *standIn
	processes              *process.Supervisor
	closers                []io.Closer

	// What the baseline has shown.
	sound    bool          // an undisturbed event takes effect exactly once
	handling time.Duration // from sending an event to its effect

	restarts  int             // of any process, so far
	confirmed map[string]bool // roles whose absence has been seen to stop the app

	calls    sync.Mutex // keeps progress and OnSend to one call at a time
	progress func(Progress)
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// open attaches probes, proxies and the stand-in, and then starts the app. Even
// after an error, the rig must be closed.
func (r *rig) open(ctx context.Context) (err error) {
	r.confirmed = map[string]bool{}
	if r.client, err = r.newClient(); err != nil {
		return err
	}
	r.closers = append(r.closers, closerFunc(func() error { r.client.Close(); return nil }))
	if err := r.startStandIn(); err != nil {
		return err
	}
	s := r.settings
	if err := cmp.Or(
		attach(r, "effects", s.Effects, probe.Open, &r.effects), attach(r, "stored", s.Stored, probe.Open, &r.stored),
		attach(r, "state", s.State, probe.Open, &r.state),
		attach(r, "storage", s.Storage, outage.Open, &r.storage), attach(r, "queue", s.Queue, outage.Open, &r.queue),
	); err != nil {
		return err
	}

	if r.processes = r.Supervisor; r.processes != nil {
		r.closers = append(r.closers, r.giveBack(context.WithoutCancel(ctx)))
	} else {
		if r.processes, err = process.NewSupervisor(r.File.Processes, process.Options{Dir: r.File.Dir, Env: r.Env, Mask: r.Mask.Text}); err != nil {
			return err
		}
		if r.closers = append(r.closers, r.processes); r.OnProcesses != nil {
			r.OnProcesses(r.processes)
		}
	}
	for _, spec := range r.File.Processes {
		r.announce(Progress{Stage: Running, Text: "starting " + spec.Name})
		if err := r.start(ctx, spec); err != nil {
			return errors.New(r.Mask.Text(err.Error()))
		}
	}
	return nil
}

// attach opens the probe or outage of one table, if the file has it.
func attach[S any, T io.Closer](r *rig, table string, spec *S, open func(S, string, []string) (T, error), into *T) error {
	if spec == nil {
		return nil
	}
	opened, err := open(*spec, r.File.Dir, r.Env)
	if err != nil {
		return fmt.Errorf("[drill.%s]: %w", table, err)
	}
	*into = opened
	r.closers = append(r.closers, opened)
	return nil
}

// start starts one process. A handler with no ready setting is ready once the
// target takes connections.
func (r *rig) start(ctx context.Context, spec process.Spec) error {
	if err := r.processes.Start(ctx, spec.Name); err != nil || spec.Ready != "" || spec.Role != process.RoleHandler {
		return err
	}
	if handlers := r.named(process.RoleHandler); spec.Name != handlers[len(handlers)-1] {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := r.client.Reach(ctx, r.target)
		if err == nil {
			return nil
		}
		if status := r.status(spec.Name); status.State == process.Exited {
			return fmt.Errorf("process %s ended before it took a connection: %s", spec.Name, status.Message)
		}
		if !pause(ctx, 20*time.Millisecond) {
			return fmt.Errorf("process %s started, but %s takes no connections: %w", spec.Name, r.target.Address(), err)
		}
	}
}

func (r *rig) status(name string) process.Status {
	all := r.processes.Status()
	if i := slices.IndexFunc(all, func(s process.Status) bool { return s.Name == name }); i >= 0 {
		return all[i]
	}
	return process.Status{Name: name, State: process.Stopped}
}

// giveBack notes how the borrowed processes are now. Closing its result puts them back so.
func (r *rig) giveBack(ctx context.Context) io.Closer {
	before := r.processes.Status()
	return closerFunc(func() error {
		var errs []error
		for _, was := range before {
			switch was.State {
			case process.Running, process.Starting:
				errs = append(errs, r.processes.Start(ctx, was.Name))
			case process.Paused:
				errs = append(errs, r.processes.Start(ctx, was.Name), r.processes.Pause(was.Name))
			default:
				errs = append(errs, r.processes.Stop(was.Name))
			}
		}
		return errors.Join(errs...)
	})
}

// close undoes open, last step first.
func (r *rig) close() error {
	var errs []error
	for _, c := range slices.Backward(r.closers) {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}

func (r *rig) announce(news Progress) {
	if r.progress != nil {
		r.calls.Lock()
		defer r.calls.Unlock()
		r.progress(news)
	}
}

// The waits below come from the file, and grow if the baseline shows that the
// app, or the machine, is slower than the file allows for.

// settle is how long background work may take.
func (r *rig) settle() time.Duration { return max(r.settings.Settle.Duration, 3*r.handling) }

// watchTime is how long an effect that should not come is looked for.
func (r *rig) watchTime() time.Duration { return max(r.settings.Watch.Duration, 3*r.handling) }

// patience is how long the app may show no sign of life before a drill gives up.
func (r *rig) patience() time.Duration { return max(3*r.settle(), 5*time.Second) }

// holdTime is long enough for an event to take effect if a fault is not holding it up.
func (r *rig) holdTime() time.Duration { return max(3*r.handling, 300*time.Millisecond) }

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// times writes how often something happened.
func times(n int64) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return capture.Count(n, "time")
}
