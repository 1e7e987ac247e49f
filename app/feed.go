package app

import (
	"context"
	"slices"
	"sync"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/query"
)

const (
	pageLength = 200
	keptRows   = 1000 // while following; scrolling down loads more
	recentIDs  = 2000 // how far back a capture that has come to match is noticed
)

// A feed holds the part of a search that the list has reached, newest first.
// It reads more as the user scrolls, and keeps what is in view up to date.
type feed struct {
	*shell
	archive   *engine.Archive
	onChanged func()

	query   *query.Query
	rows    []capture.Summary
	ceiling int64 // the highest id that has been searched
	lastID  int64 // the highest id there is
	ended   bool  // nothing older matches
	err     error

	paging, updating loader
	hits             *hits
}

// hits passes a running search's finds to the UI thread.
type hits struct {
	sync.Mutex
	found   []capture.Summary
	ceiling int64
}

func (f *feed) search(q *query.Query) {
	f.updating.stop()
	f.paging.stop()
	f.query, f.rows, f.ceiling, f.ended, f.err = q, nil, 0, false, nil
	f.older()
}

// older starts reading the next page, unless that is under way or pointless.
func (f *feed) older() {
	if f.ended || f.paging.busy() {
		return
	}
	q, h, page := f.query, &hits{}, engine.Page{Limit: pageLength, Newest: true}
	if f.hits = h; len(f.rows) > 0 {
		page.Before = f.rows[len(f.rows)-1].ID
	}
	load(f.shell, &f.paging, func(ctx context.Context) (n int, err error) {
		if page.Before == 0 {
			extent, err := f.archive.Extent()
			if err != nil {
				return 0, err
			}
			page.Before = extent.LastID + 1
		}
		h.Lock()
		h.ceiling = page.Before - 1
		h.Unlock()
		for s, err := range f.archive.Find(ctx, q.String(), page) {
			if err != nil {
				return n, err
			}
			h.Lock()
			h.found, n = append(h.found, s), n+1
			h.Unlock()
		}
		return n, nil
	}, func(n int, err error) {
		f.ended, f.err = n < pageLength, err
		f.collect()
		f.hits = nil
		f.onChanged()
	})
}

// collect takes in what the running search has found so far, and reports whether there was any.
func (f *feed) collect() bool {
	h := f.hits
	if h == nil {
		return false
	}
	h.Lock()
	defer h.Unlock()
	// An update may have brought some of them already.
	found := slices.DeleteFunc(h.found, func(s capture.Summary) bool { return len(f.rows) > 0 && s.ID >= f.rows[len(f.rows)-1].ID })
	f.rows, f.ceiling, h.found = append(f.rows, found...), max(f.ceiling, h.ceiling), nil
	return len(found) > 0
}

// An update is news about a feed's rows.
type update struct {
	lastID int64
	head   []capture.Summary // every match above the id in after, if following
	after  int64
	fresh  map[int64]*capture.Summary // nil for one that has gone or no longer matches
}

// update rereads the rows in view and, if following, takes in new captures. It
// reports false if it is too busy to start.
func (f *feed) update(inView []int64, follow bool) bool {
	if f.updating.busy() || f.paging.busy() {
		return false
	}
	q, ceiling := f.query, f.ceiling
	after := ceiling
	if !q.NeedsRequest() {
		after = max(0, ceiling-recentIDs)
	}
	load(f.shell, &f.updating, func(ctx context.Context) (update, error) {
		u := update{after: after, fresh: map[int64]*capture.Summary{}}
		extent, err := f.archive.Extent()
		if u.lastID = extent.LastID; err != nil {
			return u, err
		}
		if follow {
			for s, err := range f.archive.Find(ctx, q.String(), engine.Page{After: after, Before: u.lastID + 1, Limit: pageLength, Newest: true}) {
				if err != nil {
					return u, err
				}
				u.head = append(u.head, s)
			}
			if len(u.head) == pageLength {
				u.after = u.head[pageLength-1].ID - 1
			}
		}
		for _, id := range inView {
			u.fresh[id] = nil
		}
		existing, err := f.archive.Summaries(inView)
		for i := range existing {
			if s := &existing[i]; q.MatchSummary(s) {
				u.fresh[s.ID] = s
			}
		}
		return u, err
	}, func(u update, err error) {
		if f.err = err; err == nil {
			f.apply(u, follow)
		}
		f.onChanged()
	})
	return true
}

func (f *feed) apply(u update, follow bool) {
	rows := u.head
	if follow && u.after > f.ceiling {
		f.rows = nil // more have arrived than a page holds, so the rows held no longer join on
	}
	for _, s := range f.rows {
		fresh, reread := u.fresh[s.ID]
		switch {
		case follow && s.ID > u.after:
		case !reread:
			rows = append(rows, s)
		case fresh != nil:
			rows = append(rows, *fresh)
		}
	}
	if f.lastID = u.lastID; follow {
		if len(rows) > keptRows || len(u.head) == pageLength && len(rows) == pageLength {
			f.paging.stop()
			f.hits, f.ended = nil, false
		}
		f.ceiling, rows = u.lastID, slices.Clip(rows[:min(len(rows), keptRows)])
	}
	f.rows = rows
}
