package store

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A column is one value of a summary's row.
type column struct {
	sql    string
	dest   any
	fields string // those of a query that read it
}

// A row is a summary as SQLite gives it.
type row struct {
	capture.Summary
	receivedAt, flags, took, nextAt int64
	source, tags                    string
}

func (r *row) columns() []column {
	return []column{
		{"c.received_at", &r.receivedAt, "since until"},
		{"c.method", &r.Method, "method"},
		{"c.target", &r.Target, "path query"},
		{"c.size", &r.Size, "size"},
		{"c.source", &r.source, "source"},
		{"c.via", &r.Via, "via is"},
		{"c.endpoint", &r.Endpoint, "endpoint"},
		{"c.provider", &r.Provider, "provider"},
		{"c.event_type", &r.EventType, "type"},
		{"c.event_id", &r.EventID, "event"},
		{"c.object_id", &r.ObjectID, "object"},
		{"c.verdict", (*string)(&r.Verdict), "verdict"},
		{"c.reason", &r.Reason, "reason"},
		{"c.secret", &r.Secret, ""},
		{"c.duplicate_of", &r.DuplicateOf, "is"},
		{"c.flags", &r.flags, "is"},
		{"c.answered", (*integer)(&r.Answered), "answered"},
		{"ifnull(d.state, 'received')", (*string)(&r.State), "state is"},
		{"ifnull(d.attempts, 0)", (*integer)(&r.AttemptCount), "attempts"},
		{"ifnull(d.failures, 0)", (*integer)(&r.Failures), ""},
		{"ifnull(d.status, 0)", (*integer)(&r.LastStatus), "status"},
		{"ifnull(d.took, 0)", &r.took, ""},
		{"ifnull(d.error, '')", &r.LastError, "is"},
		{"ifnull(d.next_at, 0)", &r.nextAt, ""},
		{"ifnull(l.note, '')", &r.Note, "note"},
		{"ifnull(l.tags, '')", &r.tags, "tag"},
		{"ifnull(l.pinned, 0)", &r.Pinned, "is"},
		{"ifnull(i.uid, '')", &r.UID, ""},
	}
}

// An integer is scanned directly; database/sql would take an int through text.
type integer int

func (i *integer) Scan(value any) error {
	n, _ := value.(int64)
	*i = integer(n)
	return nil
}

// summaries visits the captures that meet a condition on c, by id. visit must copy what it keeps.
func (s *session) summaries(condition string, args []any, visit func(*capture.Summary)) error {
	r := new(row)
	return s.scan(r, r.columns(), condition, args, func(summary *capture.Summary) {
		if summary.UID == "" {
			summary.UID = ownUID(summary.ID, r.receivedAt)
		}
		visit(summary)
	})
}

// glimpses is summaries with only the id and what these fields of a query read.
// A row costs by the column, so this is many times quicker.
func (s *session) glimpses(fields []string, condition string, args []any, visit func(*capture.Summary)) error {
	r := new(row)
	return s.scan(r, slices.DeleteFunc(r.columns(), func(c column) bool {
		return !slices.ContainsFunc(strings.Fields(c.fields), func(field string) bool { return slices.Contains(fields, field) })
	}), condition, args, visit)
}

func (s *session) scan(r *row, columns []column, condition string, args []any, visit func(*capture.Summary)) error {
	names, dest := []string{"c.id"}, []any{&r.ID}
	for _, c := range columns {
		names, dest = append(names, c.sql), append(dest, c.dest)
	}
	// SQLite leaves out the joins that no column needs.
	return s.each(`SELECT `+strings.Join(names, ", ")+`
		FROM captures c LEFT JOIN deliveries d ON d.id = c.id LEFT JOIN labels l ON l.id = c.id LEFT JOIN imports i ON i.id = c.id
		WHERE `+condition+` ORDER BY c.id`, args, dest, func() {
		r.ReceivedAt, r.NextAt, r.LastTook = fromNanos(r.receivedAt), fromNanos(r.nextAt), time.Duration(r.took)
		r.Tags = (*decoder)(&r.tags).strings()
		if r.Source = (netip.Addr{}); r.source != "" {
			r.Source, _ = netip.ParseAddr(r.source)
		}
		unpackFlags(r.flags, captureFlags(&r.Summary, new(bool))...)
		visit(&r.Summary)
	})
}
