package outage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

// A writeLock keeps every other connection from writing to a SQLite file.
// Reading goes on, so probes still work.
type writeLock struct {
	path string
	db   *sql.DB // nil unless broken
	tx   *sql.Tx
}

func (l *writeLock) fail(ctx context.Context) (err error) {
	if _, err := os.Stat(l.path); err != nil {
		return err
	}
	if l.db, err = sqlitefile.Open(l.path, "mode=rw&_txlock=immediate&_pragma=busy_timeout(10000)"); err != nil {
		return err
	}
	// A transaction is rolled back when its context ends, and this one must last.
	if l.tx, err = l.db.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return fmt.Errorf("take the write lock of %s: %w", l.path, err)
	}
	return nil
}

func (l *writeLock) mend(context.Context) (err error) {
	if l.tx != nil {
		err = l.tx.Rollback()
	}
	if l.db != nil {
		err = errors.Join(err, l.db.Close())
	}
	l.db, l.tx = nil, nil
	return err
}

func (*writeLock) close() error { return nil }
