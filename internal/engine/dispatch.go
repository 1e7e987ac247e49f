package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/store"
)

const (
	defaultMaxAttempts = 10
	reconnectEvery     = 250 * time.Millisecond
	idlePoll           = 5 * time.Second // finds what a change of the clock made due

	// Captures go out one after another, but one that takes longer than
	// patience no longer holds back the next.
	patience = 500 * time.Millisecond

	// Each delivery under way takes its body's size, and at least slotSize, from inFlightBudget.
	inFlightBudget = 64 << 20
	slotSize       = 1 << 20

	// An older signature is renewed, as the provider would on a retry.
	freshFor = 2 * time.Second
)

// dispatch delivers an endpoint's waiting captures until ctx ends.
func (e *Engine) dispatch(ctx context.Context, ep *endpoint) {
	budget := semaphore.NewWeighted(inFlightBudget)
	defer ep.held.clear()
	e.workOff(ctx, ep, ep.queued, []capture.State{capture.Ready, capture.Retrying}, ep.held.clear, func(id int64) (bool, error) {
		if e.paused.Load() {
			waitFor(ctx, ep.queued, idlePoll)
			return false, nil
		}
		link, reachable := e.reconnect(ctx, ep)
		if !reachable {
			ep.held.renew()
			waitFor(ctx, ep.queued, reconnectEvery)
			return false, nil
		}
		err := e.deliver(ctx, ep, id, link, budget)
		return !ep.health.down(), err
	})
}

// workOff calls handle for each due capture, oldest first, and starts again
// from the oldest whenever handle returns false. It calls idle when none is due.
func (e *Engine) workOff(ctx context.Context, ep *endpoint, wake bell, states []capture.State, idle func(), handle func(id int64) (bool, error)) {
	for ctx.Err() == nil {
		ids, next, err := e.archive.reader.Due(ep.Name, time.Now(), 64, states...)
		for i, goOn := 0, true; i < len(ids) && goOn && err == nil && ctx.Err() == nil; i++ {
			goOn, err = handle(ids[i])
		}
		switch {
		case errors.Is(err, store.ErrNotFound) || ctx.Err() != nil:
		case err != nil:
			e.trouble(err)
			sleep(ctx, time.Second)
		case len(ids) == 0:
			wait := idlePoll
			if !next.IsZero() {
				wait = min(wait, time.Until(next))
			}
			idle()
			waitFor(ctx, wake, wait)
		}
	}
}

