package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// ErrNotRunning is wrapped by the error of a kill, pause or resume that found nothing to act on.
var ErrNotRunning = errors.New("is not running")

// A State says what a process is doing.
type State string

// The states.
const (
	Stopped  State = "stopped" // not started yet, or asked to finish
	Starting State = "starting"
	Running  State = "running"
	Paused   State = "paused"
	Killed   State = "killed"
	Exited   State = "exited" // ended unasked, or never became ready
)

// A Status describes one process now.
type Status struct {
	Name, Role, Run string
	State           State
	Since           time.Time // zero until it is first started
	PID             int       // 0 when it is not running
	Starts          int
	Message         string // why it exited
}

// Options apply to every process of a Supervisor. The callbacks may be nil. They
// are called from several goroutines, must return soon, and may use only Status and Logs.
type Options struct {
	Dir      string   // the folder of hookdrill.toml
	Env      []string // NAME=value, added to Hookdrill's own environment
	OnChange func()
	OnLine   func(Line)
	Mask     func(string) string // applied to each line before it is kept or passed on
}

// A Supervisor runs a fixed set of processes. It is safe for concurrent use.
type Supervisor struct {
	options   Options
	processes []*managed
	work      sync.WaitGroup

	mu     sync.Mutex // never held across a wait, so that a kill is immediate
	closed bool

	logMu   sync.Mutex
	watches map[*watch]struct{}
}

type managed struct {
	spec  Spec
	ready readiness

	launching sync.Mutex // one start at a time
	pausing   sync.Mutex // one pause or resume at a time

	run    *run   // guarded by Supervisor.mu; nil when there is none
	status Status // guarded by Supervisor.mu
	log    ring   // guarded by Supervisor.logMu
}

// NewSupervisor checks the entries and starts none of them.
func NewSupervisor(specs []Spec, o Options) (*Supervisor, error) {
	s := &Supervisor{options: o, watches: map[*watch]struct{}{}}
	for _, spec := range specs {
		if err := spec.Validate(); err != nil {
			return nil, err
		}
		if _, err := s.find(spec.Name); err == nil {
			return nil, fmt.Errorf("two processes are named %s", spec.Name)
		}
		ready, _ := spec.readiness() // Validate has parsed it
		status := Status{Name: spec.Name, Role: spec.Role, Run: spec.Run, State: Stopped}
		s.processes = append(s.processes, &managed{spec: spec, ready: ready, status: status})
	}
	return s, nil
}

func (s *Supervisor) find(name string) (*managed, error) {
	var names []string
	for _, p := range s.processes {
		if p.spec.Name == name {
			return p, nil
		}
		names = append(names, p.spec.Name)
	}
	return nil, fmt.Errorf("no process is named %q; the [[process]] entries are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

// Check returns an error that lists the known names unless a process has this one.
func (s *Supervisor) Check(name string) error {
	_, err := s.find(name)
	return err
}

func (s *Supervisor) changed() {
	if s.options.OnChange != nil {
		s.options.OnChange()
	}
}

// Status describes every process, in the order of the file.
func (s *Supervisor) Status() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Status, len(s.processes))
	for i, p := range s.processes {
		all[i] = p.status
	}
	return all
}

// StartAll starts the processes in order, each once the one before is ready.
func (s *Supervisor) StartAll(ctx context.Context) error {
	for _, p := range s.processes {
		if err := s.Start(ctx, p.spec.Name); err != nil {
			return err
		}
	}
	return nil
}

// Start returns once the process is running and ready. It leaves a running one
// alone and resumes a paused one. ctx bounds only the wait: if it ends first,
// what this call started is killed.
func (s *Supervisor) Start(ctx context.Context, name string) error {
	p, err := s.find(name)
	if err != nil {
		return err
	}
	r, fresh, err := s.launch(ctx, p)
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	if !fresh {
		if err := s.Resume(name); err != nil {
			return err
		}
	}
	select {
	case <-r.ready:
		return nil
	case <-r.done:
		return fmt.Errorf("process %s %s%s", name, cmp.Or(r.failure, "was "+string(r.ending)+" before it was ready"), s.lastWords(p, r.started))
	case <-ctx.Done():
		if fresh {
			_ = s.Kill(name) // the cancellation is the error to report
		}
		return fmt.Errorf("start %s: %w", name, context.Cause(ctx))
	}
}

