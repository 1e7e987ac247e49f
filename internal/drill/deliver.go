package drill

import (
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func deliverDrill() definition {
	return definition{
		Info: Info{"deliver", "sends one event", "acknowledged by the provider's rule and in its time; stored; one effect"},
		want: Evidence{Reply: "acknowledged in time", Record: "stored", Effect: "1 effect"}, script: deliverOne,
	}
}

// deliverOne is also the baseline of every other drill: it shows that the
// probes can see an event, and measures how long one takes.
func deliverOne(t *trial) {
	t.warmUp()

	e := t.event("the event")
	t.checkProbesSelect(e)
	if !t.send(e).Acknowledged {
		t.note("One event got %s; the next was tried in its place.", t.quote(e.last))
		e.aside = true
		if e = t.event("the event"); !t.send(e).Acknowledged {
			t.unacknowledged(e)
		}
	}
	storedAtReply := t.shows(t.stored, e)
	if len(t.awaitEffects(t.patience(), e)) > 0 {
		t.doubt("If the app knows an order by a field other than the object's id, give that field a new value each time: "+
			`set = { "data.object.metadata.order_id" = "{object_id}" } under [drill].`,
			"the first event took effect, but a second one with new ids had none in %s", capture.Elapsed(t.patience()))
	}
	t.handling = time.Since(e.last.StartedAt)
	t.limitEffects(harm{
		"Every order is shipped more than once, even when nothing goes wrong.",
		"Look for a second listener or consumer. If one order rightly makes several rows, have [drill.effects] count them as one.",
	}, 1, e)
	t.sound = true

	if t.stored == nil {
		t.pass("acknowledged with %s in %s; one effect; its record was not checked", e.last.short(), capture.Elapsed(e.last.Took))
	}
	if !t.await(t.settle(), func() bool { return ask(t, "stored", e, t.stored.Count) > 0 }) {
		t.stored = nil // the other drills go on without it
		t.doubt("Have [drill.stored] look where the app keeps events for good, by :event_id or :object_id, or remove it.",
			"the event took effect, but the stored probe does not find it")
	}
	if !storedAtReply {
		t.note("The stored probe did not yet show the event when the app acknowledged it; kill-after-ack tells whether that can lose one.")
	}
	t.pass("acknowledged with %s in %s; stored; one effect", e.last.short(), capture.Elapsed(e.last.Took))
}

// warmUp gets a first effect out of an app that may still be compiling or
// connecting. Of several recorded types of event, it keeps the first that has one.
func (t *trial) warmUp() {
	var events []*event
	for _, limit := range []time.Duration{t.settle(), t.patience()} {
		events = nil
		for _, template := range t.templates {
			e := t.object("a first event", template)[0]
			t.send(e)
			events = append(events, e)
		}
		if !slices.ContainsFunc(events, func(e *event) bool { return e.acknowledged }) {
			continue
		}
		found := -1
		if t.await(limit, func() bool {
			found = slices.IndexFunc(events, func(e *event) bool { return e.acknowledged && t.count(e) > 0 })
			return found >= 0
		}) {
			t.templates, t.replies = t.templates[found:found+1], nil
			for _, e := range t.events {
				e.aside = true
			}
			return
		}
	}
	if i := slices.IndexFunc(events, func(e *event) bool { return e.acknowledged }); i >= 0 {
		t.ineffective(events[i])
	}
	t.unacknowledged(events[0])
}

// checkProbesSelect catches a probe that counts other events too.
func (t *trial) checkProbesSelect(unsent *event) {
	const advice = "Make the probe select by :event_id or :object_id, and count only what the event does, not what prepare does."
	if n := ask(t, "effects", unsent, t.effects.Count); n != 0 {
		t.doubt(advice, "the effects probe counts %d for an event that has not been sent", n)
	}
	if t.stored == nil {
		return
	}
	if n := ask(t, "stored", unsent, t.stored.Count); n != 0 {
		t.doubt(advice, "the stored probe counts %d for an event that has not been sent", n)
	}
}

func (t *trial) unacknowledged(e *event) {
	if reached([]delivery{e.last}) == 0 {
		t.doubt("Start the app, or add a [[process]] that does, and check the endpoint's forward URL.",
			"the app cannot be reached: %s", e.last.Error)
	}
	advice := "Answer as " + t.provider.Name() + " requires, as soon as the event is stored."
	switch {
	case e.last.Outcome == capture.Replied && e.last.Reply.Status < 400:
	case t.signs():
		advice += " If the app refused it, check that both sides have the same secret and that the route is free of login and CSRF checks."
	case len(t.provider.Sources()) > 0:
		advice += " An app that checks the sender's address must trust X-Forwarded-For from this machine, " +
			"and one that re-reads the object must use the API stand-in: see api_url_env."
	case t.provider.Signs():
		t.doubt("Add secret_env to the endpoint, naming the variable that holds the app's secret.",
			"the event had to be sent unsigned, and the app refused it: %s", t.quote(e.last))
	}
	if e.last.Note != "" {
		t.note("%s", e.last.Note)
	}
	t.fail(harm{"The provider counts every delivery as failed. It sends each event again and again, and may switch the endpoint off.", advice},
		"%s does not count this as an acknowledgement: %s", t.provider.Name(), t.quote(e.last))
}

// ineffective tells, where it can, a broken app from a probe that looks in the wrong place.
func (t *trial) ineffective(e *event) {
	if n, ok := t.peek(t.stored, e); ok && n == 0 {
		t.fail(harm{
			"The provider is told that all is well and will not send the event again, yet the order is never shipped.",
			"Store the event before answering, and answer with an error when that fails. Check that the app handles this type of event.",
		}, "acknowledged with %s, but neither stored nor acted on in %s", e.last.short(), capture.Elapsed(t.patience()))
	}
	t.doubt("Check that the worker runs, that [drill.effects] looks in the right place, and that the app acts on this type of event. "+
		"If it needs an order to exist, create one with prepare; if it re-reads the object, see api_url_env.",
		"acknowledged with %s, but the effects probe showed nothing in %s", e.last.short(), capture.Elapsed(t.patience()))
}
