package store

import (
	"cmp"
	"strconv"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func idText(id int64) string { return strconv.FormatInt(id, 10) }

// A Revision is a capture's new verdict. Summary holds the capture as it should
// now read; its event, check and Refused are stored.
type Revision struct {
	Summary *capture.Summary
	Move    *Move // nil leaves its place in the queue
}

// Revise stores new verdicts, which are then this machine's own, and notes each in its timeline.
func (w *Writer) Revise(revisions ...Revision) error {
	return w.write(func() error {
		terms := newPostings()
		for _, r := range revisions {
			s := r.Summary
			terms.add(s)
			err := w.exec(`UPDATE requests SET opaque = 1 WHERE id = (SELECT id FROM captures
				WHERE id = ? AND (provider, event_type, event_id, object_id) <> (?, ?, ?, ?))`, s.ID, s.Provider, s.EventType, s.EventID, s.ObjectID)
			if err != nil {
				return err
			}
			err = w.exec(`UPDATE captures SET provider = ?, event_type = ?, event_id = ?, object_id = ?, verdict = ?, reason = ?, secret = ?,
				flags = flags & ~? | ? WHERE id = ?`, s.Provider, s.EventType, s.EventID, s.ObjectID, string(s.Verdict), s.Reason, s.Secret,
				flagRefused|flagForeign, packFlags(&s.Refused), s.ID)
			if err == nil && r.Move != nil {
				err = w.move(s.ID, *r.Move)
			}
			mark := capture.Mark{At: time.Now(), Kind: capture.MarkVerdict, Text: "now " + string(s.Verdict) + ": " + s.Reason}
			if err = cmp.Or(err, w.insertMarks(s.ID, []capture.Mark{mark})); err != nil {
				return err
			}
		}
		clear(w.tail.firsts)
		return w.insertPostings(terms)
	})
}

// Label lets edit change the labels of each capture, and returns how many of the ids exist.
func (w *Writer) Label(ids []int64, edit func(*capture.Labels)) (n int, err error) {
	err = w.write(func() error {
		labels := map[int64]capture.Labels{}
		err := w.summaries(inList, []any{idList(ids)}, func(s *capture.Summary) { labels[s.ID] = s.Labels })
		for id, l := range labels {
			edit(&l)
			err = cmp.Or(err, w.setLabels(id, l))
		}
		n = len(labels)
		return err
	})
	return n, err
}

func (w *Writer) setLabels(id int64, l capture.Labels) error {
	return w.exec(`INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)`, id, l.Note, list(l.Tags), l.Pinned)
}

// Delete removes captures with all that belongs to them, except those that
// spare, if given, returns true for at that moment. It returns how many went.
func (w *Writer) Delete(ids []int64, spare func(*capture.Summary) bool) (n int, err error) {
	err = w.write(func() error {
		// progress.indexed then remembers the last id, even if its capture goes.
		if err := w.flushTail(); err != nil {
			return err
		}
		terms, doomed := newPostings(), []int64{}
		err := w.summaries(inList, []any{idList(ids)}, func(s *capture.Summary) {
			if spare == nil || !spare(s) {
				terms.add(s)
				doomed = append(doomed, s.ID)
			}
		})
		list := idList(doomed)
		for _, rows := range [...]string{
			"captures WHERE id", "requests WHERE id", "imports WHERE id", "deliveries WHERE id", "labels WHERE id",
			"body_parts WHERE capture_id", "attempts WHERE capture_id", "marks WHERE capture_id",
		} {
			if err == nil {
				err = w.exec(`DELETE FROM `+rows+` IN (SELECT value FROM json_each(?))`, list)
			}
		}
		if n = len(doomed); err != nil {
			return err
		}
		return cmp.Or(w.removePostings(terms), w.exec(`UPDATE progress SET deleted = deleted + ?`, n))
	})
	return n, err
}

// Shrink returns free space to the disk if most of the file is free and what
// remains is small enough to copy in a moment. Otherwise new captures reuse it.
func (w *Writer) Shrink() error {
	return w.submit(&change{alone: true, apply: func() error {
		var used, free int64
		err := w.get(`SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
			FROM pragma_page_count, pragma_freelist_count, pragma_page_size`, &used, &free)
		if err != nil || free < used || used > 128<<20 {
			return err
		}
		return w.exec(`VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	}})
}
