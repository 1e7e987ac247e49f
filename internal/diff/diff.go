// Package diff compares two requests or two replies by structure: header by
// header and field by field, whatever their order, spacing or escaping.
package diff

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// A Kind says what became of a value.
type Kind string

// The kinds of change.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// A Change is one difference. Its text is as captured, so it is not yet safe to print.
type Change struct {
	// Path is written as queries write it: header.user-agent, body.data.items.0.id.
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	// Old and New are JSON where the body is, so "1" and 1 can be told apart.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// A Result lists the differences from a first message to a second.
type Result struct {
	Changes []Change
	More    int // changes beyond MaxChanges
	// SameBody says that the bodies are the same bytes. They can differ with
	// no change listed, in spacing, escaping, order or compression.
	SameBody bool
}

// Same reports whether nothing differs.
func (r Result) Same() bool { return r.SameBody && len(r.Changes) == 0 }

// Remark says what the list of changes does not, or "".
func (r Result) Remark() string {
	inBody := func(c Change) bool { return strings.HasPrefix(c.Path, "body") }
	switch {
	case r.Same():
		return "No difference."
	case r.More > 0:
		return capture.Count(r.More, "further change") + " not listed."
	case !r.SameBody && !slices.ContainsFunc(r.Changes, inBody):
		return "The bodies hold the same data in different bytes (spacing, order, escaping or compression), which matters to a signature."
	}
	return ""
}

// The limits on a Result.
const (
	MaxChanges = 1000
	MaxValue   = 2000 // characters of Old and of New
)

// Requests compares two requests.
func Requests(a, b *capture.Request) Result {
	var r Result
	r.text("method", a.Method, b.Method)
	r.text("host", a.Host, b.Host)
	r.text("path", a.Path(), b.Path())
	r.pairs("query", formPairs([]byte(a.RawQuery())), formPairs([]byte(b.RawQuery())))
	if len(r.Changes) == 0 {
		r.text("target", a.Target, b.Target) // the order or escaping of the query
	}
	r.pairs("header", headerPairs(a.Headers), headerPairs(b.Headers))
	r.pairs("trailer", headerPairs(a.Trailers), headerPairs(b.Trailers))
	r.bodies(a.Headers, b.Headers, a.Body, b.Body)
	return r
}

// Replies compares two replies. Their Date headers are passed over.
func Replies(a, b capture.Reply) Result {
	var r Result
	status := func(reply capture.Reply) string {
		if reply.Status == 0 {
			return "no reply"
		}
		return strconv.Itoa(reply.Status)
	}
	r.text("status", status(a), status(b))
	r.pairs("header", headerPairs(a.Headers.Without("Date")), headerPairs(b.Headers.Without("Date")))
	r.bodies(a.Headers, b.Headers, a.Body, b.Body)
	return r
}

func (r *Result) add(path string, kind Kind, before, after []byte) {
	if len(r.Changes) == MaxChanges {
		r.More++
		return
	}
	cut := ""
	if n := longCommonStart(before, after); n > 0 {
		cut, before, after = "…", before[n:], after[n:]
	}
	r.Changes = append(r.Changes, Change{brief([]byte(path)), kind, cut + brief(before), cut + brief(after)})
}

func brief(text []byte) string {
	return strings.Clone(capture.Shorten(string(text[:min(len(text), (MaxValue+1)*utf8.UTFMax)]), MaxValue))
}

// longCommonStart returns how much of two texts to leave out, so that what differs survives shortening.
func longCommonStart(a, b []byte) int {
	const context = 40
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	if n < MaxValue/2 {
		return 0
	}
	start := n - context
	for start < n && !utf8.RuneStart(a[start]) {
		start++
	}
	return start
}

func (r *Result) text(path, a, b string) {
	if a != b {
		r.add(path, Changed, []byte(a), []byte(b))
	}
}

// pairs are the values of each name, in order.
type pairs map[string][][]byte

func headerPairs(headers capture.Headers) pairs {
	p := pairs{}
	for _, h := range headers {
		name := strings.ToLower(h.Name)
		p[name] = append(p[name], []byte(h.Value))
	}
	return p
}

func formPairs(form []byte) pairs {
	p := pairs{}
	for f := range payload.Form(form) {
		p[f.Name] = append(p[f.Name], []byte(f.Value))
	}
	return p
}

func (r *Result) pairs(prefix string, a, b pairs) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path, before, after := prefix+"."+name, a[name], b[name]
		for i := range max(len(before), len(after)) {
			switch {
			case i >= len(before):
				r.add(path, Added, nil, after[i])
			case i >= len(after):
				r.add(path, Removed, before[i], nil)
			case !bytes.Equal(before[i], after[i]) && (prefix != "body" || !r.json(path, before[i], after[i])):
				r.add(path, Changed, before[i], after[i])
			}
		}
	}
}

func (r *Result) bodies(headersA, headersB capture.Headers, a, b []byte) {
	if r.SameBody = bytes.Equal(a, b); r.SameBody {
		return
	}
	if plain, err := payload.Decode(headersA, a); err == nil {
		a = plain
	}
	if plain, err := payload.Decode(headersB, b); err == nil {
		b = plain
	}
	if bytes.Equal(a, b) || r.json("body", a, b) {
		return
	}
	if fieldsA, fieldsB := fields(headersA, a), fields(headersB, b); fieldsA != nil && fieldsB != nil {
		r.pairs("body", fieldsA, fieldsB)
		return
	}
	r.unstructured("body", a, b)
}

// fields returns the fields of a form, or nil for any other body.
func fields(headers capture.Headers, body []byte) pairs {
	if payload.IsForm(headers) && len(body) <= maxCopied && bytes.Count(body, []byte("&")) < maxMembers {
		return formPairs(body)
	}
	if !payload.IsMultipart(headers) {
		return nil
	}
	parts, err := payload.Multipart(headers, body)
	if err != nil {
		return nil
	}
	p := pairs{}
	for _, part := range parts {
		p[part.Name] = append(p[part.Name], describe(part.Body))
		if part.Filename != "" {
			p[part.Name+".filename"] = append(p[part.Name+".filename"], []byte(part.Filename))
		}
	}
	return p
}
