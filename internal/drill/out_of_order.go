package drill

import (
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func outOfOrderDrill() definition {
	return definition{
		Info:  Info{"out-of-order", "sends an object's events reversed", "the same final state as in order"},
		want:  Evidence{Reply: "acknowledged, at once or on retry", Record: "stored", Effect: "the same state and effects as in order"},
		needs: []need{needState}, script: outOfOrder,
	}
}

func needState(p *plan) *obstacle {
	if p.settings.State != nil {
		return nil
	}
	return &obstacle{"nothing tells what state an object is left in",
		`Add [drill.state], a probe such as "select status from orders where payment_id = :object_id".`}
}

func outOfOrder(t *trial) {
	overwritten := harm{
		"A late event overwrites a newer one, so a paid order can go back to unpaid.",
		"Let an object's status only move forward, or read its current state from the provider's API instead of trusting the event.",
	}
	story, err := t.story()
	t.must(err, "make the object's events")
	if len(story) < 2 {
		t.skip(obstacle{"there is only one event for this kind of object",
			"Set captures to a recorded file that holds several events of one object."})
	}

	forward := t.object("in order", story...)
	inOrder := forward[len(forward)-1]
	before := t.stateOf(inOrder)
	for _, e := range forward {
		t.api.learn(e.about, e.request)
		t.accept(e)
		t.control() // it has been worked on, if the app keeps to the order of arrival
	}
	if !t.await(t.settle(), func() bool { return t.stateOf(inOrder) != before }) {
		t.doubt("Make [drill.state] select what these events change, by :object_id.", "the state probe shows %q both before and after the events", before)
	}

	story, err = t.story()
	t.must(err, "make the object's events")
	backward := t.object("reversed", story...)
	reversed := backward[len(backward)-1]
	for _, e := range slices.Backward(backward) {
		t.send(e) // an app may refuse an event until the earlier ones have come
		t.control()
	}
	t.deliver(overwritten, backward...)

	same := func() bool {
		return t.stateOf(reversed) == t.stateOf(inOrder) && t.effectsNow(reversed) == t.effectsNow(inOrder)
	}
	compare := func(bool) {
		if t.await(t.settle(), same) || t.await(3*t.control(), same) {
			return
		}
		t.fail(overwritten, "reversed, the object ends as %q with %s; in order, as %q with %s",
			t.stateOf(reversed), capture.Count(t.effectsNow(reversed), "effect"), t.stateOf(inOrder), capture.Count(t.effectsNow(inOrder), "effect"))
	}
	for _, e := range slices.Concat(forward, backward) {
		e.aside = e != inOrder && e != reversed
	}
	compare(false)
	t.watches = append(t.watches, compare)
	t.pass("%d events, in order and reversed, both end as %q", len(story), t.stateOf(inOrder))
}

// stateOf leaves out the object's own id, so that two objects can be compared.
func (t *trial) stateOf(e *event) string {
	state := strings.TrimSpace(ask(t, "state", e, t.state.Text))
	if e.about.ObjectID == "" {
		return state
	}
	return strings.ReplaceAll(state, e.about.ObjectID, ":object_id")
}

// effectsNow is the count at present. A later event may rightly undo an earlier one's effect.
func (t *trial) effectsNow(e *event) int64 {
	e.counted, e.effects = true, ask(t, "effects", e, t.effects.Count)
	return e.effects
}
