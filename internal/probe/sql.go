package probe

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

const maxConnections = 4

// A database answers with one query, inside a read-only transaction.
type database struct {
	db           *sql.DB
	query        string
	placeholders []string
	file         string // of a SQLite database
	versionQuery string // whose answer changes with each commit; "" if there is none
}

func newDatabase(db *sql.DB, d dialect, query string) (*database, error) {
	query, placeholders, err := d.bind(query)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return &database{db: db, query: query, placeholders: placeholders}, nil
}

func openSQLite(path, query string) (*database, error) {
	db, err := sqlitefile.Open(path, "mode=ro&_pragma=query_only(1)&_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	d, err := newDatabase(db, sqliteDialect, query)
	if err != nil {
		return nil, err
	}
	// An app may replace its file when it starts, and an open connection would go on reading the old one.
	db.SetMaxIdleConns(0)
	d.file, d.versionQuery = path, `PRAGMA data_version`
	return d, nil
}

func openPostgres(variable string, env []string, query string) (*database, error) {
	text, err := lookup(variable, env)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(text)
	if err != nil { // which quotes the string
		return nil, fmt.Errorf("%s does not hold a connection string such as postgres://USER:PASSWORD@HOST:PORT/DATABASE", variable)
	}
	// Prisma's URLs name the schema in a setting that the server does not know.
	if schema, ok := config.RuntimeParams["schema"]; ok {
		delete(config.RuntimeParams, "schema")
		config.RuntimeParams["search_path"] = schema
	}
	// Nothing is kept prepared, so a migration or a pooler cannot upset the next query.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	d, err := newDatabase(stdlib.OpenDB(*config), postgresDialect, query)
	if err == nil {
		d.versionQuery = `SELECT txid_current_snapshot()::text`
	}
	return d, err
}

func openMySQL(variable string, env []string, query string) (*database, error) {
	text, err := lookup(variable, env)
	if err != nil {
		return nil, err
	}
	config, ok := mysqlConfig(text)
	if !ok {
		return nil, fmt.Errorf("%s does not hold a connection string such as mysql://USER:PASSWORD@HOST:PORT/DATABASE", variable)
	}
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return newDatabase(sql.OpenDB(connector), mysqlDialect, query)
}

// mysqlConfig reads a URL, as most frameworks write it, or the Go driver's own
// form. It returns no error, since the parsers' errors may quote a password.
func mysqlConfig(text string) (*mysql.Config, bool) {
	if !strings.Contains(text, "://") {
		config, err := mysql.ParseDSN(text)
		return config, err == nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, false
	}
	// Of a URL's settings only tls is kept: the driver would send a framework's own to the server.
	config := mysql.NewConfig()
	config.User, config.DBName, config.TLSConfig = u.User.Username(), strings.TrimPrefix(u.Path, "/"), cmp.Or(u.Query().Get("tls"), "preferred")
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	return config, true
}

func (d *database) ask(ctx context.Context, ids IDs) (answer, error) {
	args := make([]any, len(d.placeholders))
	for i, placeholder := range d.placeholders {
		var err error
		if args[i], err = ids.value(placeholder); err != nil {
			return answer{}, err
		}
	}
	if d.file != "" {
		if _, err := os.Stat(d.file); err != nil {
			return answer{}, err
		}
	}
	tx, err := d.begin(ctx)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = tx.Rollback() }()
	rows, err := tx.QueryContext(ctx, d.query, args...)
	if err != nil {
		return answer{}, err
	}
	defer rows.Close()
	return readRows(rows)
}

// begin gets past pooled connections that an outage has cut: each failure discards one.
func (d *database) begin(ctx context.Context) (*sql.Tx, error) {
	for pooled := d.db.Stats().OpenConnections; ; pooled-- {
		tx, err := d.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		if err == nil || pooled == 0 {
			return tx, err
		}
	}
}

func readRows(rows *sql.Rows) (answer, error) {
	columns, err := rows.Columns()
	if err != nil {
		return answer{}, err
	}
	if len(columns) == 0 {
		return answer{}, cmp.Or(rows.Err(), errors.New("the query selects nothing"))
	}
	values, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	var b strings.Builder
	absent := true
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return answer{}, err
		}
		for i, value := range values {
			absent = absent && !value.Valid
			if i > 0 {
				b.WriteByte('\t')
			}
			b.WriteString(value.String)
		}
		if b.WriteByte('\n'); b.Len() > maxAnswer {
			return answer{}, errTooLong
		}
	}
	return answer{text: b.String(), absent: absent}, rows.Err()
}

func (d *database) close() { _ = d.db.Close() } // fails on connections that an outage has cut already
