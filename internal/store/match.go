package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

// textTests lets SQL run a query's text test where the bytes lie, as
// has_text(key, head, body). Nothing is copied out for a row that fails it.
type textTests struct {
	byKey   sync.Map
	lastKey atomic.Int64
}

func (t *textTests) driver() *sqlite.Driver {
	d := new(sqlite.Driver)
	d.MustRegisterFunction("has_text", &sqlite.FunctionImpl{NArgs: 3, VolatileArgs: true, Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		test, _ := t.byKey.Load(args[0])
		has, _ := test.(func([]byte) bool)
		head, _ := args[1].([]byte)
		body, _ := args[2].([]byte)
		return has == nil || has(body) || has(head), nil
	}})
	return d
}

// among returns a condition on c.id for these ids, and its arguments.
func among(ids []int64) (string, []any) {
	if first, last := slices.Min(ids), slices.Max(ids); last-first+1 == int64(len(ids)) {
		return `c.id BETWEEN ? AND ?`, []any{first, last}
	}
	return inList, []any{idList(ids)}
}

// mayHaveText narrows ids to the captures that could hold a text.
func (r *Reader) mayHaveText(ids []int64, has func([]byte) bool) ([]int64, error) {
	key := r.texts.lastKey.Add(1)
	r.texts.byKey.Store(key, has)
	defer r.texts.byKey.Delete(key)
	condition, args := among(ids)
	return r.ids(`SELECT id FROM requests c WHERE `+condition+` AND (opaque OR has_text(?, head, body))
		UNION SELECT id FROM labels c WHERE `+condition, slices.Concat(args, []any{key}, args)...)
}

// mayMatch narrows ids by the conditions on a summary, reading no more of each than those need.
func (r *Reader) mayMatch(q *query.Query, fields []string, ids []int64) (kept []int64, err error) {
	condition, args := among(ids)
	err = r.glimpses(fields, condition, args, func(s *capture.Summary) {
		if q.MatchSummary(s) {
			kept = append(kept, s.ID)
		}
	})
	return kept, err
}

// match returns, by id, those of the captures that the query selects. has is its RequiredText.
func (r *Reader) match(ctx context.Context, q *query.Query, has func([]byte) bool, ids []int64) (matches []capture.Summary, err error) {
	if has != nil {
		if ids, err = r.mayHaveText(ids, has); err != nil || len(ids) == 0 {
			return nil, err
		}
	}
	if fields := q.SummaryFields(); len(fields) > 0 {
		if ids, err = r.mayMatch(q, fields, ids); err != nil || len(ids) == 0 {
			return nil, err
		}
	}
	condition, args := among(ids)
	ids = nil
	err = r.summaries(condition, args, func(s *capture.Summary) {
		if q.MatchSummary(s) {
			matches, ids = append(matches, *s), append(ids, s.ID)
		}
	})
	if err != nil || len(ids) == 0 || !q.NeedsRequest() {
		return matches, err
	}

	var (
		id, more int64
		head     string
		body     sql.RawBytes
		headers  capture.Headers
		kept     []capture.Summary
	)
	condition, args = among(ids)
	var long []int
	err = r.each(`SELECT id, more, head, body FROM requests c WHERE `+condition+` ORDER BY id`, args, []any{&id, &more, &head, &body}, func() {
		i, _ := slices.BinarySearch(ids, id)
		if headers = (*decoder)(&head).headersAndHost(headers[:0]); more != 0 {
			long = append(long, i)
		} else if ctx.Err() == nil && q.MatchRequest(&matches[i], headers, body) {
			kept = append(kept, matches[i])
		}
	})
	for _, i := range long {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if c, loadErr := r.Load(matches[i]); loadErr == nil && q.Match(c) {
			kept = append(kept, matches[i])
		} else if !errors.Is(loadErr, ErrNotFound) {
			err = loadErr
		}
	}
	slices.SortFunc(kept, func(a, b capture.Summary) int { return cmp.Compare(a.ID, b.ID) })
	return kept, cmp.Or(err, ctx.Err())
}
