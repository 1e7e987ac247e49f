package shop

import (
	"context"
	"database/sql"
)

// A queue tells the worker which rows of the store to work on. It has a file of
// its own because it stands for a broker such as Redis, which can fail while
// the store is well.
type queue struct{ db *sql.DB }

func openQueue(ctx context.Context, dir string) (*queue, error) {
	db, err := openSQLite(ctx, dir, "queue.db", "create table if not exists jobs (event integer primary key)")
	return &queue{db}, err
}

func (q *queue) push(ctx context.Context, row int64) error {
	_, err := q.db.ExecContext(ctx, "insert into jobs values (?) on conflict do nothing", row)
	return err
}

// oldest lists jobs but leaves them queued, so a worker that dies loses none.
func (q *queue) oldest(ctx context.Context) ([]int64, error) {
	return rowNumbers(ctx, q.db, "select event from jobs order by event limit 100")
}

func (q *queue) remove(ctx context.Context, row int64) error {
	_, err := q.db.ExecContext(ctx, "delete from jobs where event = ?", row)
	return err
}
