// Package store keeps captures in SQLite. One Writer, in the process that owns
// the data folder, makes every change and returns only once it is on disk. Any
// number of Readers, in any process, read beside it.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

//go:embed migrations/*.sql
var migrations embed.FS

// applicationID marks the file as Hookdrill's: "HkDr".
const applicationID = 0x486b4472

var (
	// ErrNotFound is returned for an id that no capture has.
	ErrNotFound = errors.New("no such capture")

	// ErrNotReady is returned by OpenReader until a Writer has created or migrated the database.
	ErrNotReady = errors.New("the database has not been set up by this version yet")
)

// A connector opens a file with a driver of its own, which can have functions of its own.
type connector struct {
	driver *sqlite.Driver
	uri    string
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.uri) }

func (c connector) Driver() driver.Driver { return c.driver }

func openFile(d *sqlite.Driver, path, mode string, pragmas ...string) (*sql.DB, error) {
	uri, err := sqlitefile.URI(path, url.Values{"mode": {mode}, "_pragma": append(pragmas, "busy_timeout(5000)")}.Encode())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector{d, uri}), nil
}

// A handle is a connection or a pool of them.
type handle interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

// A session runs statements, preparing each text once. Its calls take no
// context: each is short, and a cancellable one would cost a goroutine.
type session struct {
	handle     handle
	statements sync.Map
}

func (s *session) prepare(text string) (*sql.Stmt, error) {
	if stmt, ok := s.statements.Load(text); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.handle.PrepareContext(context.Background(), text)
	if err != nil {
		return nil, err
	}
	if other, raced := s.statements.LoadOrStore(text, stmt); raced {
		return other.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *session) exec(text string, args ...any) error {
	_, err := s.count(text, args...)
	return err
}

// count is exec, returning the number of rows changed.
func (s *session) count(text string, args ...any) (int64, error) {
	stmt, err := s.prepare(text)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// each scans every row into dest and then calls visit, which may be nil.
func (s *session) each(text string, args, dest []any, visit func()) error {
	stmt, err := s.prepare(text)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if visit != nil {
			visit()
		}
	}
	return rows.Err()
}

// get scans a query of one row; with no row, dest is left as it is.
func (s *session) get(text string, dest ...any) error { return s.each(text, nil, dest, nil) }

func (s *session) ids(text string, args ...any) (ids []int64, err error) {
	var id int64
	err = s.each(text, args, []any{&id}, func() { ids = append(ids, id) })
	return ids, err
}

func (s *session) close() {
	for _, stmt := range s.statements.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
}

// pendingMigrations returns the database's version and the scripts that it lacks.
func (s *session) pendingMigrations() (version int, scripts []string, err error) {
	var owner, tables int
	err = s.get(`SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`, &version, &owner, &tables)
	if err != nil {
		return 0, nil, err
	}
	scripts, err = fs.Glob(migrations, "migrations/*.sql")
	switch {
	case err != nil:
		return 0, nil, err
	case tables > 0 && owner != applicationID || version < 0:
		return 0, nil, errors.New("it is another program's database")
	case version > len(scripts):
		return 0, nil, fmt.Errorf("a newer Hookdrill wrote it (schema %d; this one knows %d), so upgrade Hookdrill", version, len(scripts))
	}
	return version, scripts[version:], nil
}

// explain puts SQLite's failures in the user's terms, once.
func explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("the disk is full: %s", err.Error())
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return fmt.Errorf("the database or its folder is read-only or out of reach: %s", err.Error())
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("the database is damaged; move it aside to start afresh (sqlite3's .recover may save its content): %s", err.Error())
	case sqlite3.SQLITE_IOERR:
		return fmt.Errorf("the disk failed or is full: %s", err.Error())
	case sqlite3.SQLITE_BUSY:
		return fmt.Errorf("another program holds the database's lock: %s", err.Error())
	}
	return err
}
