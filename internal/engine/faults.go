package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/process"
)

func parseFaults(specs []string, supervisor *process.Supervisor) ([]*fault.Fault, error) {
	var faults []*fault.Fault
	for _, spec := range specs {
		f, err := fault.Parse(spec, time.Now())
		if err != nil {
			return nil, err
		}
		if f.Process != "" {
			if err = errNoProcesses; supervisor != nil {
				err = supervisor.Check(f.Process)
			}
			if err != nil {
				return nil, fmt.Errorf("fault %q: %w", spec, err)
			}
		}
		faults = append(faults, f)
	}
	return faults, nil
}

// ArmFaults arms all of the faults or none. They act on live requests and on
// replays until they are used up or cleared, or this run ends.
func (e *Engine) ArmFaults(_ context.Context, specs []string) ([]fault.Armed, error) {
	if e.listening() == nil {
		return nil, ErrNotListening
	}
	faults, err := parseFaults(specs, e.current().supervisor)
	var armed []fault.Armed
	for _, f := range faults {
		armed = append(armed, e.faults.Arm(f))
		e.notify(Warning, "Fault armed: "+f.String())
	}
	return armed, err
}

// ClearFaults disarms the faults with these ids, or with none all, and returns how
// many. It resumes the processes that they have paused, also those used up in doing so.
func (e *Engine) ClearFaults(_ context.Context, ids []int) (int, error) {
	n := e.faults.Clear(ids...)
	if supervisor := e.current().supervisor; supervisor != nil {
		for name, id := range e.frozen.Range {
			if len(ids) == 0 || slices.Contains(ids, id.(int)) {
				e.frozen.Delete(name)
				_ = supervisor.Resume(name.(string)) // the user may have resumed or stopped it
			}
		}
	}
	if n > 0 {
		e.notify(Info, fmt.Sprintf("Faults cleared: %d.", n))
	}
	return n, nil
}
