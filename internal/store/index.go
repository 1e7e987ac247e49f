package store

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// An index on event ids would dirty a random page with every commit and slow
// down as it grew. So the newest captures' terms wait in memory, in the tail,
// and reach the terms table in sorted batches. Readers scan the captures past
// progress.indexed instead, and the tail is rebuilt from those after a crash.
// The index may name too many captures but never too few.

// tailLength trades memory for fewer passes over a large index, each of which rewrites most of it.
const tailLength = 24576

const (
	fieldEvent  = "event"
	fieldObject = "object"
	fieldDay    = "day"
	fieldVia    = "via" // only of recovered captures, which are few
)

type term struct{ field, value string }

// named reports whether the field has few values, which are then listed in names.
func (t term) named() bool { return t.field != fieldEvent && t.field != fieldObject }

// hash is 64-bit FNV-1a over the field, a zero byte and the value.
func (t term) hash() int64 {
	h := uint64(14695981039346656037)
	for _, s := range [...]string{t.field, "\x00", t.value} {
		for i := range len(s) {
			h = (h ^ uint64(s[i])) * 1099511628211
		}
	}
	return int64(h)
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func termsOf(s *capture.Summary) [8]term {
	var via term
	if s.Via == capture.ViaReconcile {
		via = term{fieldVia, s.Via}
	}
	return [...]term{
		{"provider", strings.ToLower(s.Provider)}, {"type", strings.ToLower(s.EventType)},
		{"endpoint", strings.ToLower(s.Endpoint)}, {"verdict", string(s.Verdict)},
		{fieldDay, day(s.ReceivedAt)}, {fieldEvent, s.EventID}, {fieldObject, s.ObjectID}, via,
	}
}

// A posting is 64 consecutive ids, as bits.
type posting struct {
	block int64
	bits  uint64
}

func (p posting) appendIDs(ids []int64) []int64 {
	for rest := p.bits; rest != 0; rest &= rest - 1 {
		ids = append(ids, p.block<<6|int64(bits.TrailingZeros64(rest)))
	}
	return ids
}

// postings collects terms on their way into or out of the index.
type postings struct {
	byHash map[int64][]posting
	names  map[term]struct{}
}

func newPostings() postings { return postings{map[int64][]posting{}, map[term]struct{}{}} }

func (p postings) add(s *capture.Summary) {
	for _, t := range termsOf(s) {
		if t.value == "" {
			continue
		}
		hash := t.hash()
		list := p.byHash[hash]
		if len(list) == 0 && t.named() {
			p.names[term{t.field, strings.Clone(t.value)}] = struct{}{}
		}
		if len(list) == 0 || list[len(list)-1].block != s.ID>>6 {
			list = append(list, posting{block: s.ID >> 6})
			p.byHash[hash] = list
		}
		list[len(list)-1].bits |= 1 << (s.ID & 63)
	}
}

type tail struct {
	postings
	indexed int64
	firsts  map[arrival]int64 // of events seen more than once
}

// An arrival is what two captures of one event share.
type arrival struct {
	endpoint, provider, event string
	rejected                  bool
}

func newTail(indexed int64) tail { return tail{newPostings(), indexed, map[arrival]int64{}} }

func (w *Writer) loadTail() error {
	var indexed int64
	if err := w.get(`SELECT indexed FROM progress`, &indexed); err != nil {
		return err
	}
	w.tail, w.lastID = newTail(indexed), indexed
	return w.summaries(`c.id > ?`, []any{indexed}, func(s *capture.Summary) {
		w.tail.add(s)
		w.lastID = s.ID
	})
}

func (w *Writer) index(s *capture.Summary) error {
	w.tail.add(s)
	if w.lastID-w.tail.indexed < tailLength {
		return nil
	}
	return w.flushTail()
}

// Index brings the index up to date, which spares readers a scan. The owner
// calls it when captures have stopped arriving.
func (w *Writer) Index() error { return w.write(w.flushTail) }

func (w *Writer) flushTail() error {
	if w.lastID == w.tail.indexed {
		return nil
	}
	if err := w.insertPostings(w.tail.postings); err != nil {
		return err
	}
	w.tail = newTail(w.lastID)
	return w.exec(`UPDATE progress SET indexed = ?`, w.lastID)
}

func (w *Writer) insertPostings(p postings) error {
	for t := range p.names {
		if err := w.exec(`INSERT OR IGNORE INTO names VALUES (?, ?)`, t.field, t.value); err != nil {
			return err
		}
	}
	const rows = 32 // in one statement
	const row, upsert = `(?, ?, ?)`, ` ON CONFLICT DO UPDATE SET bits = bits | excluded.bits`
	many := `INSERT INTO terms VALUES ` + strings.Repeat(row+`, `, rows-1) + row + upsert
	values := make([]any, 0, 3*rows)
	for _, hash := range slices.Sorted(maps.Keys(p.byHash)) {
		for _, one := range p.byHash[hash] {
			if values = append(values, hash, one.block, int64(one.bits)); len(values) < 3*rows {
				continue
			}
			if err := w.exec(many, values...); err != nil {
				return err
			}
			values = values[:0]
		}
	}
	for one := range slices.Chunk(values, 3) {
		if err := w.exec(`INSERT INTO terms VALUES `+row+upsert, one...); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) removePostings(p postings) error {
	for hash, list := range p.byHash {
		for _, one := range list {
			if err := w.exec(`DELETE FROM terms WHERE hash = ? AND block = ? AND bits & ~? = 0`, hash, one.block, int64(one.bits)); err != nil {
				return err
			}
		}
	}
	return nil
}

// sameEvent returns, oldest first, captures that may have this event id, from at most so many blocks.
func (w *Writer) sameEvent(eventID string, blocks int) ([]int64, error) {
	hash := term{fieldEvent, eventID}.hash()
	var ids []int64
	var block, set int64
	// SQLite prepares a statement again for each bare LIMIT parameter, but not for an expression.
	err := w.each(`SELECT block, bits FROM terms WHERE hash = ? LIMIT ? + 0`, []any{hash, int64(blocks)}, []any{&block, &set}, func() {
		ids = posting{block, uint64(set)}.appendIDs(ids)
	})
	recent := w.tail.byHash[hash]
	for _, p := range recent[:min(len(recent), blocks)] {
		ids = p.appendIDs(ids)
	}
	return ids, err
}

// firstArrival returns the earliest capture of the same event at the same
// endpoint, or 0. A rejected capture is never the original of an accepted one,
// so a forger cannot make a real event look like a repeat.
func (w *Writer) firstArrival(s *capture.Summary) (int64, error) {
	if s.EventID == "" {
		return 0, nil
	}
	key := arrival{s.Endpoint, s.Provider, s.EventID, s.Refused || s.Verdict == capture.Invalid}
	if first, ok := w.tail.firsts[key]; ok {
		return first, nil
	}
	const searchedBlocks = 16 // bounds what a flood of one event id can cost
	ids, err := w.sameEvent(s.EventID, searchedBlocks)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	found, err := w.ids(`SELECT id FROM captures WHERE id IN (SELECT value FROM json_each(?))
		AND endpoint = ? AND provider = ? AND event_id = ? AND (? OR flags & ? = 0 AND verdict <> 'invalid') ORDER BY id LIMIT 1`,
		idList(ids), s.Endpoint, s.Provider, s.EventID, key.rejected, flagRefused)
	if first := cmp.Or(found...); first != 0 {
		w.tail.firsts[key] = first
	}
	return cmp.Or(found...), err
}
