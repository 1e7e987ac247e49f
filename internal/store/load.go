package store

import (
	"cmp"
	"database/sql"
	"iter"
	"slices"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Requests are read so many at a time, since a query costs more than a small row.
const (
	loadCount = 128
	loadBytes = 256 << 10
)

// parts says what is read besides a request's head.
type parts int

const (
	withBody parts = 1 << iota
	withHistory
)

// Capture returns one capture.
func (r *Reader) Capture(id int64) (*capture.Capture, error) {
	summary, err := r.Summary(id)
	if err != nil {
		return nil, err
	}
	return r.Load(summary)
}

// Load adds the request to a summary.
func (r *Reader) Load(s capture.Summary) (*capture.Capture, error) {
	record, err := r.loadOne(s, withBody)
	if err != nil {
		return nil, err
	}
	return &record.Capture, nil
}

// Record adds the request, attempts and marks to a summary.
func (r *Reader) Record(s capture.Summary) (*capture.Record, error) {
	return r.loadOne(s, withBody|withHistory)
}

// Outline is Record without the body.
func (r *Reader) Outline(s capture.Summary) (*capture.Record, error) {
	return r.loadOne(s, withHistory)
}

func (r *Reader) loadOne(s capture.Summary, what parts) (*capture.Record, error) {
	records, err := r.load([]capture.Summary{s}, what)
	if err != nil || len(records) == 0 {
		return nil, cmp.Or(err, notFound(s.ID))
	}
	return records[0], nil
}

// Records is Record for each summary, passing over any capture that has been deleted meanwhile.
func (r *Reader) Records(found iter.Seq2[capture.Summary, error]) iter.Seq2[*capture.Record, error] {
	return func(yield func(*capture.Record, error) bool) { r.loadEach(found, withBody|withHistory, yield) }
}

// Captures yields captures in the order of ids, passing over any that no longer exist.
func (r *Reader) Captures(ids []int64) iter.Seq2[*capture.Capture, error] {
	found := func(yield func(capture.Summary, error) bool) {
		for chunk := range slices.Chunk(ids, loadCount) {
			summaries, err := r.Summaries(chunk)
			for _, id := range chunk {
				i, ok := slices.BinarySearchFunc(summaries, id, func(s capture.Summary, id int64) int { return cmp.Compare(s.ID, id) })
				if err != nil && !yield(capture.Summary{}, err) || ok && !yield(summaries[i], nil) {
					return
				}
			}
		}
	}
	return func(yield func(*capture.Capture, error) bool) {
		r.loadEach(found, withBody, func(record *capture.Record, err error) bool {
			if err != nil {
				return yield(nil, err)
			}
			return yield(&record.Capture, nil)
		})
	}
}

func (r *Reader) loadEach(found iter.Seq2[capture.Summary, error], what parts, yield func(*capture.Record, error) bool) {
	var batch []capture.Summary
	var size int64
	flush := func() bool {
		records, err := r.load(batch, what)
		if batch, size = batch[:0], 0; err != nil {
			yield(nil, err)
			return false
		}
		for i, record := range records {
			if records[i] = nil; !yield(record, nil) {
				return false
			}
		}
		return true
	}
	for s, err := range found {
		if err != nil {
			yield(nil, err)
			return
		}
		batch, size = append(batch, s), size+s.Size+int64(s.AttemptCount)*loadBytes/16
		if (len(batch) == loadCount || size >= loadBytes) && !flush() {
			return
		}
	}
	flush()
}

// load returns the records in the order of the summaries, less any that no longer exist.
func (r *Reader) load(summaries []capture.Summary, what parts) ([]*capture.Record, error) {
	if len(summaries) == 0 {
		return nil, nil
	}
	byID, ids := make(map[int64]*capture.Record, len(summaries)), make([]int64, 0, len(summaries))
	for _, s := range summaries {
		if byID[s.ID] == nil {
			byID[s.ID], ids = &capture.Record{Summary: s}, append(ids, s.ID)
		}
	}
	whole, err := r.loadRequests(ids, byID, what)
	if err == nil && what&withHistory != 0 {
		err = r.loadHistory(ids, byID)
	}
	records := make([]*capture.Record, 0, len(summaries))
	for _, s := range summaries {
		if whole[s.ID] {
			records = append(records, byID[s.ID])
		}
	}
	return records, explain(err)
}

func (r *Reader) loadRequests(ids []int64, byID map[int64]*capture.Record, what parts) (whole map[int64]bool, err error) {
	var (
		id, flags, more int64
		head            string
		part            sql.RawBytes
		long            []*capture.Record
	)
	whole = make(map[int64]bool, len(ids))
	condition, args := among(ids)
	err = r.each(`SELECT id, flags, more, head, body FROM requests c JOIN captures USING (id) WHERE `+condition, args, []any{&id, &flags, &more, &head, &part}, func() {
		c := byID[id]
		c.Request.Method, c.Request.Target, whole[id] = c.Method, c.Target, true
		decodeHead(decoder(head), &c.Capture)
		unpackFlags(flags, captureFlags(new(capture.Summary), &c.Request.Chunked)...)
		if what&withBody == 0 {
			return
		}
		if len(part) > 0 {
			c.Request.Body = append(make([]byte, 0, max(int64(len(part)), more*min(c.Size, capture.MaxBody))), part...)
		}
		if more != 0 {
			long = append(long, c)
		}
	})
	for _, c := range long {
		err = cmp.Or(err, r.each(`SELECT bytes FROM body_parts WHERE capture_id = ? ORDER BY part`, []any{c.ID}, []any{&part}, func() {
			c.Request.Body = append(c.Request.Body, part...)
		}))
		whole[c.ID] = c.Incomplete || int64(len(c.Request.Body)) == c.Size // or it was deleted meanwhile
	}
	return whole, err
}

func (r *Reader) loadHistory(ids []int64, byID map[int64]*capture.Record) (err error) {
	for _, id := range ids {
		if c := byID[id]; c.AttemptCount > 0 {
			if c.Attempts, err = r.attempts(id); err != nil {
				return err
			}
		}
	}
	var id, at int64
	var mark capture.Mark
	return r.each(`SELECT capture_id, at, kind, text FROM marks WHERE capture_id IN (SELECT value FROM json_each(?)) ORDER BY at, rowid`,
		[]any{idList(ids)}, []any{&id, &at, &mark.Kind, &mark.Text}, func() {
			mark.At = fromNanos(at)
			byID[id].Marks = append(byID[id].Marks, mark)
		})
}
