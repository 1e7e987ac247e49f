package drill

import (
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func poisonDrill() definition {
	return definition{
		Info:  Info{"poison", "sends an unprocessable event, then a good one", "the good one takes effect"},
		want:  Evidence{Reply: "the good ones acknowledged", Record: "the good ones stored", Effect: "1 effect for each good one"},
		phase: poisoning, script: poison,
	}
}

func poison(t *trial) {
	blocked := harm{
		"One bad event stops every order behind it until someone removes it by hand.",
		"Catch the error for each event, retry that one later a limited number of times, then keep it as a dead letter. " +
			"The bad event may still be in the app's queue now.",
	}
	limit := max(t.patience(), 10*t.control())
	t.revivals = 0 // a crash is what is being looked for

	var sent []*event
	for _, bad := range t.poisons() {
		req, err := t.signed(bad.request, time.Now())
		if err != nil {
			continue // this provider cannot sign such a body
		}
		sent = append(sent, t.forge(bad, req))
		t.sleep(t.handling) // let it reach the worker first

		good := t.event("the good event after %s", bad.name)
		if t.retry(good) != nil {
			t.unhealthy = true
			t.fail(blocked, "%s was not acknowledged%s; it got %s", good.name, t.casualties(), t.quote(good.last))
		}
		if len(t.awaitEffects(limit, good)) > 0 {
			defer t.allowLate([]*event{good})
			t.fail(blocked, "%s had no effect in %s%s", good.name, capture.Elapsed(limit), t.casualties())
		}
		t.limitEffects(harm{
			"A bad event makes the app repeat the good ones around it, and their orders ship twice.",
			"Commit or acknowledge each event by itself, not the batch that it came in.",
		}, 1, good)
	}

	unprocessed := len(slices.DeleteFunc(slices.Clone(sent), func(e *event) bool { return t.shows(t.effects, e) }))
	if unprocessed == 0 {
		t.doubt(advicePoison, "the fault did not fire: the app processed every damaged event")
	}
	if !slices.ContainsFunc(sent, func(e *event) bool { return e.acknowledged && !t.shows(t.effects, e) }) {
		t.note("Each bad event was either refused at once or processed, so none was seen to fail in the background. %s", advicePoison)
	}
	t.pass("a good event took effect after each of %s", capture.Count(unprocessed, "unprocessable one"))
}

const advicePoison = `Name an edit that your app accepts and then fails on, such as poison = { "data.object.currency" = "none" } under [drill].`

func (t *trial) casualties() string {
	var text strings.Builder
	for _, spec := range t.crashed() {
		text.WriteString(", and " + spec.Name + " " + t.status(spec.Name).Message)
	}
	return text.String()
}
