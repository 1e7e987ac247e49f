package provider

import (
	"cmp"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxFields bounds the fields that are read from one form or JSON object.
const maxFields = 10_000

// A field is one value of a form or query. Unlike net/url and mime/multipart,
// it keeps its position, so that an edit can leave every other byte alone.
type field struct {
	name       string
	raw        string // the value as written
	from, at   int    // where the whole field and its value start
	isVerbatim bool   // a multipart value, which has no escapes
}

func (f field) value() string {
	if f.isVerbatim {
		return f.raw
	}
	return unescape(f.raw)
}

func (f field) end() int { return f.at + len(f.raw) }

type fieldList struct {
	ready, overflowed bool
	boundary          string // of a multipart form
	list              []field
}

// find returns the first field of a name, in which one * stands for any text.
func (l *fieldList) find(name string) (field, bool) {
	before, after, wild := strings.Cut(name, "*")
	for _, f := range l.list {
		if f.name == name || wild && strings.HasPrefix(f.name, before) && strings.HasSuffix(f.name[len(before):], after) {
			return f, true
		}
	}
	return field{}, false
}

func (l *fieldList) add(f field) bool {
	if l.overflowed = len(l.list) == maxFields; !l.overflowed {
		l.list = append(l.list, f)
	}
	return !l.overflowed
}

// formRoot is the part of a name before its first bracket.
func formRoot(name string) string {
	root, _, _ := strings.Cut(name, "[")
	return root
}

// fields parses the query or the form body.
func (m *message) fields(kind string) *fieldList {
	l := &m.form
	if kind == inQuery {
		l = &m.query
	}
	if l.ready {
		return l
	}
	l.ready = true
	if kind == inQuery {
		l.parseEncoded(m.req.RawQuery())
		return l
	}
	if contentType := m.req.Headers.Get("Content-Type"); strings.HasPrefix(strings.ToLower(contentType), "multipart/") {
		_, params, _ := mime.ParseMediaType(contentType)
		l.boundary = params["boundary"]
	}
	if l.boundary != "" {
		l.parseMultipart(m.text())
	} else if !m.isJSON() {
		l.parseEncoded(m.text())
	}
	return l
}

func (l *fieldList) parseEncoded(text string) {
	from := 0
	for pair := range strings.SplitSeq(text, "&") {
		name, raw, _ := strings.Cut(pair, "=")
		if pair != "" && !l.add(field{name: unescape(name), raw: raw, from: from, at: from + len(pair) - len(raw)}) {
			return
		}
		from += len(pair) + 1
	}
}

func (l *fieldList) parseMultipart(text string) {
	delimiter := "--" + l.boundary
	from := -len(delimiter)
	for section := range strings.SplitSeq(text, delimiter) {
		head, rest, ok := strings.Cut(section, "\r\n\r\n")
		if name := partName(head); ok && name != "" && from >= 0 {
			at := from + len(delimiter) + len(section) - len(rest)
			if !l.add(field{name: name, raw: strings.TrimSuffix(rest, "\r\n"), from: from, at: at, isVerbatim: true}) {
				return
			}
		}
		from += len(delimiter) + len(section)
	}
}

func partName(head string) string {
	for line := range strings.Lines(head) {
		if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Content-Disposition") {
			_, params, _ := mime.ParseMediaType(strings.TrimSpace(value))
			return params["name"]
		}
	}
	return ""
}

type pair struct{ name, value string }

// canonical writes the forms in which providers sign a whole set of fields.
func (m *message) canonical(r ref) string {
	var b strings.Builder
	switch r.kind {
	case "form_sorted":
		for _, p := range slices.Compact(m.sortedFields(inForm)) {
			b.WriteString(p.name)
			b.WriteString(p.value)
		}
	case "form_canonical":
		for i, p := range m.sortedFields(inForm) {
			if i > 0 {
				b.WriteByte('&')
			}
			b.WriteString(p.name + "=" + strings.ReplaceAll(url.QueryEscape(p.value), "+", "%20"))
		}
	case "fields_from":
		for _, p := range m.sortedFields(m.resolve(ref{kind: inField}).kind) {
			if hasPrefixFold(p.name, r.name) {
				b.WriteString(":" + p.name + "=" + p.value)
			}
		}
	case "json_values":
		for _, p := range m.sortedMembers(pair{r.name, m.secret}) {
			b.WriteString(p.value)
		}
	}
	return b.String()
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func (m *message) sortedFields(kind string) []pair {
	var pairs []pair
	for _, f := range m.fields(kind).list {
		if f.name != m.signatureName {
			pairs = append(pairs, pair{f.name, f.value()})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value)) })
	return pairs
}

// sortedMembers lists the plain top-level members of a JSON body, and one more, by name.
func (m *message) sortedMembers(extra pair) []pair {
	pairs := []pair{extra}
	m.root().ForEach(func(key, value gjson.Result) bool {
		if text, ok := scalar(value); ok && value.Type != gjson.JSON && key.Str != m.signatureName {
			pairs = append(pairs, pair{key.Str, text})
		}
		return len(pairs) <= maxFields
	})
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.name, b.name) })
	return pairs
}

// unsoundMembers reports whether a JSON object is too wide to sign whole, or
// repeats a name: an empty repeat would leave the joined values unchanged.
func (m *message) unsoundMembers() (unsound bool) {
	seen := map[string]bool{}
	m.root().ForEach(func(key, _ gjson.Result) bool {
		name := strings.ToLower(key.String())
		unsound = seen[name] || len(seen) == maxFields-1
		seen[name] = true
		return !unsound
	})
	return unsound
}
