package store

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// partSize bounds one stored piece of a body. SQLite copies a value twice on
// its way in, so a large body goes in pieces.
const partSize = 256 << 10

// Add stores a capture with its delivery job, attempts and marks in one
// transaction, and fills in its ID, UID and DuplicateOf and its attempts' IDs.
func (w *Writer) Add(r *capture.Record) error {
	head := encodeHead(&r.Capture)
	r.UID = ""
	return w.write(func() error { return w.insert(r, head) })
}

func (w *Writer) insert(r *capture.Record, head []byte) (err error) {
	w.lastID++
	r.ID, r.Method, r.Target = w.lastID, r.Request.Method, r.Request.Target
	if !r.Incomplete {
		r.Size = int64(len(r.Request.Body))
	}
	if r.DuplicateOf, err = w.firstArrival(&r.Summary); err != nil {
		return err
	}
	source := ""
	if r.Source.IsValid() {
		source = r.Source.String()
	}
	err = w.exec(`INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, nanos(r.ReceivedAt), r.Method, r.Target, r.Size, source, r.Via, r.Endpoint,
		r.Provider, r.EventType, r.EventID, r.ObjectID, string(r.Verdict), r.Reason, r.Secret,
		r.DuplicateOf, packFlags(captureFlags(&r.Summary, &r.Request.Chunked)...), int64(r.Answered))
	if err != nil {
		return err
	}
	if err := w.insertRequest(r.ID, head, r.Request.Body, r.Request.Headers.Has("Content-Encoding")); err != nil {
		return err
	}
	if err := w.insertHistory(r); err != nil {
		return err
	}
	if r.UID == "" {
		r.UID = ownUID(r.ID, nanos(r.ReceivedAt))
	} else if err := w.exec(`INSERT INTO imports VALUES (?, ?)`, r.ID, r.UID); err != nil {
		return err
	}
	return w.index(&r.Summary)
}

func (w *Writer) insertRequest(id int64, head, body []byte, encoded bool) error {
	more, first := len(body) > partSize, body[:min(len(body), partSize)]
	if err := w.exec(`INSERT INTO requests VALUES (?, ?, ?, ?, ?)`, id, more, more || encoded, head, notNull(first)); err != nil {
		return err
	}
	part := 0
	for bytes := range slices.Chunk(body[len(first):], partSize) {
		part++
		if err := w.exec(`INSERT INTO body_parts VALUES (?, ?, ?)`, id, part, bytes); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) insertHistory(r *capture.Record) error {
	r.State, r.AttemptCount = cmp.Or(r.State, capture.Received), len(r.Attempts)
	if r.Delivery != (capture.Delivery{State: capture.Received}) {
		err := w.exec(`INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, r.ID, r.Endpoint, string(r.State),
			int64(r.AttemptCount), int64(r.Failures), int64(r.LastStatus), int64(r.LastTook), r.LastError, nanos(r.NextAt))
		if err != nil {
			return err
		}
	}
	for i := range r.Attempts {
		r.Attempts[i].CaptureID, r.Attempts[i].Number = r.ID, i+1
		if err := w.insertAttempt(&r.Attempts[i]); err != nil {
			return err
		}
	}
	if r.Note != "" || len(r.Tags) > 0 || r.Pinned {
		if err := w.setLabels(r.ID, r.Labels); err != nil {
			return err
		}
	}
	return w.insertMarks(r.ID, r.Marks)
}

// ownUID names a capture that was made here. It holds the id, so that an
// import can find the original without an index.
func ownUID(id, receivedAt int64) string {
	return strconv.FormatInt(receivedAt, 16) + "-" + strconv.FormatInt(id, 16)
}
