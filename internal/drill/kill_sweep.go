package drill

import (
	"fmt"
	"slices"
	"strings"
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

const (
	commitKills  = 8  // at most, for an app whose database is never still
	closingKills = 4  // that home in on the instant of the effect
	spareKills   = 10 // at the earliest point, for an app that is quicker than a kill
)

func killSweep(t *trial) {
	reply, effect := t.measure()
	roles := slices.DeleteFunc([]string{process.RoleHandler, process.RoleWorker}, func(role string) bool { return len(t.named(role)) == 0 })
	doer := roles[len(roles)-1] // makes the effect
	s := sweep{trial: t}

	for _, role := range roles {
		s.killWhen(role, "as it was sent", func(*event) {})
		if role == process.RoleHandler && t.stored != nil {
			s.killWhen(role, "as it was stored", func(e *event) { t.catch(t.stored, e, t.settle()) })
		}
		s.killWhen(role, "just after the effect", func(e *event) { t.catch(t.effects, e, t.settle()) })

		if role == doer {
			s.killAtEachCommit(role, 2*effect+t.holdTime())
		}

		span := reply
		if role == doer {
			span = effect
		}
		early, late := time.Duration(0), span*5/4
		timed := func(delay time.Duration) {
			if s.killWhen(role, capture.Elapsed(delay)+" after sending", func(*event) { t.sleep(delay) }) == afterEffect {
				late = min(late, delay)
			} else {
				early = max(early, delay)
			}
		}
		for _, share := range t.spread(role) {
			timed(time.Duration(share * float64(span)))
		}
		// Most of the span may be spent waiting in a queue. The gaps that lose or
		// repeat work lie just before the effect and just after it.
		for i := 0; i < closingKills && role == doer; i++ {
			timed((early + late) / 2)
		}
	}

	for i := 0; i < spareKills && s.midway == 0; i++ {
		s.killWhen(roles[0], "as it was sent", func(*event) {})
	}
	s.killBeforeReplyArrives(roles)
	if s.midway == 0 {
		t.doubt("Probe the database itself, which can be read while the app is down.",
			"the fault did not fire: none of %d kills is known to have come before the work was done", s.kills)
	}
	t.pass("one effect after each of %d kills across %s; %d came before the work was done", s.kills, capture.Elapsed(effect), s.midway)
}

type sweep struct {
	*trial
	kills, midway int
}

// killWhen tries one point, with an event of its own.
func (s *sweep) killWhen(role, when string, reach func(*event)) landing {
	e := s.event("the event whose %s was killed %s", role, when)
	return s.killDuring(e, role, func() { reach(e) })
}

// killAtEachCommit kills just after the first commit of an event's handling,
// then the second, and so on up to the effect. The gaps between commits are
// where work is lost or repeated, and are often too short for a timed kill to hit.
func (s *sweep) killAtEachCommit(role string, limit time.Duration) {
	for n := 1; n <= commitKills; n++ {
		// A kill that finds the effect made may only have come late, so it is tried once more.
		if !s.killAtCommit(role, n, limit) && !s.killAtCommit(role, n, limit) { //nolint:staticcheck // two tries
			return
		}
	}
}

// killAtCommit reports whether there is a later commit worth trying.
func (s *sweep) killAtCommit(role string, n int, limit time.Duration) bool {
	e := s.event("the event whose %s was killed at commit %d", role, n)
	commits, err := s.effects.WatchCommits(s.ctx)
	if err != nil {
		e.aside = true
		return false // the timed kills have to do
	}
	defer commits.Close()
	landed := s.killDuring(e, role, func() {
		for began := time.Now(); commits.Seen(s.ctx) < n && time.Since(began) < limit; {
			s.stopIfCancelled()
		}
	})
	return landed != afterEffect
}

func (s *sweep) killDuring(e *event, role string, moment func()) landing {
	lost := harm{
		"A crash in the middle of the work loses a paid order.",
		"Do not mark an event as seen or done, or take its job off the queue, before its effect is committed. Pick up unfinished work after a crash.",
	}
	doubled := harm{
		"A crash in the middle of the work ships the order twice.",
		"Commit the effect and the event's done mark in one transaction. For a call to another service, send an idempotency key.",
	}

	landed := s.sendAndKill(e, role, moment)
	if s.kills++; landed == beforeReply || landed == beforeEffect {
		s.midway++
	}
	s.deliver(lost, e)
	s.expectOne(lost, doubled, e)
	s.control() // the next point is then timed on an app that has fully started
	s.limitEffects(doubled, 1, e)
	return landed
}

// killBeforeReplyArrives tries the last point: all the work is done, and the
// reply dies with the app. No timed kill can be sure to land there.
func (s *sweep) killBeforeReplyArrives(roles []string) {
	forgot := harm{
		"An event that comes again after a restart ships its order twice.",
		"Keep the ids of handled events in the database, under a unique key. A restart empties the process's memory.",
	}

	e := s.event("the event whose reply was lost in a crash")
	s.loseReply(e)
	s.expectOne(lostUndisturbed(), forgot, e)
	s.control()
	for _, role := range roles {
		s.kill(role)
	}
	s.kills++
	s.restart()
	s.deliver(refusedRepeat(), e)
	s.control()
	s.limitEffects(forgot, 1, e)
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

// spread cuts a span into equal parts, and draws a place in each from the seed.
func (t *trial) spread(role string) []float64 {
	shares, words := make([]float64, t.settings.Points), make([]string, t.settings.Points)
	for i := range shares {
		shares[i] = (float64(i) + t.random.Float64()) / float64(len(shares))
		words[i] = fmt.Sprintf("%.1f%%", 100*shares[i])
	}
	t.step(StepFault, "will kill the %s at %s of its span", role, strings.Join(words, ", "))
	return shares
}
