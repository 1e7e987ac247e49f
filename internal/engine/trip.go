package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/store"
)

// staleBy is past every provider's tolerance.
const staleBy = 7 * 24 * time.Hour

// A trip is one capture on its way to a target. Relaying, the queue and replays
// all make one, record its attempts as begun, call travel and record the result.
type trip struct {
	capture  *capture.Capture
	provider *provider.Provider // may be nil
	request  capture.Request    // the capture's, with any edits
	template capture.Attempt    // kind, who, why and the changes made so far

	client  *forward.Client
	link    *forward.Link
	urlFor  func(target string) (string, error)
	host    string
	timeout time.Duration

	signing  *provider.Signing // nil when it cannot be signed
	resign   bool              // sign it afresh
	patient  bool              // no provider is waiting, so its timeout does not apply
	overtake *overtaking       // nil when the caller does the reordering

	plan     fault.Plan
	attempts []capture.Attempt // one for each copy
	marks    []capture.Mark
}

func (ep *endpoint) urlFor(target string) (string, error) {
	rest, under := ep.Rest(target)
	if !under { // it arrived before the endpoint's path was changed
		return ep.target.ForReplay(target)
	}
	return ep.target.Join(rest)
}

func (e *Engine) endpointTrip(ep *endpoint, c *capture.Capture, p *provider.Provider, kind string) *trip {
	t := &trip{
		capture: c, provider: p, request: c.Request, template: capture.Attempt{Kind: kind},
		client: ep.client, urlFor: ep.urlFor, host: ep.HostFor(c.Request.Host), timeout: ep.Timeout.Duration, overtake: &ep.overtake,
	}
	// Only what proved a secret is signed with it again, and with that same one.
	if i := slices.IndexFunc(ep.secrets, func(s capture.Secret) bool { return s.Label == c.Secret }); i >= 0 && c.Verdict == capture.Valid && p != nil && p.NeedsSecret() {
		t.signing = &provider.Signing{Secret: ep.secrets[i].Value, URL: signedURL(ep.SignURL, c.URL(), c), Params: ep.Params}
	}
	return t
}

// signedURL returns the URL that the app will check a signature against: the
// chosen one, with the capture's query, or else the fallback.
func signedURL(chosen, fallback string, c *capture.Capture) string {
	if target, err := forward.ParseTarget(chosen); chosen != "" && err == nil {
		if url, err := target.ForReplay(c.Request.Target); err == nil {
			return url
		}
	}
	return fallback
}

// allows reports whether a kind of fault can really happen to this trip.
func (t *trip) allows(k fault.Kind) bool {
	switch k {
	case fault.BadSignature:
		return t.provider != nil && t.provider.Signs()
	case fault.StaleTimestamp:
		return t.signing != nil && t.provider.SignsTime()
	case fault.Truncate:
		return len(t.request.Body) > 0
	}
	return true
}

// prepare fixes the faults and returns the attempts to record as begun.
func (t *trip) prepare(plan fault.Plan) []capture.Attempt {
	a := t.template
	a.CaptureID, a.StartedAt, a.Outcome = t.capture.ID, time.Now(), capture.InFlight
	a.URL, _ = t.urlFor(t.request.Target) // travel reports the error
	for _, f := range plan {
		a.Faults = append(a.Faults, f.Name)
	}
	copies := 1
	if f := plan.Find(fault.Duplicate); f != nil && plan.Stopped() == nil {
		copies = f.Number
	}
	t.plan, t.attempts = plan, slices.Repeat([]capture.Attempt{a}, copies)
	return t.attempts
}

func (t *trip) attemptPointers() []*capture.Attempt {
	pointers := make([]*capture.Attempt, len(t.attempts))
	for i := range t.attempts {
		pointers[i] = &t.attempts[i]
	}
	return pointers
}

func (t *trip) sendings() []store.Sending {
	sendings := make([]store.Sending, len(t.attempts))
	for i := range t.attempts {
		sendings[i].Attempt = &t.attempts[i]
	}
	sendings[0].Marks = t.marks
	return sendings
}

func (t *trip) mark(text string) {
	t.marks = append(t.marks, capture.Mark{At: time.Now(), Kind: capture.MarkFault, Text: text})
}

