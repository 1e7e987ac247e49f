package probe

import (
	"context"
	"database/sql"
	"errors"
)

// Commits counts what others commit to a probe's database. Several between two
// looks count as one, so look often.
type Commits struct {
	conn    *sql.Conn
	query   string
	version string
	seen    int
}

// WatchCommits starts counting from now.
func (p *Probe) WatchCommits(ctx context.Context) (*Commits, error) {
	d, ok := p.source.(*database)
	if !ok || d.versionQuery == "" {
		return nil, errors.New("only SQLite and PostgreSQL show their commits")
	}
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return nil, p.failed(err)
	}
	c := &Commits{conn: conn, query: d.versionQuery}
	if err = conn.QueryRowContext(ctx, c.query).Scan(&c.version); err == nil && d.file != "" {
		// SQLite's wait for a lock sleeps through the very gaps that are being looked for.
		_, err = conn.ExecContext(ctx, `PRAGMA busy_timeout = 0`)
	}
	if err != nil {
		c.Close()
		return nil, p.failed(err)
	}
	return c, nil
}

// Seen looks once more and returns the count. A look that fails sees nothing new.
func (c *Commits) Seen(ctx context.Context) int {
	var version string
	if c.conn.QueryRowContext(ctx, c.query).Scan(&version) == nil && version != c.version {
		c.version, c.seen = version, c.seen+1
	}
	return c.seen
}

// Close ends the watch.
func (c *Commits) Close() { _ = c.conn.Close() }
