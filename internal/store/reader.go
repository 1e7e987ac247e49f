package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Reader reads in short transactions, so it never holds up the Writer. It is
// safe for concurrent use.
type Reader struct {
	session
	db    *sql.DB
	texts textTests
}

// OpenReader opens the database read-only.
func OpenReader(path string) (*Reader, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, ErrNotReady
	}
	r := new(Reader)
	// A scan reads each page once, and is quickest when its buffers stay in the processor's cache.
	db, err := openFile(r.texts.driver(), path, "ro", "cache_size(-256)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	r.handle, r.db = db, db
	_, pending, err := r.pendingMigrations()
	if err == nil && len(pending) > 0 {
		err = ErrNotReady
	}
	if err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("open %s: %w", path, explain(err))
	}
	return r, nil
}

// Close releases the database.
func (r *Reader) Close() error { return r.db.Close() }

// Importing reports whether an import has committed only a part: it is under way, or was cut short.
func (r *Reader) Importing() (unfinished bool, err error) {
	err = r.get(`SELECT importing > 0 FROM progress`, &unfinished)
	return unfinished, explain(err)
}

// Extent says how much is stored.
type Extent struct {
	Count  int64
	LastID int64 // the highest id ever given
	Bytes  int64 // in use in the database
}

// Extent takes the same short time however much is stored.
func (r *Reader) Extent() (Extent, error) {
	var e Extent
	var deleted int64
	err := r.get(`SELECT max(indexed, coalesce((SELECT max(id) FROM captures), 0)), deleted, (page_count - freelist_count) * page_size
		FROM progress, pragma_page_count, pragma_freelist_count, pragma_page_size`, &e.LastID, &deleted, &e.Bytes)
	e.Count = e.LastID - deleted
	return e, explain(err)
}

const inList = `c.id IN (SELECT value FROM json_each(?))`

func idList(ids []int64) string {
	b := []byte{'['}
	for i, id := range ids {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, id, 10)
	}
	return string(append(b, ']'))
}

func notFound(id int64) error { return fmt.Errorf("%w: %d", ErrNotFound, id) }

// Summary returns one capture without its headers and body.
func (r *Reader) Summary(id int64) (capture.Summary, error) {
	var found capture.Summary
	err := r.summaries(`c.id = ?`, []any{id}, func(s *capture.Summary) { found = *s })
	if err == nil && found.ID == 0 {
		err = notFound(id)
	}
	return found, explain(err)
}

// Summaries returns, by id, those of these captures that exist.
func (r *Reader) Summaries(ids []int64) (found []capture.Summary, err error) {
	err = r.summaries(inList, []any{idList(ids)}, func(s *capture.Summary) { found = append(found, *s) })
	return found, explain(err)
}
