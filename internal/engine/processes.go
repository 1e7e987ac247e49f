package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookdrill/hookdrill/internal/process"
)

var errNoProcesses = errors.New("no [[process]] entry is loaded: name a hookdrill.toml with -f, or open one in the window and agree to its commands")

// What can be done to a process.
const (
	List    = "list" // does nothing
	Start   = "start"
	Stop    = "stop"
	Kill    = "kill"
	Pause   = "pause"
	Resume  = "resume"
	Restart = "restart"
)

// A ProcessRequest acts on one of the open file's processes.
type ProcessRequest struct {
	Action string
	Name   string // "" is each of them, in the file's order
}

// processesOf returns who runs the open file's processes now, or nil. Drills run their own while all are stopped.
func (e *Engine) processesOf(s *setup) (_ *process.Supervisor, drilled bool) {
	if s.supervisor == nil {
		return nil, false
	}
	run, _ := e.drilling.Load(s.file.Path)
	own, drilled := run.(*process.Supervisor)
	return cmp.Or(own, s.supervisor), drilled
}

// Process carries out an action and returns the state of every process after it.
func (e *Engine) Process(ctx context.Context, req ProcessRequest) ([]process.Status, error) {
	s, drilled := e.processesOf(new(e.current()))
	if s == nil && e.listening() == nil {
		return nil, ErrNotListening
	} else if s == nil {
		return nil, errNoProcesses
	} else if req.Action == List {
		return s.Status(), nil
	} else if drilled {
		return s.Status(), errors.New("drills are running these processes; wait for them to end, or cancel them")
	}
	act := map[string]func(string) error{
		Start: func(name string) error { return s.Start(ctx, name) }, Restart: func(name string) error { return s.Restart(ctx, name) },
		Stop: s.Stop, Kill: s.Kill, Pause: s.Pause, Resume: s.Resume,
	}[req.Action]
	if act == nil {
		return nil, fmt.Errorf("%q is not one of start, stop, kill, pause, resume and restart", req.Action)
	}
	if req.Name != "" {
		err := act(req.Name)
		return s.Status(), err
	}
	for _, p := range s.Status() {
		if err := act(p.Name); err != nil && !errors.Is(err, process.ErrNotRunning) {
			return s.Status(), err
		}
	}
	return s.Status(), nil
}

// A LogsRequest selects log lines. A zero time leaves that end open.
type LogsRequest struct {
	Name     string // "" is every process
	From, To time.Time
}

// Logs returns what the processes of this run have printed, oldest first.
func (e *Engine) Logs(_ context.Context, req LogsRequest) ([]process.Line, error) {
	s, _ := e.processesOf(new(e.current()))
	if s == nil {
		return nil, nil
	}
	if req.Name != "" {
		if err := s.Check(req.Name); err != nil {
			return nil, err
		}
	}
	return s.Logs(req.Name, req.From, req.To), nil
}
