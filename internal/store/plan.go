package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A plan walks the ids of a page in growing windows, and keeps those that
// every sieve lets through. The query itself then decides on each.
type plan struct {
	first, last int64 // not yet walked
	newest      bool
	span        int64
	sieves      []sieve
	ready       []int64
}

// A sieve returns, in order, the ids from first to last that may match.
type sieve func(first, last int64) ([]int64, error)

// maxHashes is the most values of one field that are worth looking up.
const maxHashes = 128

func (r *Reader) plan(q *query.Query, page Page) (*plan, error) {
	p := &plan{newest: page.Newest, span: 256}
	var indexed int64
	err := r.get(`SELECT indexed, ifnull((SELECT min(id) FROM captures), 1), ifnull((SELECT max(id) FROM captures), 0) FROM progress`, &indexed, &p.first, &p.last)
	if err != nil {
		return nil, err
	}
	p.first = max(p.first, page.After+1)
	if page.Before > 0 {
		p.last = min(p.last, page.Before-1)
	}
	for _, t := range q.Required() {
		s, err := r.sieveFor(t, indexed)
		if err != nil {
			return nil, err
		}
		if s == nil {
			continue
		}
		if t.Field == fieldEvent || t.Field == fieldObject || t.Field == "id" {
			// So few match that one look at everything is quickest, and another sieve would only cost.
			p.sieves, p.span = []sieve{s}, 1<<40
			return p, nil
		}
		p.sieves = append(p.sieves, s)
	}
	if since, until := q.Period(); !since.IsZero() || !until.IsZero() {
		hashes, err := r.named(fieldDay, func(d string) bool { return (since.IsZero() || d >= day(since)) && (until.IsZero() || d <= day(until)) })
		if err != nil {
			return nil, err
		}
		if len(hashes) <= maxHashes {
			p.sieves = append(p.sieves, r.termSieve(hashes, indexed))
		}
	}
	return p, nil
}

// sieveFor returns nil for a term that nothing narrows.
func (r *Reader) sieveFor(t query.Term, indexed int64) (sieve, error) {
	fits := func(value string) bool {
		return slices.ContainsFunc(t.Values, func(glob string) bool { return query.Glob(strings.ToLower(glob), value) })
	}
	globbed := slices.ContainsFunc(t.Values, func(v string) bool { return strings.Contains(v, "*") })
	switch t.Field {
	case "state":
		return r.stateSieve(fits), nil
	case "tag":
		if fits("") {
			return nil, nil
		}
		return r.sqlSieve(`SELECT id FROM labels WHERE id BETWEEN ? AND ?`), nil
	case "status":
		if slices.ContainsFunc(t.Values, func(v string) bool { return v == "" || v[0] < '1' || v[0] > '9' }) {
			return nil, nil
		}
		return r.sqlSieve(`SELECT id FROM deliveries WHERE id BETWEEN ? AND ? AND status > 0 AND status / 100 >= ` + slices.Min(t.Values)[:1]), nil
	case "is":
		return r.flagSieve(strings.ToLower(strings.Join(t.Values, ",")), indexed), nil
	case "id":
		return idSieve(t.Values), nil
	case "provider", "type", "endpoint", "verdict":
		hashes, err := r.named(t.Field, fits)
		if err != nil || len(hashes) > maxHashes || fits("") {
			return nil, err
		}
		return r.termSieve(hashes, indexed), nil
	case fieldEvent, fieldObject:
		if globbed || fits("") {
			return nil, nil
		}
		var hashes []int64
		for _, v := range t.Values {
			hashes = append(hashes, term{t.Field, v}.hash())
		}
		return r.termSieve(hashes, indexed), nil
	}
	return nil, nil
}

func (r *Reader) flagSieve(flag string, indexed int64) sieve {
	const between = ` WHERE id BETWEEN ? AND ? AND `
	queued := r.stateSieve(func(state string) bool { return capture.State(state).Waiting() || state == string(capture.Dead) })
	return map[string]sieve{
		"pinned":      r.sqlSieve(`SELECT id FROM labels` + between + `pinned`),
		"duplicate":   r.sqlSieve(`SELECT id FROM captures` + between + `duplicate_of`),
		"refused":     r.sqlSieve(`SELECT id FROM captures` + between + `flags & ` + strconv.Itoa(flagRefused)),
		"failed":      r.sqlSieve(`SELECT id FROM deliveries` + between + `(error <> '' OR state = 'dead')`),
		"waiting":     queued,
		"undelivered": either(queued, r.termSieve([]int64{term{fieldVia, capture.ViaReconcile}.hash()}, indexed)),
	}[flag]
}

