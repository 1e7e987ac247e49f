package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"
)

// A Writer makes changes. Callers that arrive during a commit share the next
// one, so the cost of a sync is spread over all who wait for it.
type Writer struct {
	db   *sql.DB
	conn *sql.Conn
	path string
	file os.FileInfo // what path named when it was opened

	mu      sync.Mutex
	queue   []*change
	leading bool // some caller is committing

	lastAttempt atomic.Int64
	importing   sync.Mutex // one at a time, since there is one mark for an unfinished one

	// Only the committing caller touches what follows.
	session
	lastID int64
	tail   tail
	stale  bool // a rollback may have left lastID and tail ahead of the database
	closed bool
	light  bool // the connection is set to commit without a sync
}

type change struct {
	apply func() error
	alone bool // outside any transaction
	light bool // needs no sync of its own; see writeLightly
	done  chan error
}

// errLead tells a waiting caller that the next commit is its to make.
var errLead = errors.New("lead")

var errClosed = errors.New("the database is closed")

// OpenWriter creates or migrates the database. The caller must own the data folder.
func OpenWriter(path string) (*Writer, error) {
	w := &Writer{path: path}
	if err := w.open(); err != nil {
		_ = w.release()
		return nil, fmt.Errorf("open %s: %w", path, explain(err))
	}
	return w, nil
}

func (w *Writer) open() error {
	// SQLite gives its other files the mode of this one.
	if file, err := os.OpenFile(w.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	// As durable as fsync, without waiting for timestamps. macOS needs fullfsync instead.
	_, _ = sqlite.Fdatasync(true)
	var err error
	if w.file, err = os.Stat(w.path); err != nil {
		return err
	}
	w.db, err = openFile(new(sqlite.Driver), w.path, "rw",
		"synchronous(FULL)", "fullfsync(1)", "secure_delete(FAST)", "cache_size(-2048)", "journal_size_limit(33554432)")
	if err != nil {
		return err
	}
	if w.conn, err = w.db.Conn(context.Background()); err != nil {
		return err
	}
	w.handle = w.conn
	if err := w.migrate(); err != nil {
		return err
	}
	var lastAttempt int64
	if err := w.get(`SELECT coalesce(max(id), 0) FROM attempts`, &lastAttempt); err != nil {
		return err
	}
	w.lastAttempt.Store(lastAttempt)
	w.stale = true
	return cmp.Or(w.write(w.recoverInterrupted), w.undoImport())
}

func (w *Writer) migrate() error {
	version, scripts, err := w.pendingMigrations()
	if err != nil {
		return err
	}
	if err := w.exec(`PRAGMA page_size = 8192; PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	for i, name := range scripts {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		err = w.transaction(func() error {
			return w.exec(fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", script, applicationID, version+i+1))
		})
		if err != nil {
			return fmt.Errorf("migrate to schema %d: %w", version+i+1, err)
		}
	}
	return nil
}

// Close finishes the index and closes the database.
func (w *Writer) Close() error {
	indexErr := w.Index()
	return errors.Join(indexErr, w.submit(&change{alone: true, apply: w.release}))
}

func (w *Writer) release() error {
	w.closed = true
	w.close()
	if w.conn != nil {
		_ = w.conn.Close()
	}
	if w.db == nil {
		return nil
	}
	return w.db.Close()
}

// write runs apply in a transaction and returns once that is on disk. An error
// from apply undoes the changes that share the transaction, so apply returns
// only the database's own failures.
func (w *Writer) write(apply func() error) error { return w.submit(&change{apply: apply}) }

// writeLightly is write without waiting for the disk, unless it shares its
// commit with a change that does. It survives the death of the process at once,
// and a power cut after the next sync.
func (w *Writer) writeLightly(apply func() error) error {
	return w.submit(&change{apply: apply, light: true})
}

// setLight never caches its statement, because this pragma acts when it is prepared.
func (w *Writer) setLight(light bool) error {
	if light == w.light {
		return nil
	}
	text := `PRAGMA synchronous = FULL`
	if light {
		text = `PRAGMA synchronous = NORMAL`
	}
	_, err := w.conn.ExecContext(context.Background(), text)
	if err == nil {
		w.light = light
	}
	return err
}

// writeAlone is write with a transaction of its own, which apply may fail for any reason.
func (w *Writer) writeAlone(apply func() error) error {
	return w.submit(&change{alone: true, apply: func() error { return w.commit([]*change{{apply: apply}}) }})
}

func (w *Writer) submit(c *change) error {
	c.done = make(chan error, 1)
	w.mu.Lock()
	w.queue = append(w.queue, c)
	following := w.leading
	w.leading = true
	w.mu.Unlock()
	if following {
		if err := <-c.done; err != errLead { //nolint:errorlint // never wrapped
			return err
		}
	}

	batch := w.nextBatch()
	err := errClosed
	if !w.closed {
		err = explain(w.carryOut(batch))
	}
	for _, other := range batch[1:] {
		other.done <- err
	}
	// Woken last, the next leader is the first that the scheduler runs.
	w.mu.Lock()
	if w.leading = len(w.queue) > 0; w.leading {
		w.queue[0].done <- errLead
	}
	w.mu.Unlock()
	return err
}

// nextBatch takes the leader's own change, which is first, and those that can share its commit.
func (w *Writer) nextBatch() []*change {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := 1
	for !w.queue[0].alone && n < len(w.queue) && !w.queue[n].alone {
		n++
	}
	batch := w.queue[:n]
	w.queue = append([]*change(nil), w.queue[n:]...)
	return batch
}

func (w *Writer) carryOut(batch []*change) error {
	if err := w.setLight(!slices.ContainsFunc(batch, func(c *change) bool { return !c.light })); err != nil {
		return err
	}
	if batch[0].alone {
		return batch[0].apply()
	}
	return w.commit(batch)
}

func (w *Writer) commit(batch []*change) error {
	// SQLite would go on writing to a file that no name leads to.
	if file, err := os.Stat(w.path); err != nil || !os.SameFile(file, w.file) {
		return errors.New("the database has been removed or replaced; start Hookdrill again")
	}
	err := w.transaction(func() error {
		if w.stale {
			if err := w.loadTail(); err != nil {
				return err
			}
		}
		for _, c := range batch {
			if err := c.apply(); err != nil {
				return err
			}
		}
		return nil
	})
	w.stale = err != nil
	return err
}

func (w *Writer) transaction(apply func() error) error {
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := apply()
	if err == nil {
		err = w.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.exec(`ROLLBACK`) // SQLite may have rolled back already
	}
	return err
}
