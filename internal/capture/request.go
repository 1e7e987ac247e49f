// Package capture holds the words that the rest of Hookdrill speaks in:
// requests, captures, verdicts and attempts. It imports only the standard
// library.
package capture

import (
	"maps"
	"slices"
	"strings"
)

// MaxBody is the largest request body that Hookdrill keeps.
const MaxBody = 32 << 20

// A Header is one header line. Its value is kept byte for byte and need not be UTF-8.
type Header struct {
	Name  string
	Value string
}

// Headers is an ordered list of header lines. Look-ups ignore the case of
// names. No method changes its receiver, so a list may be shared.
type Headers []Header

// HeadersFrom lists a header map by name; repeats of one name keep their order.
func HeadersFrom(m map[string][]string) Headers {
	if len(m) == 0 {
		return nil
	}
	names := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(names)
	h := make(Headers, 0, len(m))
	for _, name := range names {
		for _, value := range m[name] {
			h = append(h, Header{name, value})
		}
	}
	return h
}

func (h Header) is(name string) bool {
	return len(h.Name) == len(name) && strings.EqualFold(h.Name, name)
}

func (h Headers) index(name string) int {
	return slices.IndexFunc(h, func(line Header) bool { return line.is(name) })
}

// Has reports whether a line with this name is present.
func (h Headers) Has(name string) bool { return h.index(name) >= 0 }

// Get returns the first value of a name, or "".
func (h Headers) Get(name string) string {
	if i := h.index(name); i >= 0 {
		return h[i].Value
	}
	return ""
}

// Values returns every value of a name, in order.
func (h Headers) Values(name string) []string {
	var values []string
	for _, line := range h {
		if line.is(name) {
			values = append(values, line.Value)
		}
	}
	return values
}

// With returns a copy in which name has this one value, in the place of its
// first line or else at the end.
func (h Headers) With(name, value string) Headers {
	i := h.index(name)
	if i < 0 {
		return append(slices.Clip(h), Header{name, value})
	}
	return slices.Insert(h.Without(name), i, Header{h[i].Name, value})
}

// Without returns a copy with no line of this name.
func (h Headers) Without(name string) Headers {
	return slices.DeleteFunc(slices.Clone(h), func(line Header) bool { return line.is(name) })
}

// A Request is one HTTP request. Its body is shared between copies and is
// never changed in place: an edit makes a new slice.
type Request struct {
	Method   string
	Target   string // path and query, exactly as sent
	Host     string
	Proto    string
	Headers  Headers // without Host
	Trailers Headers
	Chunked  bool // the body arrived in chunks; Body has the framing removed
	Body     []byte
}

// Path returns the target up to its query, with escapes as sent.
func (r *Request) Path() string {
	path, _, _ := strings.Cut(r.Target, "?")
	return path
}

// RawQuery returns what follows the target's first question mark.
func (r *Request) RawQuery() string {
	_, query, _ := strings.Cut(r.Target, "?")
	return query
}

// A Reply is one HTTP response. The zero Status means that none came.
type Reply struct {
	Status  int
	Headers Headers
	Body    []byte
	Cut     bool // the body was longer than Hookdrill keeps, or broke off
}

// TextReply returns a reply that is one line of plain text.
func TextReply(status int, text string) Reply {
	return Reply{Status: status, Headers: Headers{{"Content-Type", "text/plain; charset=utf-8"}}, Body: []byte(text + "\n")}
}
