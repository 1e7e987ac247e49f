package shop

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Shipments have no unique key on purpose: a second one stays there to be counted.
const storeSchema = `
create table if not exists events (
	id          integer primary key,
	dedupe_key  text unique,
	provider    text not null,
	event_id    text not null,
	kind        text not null,
	object      blob,
	state       text not null default 'waiting', -- or done, or dead
	attempts    integer not null default 0,
	last_error  text,
	received_at real not null default (unixepoch('subsec')),
	due_at      real not null default (unixepoch('subsec'))
);
create index if not exists events_by_id on events (event_id);
create index if not exists events_by_state on events (state, due_at);
create table if not exists orders (payment_id text primary key, status text not null, progress integer not null);
create table if not exists shipments (id integer primary key, payment_id text not null, amount text not null);
create index if not exists shipments_by_payment on shipments (payment_id);`

const maxAttempts = 5

type store struct {
	db   *sql.DB
	bugs bugSet
	seen sync.Map // only for MemoryDedupe
}

func openStore(ctx context.Context, dir string, bugs bugSet) (*store, error) {
	db, err := openSQLite(ctx, dir, "shop.db", storeSchema)
	return &store{db: db, bugs: bugs}, err
}

// add stores an event once. The unique key settles a race between copies.
func (s *store) add(ctx context.Context, e event) (row int64, isNew bool, err error) {
	key := sql.NullString{String: e.provider + " " + e.id, Valid: !s.bugs.has(NoDedupe) && !s.bugs.has(CheckThenInsert) && !s.bugs.has(MemoryDedupe)}
	if s.bugs.has(MemoryDedupe) {
		if _, seen := s.seen.LoadOrStore(key.String, true); seen {
			return 0, false, nil
		}
	}
	if s.bugs.has(CheckThenInsert) {
		if seen, err := rowNumbers(ctx, s.db, "select id from events where event_id = ?", e.id); err != nil || len(seen) > 0 {
			return 0, false, err
		}
		time.Sleep(slowCall)
	}
	result, err := s.db.ExecContext(ctx, `insert into events (dedupe_key, provider, event_id, kind, object)
		values (?, ?, ?, ?, ?) on conflict do nothing`, key, e.provider, e.id, e.kind, e.object)
	if err != nil {
		return 0, false, err
	}
	added, _ := result.RowsAffected() // SQLite always knows both
	row, _ = result.LastInsertId()
	return row, added == 1, nil
}

// waiting returns an event that is due to be worked on, if this row holds one.
func (s *store) waiting(ctx context.Context, row int64) (e event, ok bool, err error) {
	err = s.db.QueryRowContext(ctx, `select provider, event_id, kind, object from events
		where id = ? and state = 'waiting' and due_at <= unixepoch('subsec')`, row).Scan(&e.provider, &e.id, &e.kind, &e.object)
	if errors.Is(err, sql.ErrNoRows) {
		return e, false, nil
	}
	return e, err == nil, err
}

// apply makes an event take effect and marks it done in one transaction, so a
// crash leaves both or neither.
func (s *store) apply(ctx context.Context, row int64, p payment) error {
	const markDone = "update events set state = 'done' where id = ? and state = 'waiting'"
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // harmless after a commit

	if !s.bugs.has(SplitCommit) {
		result, err := tx.ExecContext(ctx, markDone, row)
		if err != nil {
			return err
		}
		if claimed, _ := result.RowsAffected(); claimed == 0 {
			return nil // another worker was first
		}
	}
	if p.status != "" {
		_, err = tx.ExecContext(ctx, `insert into orders values (?, ?, ?) on conflict do update
			set status = excluded.status, progress = excluded.progress where excluded.progress > progress or ?`,
			p.id, p.status, progress(p.status), s.bugs.has(LastWriteWins))
	}
	if err == nil && p.status == paid {
		_, err = tx.ExecContext(ctx, "insert into shipments (payment_id, amount) values (?, ?)", p.id, p.amount)
	}
	if err == nil {
		err = tx.Commit()
	}
	if err == nil && s.bugs.has(SplitCommit) {
		time.Sleep(slowCall)
		_, err = s.db.ExecContext(ctx, markDone, row)
	}
	return err
}

// postpone records a failure, and doubles the wait before the next try. After
// the last one the event is a dead letter, kept for a person to look at.
func (s *store) postpone(ctx context.Context, row int64, cause error) error {
	_, err := s.db.ExecContext(ctx, `update events set attempts = attempts + 1, last_error = ?,
		due_at = unixepoch('subsec') + (1 << attempts), state = iif(attempts + 1 < ?, 'waiting', 'dead')
		where id = ? and state = 'waiting'`, cause.Error(), maxAttempts, row)
	return err
}

// overdue lists events that should have been worked on by now.
func (s *store) overdue(ctx context.Context, by time.Duration) ([]int64, error) {
	return rowNumbers(ctx, s.db, `select id from events
		where state = 'waiting' and due_at < unixepoch('subsec') - ? order by due_at limit 100`, by.Seconds())
}

type backlog struct {
	Waiting       int     `json:"waiting"`
	OldestSeconds float64 `json:"oldest_seconds"`
	Dead          int     `json:"dead"`
}

func (s *store) backlog(ctx context.Context) (b backlog, err error) {
	err = s.db.QueryRowContext(ctx, `select count(*), coalesce(unixepoch('subsec') - min(received_at), 0),
		(select count(*) from events where state = 'dead') from events where state = 'waiting'`).
		Scan(&b.Waiting, &b.OldestSeconds, &b.Dead)
	return b, err
}
