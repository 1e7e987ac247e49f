package provider

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// A message is a request being read or edited through refs. It parses lazily,
// and the strings that it returns share the request's memory.
type message struct {
	req    capture.Request
	url    string
	params map[string]string

	// What templates may refer to besides the request.
	ts, secret, event, reason string
	attempt                   int
	signatureName             string // the field that whole-form and whole-object parts leave out

	decodedBody bool // {body} is the body after decompression

	content struct {
		ready, compressed bool
		text              string
		err               error // why a compressed body could not be opened
	}
	form, query fieldList
}

func newMessage(req *capture.Request, url string, params map[string]string) *message {
	return &message{req: *req, url: url, params: params}
}

// textOf and bytesOf convert without copying. That is safe because a request's
// body is never changed in place and hashes only read their input.
func textOf(b []byte) string  { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// text returns the body, decompressed if it came compressed and can be opened.
func (m *message) text() string {
	c := &m.content
	if !c.ready {
		c.ready, c.text = true, textOf(m.req.Body)
		if len(payload.Codings(m.req.Headers)) > 0 {
			var decoded []byte
			if decoded, c.err = payload.Decode(m.req.Headers, m.req.Body); c.err == nil {
				c.compressed, c.text = true, textOf(decoded)
			}
		}
	}
	return c.text
}

func (m *message) compressed() bool {
	m.text()
	return m.content.compressed
}

const jsonLead = " \t\r\n\ufeff"

func (m *message) isJSON() bool {
	text := strings.TrimLeft(m.text(), jsonLead)
	return text != "" && (text[0] == '{' || text[0] == '[')
}

// root is the JSON body, with the offset at which it starts.
func (m *message) root() gjson.Result {
	if !m.isJSON() {
		return gjson.Result{}
	}
	raw := strings.TrimLeft(m.text(), jsonLead)
	return gjson.Result{Type: gjson.JSON, Raw: raw, Index: len(m.text()) - len(raw)}
}

func (m *message) json(path string) gjson.Result {
	if !m.isJSON() {
		return gjson.Result{}
	}
	return gjson.Get(m.text(), path)
}

// scalar gives a JSON value as providers sign it: a string's content, and anything else as spelled.
func scalar(v gjson.Result) (string, bool) {
	if v.Type == gjson.String {
		return v.Str, true
	}
	if v.Type == gjson.Null {
		return "", false
	}
	return v.Raw, true
}

// resolve turns a field ref into the json, form or query ref that it means here.
func (m *message) resolve(r ref) ref {
	switch {
	case r.kind != inField:
	case len(m.req.Body) == 0:
		r.kind = inQuery
	case m.isJSON():
		r.kind = inJSON
	default:
		r.kind = inForm
	}
	return r
}

// get returns a ref's value and whether the request has it.
func (m *message) get(r ref) (string, bool) {
	switch r = m.resolve(r); r.kind {
	case inHeader:
		name := r.first().name
		value := m.req.Headers.Get(name)
		return value, value != "" || m.req.Headers.Has(name)
	case inJSON:
		return scalar(m.json(r.name))
	case inForm, inQuery:
		f, ok := m.fields(r.kind).find(r.name)
		return f.Value, ok
	case "param":
		value := m.params[r.name]
		return value, value != ""
	case "member":
		name := m.member(r.name)
		return name, name != ""
	}
	return m.whole(r), true
}

// whole gives the parts that every request has.
func (m *message) whole(r ref) string {
	switch r.kind {
	case "body_or_query":
		if len(m.req.Body) == 0 {
			_, query, _ := strings.Cut(m.target(), "?")
			return query
		}
		fallthrough
	case "body":
		if m.decodedBody {
			return m.text()
		}
		return textOf(m.req.Body)
	case "kind":
		if m.isJSON() {
			return inJSON
		}
		return inForm
	case "method":
		return m.req.Method
	case "url":
		return m.url
	case "url_base":
		base, _, _ := strings.Cut(m.url, "?")
		return base
	case "target":
		return m.target()
	case "path":
		path, _, _ := strings.Cut(m.target(), "?")
		return path
	case "ts":
		return m.ts
	case "secret":
		return m.secret
	case "event":
		return m.event
	case "attempt":
		return strconv.Itoa(m.attempt)
	case "reason":
		return m.reason
	}
	return m.canonical(r)
}

// target is the path and query of the URL that a signature covers.
func (m *message) target() string {
	_, rest, absolute := strings.Cut(m.url, "://")
	if !absolute {
		return m.req.Target
	}
	at := strings.IndexAny(rest, "/?")
	if at < 0 {
		return "/"
	}
	return "/" + strings.TrimPrefix(rest[at:], "/")
}

// member names the body's first member other than except. For a form that is
// its first two levels: leads.status for leads[status][0][id].
func (m *message) member(except string) (name string) {
	if root := m.root(); root.IsObject() {
		root.ForEach(func(key, _ gjson.Result) bool {
			if key.Str != except {
				name = key.Str
			}
			return name == ""
		})
		return name
	}
	for _, f := range m.fields(inForm).list {
		if root, rest, nested := strings.Cut(f.Name, "["); nested && root != except {
			action, _, _ := strings.Cut(rest, "]")
			return root + "." + action
		}
	}
	return ""
}

// repeats reports whether a field occurs twice. A signature covers the first
// and most apps read the last, so the second would pass unsigned.
func (m *message) repeats(r ref) bool {
	if r = m.resolve(r); r.kind == inJSON {
		return repeatsPath(m.root(), r.name)
	}
	fields := m.fields(r.kind).list
	named := func(f payload.Field) bool { return f.Name == r.name }
	first := slices.IndexFunc(fields, named)
	return first >= 0 && slices.ContainsFunc(fields[first+1:], named)
}

func repeatsPath(node gjson.Result, path string) bool {
	for step := range strings.SplitSeq(path, ".") {
		var next gjson.Result
		count := 0
		node.ForEach(func(key, value gjson.Result) bool {
			if strings.EqualFold(key.Str, step) {
				next = value
				count++
			}
			return count < 2
		})
		if count != 1 {
			return count > 1
		}
		node = next
	}
	return false
}

// A leaf is one plain value of a body or query.
type leaf struct {
	ref   ref
	value string
}

// leaves lists the request's first few hundred values, in order.
func (m *message) leaves() []leaf {
	const most, deepest = 400, 8
	var found []leaf
	var walk func(node gjson.Result, path string, depth int)
	walk = func(node gjson.Result, path string, depth int) {
		node.ForEach(func(key, value gjson.Result) bool {
			name := path + gjson.Escape(key.String())
			if text, ok := scalar(value); ok && value.Type != gjson.JSON {
				found = append(found, leaf{ref{inJSON, name}, text})
			} else if ok && depth < deepest {
				walk(value, name+".", depth+1)
			}
			return len(found) < most
		})
	}
	kind := m.resolve(ref{kind: inField}).kind
	if kind == inJSON {
		walk(m.root(), "", 0)
		return found
	}
	fields := m.fields(kind).list
	return mapped(fields[:min(most, len(fields))], func(f payload.Field) leaf { return leaf{ref{kind, f.Name}, f.Value} })
}
