package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/printed"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

const (
	stopGrace      = 5 * time.Second // between the request to finish and the kill
	surveyInterval = time.Second
	lingering      = 2 * time.Second // for output and the port to close after the tree has gone
	// probation is how long an untried process with no ready check must last.
	// It turns a mistyped command into an error of Start.
	probation = 300 * time.Millisecond
)

// A run is one life of a process, from its start until its tree has gone.
type run struct {
	cmd     *exec.Cmd
	tree    *tree
	output  *os.File
	started time.Time
	untried bool // the first run, or the one before exited by itself

	logged  chan struct{} // closed by the ready line
	drained chan struct{} // closed at the end of output
	ready   chan struct{}
	exited  chan struct{} // closed once the shell has ended, which its children may outlive
	done    chan struct{} // closed once nothing is left; err is then set
	err     error

	// Guarded by Supervisor.mu.
	ending  State // what the run is being brought to, or ""
	failure string
}

func (s *Supervisor) command(spec Spec) Command {
	// Python holds back output to a pipe, which would put its lines at the wrong time.
	env := append([]string{"PYTHONUNBUFFERED=1"}, s.options.Env...)
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		env = append(env, name+"="+spec.Env[name])
	}
	return Command{Line: spec.Run, Dir: tomlfile.Resolve(s.options.Dir, cmp.Or(spec.Dir, ".")), Env: env}
}

func startRun(c Command) (*run, error) {
	cmd, err := c.build()
	if err != nil {
		return nil, err
	}
	// One pipe keeps the two streams in the order written.
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	cmd.Stdout, cmd.Stderr = sink, sink
	r := &run{
		cmd: cmd, output: output, started: time.Now(),
		logged: make(chan struct{}), drained: make(chan struct{}), ready: make(chan struct{}),
		exited: make(chan struct{}), done: make(chan struct{}),
	}
	// Input stays open and silent: some development servers quit when it ends.
	if _, err = cmd.StdinPipe(); err == nil {
		r.tree, err = startTree(cmd)
	}
	if err != nil {
		_ = output.Close()
		return nil, err
	}
	return r, nil
}

// attend follows a run to its end.
func (s *Supervisor) attend(p *managed, r *run) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { s.watchOver(ctx, p, r) })
	s.work.Go(func() { s.readOutput(p, r) })
	_ = r.cmd.Wait() // the outcome is in ProcessState
	s.mu.Lock()
	if r.ending == "" {
		r.ending = Exited
	}
	ending := r.ending
	s.mu.Unlock()
	close(r.exited)
	cancel()
	watching.Wait()

	if ending == Stopped {
		// The shell goes at once; the server below it may still be finishing. Stop kills it if it is late.
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		_ = r.tree.await(grace, gone)
		cancel()
	}
	r.err = errors.Join(r.tree.end(), p.awaitClosed(r))
	r.tree.release()
	s.finish(p, r)
}

func (s *Supervisor) readOutput(p *managed, r *run) {
	defer close(r.drained)
	readyLine := p.ready.line
	printed.Lines(r.output, maxLineSize, func(text string, cut bool) {
		if cut {
			text += "…"
		}
		s.record(p, text, false)
		if readyLine != nil && readyLine.MatchString(text) {
			readyLine = nil
			close(r.logged)
		}
	})
}

// watchOver waits for readiness, then keeps track of the tree as it grows.
func (s *Supervisor) watchOver(ctx context.Context, p *managed, r *run) {
	var surveys sync.WaitGroup
	defer surveys.Wait()
	surveys.Go(func() {
		for tick := time.Tick(surveyInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				_, _ = r.tree.survey() // a failure shows when the tree is next acted on
			}
		}
	})
	starting, cancel := context.WithTimeout(ctx, p.ready.timeout)
	defer cancel()
	if p.spec.Ready == "" && r.untried {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probation):
		}
	}
	if err := p.ready.wait(starting, r.logged); err == nil {
		_, _ = r.tree.survey()
		p.pausing.Lock()
		defer p.pausing.Unlock()
		s.change(p, r, Running, "ready", Starting)
		close(r.ready)
	} else if ctx.Err() == nil {
		s.mu.Lock()
		r.failure = fmt.Sprintf("was not ready at %s within %s (ready_timeout allows longer)", p.spec.Ready, p.ready.timeout)
		s.mu.Unlock()
		_ = r.tree.kill() // attend tries again, and reports
	}
}

// awaitClosed waits for the run's output and port to close. Only a process
// outside the tree can keep either open.
func (p *managed) awaitClosed(r *run) error {
	defer r.output.Close()
	select {
	case <-r.drained:
	case <-time.After(lingering):
	}
	ctx, cancel := context.WithTimeout(context.Background(), lingering)
	defer cancel()
	if poll(ctx, func() bool { return !p.ready.listening(context.Background()) }) != nil {
		return fmt.Errorf("%s still accepts connections: the server is outside its process tree, as in a container or a daemon", p.ready.address)
	}
	return nil
}

func (s *Supervisor) finish(p *managed, r *run) {
	s.mu.Lock()
	state, text := r.ending, string(r.ending)
	if state == Exited {
		if r.failure == "" {
			r.failure = fmt.Sprintf("exited by itself (%s)", r.cmd.ProcessState)
		}
		text = r.failure
	}
	s.mu.Unlock()
	s.record(p, text, true)

	s.mu.Lock()
	p.run, p.status.State, p.status.Since, p.status.PID, p.status.Message = nil, state, time.Now(), 0, r.failure
	s.mu.Unlock()
	s.changed()
	close(r.done)
}

// change moves a live run to a state, if it is in one of the states in from.
func (s *Supervisor) change(p *managed, r *run, to State, event string, from ...State) {
	s.mu.Lock()
	applies := p.run == r && r.ending == "" && slices.Contains(from, p.status.State)
	if applies {
		p.status.State, p.status.Since = to, time.Now()
	}
	s.mu.Unlock()
	if applies {
		s.record(p, event, true)
		s.changed()
	}
}