// reconnect connects first to an app that was down, so that waiting for it uses up no attempts.
func (e *Engine) reconnect(ctx context.Context, ep *endpoint) (link *forward.Link, reachable bool) {
	if !ep.health.down() {
		return nil, true
	}
	link, err := ep.client.Connect(ctx, ep.target)
	if ctx.Err() == nil {
		e.noteHealth(ep, errorText(err))
	}
	return link, err == nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// deliver claims a capture and sends it in the background, waiting only as long as order requires.
func (e *Engine) deliver(ctx context.Context, ep *endpoint, id int64, link *forward.Link, budget *semaphore.Weighted) error {
	t, err := e.claim(ctx, ep, id, budget)
	if t == nil {
		link.Close()
		return err
	}
	t.link = link
	first, answered := t.capture.Failures == 0, make(chan struct{})
	e.spawn(func() {
		defer budget.Release(max(t.capture.Size, slotSize))
		e.travel(e.ctx, t)
		e.noteReach(ep, t)
		// The next may go while this result is being stored, unless this one keeps its place.
		if t.attempts[0].Outcome == capture.Unreachable {
			defer close(answered)
		} else {
			close(answered)
		}
		e.settle(ep, t, ep.nextMove(t))
		e.watchers.captured(&t.capture.Summary)
	})
	if first {
		waitFor(ctx, answered, patience)
	}
	return nil
}

// claim returns nil, holding none of the budget, if the capture is not to be sent now.
func (e *Engine) claim(ctx context.Context, ep *endpoint, id int64, budget *semaphore.Weighted) (claimed *trip, err error) {
	s, err := e.archive.Summary(id)
	if err != nil {
		return nil, err
	}
	if ep.refuses(s.Verdict) { // it was queued before the endpoint had its secret
		defer ep.pending.ring()
		return nil, e.writer.Move(id, store.Move{State: capture.Verifying})
	}
	if err := budget.Acquire(ctx, max(s.Size, slotSize)); err != nil {
		return nil, err
	}
	defer func() {
		if claimed == nil {
			budget.Release(max(s.Size, slotSize))
		}
	}()
	c, err := e.archive.reader.Load(s)
	if err != nil {
		return nil, err
	}
	if p := ep.provider; p != nil && s.Provider != p.Name() && s.Verdict == capture.Valid && p.Examine(e.input(ep, c)).Verdict != capture.Valid {
		defer e.watchers.changed()
		return nil, e.writer.Move(id, store.Move{State: capture.Dead, Error: "not forwarded: it came from " + s.Provider + ", and its endpoint now takes " + p.Name()})
	}
	t := e.endpointTrip(ep, c, e.providerOf(&s), capture.KindQueue)
	t.patient = true
	t.resign = t.signing != nil && t.provider.SignsTime() && (s.AttemptCount > 0 || time.Since(s.ReceivedAt) > freshFor)
	t.prepare(e.faults.Decide(c, func() int { return s.Failures + 1 }, func(k fault.Kind) bool { return !k.AtSender() && t.allows(k) }))
	claim, err := e.writer.Claim(&s, ep.once(t.provider, &c.Request), t.attemptPointers()...)
	e.watchers.changed()
	if err != nil || claim != store.Claimed {
		return nil, err
	}
	return t, nil
}

// once reports whether a request is kept back if its event has been delivered.
// A batch never is: it is named for its first event, and the others may be new.
func (ep *endpoint) once(p *provider.Provider, req *capture.Request) bool {
	return ep.Once && !p.Batched(req)
}

// nextMove tells a passing failure from a refusal that another try would only repeat.
func (ep *endpoint) nextMove(t *trip) store.Move {
	a, failures := &t.attempts[0], t.capture.Failures
	switch {
	case a.Acknowledged:
		return store.Move{State: capture.Delivered, Failures: failures}
	case a.Outcome == capture.Unreachable || a.Outcome == capture.Interrupted || a.Outcome == capture.NotSent && a.Error == forward.Cancelled:
		return store.Move{State: capture.Retrying, Failures: failures}
	}
	failures++
	switch {
	case len(t.plan) == 0 && (a.Outcome == capture.NotSent || permanent(a.Reply.Status)):
		return store.Move{State: capture.Dead, Failures: failures, Error: "refused for good: " + a.Failure()}
	case failures >= cmp.Or(ep.MaxAttempts, defaultMaxAttempts):
		return store.Move{State: capture.Dead, Failures: failures, Error: fmt.Sprintf("gave up after %s: %s", capture.Count(failures, "attempt"), a.Failure())}
	}
	asked, _ := strconv.Atoi(a.Reply.Headers.Get("Retry-After"))
	wait := min(max(backOff(failures), time.Duration(min(asked, 3600))*time.Second), store.MaxWait)
	return store.Move{State: capture.Retrying, Failures: failures, NextAt: time.Now().Add(wait)}
}

func permanent(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return status >= 300 && status < 500
}

// backOff is 1, 2, 4 … seconds after the first, second, third failure.
func backOff(failures int) time.Duration {
	return min(time.Second<<min(failures-1, 16), store.MaxWait)
}

func (e *Engine) noteReach(ep *endpoint, t *trip) {
	switch a := &t.attempts[0]; a.Outcome {
	case capture.Unreachable:
		e.noteHealth(ep, a.Error)
	case capture.Replied:
		e.noteHealth(ep, "")
	}
}

// settle records a live delivery's result. If the store refuses, it keeps
// trying, for the capture would otherwise read "delivering" until a restart.
func (e *Engine) settle(ep *endpoint, t *trip, move store.Move) {
	sendings := t.sendings()
	finish := func() bool {
		err := e.writer.Finish(&move, sendings...)
		if err != nil {
			e.trouble(err)
		} else if move.State == capture.Retrying || ep.Once {
			ep.queued.ring()
		}
		return err == nil
	}
	if !finish() {
		e.spawn(func() {
			for sleep(e.ctx, time.Second) && !finish() { //nolint:revive // the conditions do the work
			}
		})
	}
	a, s := &t.attempts[0], &t.capture.Summary
	s.State, s.Failures, s.NextAt, s.LastError = move.State, move.Failures, move.NextAt, cmp.Or(move.Error, a.Failure())
	s.LastStatus, s.LastTook = a.Reply.Status, a.Took
	if a.Kind == capture.KindQueue {
		s.AttemptCount += len(t.attempts)
	}
	e.metrics.Attempted(ep.Name, a)
	e.logStage("deliver", s, !a.Acknowledged)
	if a.Acknowledged {
		e.timeEffect(s)
	}
}

// announceStranded names the captures that wait for an endpoint which cannot deliver them in this run.
func (e *Engine) announceStranded(r *routes) {
	counts := map[string]int{}
	for s, err := range e.archive.Find(r.ctx, "state:verifying,ready,retrying", Page{}) {
		if err != nil {
			return // cancelled, or the workers report it
		}
		if ep := r.named(s.Endpoint); ep == nil || ep.client == nil && s.State != capture.Verifying {
			counts[s.Endpoint]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		e.notify(Warning, fmt.Sprintf("Endpoint %s is gone or has no target, so its queue of %s cannot go out. Set it up again, or replay what `hookdrill queue list` shows and then delete it.",
			name, capture.Count(counts[name], "capture")))
	}
}

// PauseDelivery holds captures, which are still stored and acknowledged, or lets them go again.
func (e *Engine) PauseDelivery(_ context.Context, paused bool) (None, error) {
	if e.listening() == nil {
		return None{}, ErrNotListening
	}
	if e.paused.Swap(paused) != paused {
		e.notify(Info, map[bool]string{true: "Delivery is paused.", false: "Delivery goes on."}[paused])
	}
	e.routes.Load().wake()
	return None{}, nil
}

// Retry puts the selected dead letters back in the queue and cuts short the wait
// of those being retried. It returns how many there were.
func (e *Engine) Retry(ctx context.Context, s Selection) (int, error) {
	if len(s.IDs) == 0 && s.All {
		s.Query = "state:dead " + s.Query
	}
	ids, err := e.archive.selectedIDs(ctx, s)
	if err != nil {
		return 0, err
	}
	n, err := e.writer.Requeue(ids)
	if r := e.routes.Load(); r != nil {
		r.wake()
	}
	e.watchers.changed()
	return int(n), err
}
