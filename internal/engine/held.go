package engine

import (
	"sync/atomic"
	"time"
)

// heldFirst bounds a relay's wait for held captures. It fits inside the shortest of the providers' timeouts.
const heldFirst = time.Second

// A holding is what waits for an app that is or was down. Only the endpoint's dispatcher changes it.
type holding struct {
	over atomic.Pointer[chan struct{}] // nil when there is none
}

// renew says that the app is still down, so there is nothing to wait for yet.
func (h *holding) renew() { h.replace(new(make(chan struct{}))) }

// clear says that the last of it has gone out.
func (h *holding) clear() { h.replace(nil) }

func (h *holding) replace(over *chan struct{}) {
	if old := h.over.Swap(over); old != nil {
		close(*old)
	}
}

// letHeldGoFirst keeps a relay that would find the app back from overtaking what was held for it.
func (e *Engine) letHeldGoFirst(ep *endpoint) {
	if over := ep.held.over.Load(); over != nil && !e.paused.Load() {
		ep.queued.ring()
		waitFor(e.ctx, *over, heldFirst)
	}
}
