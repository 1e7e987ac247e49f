package store

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// open repeats the condition of the deliveries_open index, which SQLite uses only then.
const open = `state <> 'received' AND state <> 'delivered'`

// An attempt is on disk before it is made, so one that is found in flight may not have gone out.
const interrupted = "outcome unknown: Hookdrill stopped before or during this attempt"

// recoverInterrupted settles what an earlier owner left in flight.
func (w *Writer) recoverInterrupted() error {
	return cmp.Or(
		w.exec(`UPDATE deliveries SET status = 0, took = 0, error = ? WHERE id IN (SELECT capture_id FROM attempts WHERE outcome = 'in-flight')`, interrupted),
		w.exec(`UPDATE attempts SET outcome = 'interrupted', error = ? WHERE outcome = 'in-flight'`, interrupted),
		w.exec(`UPDATE deliveries SET state = 'retrying', next_at = 0 WHERE state = 'delivering' AND `+open),
	)
}

// Due returns, oldest first, up to limit captures of an endpoint that are in
// one of these states and whose time has come, and when the next one's will.
func (r *Reader) Due(endpoint string, now time.Time, limit int, states ...capture.State) (ids []int64, next time.Time, err error) {
	for _, state := range states {
		var id, at int64
		err := r.each(`SELECT id, next_at FROM deliveries WHERE state = ? AND endpoint = ? AND `+open+` ORDER BY next_at, id LIMIT ? + 0`,
			[]any{string(state), endpoint, limit}, []any{&id, &at}, func() {
				// No wait is ever this long, so the clock must have been set back.
				if wait := time.Duration(at - now.UnixNano()); wait <= 0 || wait > MaxWait {
					ids = append(ids, id)
				} else if next.IsZero() || at < next.UnixNano() {
					next = fromNanos(at)
				}
			})
		if err != nil {
			return nil, next, explain(err)
		}
	}
	slices.Sort(ids)
	return ids[:min(len(ids), limit)], next, nil
}

// MaxWait is the furthest ahead that a Move may plan a try.
const MaxWait = 5 * time.Minute

// A Claim is the answer to a request to deliver a capture.
type Claim int

// The answers.
const (
	Claimed   Claim = iota
	Gone            // it no longer waits, or waits for another capture of its event
	Redundant       // its event has been delivered, so it never will be
)

// Claim moves a waiting capture to "delivering" and begins its attempts. With
// once, only if no other capture of its event is delivered or on its way.
func (w *Writer) Claim(s *capture.Summary, once bool, attempts ...*capture.Attempt) (claim Claim, err error) {
	err = w.write(func() error {
		claim = Gone
		if once {
			others, err := w.arrivals(s)
			switch {
			case err != nil:
				return err
			case others.Delivered != 0:
				claim = Redundant
				return cmp.Or(w.move(s.ID, Move{State: capture.Received}), w.insertMarks(s.ID, []capture.Mark{{
					At: time.Now(), Kind: capture.MarkDelivery, Text: "not forwarded: this event was delivered as capture " + idText(others.Delivered),
				}}))
			case others.Delivering:
				return w.move(s.ID, Move{State: s.State, Failures: s.Failures, NextAt: time.Now().Add(time.Second)})
			}
		}
		moved, err := w.count(`UPDATE deliveries SET state = 'delivering', next_at = 0 WHERE id = ? AND state IN ('ready', 'retrying')`, s.ID)
		if err != nil || moved == 0 {
			return err
		}
		claim = Claimed
		for _, a := range attempts {
			err = cmp.Or(err, w.begin(a))
		}
		return err
	})
	return claim, err
}

// Arrivals describes the other accepted captures of an event at an endpoint.
// What was imported arrived elsewhere and does not count.
type Arrivals struct {
	Count      int
	Owed       bool  // one is delivered, or waits to be
	Delivered  int64 // the id of one that is delivered, or 0
	Delivering bool
}

// Arrivals looks at every capture committed so far.
func (w *Writer) Arrivals(s *capture.Summary) (a Arrivals, err error) {
	err = w.write(func() error {
		a, err = w.arrivals(s)
		return err
	})
	return a, err
}

func (w *Writer) arrivals(s *capture.Summary) (a Arrivals, err error) {
	if s.EventID == "" {
		return a, nil
	}
	ids, err := w.sameEvent(s.EventID, math.MaxInt32)
	if err != nil {
		return a, err
	}
	err = w.summaries(inList+` AND i.id IS NULL`, []any{idList(ids)}, func(other *capture.Summary) {
		if other.ID == s.ID || other.Refused || other.Endpoint != s.Endpoint || other.Provider != s.Provider || other.EventID != s.EventID {
			return
		}
		a.Count++
		a.Owed = a.Owed || other.State == capture.Delivered || other.State.Waiting()
		a.Delivering = a.Delivering || other.State == capture.Delivering
		if other.State == capture.Delivered {
			a.Delivered = other.ID
		}
	})
	return a, err
}

// Move changes a capture's place in the queue without an attempt.
func (w *Writer) Move(id int64, m Move, marks ...capture.Mark) error {
	return w.write(func() error { return cmp.Or(w.move(id, m), w.insertMarks(id, marks)) })
}

func (w *Writer) move(id int64, m Move) error {
	return w.exec(`UPDATE deliveries SET state = ?, failures = ?, next_at = ?, error = ifnull(nullif(?, ''), error) WHERE id = ?`,
		string(m.State), m.Failures, nanos(m.NextAt), m.Error, id)
}

// Requeue puts dead letters back in the queue, and cuts short the wait of those
// being retried. It returns how many of the ids were either.
func (w *Writer) Requeue(ids []int64) (n int64, err error) {
	err = w.write(func() error {
		n, err = w.count(`UPDATE deliveries AS d SET failures = 0, next_at = 0, state = iif(c.verdict = 'pending', 'verifying', 'ready')
			FROM captures c WHERE c.id = d.id AND `+inList+` AND d.state IN ('dead', 'retrying', 'verifying')`, idList(ids))
		return err
	})
	return n, err
}

// Backlog is the queue in figures.
type Backlog struct {
	Waiting int64
	Dead    int64
	Oldest  time.Time // when the longest-waiting capture arrived
}

// Backlog counts what waits and what is dead.
func (r *Reader) Backlog() (Backlog, error) {
	var b Backlog
	var oldest int64
	err := r.get(`SELECT waiting, dead, ifnull((SELECT received_at FROM captures WHERE id = first), 0) FROM (
		SELECT count(*) FILTER (WHERE state <> 'dead') AS waiting, count(*) FILTER (WHERE state = 'dead') AS dead,
			min(id) FILTER (WHERE state <> 'dead') AS first
		FROM deliveries INDEXED BY deliveries_open WHERE `+open+`)`, &b.Waiting, &b.Dead, &oldest)
	b.Oldest = fromNanos(oldest)
	return b, explain(err)
}
