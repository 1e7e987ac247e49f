package store

import (
	"cmp"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// maxStoredReply is how much of a reply's body is kept.
const maxStoredReply = 256 << 10

// A Sending is one attempt as the store sees it, before or after it is made.
type Sending struct {
	Attempt *capture.Attempt
	Marks   []capture.Mark
}

// A Move is a capture's next place in the queue.
type Move struct {
	State    capture.State
	Failures int
	NextAt   time.Time
	Error    string // "" keeps the last one
	Answered int    // with Finish: the status that the sender got in place of the app's reply
}

// Begin records attempts that are about to be made and gives them IDs. If
// Hookdrill dies before Finish, they are later shown as of unknown outcome.
func (w *Writer) Begin(attempts ...*capture.Attempt) error {
	return w.write(func() error {
		for _, a := range attempts {
			if err := w.begin(a); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Writer) begin(a *capture.Attempt) error {
	present, err := w.count(`INSERT INTO deliveries (id, endpoint, attempts) SELECT id, endpoint, 1 FROM captures WHERE id = ?
		ON CONFLICT DO UPDATE SET attempts = attempts + 1`, a.CaptureID)
	if err != nil || present == 0 {
		return err
	}
	return w.insertAttempt(a)
}

// Withdraw forgets attempts that were begun and never made.
func (w *Writer) Withdraw(attempts ...*capture.Attempt) error {
	return w.write(func() error {
		for _, a := range attempts {
			if err := w.exec(`DELETE FROM attempts WHERE id = ?`, a.ID); err != nil {
				return err
			}
			if err := w.exec(`UPDATE deliveries SET attempts = attempts - 1 WHERE id = ?`, a.CaptureID); err != nil {
				return err
			}
		}
		return nil
	})
}

// Finish records what came of attempts, beginning those that have no ID yet.
// With a move, the first attempt's capture also changes its place in the queue.
// A result that a power cut takes reads as of unknown outcome, which is safe,
// so nothing waits for the disk here.
func (w *Writer) Finish(move *Move, sendings ...Sending) error {
	return w.writeLightly(func() error {
		for i, s := range sendings {
			if err := w.finish(s); err != nil {
				return err
			}
			if move != nil && i > 0 {
				continue // a copy made by a fault does not speak for the capture
			}
			if err := w.noteResult(s.Attempt, move); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Writer) finish(s Sending) error {
	a := s.Attempt
	var err error
	if a.ID == 0 {
		err = w.begin(a)
	} else {
		err = w.exec(`UPDATE attempts SET changes = ?, faults = ?, started_at = ?, connect = ?, took = ?, outcome = ?,
			error = ?, judgement = ?, flags = ?, status = ?, headers = ?, body = ? WHERE id = ?`, append(resultOf(a), a.ID)...)
	}
	return cmp.Or(err, w.insertMarks(a.CaptureID, s.Marks))
}

func (w *Writer) noteResult(a *capture.Attempt, move *Move) error {
	if move == nil { // a dead letter stays one after a replay, and keeps its reason
		return w.exec(`UPDATE deliveries SET status = ?, took = ?, error = iif(state = 'dead', error, ?) WHERE id = ?`,
			int64(a.Reply.Status), int64(a.Took), a.Failure(), a.CaptureID)
	}
	if move.Answered != 0 {
		if err := w.exec(`UPDATE captures SET answered = ? WHERE id = ?`, move.Answered, a.CaptureID); err != nil {
			return err
		}
	}
	return w.exec(`UPDATE deliveries SET status = ?, took = ?, error = ?, state = ?, failures = ?, next_at = ? WHERE id = ?`,
		int64(a.Reply.Status), int64(a.Took), cmp.Or(move.Error, a.Failure()), string(move.State), int64(move.Failures), nanos(move.NextAt), a.CaptureID)
}

func (w *Writer) insertAttempt(a *capture.Attempt) error {
	a.ID = w.lastAttempt.Add(1)
	return w.exec(`INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		append([]any{a.ID, a.CaptureID, a.Kind, a.URL, a.Who, a.Why}, resultOf(a)...)...)
}

func resultOf(a *capture.Attempt) []any {
	kept := *a
	if len(kept.Reply.Body) > maxStoredReply {
		kept.Reply.Body, kept.Reply.Cut = kept.Reply.Body[:maxStoredReply], true
	}
	return append(make([]any, 0, 13),
		list(a.Changes), list(a.Faults), nanos(a.StartedAt), int64(a.Connect), int64(a.Took), string(a.Outcome), a.Error, a.Judgement,
		packFlags(attemptFlags(&kept)...), int64(a.Reply.Status), appendHeaders(nil, a.Reply.Headers), notNull(kept.Reply.Body))
}

func (r *Reader) attempts(captureID int64) (attempts []capture.Attempt, err error) {
	var (
		a                                 = capture.Attempt{CaptureID: captureID}
		changes, faults, outcome, headers string
		startedAt, connect, took, flags   int64
		body                              []byte
	)
	err = r.each(`SELECT id, kind, url, who, why, changes, faults, started_at, connect, took, outcome, error, judgement, flags, status, headers, body
		FROM attempts WHERE capture_id = ? ORDER BY id`, []any{captureID},
		[]any{
			&a.ID, &a.Kind, &a.URL, &a.Who, &a.Why, &changes, &faults, &startedAt, &connect, &took, &outcome,
			&a.Error, &a.Judgement, &flags, (*integer)(&a.Reply.Status), &headers, &body,
		},
		func() {
			a.Number++
			a.Changes, a.Faults = (*decoder)(&changes).strings(), (*decoder)(&faults).strings()
			a.StartedAt, a.Connect, a.Took = fromNanos(startedAt), time.Duration(connect), time.Duration(took)
			a.Outcome, a.Reply.Headers, a.Reply.Body = capture.Outcome(outcome), (*decoder)(&headers).headers(nil), nil
			if len(body) > 0 {
				a.Reply.Body = body
			}
			unpackFlags(flags, attemptFlags(&a)...)
			attempts = append(attempts, a)
		})
	return attempts, err
}

// Mark adds lines to a capture's timeline.
func (w *Writer) Mark(captureID int64, marks ...capture.Mark) error {
	return w.write(func() error { return w.insertMarks(captureID, marks) })
}

func (w *Writer) insertMarks(captureID int64, marks []capture.Mark) error {
	for _, m := range marks {
		if err := w.exec(`INSERT INTO marks SELECT id, ?, ?, ? FROM captures WHERE id = ?`, nanos(m.At), m.Kind, m.Text, captureID); err != nil {
			return err
		}
	}
	return nil
}
