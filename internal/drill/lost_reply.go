package drill

func lostReplyDrill() definition {
	return definition{
		Info: Info{"lost-reply", "lets the app finish, drops the reply, redelivers", "acknowledged; still one effect"},
		want: Evidence{Reply: "acknowledged both times", Record: "stored", Effect: "1 effect"}, script: lostReply,
	}
}

func lostReply(t *trial) {
	doubled := harm{
		"A lost reply ships this order twice.",
		"Put a unique key on the event's id, insert it before doing any work, and acknowledge a repeat without acting on it.",
	}

	e := t.event("the event")
	t.loseReply(e)
	t.expectOne(lostUndisturbed(), doubled, e)

	t.control() // a retry seldom follows its own event directly
	t.deliver(refusedRepeat(), e)
	t.control()
	t.expectOne(lostUndisturbed(), doubled, e)
	t.pass("the repeat was acknowledged with %s; still one effect", e.last.short())
}

// loseReply has the app acknowledge an event that its provider then still owes.
func (t *trial) loseReply(e *event) {
	req := t.next(e)
	if !t.transmit(e, sending{Request: &req, dropReply: true}).Acknowledged {
		t.accept(e)
		e.acknowledged = false
	}
	t.step(StepFault, "dropped the reply")
}

func refusedRepeat() harm {
	return harm{
		"After a lost reply the provider keeps sending an event that is already done, and may switch the endpoint off.",
		"Answer a repeat exactly as you answered the first delivery, not with an error or a conflict.",
	}
}

func lostUndisturbed() harm {
	return harm{
		"Some paid orders are acknowledged and never shipped, even when nothing is broken.",
		"See the app's log for this event, and make sure that a failed job is tried again.",
	}
}
