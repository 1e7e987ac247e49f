package drill

import (
	"slices"
	"strconv"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// outsider is from a range that is reserved for documentation. It is only ever written in a header.
const outsider = "203.0.113.7"

func forgedDrill() definition {
	return definition{
		Info: Info{"forged", "sends a wrong, a missing, an empty and an edited signature; for YooKassa, a wrong source and an object that the API denies",
			"not acted on; no effect"},
		want:  Evidence{Reply: "refused, or ignored", Record: "not taken for genuine", Effect: "no effect"},
		needs: []need{needProof, needSecret}, script: forged,
	}
}

func needProof(p *plan) *obstacle {
	if p.provider.Signs() || len(p.provider.Sources()) > 0 {
		return nil
	}
	return &obstacle{p.provider.Name() + " gives an app no way to tell a forgery", "Nothing to add: keep the URL secret."}
}

func forged(t *trial) {
	believed := harm{meaning: "Anyone who knows the URL can have an order shipped without paying for it."}
	t.revivals = 8 // each forgery may crash the app
	var forgeries []*event
	if t.provider.Signs() {
		believed.advice = "Verify the signature over the raw body before anything else, and refuse a request that has none."
		forgeries = t.forgeSignatures()
	} else {
		believed.advice = "Read the object from the provider's API and compare its status, or check the sender's address. " +
			"In X-Forwarded-For, trust only the entry that your own proxy added, which is the last."
		forgeries = t.forgeSources()
	}
	if len(forgeries) == 0 {
		t.doubt("", "the fault did not fire: no forgery could be made of this event")
	}
	t.expectNone(believed, forgeries...)
	t.forgeAhead(believed)

	if slices.ContainsFunc(forgeries, func(e *event) bool { return e.acknowledged }) {
		t.note("The app acknowledges forgeries. That is safe, but it also means that real events are lost while a secret is wrong.")
	}
	t.pass("none of %d forgeries took effect, while a genuine event did", len(forgeries))
}

// forge sends a hostile request. A forgery that never reached the app shows nothing.
func (t *trial) forge(e *event, req capture.Request) *event {
	e.hostile = true
	// An earlier one may have crashed the app, whose exit takes a moment to be seen.
	if !t.await(t.holdTime(), func() bool { return reached([]delivery{t.sendAs(e, req)}) > 0 }) {
		t.doubt("See the app's log: a request that anyone can send should not be able to stop it.",
			"%s did not reach the app, which took the request before it and may have crashed on that: %s", e.name, e.last.Error)
	}
	return e
}

// forgeAhead sends a forgery of an event, and then the event itself.
func (t *trial) forgeAhead(believed harm) {
	blocked := harm{
		"A forgery that bears an event's id makes the app take the real event for a repeat, and the order is never shipped.",
		"Verify first. Keep a refused request's id out of the table that tells repeats.",
	}

	e := t.event("the genuine event that followed its forgery")
	e.aside = true
	if !t.provider.Signs() {
		t.api.forget(e.about.ObjectID)
		t.forge(e, calledFrom(e.request, outsider))
		t.control() // a worker that asks the API must do so before the object exists
		t.api.learn(e.about, e.request)
	} else if req, ok := t.provider.Corrupt(t.next(e)); ok {
		t.forge(e, req)
	} else {
		return
	}
	e.hostile, e.acknowledged = false, false
	t.deliver(blocked, e)
	t.expectOne(blocked, believed, e)
}

func (t *trial) forgeSignatures() (forgeries []*event) {
	for _, kind := range []struct {
		name  string
		spoil func(capture.Request) (capture.Request, bool)
	}{
		{"an event with a wrong signature", t.provider.Corrupt},
		{"an event with no signature", t.provider.Strip},
		{"an event with an empty signature", t.provider.Blank},
		{"an event whose signature header holds no signature", t.provider.Omit},
		{"an event edited after signing", t.provider.Tamper},
	} {
		e := t.event("%s", kind.name)
		req, ok := kind.spoil(t.next(e))
		if !ok {
			e.aside = true
			continue
		}
		t.reread(e, &req)
		t.api.forget(e.about.EventID)
		forgeries = append(forgeries, t.forge(e, req))
	}
	return forgeries
}

// forgeSources sends only what an outsider could. Either of the provider's
// checks stops that, so an app may rely on the address, the API, or both.
func (t *trial) forgeSources() (forgeries []*event) {
	invented := func(name string) *event {
		e := t.event("%s", name)
		t.api.forget(e.about.ObjectID)
		return e
	}
	e := invented("an invented event from a wrong address")
	forgeries = append(forgeries, t.forge(e, calledFrom(e.request, outsider)))

	e = invented("an invented event that claims the provider's address in X-Forwarded-For")
	forgeries = append(forgeries, t.forge(e, calledFrom(e.request, e.request.Headers.Get("X-Forwarded-For"), outsider)))

	if !t.api.asked.Load() {
		t.note("The app did not re-read any object from the API stand-in, so only its check of the address was tried.")
		return forgeries
	}
	// An app that asks the API has to heed the answer.
	e = invented("an event about an object that the API denies")
	forgeries = append(forgeries, t.forge(e, e.request))

	statuses := []string{"pending"}
	if e.about.EventType == "payment.succeeded" { // neither can follow it, so the event is not merely stale
		statuses = append(statuses, "waiting_for_capture", "canceled")
	}
	for _, status := range statuses {
		e = t.event("an event about an object that the API shows as %s", status)
		actual, err := provider.Set(e.request, "object.status", status)
		if err == nil {
			actual, err = provider.Set(actual, "object.paid", strconv.FormatBool(status == "waiting_for_capture"))
		}
		t.must(err, "make an object that is "+status)
		t.api.learn(e.about, actual)
		forgeries = append(forgeries, t.forge(e, e.request))
	}
	return forgeries
}
