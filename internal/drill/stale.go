package drill

import "time"

// staleAge is well past the five minutes that most providers allow.
const staleAge = 2 * time.Hour

func staleDrill() definition {
	return definition{
		Info:  Info{"stale", "sends a rightly signed old timestamp", "no effect, where the provider signs time"},
		want:  Evidence{Reply: "refused, or ignored", Record: "not taken for genuine", Effect: "no effect"},
		needs: []need{needSignedTime, needSecret}, script: stale,
	}
}

func needSignedTime(p *plan) *obstacle {
	if p.provider.SignsTime() {
		return nil
	}
	return &obstacle{p.provider.Name() + " signs no time", adviceUntimed}
}

const adviceUntimed = "Nothing to add: lost-reply covers a request that is sent again."

func stale(t *trial) {
	age := max(staleAge, 2*t.provider.Tolerance())
	e := t.event("an event signed %.0f hours ago", age.Hours())
	req, err := t.signed(e.request, time.Now().Add(-age))
	t.must(err, "sign the event")
	if _, timed := t.provider.SignedAt(&req); !timed {
		t.skip(obstacle{"with this kind of secret, " + t.provider.Name() + " signs no time", adviceUntimed})
	}
	t.forge(e, req)

	t.expectNone(harm{
		"A request that leaks, from a log or a proxy, stays good for ever and can be played to the app at any time.",
		"Refuse a signature whose timestamp is more than a few minutes old. The provider's library does so unless its tolerance is switched off.",
	}, e)
	t.pass("%s got %s and had no effect, while a fresh one did", e.name, e.last.short())
}
