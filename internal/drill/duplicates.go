package drill

import (
	"slices"
	"sync"
	"time"
)

// The quicker an app is, the narrower its gaps, and the more rounds it takes to hit one.
const (
	raceTime = 2 * time.Second
	mostSets = 16 // of the file's number of rounds

	lockTime = 200 * time.Millisecond // well inside any usual busy timeout
)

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

	rounds := 0
	race := func(release func([]*event) []delivery) *event {
		rounds++
		e := t.event("the event of round %d", rounds)
		if n := reached(release(slices.Repeat([]*event{e}, t.settings.Copies))); n < 2 {
			t.doubt("See the app's log.", "the fault did not fire: %d of %d copies reached the app", n, t.settings.Copies)
		}
		t.deliver(lost, e)
		return e
	}
	if s := t.settings.Storage; s != nil && s.SQLite != "" {
		t.expectOne(lost, doubled, race(t.togetherAtALock))
	}
	for set, began := 0, time.Now(); set == 0 || set < mostSets && time.Since(began) < raceTime; set++ {
		var events []*event
		for range t.settings.Rounds {
			events = append(events, race(t.together))
		}
		t.expectOne(lost, doubled, events...)
	}
	t.pass("%d copies at once, %s; one effect each time", t.settings.Copies, times(int64(rounds)))
}

// togetherAtALock is together while writes to the app's SQLite file wait and
// reads do not, so every copy that looks before it inserts finds nothing.
func (t *trial) togetherAtALock(events []*event) (deliveries []delivery) {
	requests := t.nextOfEach(events)
	var flying sync.WaitGroup
	defer flying.Wait()
	t.during(t.storage, "storage", func() {
		flying.Go(func() { deliveries = t.release(events, requests) })
		t.sleep(lockTime)
	})
	flying.Wait()
	t.stopIfCancelled()
	return deliveries
}
