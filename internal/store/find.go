package store

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A Page bounds a search by id. The zero Page is everything, oldest first.
type Page struct {
	After, Before int64 // exclusive; 0 is no bound
	Limit         int   // 0 is no limit
	Newest        bool  // newest first
}

const chunkLength = 1024

// Find yields the captures that match, as it finds them. Those that arrive
// after it has begun are left out.
func (r *Reader) Find(ctx context.Context, q *query.Query, page Page) iter.Seq2[capture.Summary, error] {
	return func(yield func(capture.Summary, error) bool) {
		found := 0
		err := r.find(ctx, q, page, func(s *capture.Summary) bool {
			found++
			return yield(*s, nil) && found != page.Limit
		})
		if err != nil {
			yield(capture.Summary{}, explain(err))
		}
	}
}

func (r *Reader) find(ctx context.Context, q *query.Query, page Page, emit func(*capture.Summary) bool) error {
	plan, err := r.plan(q, page)
	if err != nil {
		return err
	}
	has := q.RequiredText()
	// The first page usually needs one small chunk; a long search soon fills every core.
	length := min(cmp.Or(page.Limit, 256), chunkLength)
	var longest int
	for width := 1; ; width, length = min(2*width, 2*runtime.GOMAXPROCS(0)), min(2*length, longest) {
		if err := ctx.Err(); err != nil {
			return err
		}
		matches := make([][]capture.Summary, width)
		var group errgroup.Group
		var ids []int64
		for i := range matches {
			if ids, err = plan.next(ctx, length); err != nil || len(ids) == 0 {
				break
			}
			chunk := ids
			group.Go(func() (err error) {
				matches[i], err = r.match(ctx, q, has, chunk)
				return err
			})
		}
		if err = cmp.Or(group.Wait(), err); err != nil {
			return err
		}
		longest = 8 * chunkLength // while nothing is found, so that the cores seldom wait for one another
		for _, chunk := range matches {
			if len(chunk) > 0 {
				longest = chunkLength
			}
			if page.Newest {
				slices.Reverse(chunk)
			}
			for i := range chunk {
				if !emit(&chunk[i]) {
					return nil
				}
			}
		}
		if len(ids) == 0 {
			return nil
		}
	}
}
