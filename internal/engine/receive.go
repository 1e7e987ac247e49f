package engine

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/ingress"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/store"
)

// A receipt is one request from its arrival until the sender is answered.
type receipt struct {
	capture.Record
	endpoint *endpoint // nil when no endpoint has its path
	provider *provider.Provider
	answer   provider.Answer
	plan     fault.Plan
	reply    capture.Reply // what Hookdrill itself answers, unless it relays
	trip     *trip         // set when it relays
}

// receive verifies a request, stores it, and only then relays or answers it.
// w is the tunnel that it came through, or nil.
func (e *Engine) receive(a *ingress.Arrival, w *way) capture.Reply {
	if !e.enter() {
		return capture.TextReply(http.StatusServiceUnavailable, "Hookdrill is shutting down")
	}
	defer e.work.Done()
	if reply, ok := e.echo(&a.Request); ok {
		return reply
	}
	routes := e.routes.Load()
	r := newReceipt(a, w, routes.match(a.Request.Target))
	if err := e.take(r, a.Refusal, routes); err != nil {
		e.metrics.Failed(r.Endpoint, metrics.StageReceive)
		e.trouble(errNotStored{err})
		return capture.TextReply(http.StatusServiceUnavailable, "the request could not be stored; send it again later")
	}
	e.noteArrival(r)

	switch delay := r.plan.Find(fault.Delay); {
	case r.trip != nil:
		r.reply = e.relay(r)
	case delay != nil && r.plan.Stopped() == nil:
		sleep(e.ctx, delay.Wait)
	}
	e.watchers.captured(&r.Summary)
	if r.plan.Find(fault.DropResponse) != nil || r.plan.Find(fault.DropRequest) != nil {
		return capture.Reply{}
	}
	return r.reply
}

// take decides what happens to a request and commits it.
func (e *Engine) take(r *receipt, refusal *ingress.Refusal, routes *routes) error {
	if r.endpoint != nil && r.endpoint.Once {
		// Or two copies of an event could each find that it is the first.
		e.oneAtATime.Lock()
		defer e.oneAtATime.Unlock()
	}
	e.decide(r, refusal, routes)
	e.markSample(&r.Record)
	if err := e.guard.admit(&r.Capture); err != nil {
		return err
	}
	return e.writer.Add(&r.Record)
}

type errNotStored struct{ error }

func (e errNotStored) Error() string {
	return "A request was answered 503 because it could not be stored: " + e.error.Error()
}

func newReceipt(a *ingress.Arrival, w *way, ep *endpoint) *receipt {
	r := &receipt{endpoint: ep}
	r.Request, r.ReceivedAt, r.Size, r.Peer = a.Request, a.At, a.Size, a.HTTP.RemoteAddr
	r.Method, r.Target, r.State = a.Request.Method, a.Request.Target, capture.Received
	r.Via, r.Origin = capture.ViaLocal, "http://"+a.Request.Host
	if w != nil {
		r.Via, r.Origin, r.Source = w.spec.Name(), cmp.Or(w.status.Load().URL, "https://"+a.Request.Host), w.tunnel.Source(a.HTTP)
	}
	if ep != nil {
		r.Endpoint = ep.Name
	}
	return r
}

// decide settles the verdict, the faults, who answers, and whether Hookdrill owes a delivery.
func (e *Engine) decide(r *receipt, refusal *ingress.Refusal, routes *routes) {
	ep := r.endpoint
	in := e.input(ep, &r.Capture)
	r.provider = e.examine(ep, &r.Capture, in).Provider
	switch {
	case refusal != nil:
		r.Incomplete, r.Check = true, capture.Check{Verdict: capture.Unchecked, Reason: refusal.Reason}
		r.turnAway(refusal.Status, refusal.Reason)
		return
	case ep == nil:
		if r.Verdict == capture.Pending {
			r.Check = capture.Check{Verdict: capture.Unchecked, Reason: "no endpoint has this path"}
		}
		r.Refused = slices.ContainsFunc(routes.endpoints, (*endpoint).guarded)
		r.turnAway(http.StatusNotFound, "no endpoint has this path")
		return
	}

	r.answer = r.provider.Answer(in, r.Verdict)
	ownHandshake := r.answer.Unsigned && (ep.provider != nil || !ep.guarded())
	r.Refused = ep.refuses(r.Verdict) && !ownHandshake
	if r.Refused && (r.Verdict == capture.Invalid || ep.client != nil || r.answer.Handshake) {
		r.turnAway(http.StatusUnauthorized, "the request could not be verified")
		return
	}
	if _, err := ep.urlFor(r.Target); ep.client != nil && err != nil {
		r.Refused = true
		r.turnAway(http.StatusBadRequest, err.Error())
		return
	}
	e.route(r)
}

