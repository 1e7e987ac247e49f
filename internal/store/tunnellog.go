package store

import (
	"cmp"
	"slices"
	"time"
)

const tunnelLogLength = 500

// A TunnelChange is one line of the record of when the tunnel was up and down.
type TunnelChange struct {
	At                        time.Time
	Kind, State, URL, Message string
}

// LogTunnel adds a line, and drops the oldest of a long log.
func (w *Writer) LogTunnel(c TunnelChange) error {
	return w.write(func() error {
		return cmp.Or(
			w.exec(`INSERT INTO tunnel_log VALUES (?, ?, ?, ?, ?)`, nanos(c.At), c.Kind, c.State, c.URL, c.Message),
			w.exec(`DELETE FROM tunnel_log WHERE rowid <= last_insert_rowid() - ?`, tunnelLogLength),
		)
	})
}

// TunnelLog returns the last lines, oldest first.
func (r *Reader) TunnelLog(limit int) (log []TunnelChange, err error) {
	var c TunnelChange
	var at int64
	err = r.each(`SELECT at, kind, state, url, message FROM tunnel_log ORDER BY rowid DESC LIMIT ?`, []any{limit},
		[]any{&at, &c.Kind, &c.State, &c.URL, &c.Message}, func() {
			c.At = fromNanos(at)
			log = append(log, c)
		})
	slices.Reverse(log)
	return log, explain(err)
}