func either(a, b sieve) sieve {
	return func(first, last int64) ([]int64, error) {
		ids, err := a(first, last)
		if err != nil {
			return nil, err
		}
		more, err := b(first, last)
		ids = append(ids, more...)
		slices.Sort(ids)
		return slices.Compact(ids), err
	}
}

func (r *Reader) named(field string, fits func(string) bool) (hashes []int64, err error) {
	var value string
	err = r.each(`SELECT value FROM names WHERE field = ?`, []any{field}, []any{&value}, func() {
		if fits(value) {
			hashes = append(hashes, term{field, value}.hash())
		}
	})
	return hashes, err
}

func (r *Reader) termSieve(hashes []int64, indexed int64) sieve {
	return func(first, last int64) ([]int64, error) {
		var ids []int64
		var block, set int64
		for _, hash := range hashes {
			err := r.each(`SELECT block, bits FROM terms WHERE hash = ? AND block BETWEEN ? AND ?`, []any{hash, first >> 6, last >> 6},
				[]any{&block, &set}, func() { ids = posting{block, uint64(set)}.appendIDs(ids) })
			if err != nil {
				return nil, err
			}
		}
		ids = appendRange(ids, max(first, indexed+1), last)
		slices.Sort(ids)
		return within(slices.Compact(ids), first, last), nil
	}
}

func (r *Reader) stateSieve(fits func(string) bool) sieve {
	if fits(string(capture.Received)) {
		return nil
	}
	if fits(string(capture.Delivered)) {
		return r.sqlSieve(`SELECT id FROM deliveries WHERE id BETWEEN ? AND ? AND state <> 'received'`)
	}
	var all []int64
	var err error
	loaded := false
	return func(first, last int64) ([]int64, error) {
		for _, state := range []capture.State{capture.Verifying, capture.Ready, capture.Delivering, capture.Retrying, capture.Dead} {
			if !loaded && err == nil && fits(string(state)) {
				var ids []int64
				ids, err = r.ids(`SELECT id FROM deliveries WHERE state = ? AND `+open, string(state))
				all = append(all, ids...)
				slices.Sort(all)
			}
		}
		loaded, all = true, slices.Compact(all)
		return within(all, first, last), err
	}
}

func (r *Reader) sqlSieve(text string) sieve {
	return func(first, last int64) ([]int64, error) { return r.ids(text+` ORDER BY id`, first, last) }
}

func idSieve(values []string) sieve {
	var ids []int64
	for _, v := range values {
		id, err := strconv.ParseInt(v, 10, 64)
		if err != nil {
			return nil
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	return func(first, last int64) ([]int64, error) { return within(ids, first, last), nil }
}

// within returns a copy of the sorted ids from first to last.
func within(ids []int64, first, last int64) []int64 {
	from, _ := slices.BinarySearch(ids, first)
	to, _ := slices.BinarySearch(ids, last+1)
	return slices.Clone(ids[from:to])
}

func appendRange(ids []int64, first, last int64) []int64 {
	for id := first; id <= last; id++ {
		ids = append(ids, id)
	}
	return ids
}

// next returns up to n more candidates in the page's order, and none at the end.
func (p *plan) next(ctx context.Context, n int) ([]int64, error) {
	for len(p.ready) == 0 && p.first <= p.last {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(p.sieves) == 0 {
			p.span = int64(n)
		}
		first, last := p.first, p.last
		if p.newest {
			first = max(first, last-p.span+1)
			p.last = first - 1
		} else {
			last = min(last, first+p.span-1)
			p.first = last + 1
		}
		if err := p.sift(first, last); err != nil {
			return nil, err
		}
		if len(p.ready) < chunkLength {
			p.span = min(8*p.span, 1<<40)
		}
	}
	ids := p.ready[:min(n, len(p.ready))]
	p.ready = p.ready[len(ids):]
	return ids, nil
}

func (p *plan) sift(first, last int64) error {
	if len(p.sieves) == 0 {
		p.ready = appendRange(nil, first, last)
	}
	for i, s := range p.sieves {
		ids, err := s(first, last)
		if err != nil {
			return err
		}
		if i == 0 {
			p.ready = ids
			continue
		}
		p.ready = slices.DeleteFunc(p.ready, func(id int64) bool {
			_, found := slices.BinarySearch(ids, id)
			return !found
		})
	}
	if p.newest {
		slices.Reverse(p.ready)
	}
	return nil
}
