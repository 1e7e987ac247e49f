package drill

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

func workerStoppedDrill() definition {
	return definition{
		Info:  Info{"worker-stopped", "stops the worker, sends, restarts it", "acknowledged; backlog and its age visible; then one effect each"},
		want:  Evidence{Reply: "acknowledged", Record: "stored while they wait", Effect: "1 effect each, after the restart"},
		phase: crashing, needs: []need{needRole(process.RoleWorker)}, script: workerStopped,
	}
}

func workerStopped(t *trial) {
	events := t.several(3)
	t.stop(process.RoleWorker)
	for _, e := range events {
		for e.attempts < 2 && !e.acknowledged {
			t.send(e)
		}
		if e.acknowledged {
			continue
		}
		refusal := t.quote(e.last)
		t.restart()
		t.accept(e)
		t.fail(harm{
			"Whenever the worker is down, as in every deployment, the provider's deliveries fail.",
			"Acknowledge once the event is stored, without waiting for the worker.",
		}, "%s was acknowledged only once the worker was back; until then it got %s", e.name, refusal)
	}
	t.expectHeld("the worker was stopped", adviceOtherWorker, events...)
	t.confirmed[process.RoleWorker] = true
	backlog := t.backlog(events)
	t.step(StepProbe, "%s", backlog)

	t.restart()
	t.expectOne(harm{
		"Orders that are paid while the worker is down, as in every deployment, are never shipped.",
		"Use a queue that keeps its jobs, not publish and subscribe, and have the worker start from the oldest unfinished event.",
	}, harm{
		"Orders that are paid while the worker is down are shipped twice when it returns.",
		"Make the job safe to repeat: mark the event done in the same transaction as its effect, and skip one that is done.",
	}, events...)
	t.pass("acknowledged with the worker stopped; %s; then one effect each", backlog)
}

// backlog describes the events that are waiting, by the app's own store if a probe shows it.
func (t *trial) backlog(events []*event) string {
	where := "its store was not checked"
	if t.stored != nil {
		stored := slices.DeleteFunc(slices.Clone(events), func(e *event) bool { return !t.shows(t.stored, e) })
		where = fmt.Sprintf("%d in the store", len(stored))
	}
	return fmt.Sprintf("a backlog of %s (%s), the oldest %s old",
		capture.Count(len(events), "event"), where, capture.Elapsed(time.Since(events[0].last.StartedAt)))
}
