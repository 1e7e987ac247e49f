package engine

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/secret"
	"github.com/hookdrill/hookdrill/internal/store"
)

// A Page bounds a search by id. The zero Page is everything, oldest first.
type Page = store.Page

// An Archive reads a data folder directly, whether or not anything owns it. It
// is safe for concurrent use.
type Archive struct {
	dir     datadir.Dir
	reader  *store.Reader
	secrets secret.Store
}

// OpenArchive returns store.ErrNotReady until an Engine has opened the folder once.
func OpenArchive(dir datadir.Dir) (*Archive, error) {
	reader, err := store.OpenReader(dir.Database())
	if err != nil {
		return nil, err
	}
	return &Archive{dir, reader, secret.Open(dir)}, nil
}

// Close releases the database.
func (a *Archive) Close() error { return a.reader.Close() }

// Dir returns the data folder.
func (a *Archive) Dir() datadir.Dir { return a.dir }

// Catalog reads the provider definitions as they are now, the user's own included.
func (a *Archive) Catalog() (*provider.Catalog, error) { return provider.Load(a.dir.Providers()) }

// Find yields the captures that a query selects, as it finds them.
func (a *Archive) Find(ctx context.Context, text string, page Page) iter.Seq2[capture.Summary, error] {
	q, err := query.Parse(text, time.Now())
	if err != nil {
		return func(yield func(capture.Summary, error) bool) { yield(capture.Summary{}, err) }
	}
	return a.reader.Find(ctx, q, page)
}

// List is Find, collected.
func (a *Archive) List(ctx context.Context, text string, page Page) ([]capture.Summary, error) {
	var list []capture.Summary
	for s, err := range a.Find(ctx, text, page) {
		if err != nil {
			return nil, err
		}
		list = append(list, s)
	}
	return list, nil
}

// Summary returns one capture without its headers and body.
func (a *Archive) Summary(id int64) (capture.Summary, error) { return a.reader.Summary(id) }

// Summaries returns, by id, those of these captures that still exist.
func (a *Archive) Summaries(ids []int64) ([]capture.Summary, error) { return a.reader.Summaries(ids) }

// Record returns one capture with everything that has happened to it.
func (a *Archive) Record(id int64) (*capture.Record, error) {
	s, err := a.reader.Summary(id)
	if err != nil {
		return nil, err
	}
	return a.reader.Record(s)
}

// NeedsOwner reports whether an import may have been cut short, which only an owner can undo.
func (a *Archive) NeedsOwner() bool {
	unfinished, _ := a.reader.Importing() // the read that follows meets any error again
	return unfinished
}

// Extent says how much is stored.
func (a *Archive) Extent() (store.Extent, error) { return a.reader.Extent() }

// TunnelLog returns the tunnel's last changes of state, oldest first.
func (a *Archive) TunnelLog(limit int) ([]store.TunnelChange, error) {
	return a.reader.TunnelLog(limit)
}

// A Selection names captures: by id, or else all that a query selects.
type Selection struct {
	IDs   []int64
	Query string
	All   bool // needed for an empty query to mean every capture
}

func (s Selection) isEverything() bool { return s.All && s.Query == "" && len(s.IDs) == 0 }

var errNoSelection = errors.New("no captures are named: give ids, a query, or all")

// selected yields a selection; an id that does not exist is an error.
func (a *Archive) selected(ctx context.Context, s Selection) iter.Seq2[capture.Summary, error] {
	if len(s.IDs) == 0 {
		if q, err := query.Parse(s.Query, time.Now()); err == nil && q.MatchesAll() && !s.All {
			return func(yield func(capture.Summary, error) bool) { yield(capture.Summary{}, errNoSelection) }
		}
		return a.Find(ctx, s.Query, Page{})
	}
	return func(yield func(capture.Summary, error) bool) {
		for _, id := range s.IDs {
			if summary, err := a.reader.Summary(id); !yield(summary, err) || err != nil {
				return
			}
		}
	}
}

// selectedIDs returns the ids of a selection.
func (a *Archive) selectedIDs(ctx context.Context, s Selection) (ids []int64, err error) {
	for summary, err := range a.selected(ctx, s) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, summary.ID)
	}
	return ids, nil
}

// Count returns how many captures a selection names.
func (a *Archive) Count(ctx context.Context, s Selection) (int, error) {
	if s.isEverything() {
		extent, err := a.Extent()
		return int(extent.Count), err
	}
	ids, err := a.selectedIDs(ctx, s)
	return len(ids), err
}
