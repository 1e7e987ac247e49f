package store

import (
	"encoding/binary"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Lists of strings are stored with a length before each, because header values
// need not be UTF-8 and must come back exactly.

func appendStrings(b []byte, values ...string) []byte {
	for _, v := range values {
		b = append(binary.AppendUvarint(b, uint64(len(v))), v...)
	}
	return b
}

// list is never nil, which the driver would store as NULL.
func list(values []string) []byte { return appendStrings([]byte{}, values...) }

func appendHeaders(b []byte, headers capture.Headers) []byte {
	b = binary.AppendUvarint(b, uint64(len(headers)))
	for _, h := range headers {
		b = appendStrings(b, h.Name, h.Value)
	}
	return b
}

// A decoder reads what the append functions wrote. Its strings share its memory.
type decoder string

func (d *decoder) number() int {
	n, size := binary.Uvarint([]byte((*d)[:min(len(*d), binary.MaxVarintLen32)]))
	if size <= 0 {
		*d = ""
		return 0
	}
	*d = (*d)[size:]
	return int(min(n, uint64(len(*d))))
}

func (d *decoder) string() string {
	n := d.number()
	s := (*d)[:n]
	*d = (*d)[n:]
	return string(s)
}

func (d *decoder) strings() []string {
	var values []string
	for *d != "" {
		values = append(values, d.string())
	}
	return values
}

func (d *decoder) headers(into capture.Headers) capture.Headers {
	for range d.number() {
		into = append(into, capture.Header{Name: d.string(), Value: d.string()})
	}
	return into
}

func encodeHead(c *capture.Capture) []byte {
	r := &c.Request
	b := appendHeaders(make([]byte, 0, 1024), r.Headers)
	return appendStrings(appendHeaders(b, r.Trailers), r.Host, r.Proto, c.Origin, c.Peer,
		r.Target, c.Provider, c.EventType, c.EventID, c.ObjectID)
}

func decodeHead(d decoder, c *capture.Capture) {
	r := &c.Request
	r.Headers, r.Trailers = d.headers(nil), d.headers(nil)
	r.Host, r.Proto, c.Origin, c.Peer = d.string(), d.string(), d.string(), d.string()
}

// headersAndHost reads what a query needs of a head.
func (d *decoder) headersAndHost(into capture.Headers) capture.Headers {
	into = d.headers(into)
	d.headers(nil) // the trailers
	return append(into, capture.Header{Name: "Host", Value: d.string()})
}

// packFlags gives the first flag the lowest bit. The order is part of the format.
func packFlags(flags ...*bool) (bits int64) {
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	return bits
}

func unpackFlags(bits int64, flags ...*bool) {
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// Bits of captures.flags that SQL tests or changes.
const (
	flagRefused = 1 << 0
	flagForeign = 1 << 4
)

func captureFlags(s *capture.Summary, chunked *bool) []*bool {
	return []*bool{&s.Refused, &s.Incomplete, &s.Rebuilt, &s.Altered, &s.Foreign, chunked}
}

func attemptFlags(a *capture.Attempt) []*bool {
	return []*bool{&a.Acknowledged, &a.Dropped, &a.Reply.Cut}
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromNanos(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n)
}

func notNull(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