// route handles a request that its endpoint accepts.
func (e *Engine) route(r *receipt) {
	ep := r.endpoint
	needsApp := r.answer.AppOnly || r.answer.Handshake // a later delivery would be no use
	queued := ep.Mode == config.Queue || e.paused.Load() || ep.once(r.provider, &r.Request) && e.earlier(&r.Summary).Owed
	relayed := ep.client != nil && r.Verdict != capture.Pending && (needsApp || !queued)
	if relayed {
		r.trip = e.endpointTrip(ep, &r.Capture, r.provider, capture.KindRelay)
	}
	r.plan = e.faults.Decide(&r.Capture, func() int { return 1 + e.earlier(&r.Summary).Count }, func(k fault.Kind) bool {
		return k.AtSender() || relayed && r.trip.allows(k) || k == fault.Delay && ep.client == nil
	})
	if stopped := r.plan.Stopped(); stopped != nil {
		r.trip, r.reply = nil, capture.TextReply(stopped.Number, "a fault armed in Hookdrill made this reply")
		r.Answered, r.LastError, r.Marks = stopped.Number, "not forwarded: fault "+stopped.Name, faultMarks(fault.Plan{stopped})
		return
	}
	switch {
	case relayed:
		r.State, r.Attempts = capture.Delivering, r.trip.prepare(r.plan)
		return
	case r.answer.AppOnly:
		r.turnAway(http.StatusServiceUnavailable, "only the app can give this reply, and it cannot be asked")
	default:
		r.reply, r.Answered = r.answer.Reply, r.answer.Reply.Status
	}
	r.Marks = faultMarks(r.plan)
	switch {
	case r.Verdict == capture.Pending:
		r.State = capture.Verifying
	case ep.client != nil:
		r.State = capture.Ready
	}
}

func (r *receipt) turnAway(status int, why string) {
	r.reply, r.Answered = capture.TextReply(status, why), status
	if !r.Refused || status != http.StatusUnauthorized {
		r.LastError = "not forwarded: " + why
	}
}

func (e *Engine) noteArrival(r *receipt) {
	e.metrics.Received(&r.Summary)
	switch {
	case r.Incomplete || r.endpoint == nil:
		e.metrics.Failed(r.Endpoint, metrics.StageReceive)
	case r.Refused:
		e.metrics.Failed(r.Endpoint, metrics.StageVerify)
	case r.State == capture.Ready:
		r.endpoint.queued.ring()
	case r.State == capture.Verifying:
		r.endpoint.pending.ring()
	}
	e.logStage("store", &r.Summary, r.Answered >= 400)
}

// relay forwards a stored request and returns what the provider gets.
func (e *Engine) relay(r *receipt) capture.Reply {
	e.watchers.changed()
	t := r.trip
	e.letHeldGoFirst(r.endpoint)
	e.travel(e.ctx, t)
	e.noteReach(r.endpoint, t)
	first := &t.attempts[0]
	move := store.Move{State: capture.Received} // the provider owns the retry
	var reply capture.Reply
	switch {
	case first.Outcome == capture.Replied && first.Reply.Status >= 200:
		reply = first.Reply
		reply.Headers = forward.EndToEnd(reply.Headers)
		if first.Acknowledged {
			move.State = capture.Delivered
		}
	case first.Outcome == capture.Unreachable && r.answer.Handshake && !r.answer.AppOnly:
		reply = r.answer.Reply
	case first.Outcome == capture.Unreachable && !r.answer.AppOnly:
		// Until Finish says otherwise the job reads "delivering", which a restart retries too.
		reply, move.State = r.answer.Reply, capture.Retrying
	case first.Outcome == capture.TimedOut:
		reply = capture.TextReply(http.StatusGatewayTimeout, "the app did not answer in time")
	default:
		reply = capture.TextReply(http.StatusBadGateway, "the app did not answer")
	}
	if first.Outcome != capture.Replied {
		r.Answered, move.Answered = reply.Status, reply.Status
	}
	e.settle(r.endpoint, t, move)
	return reply
}

func (e *Engine) earlier(s *capture.Summary) store.Arrivals {
	arrivals, err := e.writer.Arrivals(s)
	if err != nil {
		e.trouble(err)
	}
	return arrivals
}

func faultMarks(plan fault.Plan) (marks []capture.Mark) {
	for _, f := range plan {
		marks = append(marks, capture.Mark{At: time.Now(), Kind: capture.MarkFault, Text: f.Name + " fired"})
	}
	return marks
}
