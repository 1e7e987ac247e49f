package engine

import (
	"cmp"
	"time"

	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/store"
)

// record stores results in batches. After a failure it still takes them, so that no sender is left waiting.
func (r *run) record() (err error) {
	for l := range r.results {
		batch := []*leg{l}
		if r.isQuick.Load() && len(r.results) < batchCount/2 && r.summary.Attempts > batchCount {
			time.Sleep(time.Millisecond) // lets a fast run share the commit
		}
		for len(r.results) > 0 && len(batch) < batchCount {
			batch = append(batch, <-r.results)
		}
		var sendings []store.Sending
		for _, l := range batch {
			if l.trip != nil && l.CaptureID != 0 {
				sendings = append(sendings, l.trip.sendings()...)
			}
		}
		if len(sendings) > 0 {
			err = cmp.Or(err, r.engine.writer.Finish(nil, sendings...))
			r.engine.watchers.changed()
		}
		for _, l := range batch {
			r.count(l)
		}
	}
	return err
}

func (r *run) count(l *leg) {
	s := &r.summary
	switch {
	case l.trip == nil:
		s.LeftOut++
	case !l.Final:
	case l.trip.attempts[0].Failure() == "":
		s.Sent, s.Acknowledged = s.Sent+1, s.Acknowledged+1
	default:
		s.Sent, s.Failed = s.Sent+1, s.Failed+1
	}
	if l.Done = s.Sent + s.LeftOut; l.trip == nil {
		r.progress(l.Replayed)
		return
	}
	for _, l.Attempt = range l.trip.attempts {
		s.Attempts++
		if !r.aim.own { // there the reply may be Hookdrill's, and the arrival has hints of its own
			l.Hint = diagnose.Explain(l.trip.capture, &l.Attempt)
		}
		r.progress(l.Replayed)
	}
}
