package drill

import (
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func burstDrill() definition {
	return definition{
		Info: Info{"burst", "sends many events at once", "all acknowledged in time, or on retry; one effect each"},
		want: Evidence{Reply: "acknowledged, at once or on retry", Record: "stored", Effect: "1 effect each"}, script: burst,
	}
}

func burst(t *trial) {
	lost := harm{
		"In a sale, or when the provider catches up after an outage, some paid orders are never shipped.",
		"Answer 429 or 503 to what cannot be stored just now, never 200, and put no limit on the queue that drops work silently.",
	}
	doubled := harm{
		"Under load, some orders are shipped twice.",
		"Have a worker claim an event atomically, and mark it done in the same transaction as its effect.",
	}

	events := t.several(t.settings.Burst)
	atOnce, slowest := 0, time.Duration(0)
	for _, d := range t.together(events) {
		if d.Acknowledged {
			atOnce, slowest = atOnce+1, max(slowest, d.Took)
		}
	}
	t.deliver(lost, events...)
	t.expectOne(lost, doubled, events...)
	t.pass("%d of %d acknowledged at once (the slowest in %s) and %d on retry; one effect each",
		atOnce, len(events), capture.Elapsed(slowest), len(events)-atOnce)
}
