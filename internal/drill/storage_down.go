package drill

import (
	"net/http"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

func storageDownDrill() definition {
	return definition{
		Info:  Info{"storage-down", "breaks the app's store, sends, mends, retries", "no acknowledgement unless stored; then one effect"},
		want:  Evidence{Reply: "an error, then acknowledged", Record: "stored after the mend", Effect: "1 effect"},
		needs: []need{needStorage}, script: storageDown,
	}
}

func needStorage(p *plan) *obstacle {
	if p.settings.Storage != nil {
		return nil
	}
	return &obstacle{"the file gives no way to break the app's store",
		"Add [drill.storage] with sqlite, or listen and to for a proxy, or break and mend commands."}
}

func storageDown(t *trial) {
	swallowed := harm{
		"While the database is down, paid orders are acknowledged and forgotten. The provider never sends them again.",
		"Acknowledge only after the event's transaction has committed. When it fails, answer 500 or 503.",
	}
	dropped := harm{
		"An order that arrives during a database outage is never shipped, although the provider sends it again.",
		"Mark an event as seen in the same transaction that stores it, never before, and never only in a cache.",
	}
	doubled := harm{
		"An order that arrives during a database outage is shipped twice.",
		"Do nothing for an event until it is stored, and recognise the retry by a unique key on the event's id.",
	}
	const adviceWrongStore = "Make [drill.storage] break the store that the handler writes to before it answers."

	e := t.event("the event")
	var first delivery
	t.during(t.storage, "storage", func() {
		if first = t.send(e); !first.Acknowledged {
			return
		}
		t.expectHeld("the store should have been down", adviceWrongStore, e)
		switch n, known := t.peek(t.stored, e); {
		case known && n > 0:
			t.doubt(adviceWrongStore, "the fault did not fire: the event was stored while the store should have been down")
		case known:
			t.fail(swallowed, "acknowledged with %s while the store was down and did not have the event", first.short())
		case len(t.named(process.RoleHandler)) > 0:
			t.kill(process.RoleHandler) // an event that is only in memory is not stored
		}
	})
	if first.Acknowledged {
		t.restart()
		t.expectOne(swallowed, doubled, e)
		t.doubt(adviceWrongStore+" Add [drill.stored] to show where the event is.",
			"acknowledged while the store was down, and still took effect: the event was kept somewhere else")
	}

	t.expectRetry(e)
	t.deliver(dropped, e)
	t.expectOne(dropped, doubled, e)
	t.pass("%s while the store was down; acknowledged on retry; one effect", first.short())
}

// expectRetry fails an app whose refusal tells the provider to give up. Where the
// provider would give up whatever the reply, the app is not to blame.
func (t *trial) expectRetry(e *event) {
	if !e.last.Permanent {
		return
	}
	if t.provider.Judge(&e.request, capture.Reply{Status: http.StatusServiceUnavailable}, 0).Permanent {
		t.note("%s does not retry by itself, so the retry here stands for a redelivery that someone has to ask for.", t.provider.Title())
		return
	}
	t.fail(harm{
		"An order that arrives during a database outage is lost: the app's reply tells the provider not to send it again.",
		"Answer 503 when the event cannot be stored.",
	}, "%s while the store was down, which %s does not retry", e.last.short(), t.provider.Title())
}
