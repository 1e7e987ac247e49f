package drill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// An event is one thing that happened at the provider, however often it is sent.
type event struct {
	name    string          // as in "the event", for use in a sentence
	request capture.Request // not yet signed
	about   capture.Event
	aside   bool // it only supports the experiment, and is left out of the evidence
	hostile bool

	// Guarded by the trial's mutex while copies are in flight.
	attempts     int
	last         delivery
	acknowledged bool

	counted bool
	effects int64 // the most that the probe has shown
}

func (e *event) ids() probe.IDs {
	return probe.IDs{EventID: e.about.EventID, ObjectID: e.about.ObjectID}
}

// freshRandom makes ids. It ignores the run's seed, because a repeated run
// meets the same database and its events must be new there.
func freshRandom() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())) }

// event makes an event about a new object, ready to be sent.
func (t *trial) event(format string, args ...any) *event {
	template := t.templates[0]
	if t.settings.Captures == "" { // a new sample has new order numbers and times as well
		var err error
		template, err = t.provider.Sample(t.settings.Event, freshRandom(), time.Now())
		t.must(err, "make the event")
	}
	return t.object(fmt.Sprintf(format, args...), template)[0]
}

// several makes n events, each about an object of its own.
func (t *trial) several(n int) []*event {
	events := make([]*event, n)
	for i := range events {
		events[i] = t.event("event %d", i+1)
	}
	return events
}

// object makes a new object, with an event about it from each template. The
// app is prepared for it, and the API stand-in knows its last state.
func (t *trial) object(name string, templates ...capture.Request) []*event {
	t.stopIfCancelled()
	renewal, invented := provider.NewRenewal(freshRandom()), inventID()
	var events []*event
	for _, template := range templates {
		req, err := t.provider.Renew(template, renewal)
		t.must(err, "give the event new ids")
		e := &event{name: name, request: t.fromProvider(req), about: t.provider.Identify(&req)}
		if e.about.EventID == "" && t.places(eventID) {
			e.about.EventID = inventID()
		}
		if e.about.ObjectID == "" && t.places(objectID) {
			e.about.ObjectID = invented
		}
		if len(templates) > 1 {
			e.name = e.about.EventType + " " + name
		}
		events = append(events, e)
	}
	prepared := t.prepare(events[len(events)-1])
	for _, e := range events {
		t.edit(e, t.settings.Set, prepared)
	}
	t.events = append(t.events, events...)
	return events
}

// What the values of set may hold.
const (
	eventID  = "{event_id}"
	objectID = "{object_id}"
	printed  = "{prepared}"
)

// places reports whether the file's edits put an id into each event.
func (p *plan) places(id string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.settings.Set)), func(value string) bool { return strings.Contains(value, id) })
}

// inventID makes an id where the provider's definition knows of none. It suits a text field and a 32-bit number alike.
func inventID() string { return fmt.Sprint(1_000_000_000 + rand.IntN(1_000_000_000)) }

// reread takes the event's ids from an edited request, since the probes must look for what is sent.
func (t *trial) reread(e *event, req *capture.Request) {
	sent := t.provider.Identify(req)
	e.about.EventID, e.about.ObjectID = cmp.Or(sent.EventID, e.about.EventID), cmp.Or(sent.ObjectID, e.about.ObjectID)
}

// prepare runs the file's command and returns what it printed.
func (t *trial) prepare(e *event) string {
	if t.settings.Prepare == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(t.ctx, max(time.Minute, t.patience()))
	defer cancel()
	out, err := process.Command{Line: t.settings.Prepare, Dir: t.File.Dir, Env: slices.Concat(t.Env, e.ids().Env())}.Run(ctx)
	t.must(err, "run prepare")
	return strings.TrimSpace(string(out))
}

func (t *trial) edit(e *event, values map[string]string, prepared string) {
	fill := strings.NewReplacer(eventID, e.about.EventID, objectID, e.about.ObjectID, printed, prepared)
	for _, path := range slices.Sorted(maps.Keys(values)) {
		var err error
		e.request, err = provider.Set(e.request, path, fill.Replace(values[path]))
		t.must(err, "set "+path)
	}
	t.reread(e, &e.request)
	t.api.learn(e.about, e.request)
}

// fromProvider makes a request look as it does behind a reverse proxy that the
// provider has called.
func (t *trial) fromProvider(req capture.Request) capture.Request {
	sources := t.provider.Sources()
	if len(sources) == 0 {
		return req
	}
	address := sources[0].Addr()
	if sources[0].Contains(address.Next()) {
		address = address.Next()
	}
	return calledFrom(req, address.String())
}

// calledFrom names the caller as a proxy does: last, after any that the caller claimed.
func calledFrom(req capture.Request, hops ...string) capture.Request {
	req.Headers = req.Headers.Without("Forwarded").
		With("X-Forwarded-For", strings.Join(hops, ", ")).With("X-Real-IP", hops[len(hops)-1])
	return req
}

// signed returns a request as the provider would send it at a given time.
func (p *plan) signed(req capture.Request, at time.Time) (capture.Request, error) {
	if !p.signs() {
		return req, nil
	}
	address := p.endpoint.SignURL
	if address == "" {
		var err error
		if address, err = p.target.ForReplay(req.Target); err != nil {
			return req, err
		}
	}
	s, err := p.provider.Sign(req, provider.Signing{Secret: p.Secret, URL: address, At: at, Params: p.endpoint.Params, TestKeys: p.TestKeys})
	return s.Request, err
}

// next returns the event's next attempt, with the provider's retry headers and a fresh signature.
func (t *trial) next(e *event) capture.Request {
	// A real retry never shares the first attempt's timestamp. If it did here,
	// an app that recognises repeats by their signature would pass.
	at := time.Now().Add(-time.Second)
	if e.attempts > 0 {
		at = time.Now()
		if retry, _, ok := t.provider.Retry(e.request, e.attempts, e.last.Exchange); ok {
			e.request = retry
		}
	}
	req, err := t.signed(e.request, at)
	t.must(err, "sign the event")
	return req
}
