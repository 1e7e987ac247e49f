package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"time"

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
	db, err := openFile(r.texts.driver(), path, "ro", "cache_size(-1024)")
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

// summaries visits the captures that meet a condition on c, by id. visit must copy what it keeps.
func (s *session) summaries(condition string, args []any, visit func(*capture.Summary)) error {
	var (
		row                             capture.Summary
		receivedAt, flags, took, nextAt int64
		source, verdict, state, tags    string
	)
	return s.each(`SELECT c.id, c.received_at, c.method, c.target, c.size, c.source, c.via, c.endpoint, c.provider,
			c.event_type, c.event_id, c.object_id, c.verdict, c.reason, c.secret, c.duplicate_of, c.flags, c.answered,
			ifnull(d.state, 'received'), ifnull(d.attempts, 0), ifnull(d.failures, 0), ifnull(d.status, 0), ifnull(d.took, 0),
			ifnull(d.error, ''), ifnull(d.next_at, 0), ifnull(l.note, ''), ifnull(l.tags, ''), ifnull(l.pinned, 0), ifnull(i.uid, '')
		FROM captures c LEFT JOIN deliveries d ON d.id = c.id LEFT JOIN labels l ON l.id = c.id LEFT JOIN imports i ON i.id = c.id
		WHERE `+condition+` ORDER BY c.id`, args,
		[]any{
			&row.ID, &receivedAt, &row.Method, &row.Target, &row.Size, &source, &row.Via, &row.Endpoint, &row.Provider,
			&row.EventType, &row.EventID, &row.ObjectID, &verdict, &row.Reason, &row.Secret, &row.DuplicateOf, &flags, (*integer)(&row.Answered),
			&state, (*integer)(&row.AttemptCount), (*integer)(&row.Failures), (*integer)(&row.LastStatus), &took,
			&row.LastError, &nextAt, &row.Note, &tags, &row.Pinned, &row.UID,
		},
		func() {
			row.ReceivedAt, row.NextAt, row.LastTook = fromNanos(receivedAt), fromNanos(nextAt), time.Duration(took)
			row.Verdict, row.State = capture.Verdict(verdict), capture.State(state)
			row.Tags = (*decoder)(&tags).strings()
			if row.Source = (netip.Addr{}); source != "" {
				row.Source, _ = netip.ParseAddr(source)
			}
			if row.UID == "" {
				row.UID = ownUID(row.ID, receivedAt)
			}
			unpackFlags(flags, captureFlags(&row, new(bool))...)
			visit(&row)
		})
}

// An integer is scanned directly; database/sql would take an int through text.
type integer int

func (i *integer) Scan(value any) error {
	n, _ := value.(int64)
	*i = integer(n)
	return nil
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
