package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Imported says what an import did.
type Imported struct {
	Added, Known    int
	FirstID, LastID int64 // of those added
}

// Import adds every record whose UID is new here, or on any error none. No record
// enters the delivery queue. With a turn above 0, other writes wait no longer than that:
// the import commits in parts, which are deleted again after an error or a crash.
func (w *Writer) Import(ctx context.Context, records iter.Seq2[*capture.Record, error], turn time.Duration) (Imported, error) {
	w.importing.Lock()
	defer w.importing.Unlock()
	next, stop := iter.Pull2(records)
	defer stop()
	var result Imported
	done := false
	part := func() error {
		for began := time.Now(); ; {
			r, err, ok := next()
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if done = !ok; done {
				return w.markImport(0)
			}
			if err := w.importOne(r, &result); err != nil {
				return err
			}
			if turn > 0 && time.Since(began) > turn {
				return w.markImport(result.FirstID)
			}
		}
	}
	err := w.undoImport()
	for err == nil && !done {
		err = w.writeAlone(part)
	}
	if err != nil {
		return Imported{}, errors.Join(err, w.undoImport())
	}
	return result, nil
}

func (w *Writer) importOne(r *capture.Record, result *Imported) error {
	head := encodeHead(&r.Capture)
	if known, err := w.knownToImport(r, head, result.FirstID); err != nil || known {
		result.Known++
		return err
	}
	if r.State != capture.Delivered {
		r.State = capture.Received
	}
	r.NextAt = fromNanos(0)
	for i := range r.Attempts {
		if r.Attempts[i].Outcome == capture.InFlight {
			r.Attempts[i].Outcome = capture.Interrupted
		}
	}
	err := w.insert(r, head)
	result.Added, result.FirstID, result.LastID = result.Added+1, cmp.Or(result.FirstID, r.ID), r.ID
	return err
}

func (w *Writer) markImport(unfinishedFrom int64) error {
	return w.exec(`UPDATE progress SET importing = ?1 WHERE importing <> ?1`, unfinishedFrom)
}

// mendRepeats makes the first of the captures that repeated a withdrawn import's the original of the others.
const mendRepeats = `UPDATE captures SET duplicate_of = iif(id = earliest, 0, earliest)
	FROM (SELECT duplicate_of AS gone, min(id) AS earliest FROM progress, captures
		WHERE importing > 0 AND id >= importing AND duplicate_of >= importing AND duplicate_of NOT IN (SELECT id FROM captures)
		GROUP BY duplicate_of)
	WHERE id >= earliest AND duplicate_of = gone`

// undoImport deletes what an unfinished import has committed.
func (w *Writer) undoImport() error {
	for {
		var ids []int64
		err := w.write(func() (err error) {
			ids, err = w.ids(`SELECT id FROM progress, imports WHERE importing > 0 AND id >= importing LIMIT 1000`)
			if err != nil || len(ids) > 0 {
				return err
			}
			return cmp.Or(w.exec(mendRepeats), w.markImport(0))
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if _, err := w.Delete(ids, nil); err != nil {
			return err
		}
	}
}

// known returns the id of the capture that has this name, or 0.
func (w *Writer) known(uid string) (int64, error) {
	var id, receivedAt int64
	if _, err := fmt.Sscanf(uid, "%x-%x", &receivedAt, &id); err != nil || ownUID(id, receivedAt) != uid {
		id = 0
	}
	found, err := w.ids(`SELECT id FROM imports WHERE uid = ? UNION ALL SELECT id FROM captures WHERE id = ? AND received_at = ?`, uid, id, receivedAt)
	return cmp.Or(found...), err
}

// knownToImport reports whether a record is here already. One that shares its
// name with another request of the same import, whose ids begin at firstID, was
// copied and edited by hand, so it gets a name of its own.
func (w *Writer) knownToImport(r *capture.Record, head []byte, firstID int64) (bool, error) {
	id, err := w.known(r.UID)
	if err != nil || firstID == 0 || id < firstID {
		return id != 0, err
	}
	body := r.Request.Body
	same, err := w.ids(`SELECT id FROM requests JOIN captures USING (id) WHERE id = ? AND head = ? AND body = ? AND (NOT more OR size = ?)`,
		id, head, notNull(body[:min(len(body), partSize)]), len(body))
	if err != nil || len(same) > 0 {
		return true, err
	}
	r.UID = fmt.Sprintf("%.12x", sha256.Sum256(slices.Concat([]byte(r.UID), head, body)))
	id, err = w.known(r.UID)
	return id != 0, err
}