// travel makes the trip's attempts, with its faults, and judges the replies.
func (e *Engine) travel(ctx context.Context, t *trip) {
	defer t.link.Close()
	if f := t.plan.Stopped(); f != nil {
		t.marks = faultMarks(fault.Plan{f})
		t.notSent("not sent: fault " + f.Name)
		return
	}
	if f := t.plan.Find(fault.Delay); f != nil {
		t.marks = append(t.marks, faultMarks(fault.Plan{f})...)
		sleep(ctx, f.Wait)
	}
	if t.plan.Find(fault.Reorder) == nil || !t.overtake.hold(ctx, t) {
		defer t.overtake.passed()
	}
	call, changes, err := t.call()
	if err != nil {
		t.notSent(err.Error())
		return
	}
	finishStrikes := e.armStrikes(t, &call)

	send := func(a *capture.Attempt) {
		a.URL, a.Changes = call.URL, changes
		a.Exchange = t.client.Send(ctx, call)
		t.judge(a, call.Request)
	}
	var copies sync.WaitGroup
	for i := 1; i < len(t.attempts); i++ {
		copies.Go(func() { send(&t.attempts[i]) })
	}
	send(&t.attempts[0])
	copies.Wait()

	finishStrikes()
	t.noteFaults()
}

func (t *trip) notSent(why string) {
	for i := range t.attempts {
		t.attempts[i].Exchange = capture.Exchange{StartedAt: time.Now(), Outcome: capture.NotSent, Error: why}
	}
}

// call signs at the last moment, because some providers allow only five seconds.
func (t *trip) call() (call forward.Call, changes []string, err error) {
	req, changes := t.request, slices.Clip(t.template.Changes)
	if stale := t.plan.Find(fault.StaleTimestamp) != nil; t.signing != nil && (t.resign || stale) {
		signing, change := *t.signing, capture.SignedAfresh
		if signing.At = time.Now(); stale {
			signing.At, change = signing.At.Add(-staleBy), capture.SignedStale
		}
		switch signed, err := t.provider.Sign(req, signing); {
		case errors.Is(err, provider.ErrUnsigned):
		case err != nil:
			return call, nil, fmt.Errorf("not sent, as it could not be signed: %w", err)
		case signed.Note != "":
			req, changes = signed.Request, append(changes, change, signed.Note)
		default:
			req, changes = signed.Request, append(changes, change)
		}
	}
	if t.plan.Find(fault.BadSignature) != nil {
		corrupted, ok := t.provider.Corrupt(req)
		if !ok {
			return call, nil, errors.New("not sent: bad-signature found no signature to spoil")
		}
		req, changes = corrupted, append(changes, capture.SignatureSpoiled)
	}
	if t.host != "" {
		changes = append(changes, "Host: "+t.host)
	}
	call = forward.Call{Host: t.host, Request: &req, Timeout: t.timeout, Truncate: t.plan.Find(fault.Truncate) != nil, Link: t.link}
	call.URL, err = t.urlFor(req.Target)
	return call, changes, err
}

func (t *trip) judge(a *capture.Attempt, sent *capture.Request) {
	if a.Outcome != capture.Replied {
		return
	}
	took := a.Took
	if t.patient {
		took = 0
	}
	judgement := t.provider.Judge(sent, a.Reply, took)
	a.Acknowledged, a.Judgement = judgement.Acknowledged, judgement.Note
	if location := a.Reply.Headers.Get("Location"); location != "" && !a.Acknowledged && a.Reply.Status < http.StatusBadRequest {
		a.Judgement = fmt.Sprintf("%d redirects to %s, which is not followed. %s", a.Reply.Status, capture.Shorten(location, 200), a.Judgement)
	}
}

// noteFaults records in the timeline the faults that act on the request itself.
func (t *trip) noteFaults() {
	first := &t.attempts[0]
	reached := first.Outcome != capture.Unreachable && first.Outcome != capture.NotSent
	for _, f := range t.plan {
		switch f.Kind {
		case fault.DropResponse:
			first.Dropped = first.Outcome == capture.Replied
			t.mark(f.Name + " fired")
		case fault.Duplicate, fault.BadSignature, fault.StaleTimestamp, fault.Truncate:
			if reached {
				t.mark(f.Name + " fired")
			} else {
				t.mark(f.Name + " did not fire: nothing reached the app")
			}
		}
	}
}

// reorderWait is how long a live request waits for one to overtake it.
const reorderWait = 10 * time.Second

// overtaking lets one request at a time wait for the next to be delivered.
type overtaking struct {
	mu      sync.Mutex
	waiting chan struct{}
}

// hold reports whether t waited; it does not if another already does.
func (o *overtaking) hold(ctx context.Context, t *trip) bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	if o.waiting != nil {
		o.mu.Unlock()
		t.mark("reorder fired: it overtook an earlier request")
		return false
	}
	released := make(chan struct{})
	o.waiting = released
	o.mu.Unlock()

	waitFor(ctx, released, reorderWait)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == released {
		o.waiting = nil
		t.mark("reorder did not fire: no later request came within " + reorderWait.String())
	} else {
		t.mark("reorder fired: a later request went first")
	}
	return true
}

func (o *overtaking) passed() {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting != nil {
		close(o.waiting)
		o.waiting = nil
	}
}
