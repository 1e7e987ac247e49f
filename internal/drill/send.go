package drill

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
)

const (
	// usualTimeout serves where the provider publishes none. It outlasts the
	// usual lock waits of database drivers, so that a drill sees what the app
	// answers when such a wait runs out.
	usualTimeout = 20 * time.Second
	// gatherTime bounds the wait for copies to connect, since a server with a
	// short accept queue never lets all of them in at once.
	gatherTime = 500 * time.Millisecond
)

// A delivery is one attempt, as the provider would judge it.
type delivery struct {
	capture.Exchange
	provider.Judgement
}

// short is the status, or what came in place of one.
func (d delivery) short() string {
	if d.Outcome == capture.Replied {
		return strconv.Itoa(d.Reply.Status)
	}
	return "no reply (" + string(d.Outcome) + ")"
}

func (d delivery) String() string {
	if d.Outcome != capture.Replied {
		return "no reply (" + d.Error + ")"
	}
	text := d.short()
	if body := strings.Join(strings.Fields(string(d.Reply.Body[:min(len(d.Reply.Body), 2000)])), " "); body != "" && !d.Acknowledged {
		text += " " + body
	}
	return text
}

// A sending is how one attempt departs from the ordinary.
type sending struct {
	forward.Call      // its Request and hooks
	dropReply    bool // the provider never hears the answer
}

// send makes the event's next attempt.
func (t *trial) send(e *event) delivery { return t.sendAs(e, t.next(e)) }

// sendAs sends a request that the script has made itself.
func (t *trial) sendAs(e *event, req capture.Request) delivery {
	d := t.transmit(e, sending{Request: &req})
	t.stopIfCancelled()
	return d
}

// transmit sends once and records it. It gives no verdict, so any goroutine may call it.
func (t *trial) transmit(e *event, s sending) delivery {
	t.mu.Lock()
	e.attempts++
	number := e.attempts
	t.mu.Unlock()

	call := s.Call
	call.Host = t.endpoint.HostFor(call.Request.Host)
	call.Timeout = cmp.Or(t.provider.Timeout(), t.endpoint.Timeout.Duration, usualTimeout)
	var d delivery
	var err error
	if call.URL, err = t.target.ForReplay(call.Request.Target); err != nil {
		d.Exchange = capture.Exchange{StartedAt: time.Now(), Outcome: capture.NotSent, Error: err.Error()}
	} else if d.Exchange = t.client.Send(t.ctx, call); d.Outcome == capture.Replied {
		d.Judgement = t.provider.Judge(call.Request, d.Reply, d.Took)
	}

	t.mu.Lock()
	e.last, e.acknowledged = d, e.acknowledged || d.Acknowledged && !s.dropReply
	if !e.aside {
		t.replies = append(t.replies, d.short())
	}
	t.mu.Unlock()

	what := fmt.Sprintf("sent %s (%s)", e.name, cmp.Or(e.about.EventID, e.about.ObjectID))
	if number > 1 {
		what = fmt.Sprintf("sent %s again", e.name)
	}
	t.stepAt(d.StartedAt, StepSend, fmt.Sprintf("%s, %s: %s", what, capture.Elapsed(d.Took), t.quote(d)))
	if t.OnSend != nil {
		t.calls.Lock()
		defer t.calls.Unlock()
		t.OnSend(Sent{Drill: t.Name, Request: *call.Request, Event: e.about, Hostile: e.hostile, Attempt: capture.Attempt{
			Number: number, Kind: capture.KindDrill, URL: call.URL, Why: t.Name + ": " + e.name,
			Exchange: d.Exchange, Acknowledged: d.Acknowledged, Judgement: d.Note, Dropped: s.dropReply,
		}})
	}
	return d
}

// quote shortens a reply only after any secret in it has been hidden.
func (t *trial) quote(d delivery) string { return capture.Shorten(t.clean(d.String()), 160) }

// together connects once for each event listed, and then releases all the requests at the same instant.
func (t *trial) together(events []*event) []delivery {
	deliveries := t.release(events, t.nextOfEach(events))
	t.stopIfCancelled()
	return deliveries
}

func (t *trial) nextOfEach(events []*event) []capture.Request {
	requests := make([]capture.Request, len(events))
	for i, e := range events {
		requests[i] = t.next(e)
	}
	return requests
}

// release gives no verdict, so any goroutine may call it.
func (t *trial) release(events []*event, requests []capture.Request) []delivery {
	deliveries := make([]delivery, len(events))
	ready, release := make(chan struct{}, len(events)), make(chan struct{})
	var flying sync.WaitGroup
	for i, e := range events {
		flying.Go(func() {
			arrived := sync.OnceFunc(func() { ready <- struct{}{} })
			defer arrived()
			deliveries[i] = t.transmit(e, sending{Request: &requests[i], BeforeSend: func() { arrived(); <-release }})
		})
	}
	limit := time.After(gatherTime)
	for waiting := len(events); waiting > 0; waiting-- {
		select {
		case <-ready:
		case <-limit:
			waiting = 0
		}
	}
	close(release)
	flying.Wait()
	return deliveries
}

// retry sends each event that is still unacknowledged, as its provider would but
// without the long waits. It returns one that the app keeps refusing, or nil.
func (t *trial) retry(events ...*event) *event {
	for _, e := range events {
		tries, began := 0, time.Now()
		for !e.acknowledged {
			if tries >= 3 && time.Since(began) > t.patience() {
				return e
			}
			t.sleep(min(time.Duration(tries*tries)*50*time.Millisecond, time.Second))
			t.revive()
			t.send(e)
			tries++
		}
	}
	return nil
}

// deliver is retry for events that the app has to acknowledge. A new event tells
// an app that refuses this one from an app that refuses everything.
func (t *trial) deliver(refused harm, events ...*event) {
	e := t.retry(events...)
	if e == nil {
		return
	}
	control := t.event("a control event")
	control.aside = true
	if t.send(control).Acknowledged {
		if t.send(e).Acknowledged {
			t.deliver(refused, events...)
			return
		}
		t.fail(refused, "%s was not acknowledged in %s, though a new event was; the last got %s",
			e.name, capture.Count(e.attempts, "attempt"), t.quote(e.last))
	}
	t.giveUpOn(control)
}

// giveUpOn ends a drill whose app acknowledges nothing any more.
func (t *trial) giveUpOn(e *event) {
	t.unhealthy = true
	switch {
	case e.last.Reply.Status == http.StatusTooManyRequests:
		t.doubt("Raise the app's rate limit for this route while drills run.", "the app's rate limit refuses every event: %s", t.quote(e.last))
	case t.mended && e.last.Outcome == capture.Replied:
		t.fail(harm{
			"After a short outage the app refuses every event until someone restarts it.",
			"Use a connection pool or client that reconnects. If the app backs off on purpose, raise settle.",
		}, "%s after the mend, every event still gets %s", capture.Elapsed(t.patience()), t.quote(e.last))
	}
	t.doubt("See the app's log. If it ended, a [[process]] entry lets Hookdrill start it again.",
		"the app has stopped acknowledging events: %s", t.quote(e.last))
}

// accept has the app acknowledge events that are only a step on the way.
func (t *trial) accept(events ...*event) {
	if e := t.retry(events...); e != nil {
		t.giveUpOn(e)
	}
}

// reached counts the deliveries that got as far as the app.
func reached(deliveries []delivery) int {
	return len(slices.DeleteFunc(slices.Clone(deliveries), func(d delivery) bool {
		return d.Outcome == capture.Unreachable || d.Outcome == capture.NotSent
	}))
}
