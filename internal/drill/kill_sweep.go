package drill

import (
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

func killSweepDrill() definition {
	return definition{
		Info: Info{"kill-sweep", "measures how long handling takes, then kills the handler, and the worker, at points across that span; " +
			"redelivers only what was unacknowledged", "one effect at every point"},
		want:  Evidence{Reply: "acknowledged, at once or on retry", Record: "stored", Effect: "1 effect each"},
		phase: crashing, needs: []need{needVictim}, script: killSweep,
	}
}

func needVictim(p *plan) *obstacle {
	if len(p.named(process.RoleWorker)) > 0 {
		return nil
	}
	return needRole(process.RoleHandler)(p)
}

// A point is a moment in an event's handling; reach returns when it has come.
type point struct {
	role, name string
	reach      func(*event)
}

func killSweep(t *trial) {
	lost := harm{
		"A crash in the middle of the work loses a paid order.",
		"Do not mark an event as seen or done, or take its job off the queue, before its effect is committed. Pick up unfinished work after a crash.",
	}
	doubled := harm{
		"A crash in the middle of the work ships the order twice.",
		"Commit the effect and the event's done mark in one transaction. For a call to another service, send an idempotency key.",
	}

	reply, effect := t.measure()
	points, midway := t.points(reply, effect), 0
	// An app can be quicker than a kill, so the earliest point has some more tries.
	const spare = 10
	kills := 0
	for i, p := range append(points, slices.Repeat(points[:1], spare)...) {
		if i >= len(points) && midway > 0 {
			break
		}
		e := t.event("the event whose %s was killed %s", p.role, p.name)
		landed := t.sendAndKill(e, p.role, func() { p.reach(e) })
		if kills++; landed == beforeReply || landed == beforeEffect {
			midway++
		}
		t.deliver(lost, e)
		t.expectOne(lost, doubled, e)
		t.control() // the next point is then timed on an app that has fully started
		t.limitEffects(doubled, 1, e)
	}
	if midway == 0 {
		t.doubt("Probe the database itself, which can be read while the app is down.",
			"the fault did not fire: none of %d kills is known to have come before the work was done", kills)
	}
	t.pass("one effect after each of %s across %s; %d came before the work was done", capture.Count(kills, "kill"), capture.Elapsed(effect), midway)
}

// measure returns the usual times from sending an event to its reply and to its effect.
func (t *trial) measure() (reply, effect time.Duration) {
	var replies, effects []time.Duration
	for range 3 {
		e := t.event("a timed event")
		e.aside = true
		t.accept(e)
		if !t.catch(t.effects, e, t.settle()) {
			t.control()
		}
		replies, effects = append(replies, e.last.Took), append(effects, time.Since(e.last.StartedAt))
	}
	slices.Sort(replies)
	slices.Sort(effects)
	t.step(StepProbe, "handling takes %s to the reply and %s to the effect", capture.Elapsed(replies[1]), capture.Elapsed(effects[1]))
	return replies[1], effects[1]
}

// points spreads kills over each process's span, one at a random place in each
// equal part. It adds the two moments that matter most, wherever they fall: when
// the event is first seen to be stored, and when it is first seen to take effect.
func (t *trial) points(reply, effect time.Duration) []point {
	var points []point
	hasWorker := len(t.named(process.RoleWorker)) > 0
	for _, role := range []string{process.RoleHandler, process.RoleWorker} {
		if len(t.named(role)) == 0 {
			continue
		}
		span := effect
		if role == process.RoleHandler && hasWorker {
			span = reply
		}
		points = append(points, point{role, "as it was sent", func(*event) {}})
		for i := range t.settings.Points {
			delay := time.Duration((float64(i) + t.random.Float64()) / float64(t.settings.Points) * float64(span))
			points = append(points, point{role, capture.Elapsed(delay) + " after sending", func(*event) { t.sleep(delay) }})
		}
		if role == process.RoleHandler && t.stored != nil {
			points = append(points, point{role, "as it was stored", func(e *event) { t.catch(t.stored, e, t.settle()) }})
		}
		points = append(points, point{role, "as it took effect", func(e *event) { t.catch(t.effects, e, t.settle()) }})
	}
	return points
}
