package drill

import "github.com/hookdrill/hookdrill/internal/process"

func undispatchedDrill() definition {
	return definition{
		Info:  Info{"undispatched", "breaks the broker, or kills between store and dispatch, then mends", "the stored event is picked up; one effect"},
		want:  Evidence{Reply: "acknowledged, at once or on retry", Record: "stored", Effect: "1 effect"},
		phase: crashing, needs: []need{needGap}, script: undispatched,
	}
}

const adviceQueue = "If a broker sits between the handler and the worker, add [drill.queue] to break it."

func needGap(p *plan) *obstacle {
	if p.settings.Queue != nil || p.settings.Stored != nil && len(p.named(process.RoleHandler)) > 0 {
		return nil
	}
	return &obstacle{"the file gives no way to come between store and dispatch",
		adviceQueue + ` Otherwise add [drill.stored] and a [[process]] with role = "handler".`}
}

func undispatched(t *trial) {
	stranded := harm{
		"An order that is stored but misses the queue is never shipped, and a retry is waved through as a repeat.",
		"Have the worker sweep the store for events that are not done, or write the job in the event's own transaction.",
	}
	doubled := harm{
		"An order that misses the queue is shipped twice once it is picked up.",
		"Make the job safe to repeat: mark the event done in the same transaction as its effect, and skip one that is done.",
	}

	var e *event
	how := "sent while the queue was down"
	if t.queue != nil {
		e = t.event("the event")
		t.during(t.queue, "queue", func() {
			if t.send(e).Acknowledged {
				t.expectHeld("the queue should have been down", "Make [drill.queue] break the broker that the handler writes to.", e)
			}
		})
	} else {
		e, how = t.killOnceStored(), "stored but not yet acted on when the handler was killed"
	}

	t.deliver(stranded, e)
	t.expectOne(stranded, doubled, e)
	t.pass("%s; picked up; one effect", how)
}

// killOnceStored returns an event that was stored but had no effect when the handler died.
func (t *trial) killOnceStored() *event {
	if t.stored == nil {
		t.doubt("Mend [drill.stored]; deliver says what is wrong with it.", "no working probe tells when the event is stored")
	}
	hasWorker := len(t.named(process.RoleWorker)) > 0
	for range 3 {
		if hasWorker {
			t.stop(process.RoleWorker)
		}
		e := t.event("the event")
		stored := false
		landed := t.sendAndKill(e, process.RoleHandler, func() { stored = t.catch(t.stored, e, t.settle()) })
		if stored && landed != afterEffect {
			if hasWorker && landed != beforeReply {
				t.note("The kill came after the reply, which tests an app whose store is its queue. %s", adviceQueue)
			}
			return e
		}
		e.aside = true
	}
	t.skip(obstacle{"no moment was found at which an event is stored but not yet acted on",
		"An app that does both in one step needs nothing more. " + adviceQueue})
	return nil
}
