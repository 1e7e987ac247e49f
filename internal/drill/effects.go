package drill

import (
	"context"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/probe"
)

// ask puts a question to a probe. It tries again for a while, since an app
// that is starting or busy may hold a lock, and then gives the drill up.
func ask[T any](t *trial, table string, e *event, question func(context.Context, probe.IDs) (T, error)) T {
	var answer T
	var err error
	if !t.await(t.settle(), func() bool {
		answer, err = question(t.ctx, e.ids())
		return err == nil
	}) {
		t.doubt("Mend [drill."+table+"]. `hookdrill init --check` tries each probe.", "the %s probe failed: %v", table, err)
	}
	return answer
}

// peek asks once, at a moment when a fault may have taken the probe down too.
func (t *trial) peek(p *probe.Probe, e *event) (n int64, ok bool) {
	if p == nil {
		return 0, false
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.settle())
	defer cancel()
	n, err := p.Count(ctx, e.ids())
	return n, err == nil
}

// shows reports whether a peek finds the event.
func (t *trial) shows(p *probe.Probe, e *event) bool {
	n, _ := t.peek(p, e)
	return n > 0
}

// count returns how often the event has taken effect.
func (t *trial) count(e *event) int64 {
	n := ask(t, "effects", e, t.effects.Count)
	if e.counted = true; n > e.effects {
		e.effects = n
		t.step(StepProbe, "%s has taken effect %s", e.name, times(n))
	}
	return e.effects
}

// awaitEffects returns the events that have still not taken effect. The limit
// starts again whenever one does, so a long queue is not mistaken for a loss.
func (t *trial) awaitEffects(limit time.Duration, events ...*event) []*event {
	missing := slices.Clone(events)
	for len(missing) > 0 && t.await(limit, func() bool {
		before := len(missing)
		missing = slices.DeleteFunc(missing, func(e *event) bool { return t.count(e) > 0 })
		return len(missing) < before
	}) {
		t.stopIfCancelled()
	}
	return missing
}

// control sends an ordinary event and waits for its effect. That shows that the
// app is working, and has had its chance at what was sent before. It returns how
// long that took.
func (t *trial) control() time.Duration {
	e := t.event("a control event")
	e.aside = true
	began := time.Now()
	t.accept(e)
	if len(t.awaitEffects(t.patience(), e)) > 0 {
		t.unhealthy = true
		t.doubt("See the app's log for a worker that is stuck or has lost its connection. If it is only slow, raise settle.",
			"the app has stopped working: even an ordinary event had no effect in %s", capture.Elapsed(t.patience()))
	}
	return time.Since(began)
}

// expectOne waits for each event to take effect, and from then on watches for a
// second time. An event counts as lost only when a later one has overtaken it
// and it has had its time all over again.
func (t *trial) expectOne(lost, doubled harm, events ...*event) {
	began := time.Now()
	missing := t.awaitEffects(t.settle(), events...)
	if len(missing) > 0 {
		t.step(StepProbe, "%s still without effect", capture.Count(len(missing), "event"))
		took := t.control()
		missing = t.awaitEffects(max(t.settle(), 3*took), missing...)
	}
	t.limitEffects(doubled, 1, events...)
	if len(missing) == 0 {
		return
	}
	defer t.allowLate(missing)
	lost.advice += " If the app recovers on a slower timer, raise settle above it."
	what := missing[0].name
	if len(missing) > 1 {
		what = capture.Count(len(missing), "event")
	}
	t.fail(lost, "%s had no effect in %s, while a later event did", what, capture.Elapsed(time.Since(began)))
}

// allowLate withdraws a failure if the lost events turn up by themselves during the watch.
func (t *trial) allowLate(missing []*event) {
	if t.result.Verdict != Fail {
		return
	}
	restarts := t.restarts
	t.watches = []func(bool){func(bool) {
		if t.restarts == restarts && !slices.ContainsFunc(missing, func(e *event) bool { return !t.shows(t.effects, e) }) {
			for _, e := range missing {
				t.count(e)
			}
			t.doubt("Raise settle to the longest time that the app's recovery may take.",
				"%s took effect only after about %s, far later than settle allows", missing[0].name, capture.Elapsed(time.Since(t.result.Started)))
		}
	}}
}

// limitEffects fails the drill, now or during the watch, if an event takes effect more often than allowed.
func (t *trial) limitEffects(h harm, most int64, events ...*event) {
	check := func(bool) {
		for _, e := range events {
			if n := t.count(e); n > most && most == 0 {
				t.fail(h, "%s took effect", e.name)
			} else if n > most {
				t.fail(h, "%s took effect %s", e.name, times(n))
			}
		}
	}
	check(false)
	t.watches = append(t.watches, check)
}

// expectNone shows that the events have no effect, although the app is working.
func (t *trial) expectNone(h harm, events ...*event) {
	t.control()
	t.limitEffects(h, 0, events...)
}

// expectHeld keeps a fault on for long enough to see that it holds the events up.
func (t *trial) expectHeld(fault, advice string, events ...*event) {
	if t.await(t.holdTime(), func() bool {
		return slices.ContainsFunc(events, func(e *event) bool { return t.shows(t.effects, e) })
	}) {
		t.doubt(advice, "the fault did not fire: an event took effect while %s", fault)
	}
}
