package drill

import (
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

func killAfterAckDrill() definition {
	return definition{
		Info:  Info{"kill-after-ack", "kills the handler the instant that it acknowledges", "one effect after restart, with no redelivery"},
		want:  Evidence{Reply: "acknowledged", Record: "stored before the reply", Effect: "1 effect each"},
		phase: crashing, needs: []need{needRole(process.RoleHandler)}, script: killAfterAck,
	}
}

func killAfterAck(t *trial) {
	lost := harm{
		"A crash or deployment just after the reply loses a paid order for good: the provider will not send it again.",
		"Commit the event before answering, and after a start pick up whatever is stored but not done.",
	}
	doubled := harm{
		"A crash just after the reply ships the order twice.",
		"Mark the event done in the same transaction as its effect.",
	}

	kills := 0
	for round := range t.settings.Rounds {
		e := t.event("the event of round %d", round+1)
		req := t.next(e)
		var err error
		d := t.transmit(e, sending{Request: &req, Replied: func(capture.Reply) {
			err = t.signal(process.RoleHandler, "as the reply arrived, killed", t.processes.Kill)
		}})
		t.must(err, "kill the handler")
		if d.Acknowledged {
			kills++
			t.confirmDown(process.RoleHandler)
		}
		t.restart()
		t.accept(e)
		t.expectOne(lost, doubled, e)
	}
	if kills == 0 {
		t.doubt("See the app's log.", "the fault did not fire: no first attempt was acknowledged")
	}
	t.pass("killed on its acknowledgement %s; one effect each time, with no redelivery", times(int64(kills)))
}
