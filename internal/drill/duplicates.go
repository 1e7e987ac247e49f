package drill

import "slices"

func duplicatesDrill() definition {
	return definition{
		Info: Info{"duplicates", "releases copies at the same instant, over several rounds", "one effect"},
		want: Evidence{Reply: "acknowledged, at once or on retry", Record: "stored", Effect: "1 effect each"}, script: duplicates,
	}
}

func duplicates(t *trial) {
	doubled := harm{
		"When two deliveries of an event overlap, the order is shipped more than once.",
		"Let a unique key on the event's id decide. Looking first and inserting afterwards leaves a gap that both copies pass through.",
	}
	lost := harm{
		"When two deliveries of an event overlap, each leaves the work to the other and the order is never shipped.",
		"Insert the event with a unique key. The copy whose insert succeeds does the work; the others only acknowledge.",
	}

	for round := range t.settings.Rounds {
		e := t.event("the event of round %d", round+1)
		if n := reached(t.together(slices.Repeat([]*event{e}, t.settings.Copies))); n < 2 {
			t.doubt("See the app's log.", "the fault did not fire: %d of %d copies reached the app", n, t.settings.Copies)
		}
		t.deliver(lost, e)
		t.expectOne(lost, doubled, e)
	}
	t.pass("%d copies at once, %s; one effect each time", t.settings.Copies, times(int64(t.settings.Rounds)))
}
