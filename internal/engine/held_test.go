package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

// The clock is synctest's, so the waits are exact however busy the machine is.
func TestARelayWaitsForHeldCapturesButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, ep := &Engine{ctx: t.Context()}, &endpoint{queued: newBell()}
		expect := func(situation string, want time.Duration) {
			began := time.Now()
			if e.letHeldGoFirst(ep); time.Since(began) != want {
				t.Errorf("%s, it waited %s, want %s", situation, time.Since(began), want)
			}
		}
		expect("with nothing held", 0)

		ep.held.renew()
		go func() { <-ep.queued; ep.held.renew() }()
		expect("with the app still down", 0)
		expect("behind a long backlog", heldFirst)
		time.AfterFunc(heldFirst/4, ep.held.clear)
		expect("behind a short one", heldFirst/4)
		expect("once it has gone", 0)
	})
}
