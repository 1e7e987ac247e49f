package drill

import (
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/probe"
)

// A landing is where in an event's handling a kill is known to have fallen.
type landing int

const (
	unplaced     landing = iota // no probe could tell
	beforeReply                 // the request was never acknowledged
	beforeEffect                // acknowledged, with no effect yet
	afterEffect
)

// sendAndKill sends an event, kills a role when moment returns, and starts the app again.
func (t *trial) sendAndKill(e *event, role string, moment func()) landing {
	req, written := t.next(e), make(chan struct{})
	var flying sync.WaitGroup
	defer flying.Wait()
	flying.Go(func() {
		sent := sync.OnceFunc(func() { close(written) })
		defer sent()
		t.transmit(e, sending{Request: &req, Sent: sent})
	})
	<-written
	moment()
	t.kill(role)
	effects, known := t.peek(t.effects, e)
	t.confirmDown(role)
	t.restart() // before the wait, as a handler may be waiting for its worker
	flying.Wait()
	t.stopIfCancelled()

	switch {
	case known && effects > 0:
		return afterEffect
	case !e.acknowledged:
		return beforeReply
	case known:
		return beforeEffect
	}
	return unplaced
}

// catch returns as soon as a probe shows the event. It polls far faster than
// await, since a kill is to follow within a gap of milliseconds.
func (t *trial) catch(p *probe.Probe, e *event, limit time.Duration) bool {
	for began := time.Now(); time.Since(began) < limit; t.sleep(min(time.Since(began)/50, 10*time.Millisecond)) {
		if t.shows(p, e) {
			return true
		}
	}
	return t.shows(p, e)
}
