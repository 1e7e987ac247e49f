package provider

import (
	"cmp"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// maxFields bounds the fields that are read from one form or JSON object.
const maxFields = 10_000

type fieldList struct {
	ready    bool
	partial  bool   // there are fields that were not read
	boundary string // of a multipart form
	list     []payload.Field
}

// find returns the first field of a name, in which one * stands for any text.
func (l *fieldList) find(name string) (payload.Field, bool) {
	before, after, wild := strings.Cut(name, "*")
	for _, f := range l.list {
		if f.Name == name || wild && strings.HasPrefix(f.Name, before) && strings.HasSuffix(f.Name[len(before):], after) {
			return f, true
		}
	}
	return payload.Field{}, false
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
	switch {
	case kind == inQuery:
		l.parseEncoded(m.req.RawQuery())
	case m.isJSON():
	case payload.IsMultipart(m.req.Headers):
		l.parseMultipart(m.req.Headers, m.text())
	default:
		l.parseEncoded(m.text())
	}
	return l
}

func (l *fieldList) parseEncoded(text string) {
	for f := range payload.Form(bytesOf(text)) {
		if l.partial = len(l.list) == maxFields; l.partial {
			return
		}
		l.list = append(l.list, f)
	}
}

func (l *fieldList) parseMultipart(headers capture.Headers, text string) {
	_, params, _ := mime.ParseMediaType(headers.Get("Content-Type"))
	parts, err := payload.Multipart(headers, bytesOf(text))
	l.boundary, l.partial = params["boundary"], err != nil
	l.list = mapped(parts, func(p payload.Part) payload.Field {
		return payload.Field{Name: p.Name, Value: textOf(p.Body), Start: p.Start, End: p.End}
	})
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
		if f.Name != m.signatureName {
			pairs = append(pairs, pair{f.Name, f.Value})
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
