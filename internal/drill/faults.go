package drill

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/process"
)

// during breaks a dependency, runs part of a script, and mends it however that part ends.
func (t *trial) during(o *outage.Outage, table string, part func()) {
	if o.Bypassed() {
		t.doubt("Point the app at "+o.Addr()+", the listen address of [drill."+table+"].",
			"the fault cannot fire: the app has never connected to the proxy")
	}
	t.must(o.Break(t.ctx), "break the "+table)
	t.broken = true
	t.step(StepFault, "broke the %s", table)
	defer func() {
		err := o.Mend(t.ctx)
		t.broken, t.mended = false, true
		if err != nil {
			t.end(Inconclusive, harm{advice: "Mend it by hand."}, "could not mend the "+table+": "+err.Error())
		}
		t.step(StepMend, "mended the %s", table)
	}()
	part()
}

// signal ends every process of a role at once. It gives no verdict, so a request's hook may call it.
func (t *trial) signal(role, did string, end func(name string) error) error {
	names, at := t.named(role), time.Now()
	errs := make([]error, len(names))
	var others sync.WaitGroup
	for i := 1; i < len(names); i++ {
		others.Go(func() { errs[i] = end(names[i]) })
	}
	errs[0] = end(names[0])
	others.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	t.stepAt(at, StepFault, did+" "+strings.Join(names, ", "))
	return nil
}

func (t *trial) kill(role string) {
	t.must(t.signal(role, "killed", t.processes.Kill), "kill the "+role)
}

func (t *trial) stop(role string) {
	t.must(t.signal(role, "stopped", t.processes.Stop), "stop the "+role)
}

// confirmDown checks, once a run, that what was just killed is what does that
// role's work, and not a launcher such as `docker compose up -d` or a spare copy.
func (t *trial) confirmDown(role string) {
	if t.confirmed[role] || role == process.RoleHandler && t.client.Reach(t.ctx, t.target) != nil {
		return
	}
	e := t.event("an event with the %s down", role)
	e.aside = true
	acknowledged := t.send(e).Acknowledged
	if role == process.RoleWorker {
		t.expectHeld("the worker was down", adviceOtherWorker, e)
	} else if acknowledged {
		t.doubt("Make the handler's run command the server itself, in the foreground, and stop any other copy of it.",
			"the fault did not fire: the app still acknowledges events after its handler was killed")
	}
	t.confirmed[role] = true
}

const adviceOtherWorker = "Stop any other copy of the worker. If the handler does this work itself, remove the worker's role from the file."

// restart starts whichever handler or worker is not running.
func (t *trial) restart() { t.must(t.startMissing(), "start the app again") }

func (t *trial) startMissing() error {
	for _, spec := range t.File.Processes {
		if spec.Role == "" || t.status(spec.Name).State == process.Running {
			continue
		}
		t.restarts++
		if err := t.start(t.ctx, spec); err != nil {
			return err
		}
		t.step(StepMend, "started %s", spec.Name)
	}
	return nil
}

// crashed returns the handlers and workers that have ended by themselves.
func (t *trial) crashed() []process.Spec {
	var specs []process.Spec
	for _, spec := range t.File.Processes {
		if spec.Role != "" && t.status(spec.Name).State == process.Exited {
			specs = append(specs, spec)
		}
	}
	return specs
}

// revive does what a service manager would for a process that has ended by
// itself, as many do when they lose their database.
func (t *trial) revive() {
	for _, spec := range t.crashed() {
		if t.broken || t.revivals == 0 {
			return
		}
		t.revivals--
		t.restarts++
		t.note("%s %s, and was started again as a service manager would.", spec.Name, t.status(spec.Name).Message)
		t.must(t.start(t.ctx, spec), "start "+spec.Name+" again")
		t.step(StepMend, "started %s, which had ended by itself", spec.Name)
	}
}

// restore leaves the app running for the next drill, whatever this one's verdict.
func (t *trial) restore() {
	if t.ctx.Err() != nil {
		return
	}
	var errs []error
	for _, role := range []string{process.RoleHandler, process.RoleWorker} {
		if t.unhealthy && len(t.named(role)) > 0 {
			errs = append(errs, t.signal(role, "to give the next drill a fresh start, stopped", t.processes.Stop))
		}
	}
	if err := errors.Join(append(errs, t.startMissing())...); err != nil {
		t.note("The app could not be started again after this drill: %v", err)
	}
}