// launch returns the live run of a process, starting one if there is none.
func (s *Supervisor) launch(ctx context.Context, p *managed) (r *run, fresh bool, err error) {
	p.launching.Lock()
	defer p.launching.Unlock()
	s.mu.Lock()
	r, closed := p.run, s.closed
	live := r != nil && r.ending == ""
	s.mu.Unlock()
	switch {
	case closed:
		return nil, false, errors.New("shutting down")
	case live:
		return r, false, nil
	case r != nil:
		<-r.done
	}
	if p.ready.listening(ctx) {
		return nil, false, fmt.Errorf("something else already listens on %s; stop it, so that Hookdrill can run the process itself", p.ready.address)
	}
	if ctx.Err() != nil {
		return nil, false, context.Cause(ctx)
	}
	if r, err = startRun(s.command(p.spec)); err != nil {
		return nil, false, err
	}
	s.mu.Lock()
	p.run, r.untried = r, p.status.Starts == 0 || p.status.State == Exited
	p.status.State, p.status.Since, p.status.PID, p.status.Message = Starting, r.started, r.cmd.Process.Pid, ""
	p.status.Starts++
	s.mu.Unlock()
	s.record(p, "started", true)
	s.changed()
	s.work.Go(func() { s.attend(p, r) })
	return r, true, nil
}

// claim returns the run of a process. A state other than "" is recorded as the one that it is being brought to.
func (s *Supervisor) claim(name string, ending State) (*managed, *run, error) {
	p, err := s.find(name)
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := p.run
	if r == nil || r.ending == Exited || ending == "" && r.ending != "" {
		return p, r, fmt.Errorf("process %s %w", name, ErrNotRunning)
	}
	if r.ending != Killed {
		r.ending = ending
	}
	return p, r, nil
}

// Kill ends the process and all its descendants with no warning, as a crash
// would. They run no further from the moment of the call, which returns once
// they have gone and the ready address is free.
func (s *Supervisor) Kill(name string) error {
	_, r, err := s.claim(name, Killed)
	if err != nil {
		return err
	}
	return failed("kill", name, r.kill())
}

func (r *run) kill() error {
	if err := r.tree.kill(); err != nil {
		return err
	}
	select {
	case <-r.exited:
	case <-time.After(patience):
		return errors.New("it outlived the kill; does it run as another user?")
	}
	<-r.done
	return r.err
}

// Stop asks the process and its descendants to finish, and kills what is left
// after five seconds. A process that is not running is not an error.
func (s *Supervisor) Stop(name string) error {
	_, r, err := s.claim(name, Stopped)
	if errors.Is(err, ErrNotRunning) {
		if r != nil {
			<-r.done
		}
		return nil
	}
	if err != nil {
		return err
	}
	if r.tree.terminate() == nil {
		select {
		case <-r.done:
			return failed("stop", name, r.err)
		case <-time.After(stopGrace):
		}
	}
	return failed("stop", name, r.kill())
}

// Restart is Stop, then Start.
func (s *Supervisor) Restart(ctx context.Context, name string) error {
	if err := s.Stop(name); err != nil {
		return err
	}
	return s.Start(ctx, name)
}

// Pause freezes the process and its descendants, as a breakpoint would: its
// port stays open and nothing answers.
func (s *Supervisor) Pause(name string) error {
	p, r, err := s.claim(name, "")
	if err != nil {
		return err
	}
	p.pausing.Lock()
	defer p.pausing.Unlock()
	if err = r.tree.pause(); err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = r.tree.await(ctx, func(c census) bool { return c.active == 0 })
	}
	if err != nil {
		return failed("pause", name, errors.Join(err, r.tree.resume()))
	}
	s.change(p, r, Paused, "paused", Starting, Running)
	return nil
}

// Resume lets a paused process go on.
func (s *Supervisor) Resume(name string) error {
	p, r, err := s.claim(name, "")
	if err != nil {
		return err
	}
	p.pausing.Lock()
	defer p.pausing.Unlock()
	state := Starting
	select {
	case <-r.ready:
		state = Running
	default:
	}
	s.change(p, r, state, "resumed", Paused)
	return failed("resume", name, r.tree.resume())
}

// Close stops every process, the last first, and waits for them.
func (s *Supervisor) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	var errs []error
	for i := range s.processes {
		p := s.processes[len(s.processes)-1-i]
		p.launching.Lock() // a start under way is either seen here or refused
		errs = append(errs, s.Stop(p.spec.Name))
		p.launching.Unlock()
	}
	if err := errors.Join(errs...); err != nil {
		return err // what could not be ended cannot be waited for
	}
	s.work.Wait()
	return nil
}

func failed(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", action, name, err)
}
