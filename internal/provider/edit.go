package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// Set returns the request with one value changed and every other byte as it was.
//
// In a JSON body the path is dotted (data.object.amount, items.0.id), and missing
// members are added. A string stays a string, so amount.value=2.00 is "2.00";
// elsewhere a value that is JSON goes in as JSON. A value in double quotes, null,
// an object or an array replaces a string too. In a form, or in the query of a
// request with no body, the path is the field's name. A path that starts with
// header: or query: sets that header or parameter.
func Set(req capture.Request, path, value string) (capture.Request, error) {
	m := newMessage(&req, "", nil)
	if err := m.setPath(path, value); err != nil {
		return req, fmt.Errorf("set %s: %w", path, err)
	}
	return m.req, nil
}

func (m *message) setPath(path, value string) error {
	if strings.HasPrefix(path, inHeader+":") || strings.HasPrefix(path, inQuery+":") {
		var r ref
		if err := r.UnmarshalText([]byte(path)); err != nil {
			return err
		}
		return m.set(r, value)
	}
	if path == "" {
		return errors.New("the path is empty")
	}
	if m.text(); m.content.err != nil {
		return m.content.err
	}
	r := m.resolve(ref{inField, path})
	if r.kind == inForm && !m.isForm() {
		return errors.New("the body is neither JSON nor a form")
	}
	if r.kind != inJSON {
		return m.set(r, value)
	}
	if !json.Valid(bytesOf(m.root().Raw)) {
		return errors.New("the body is not valid JSON")
	}
	path = plainPath(path)
	structured := value == "null" || strings.IndexAny(value, `"{[`) == 0
	if !json.Valid([]byte(value)) || m.json(path).Type == gjson.String && !structured {
		value = quoteJSON(value)
	}
	return m.setJSON(path, value)
}

func (m *message) isForm() bool {
	headers := m.req.Headers
	return payload.IsForm(headers) || payload.IsMultipart(headers) || !headers.Has("Content-Type") && strings.Contains(m.text(), "=")
}

// steps splits a path at the dots that no backslash escapes.
func steps(path string) []string {
	return mapped(strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), "."), func(step string) string {
		return strings.ReplaceAll(step, "\x00", ".")
	})
}

// plainPath makes a user's path mean only what it says to gjson, and reads a[0] as a.0.
func plainPath(path string) string {
	path = strings.TrimPrefix(strings.NewReplacer("[", ".", "]", "").Replace(path), ".")
	return strings.Join(mapped(steps(path), gjson.Escape), ".")
}

// set writes a value at a place. In JSON a number or boolean keeps its type if it can.
func (m *message) set(r ref, value string) error {
	switch r = m.resolve(r); r.kind {
	case inHeader:
		if strings.ContainsAny(value, "\r\n\x00") {
			return fmt.Errorf("the %s cannot hold a line break", r.words())
		}
		m.req.Headers = m.req.Headers.With(r.first().name, value)
	case inJSON:
		old := m.json(r.name).Type
		if old == gjson.String || old == gjson.Null || !json.Valid([]byte(value)) {
			value = quoteJSON(value)
		}
		return m.setJSON(r.name, value)
	case inQuery:
		m.setQuery(m.fields(inQuery).with(m.req.RawQuery(), r.name, value))
		if base, query, _ := strings.Cut(m.url, "?"); m.url != "" {
			var l fieldList
			l.parseEncoded(query)
			m.url = base + "?" + l.with(query, r.name, value)
		}
	case inForm:
		if m.isJSON() {
			return fmt.Errorf("the %s belongs in a form, and this body is JSON", r.words())
		}
		m.setText(m.fields(inForm).with(m.text(), r.name, value))
	}
	return nil
}

// with returns text, which l was parsed from, with one field set.
func (l *fieldList) with(text, name, value string) string {
	f, found := l.find(name)
	if l.boundary != "" {
		if found {
			return text[:f.Start] + value + text[f.End:]
		}
		at := max(0, strings.LastIndex(text, "--"+l.boundary+"--"))
		return fmt.Sprintf("%s--%s\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n%s", text[:at], l.boundary, name, value, text[at:])
	}
	value = url.QueryEscape(value)
	switch {
	case found && !strings.HasSuffix(text[:f.Start], "="):
		return text[:f.Start] + "=" + value + text[f.End:]
	case found:
		return text[:f.Start] + value + text[f.End:]
	case text != "":
		text += "&"
	}
	return text + url.QueryEscape(name) + "=" + value
}

// without returns text, which l was parsed from, with one field taken out.
func (l *fieldList) without(text, name string) string {
	f, found := l.find(name)
	if !found {
		return text
	}
	if l.boundary != "" {
		return text[:strings.LastIndex(text[:f.Start], "--"+l.boundary)] + strings.TrimLeft(text[f.End:], "\r\n")
	}
	if from := strings.LastIndexByte(text[:f.Start], '&'); from >= 0 {
		return text[:from] + text[f.End:]
	}
	return strings.TrimPrefix(text[f.End:], "&")
}

// setJSON splices raw in, adding what the path lacks to the deepest parent that exists.
func (m *message) setJSON(path, raw string) error {
	if !m.isJSON() {
		return fmt.Errorf("%s belongs in a JSON body, and this body is not JSON", path)
	}
	text := m.text()
	if old := m.json(path); old.Exists() && old.Index > 0 {
		m.setText(text[:old.Index] + raw + text[old.Index+len(old.Raw):])
		return nil
	}
	parent, missing := m.root(), steps(path)
	for len(missing) > 1 {
		child := parent.Get(strings.ReplaceAll(missing[0], ".", `\.`))
		if !child.Exists() {
			break
		}
		parent, missing = child, missing[1:]
	}
	for i := len(missing) - 1; i > 0; i-- {
		if missing[i] == "0" {
			raw = "[" + raw + "]"
		} else {
			raw = "{" + memberText(missing[i], raw) + "}"
		}
	}
	return m.insert(parent, missing[0], raw)
}

func memberText(step, raw string) string {
	return quoteJSON(strings.ReplaceAll(step, `\`, "")) + ":" + raw
}

func (m *message) insert(parent gjson.Result, step, raw string) error {
	text, whole := m.text(), strings.TrimRight(parent.Raw, " \t\r\n")
	switch {
	case parent.Type == gjson.Null:
		m.setText(text[:parent.Index] + "{" + memberText(step, raw) + "}" + text[parent.Index+len(whole):])
		return nil
	case parent.IsObject() && strings.HasSuffix(whole, "}"):
		raw = memberText(step, raw)
	case parent.IsArray() && strings.HasSuffix(whole, "]"):
		if length := parent.Get("#").Raw; step != length {
			return fmt.Errorf("%s is not a place in a list of %s", step, length)
		}
	default:
		return fmt.Errorf("%s cannot be added: what would hold it is not an object", step)
	}
	filled := strings.TrimRight(whole[:len(whole)-1], " \t\r\n")
	if len(filled) > 1 {
		raw = "," + raw
	}
	at := parent.Index + len(filled)
	m.setText(text[:at] + raw + text[at:])
	return nil
}

// remove takes a place out of the request, if it is there.
func (m *message) remove(r ref) {
	switch r = m.resolve(r); r.kind {
	case inHeader:
		m.req.Headers = slices.DeleteFunc(slices.Clone(m.req.Headers), func(h capture.Header) bool { return r.namesHeader(h.Name) })
	case inJSON:
		if !m.json(r.name).Exists() {
			return
		}
		if text, err := sjson.Delete(m.text(), r.name); err == nil {
			m.setText(text)
		}
	case inQuery:
		if _, found := m.get(r); found {
			m.setQuery(m.fields(inQuery).without(m.req.RawQuery(), r.name))
		}
	case inForm:
		if _, found := m.get(r); found {
			m.setText(m.fields(inForm).without(m.text(), r.name))
		}
	}
}

func (r ref) namesHeader(name string) bool {
	if stem, ok := strings.CutSuffix(r.name, numbered); ok {
		return hasPrefixFold(name, stem) && only(name[len(stem):], digits)
	}
	return len(name) == len(r.name) && strings.EqualFold(name, r.name)
}

func (m *message) setQuery(query string) {
	m.req.Target = m.req.Path()
	if query != "" {
		m.req.Target += "?" + query
	}
	m.query = fieldList{}
}

// setText replaces the body, compressing it again if it came compressed.
func (m *message) setText(text string) {
	if text == m.text() {
		return
	}
	m.req.Body = []byte(text)
	if m.compressed() {
		m.req.Body, _ = payload.Encode(m.req.Headers, m.req.Body) // it knows every coding that Decode does
	}
	m.content.text, m.form = text, fieldList{}
	if m.req.Headers.Has("Content-Length") {
		m.req.Headers = m.req.Headers.With("Content-Length", strconv.Itoa(len(m.req.Body)))
	}
}

// items lists the elements that a path such as list.#.item selects. It finds
// none if a name on the way is repeated or an element lacks its item.
func (m *message) items(path string) []gjson.Result {
	listPath, inner, _ := strings.Cut(path, "#")
	listPath, inner = strings.TrimSuffix(listPath, "."), strings.TrimPrefix(inner, ".")
	node := m.root()
	if listPath != "" {
		if repeatsPath(node, listPath) {
			return nil
		}
		node = node.Get(listPath)
	}
	var items []gjson.Result
	if !node.IsArray() {
		return nil
	}
	node.ForEach(func(_, item gjson.Result) bool {
		sound := len(items) < maxFields
		if inner != "" {
			sound = sound && !repeatsPath(item, inner)
			item = item.Get(inner)
		}
		if items = append(items, item); !sound || !item.IsObject() {
			items = nil
		}
		return items != nil
	})
	return items
}

// item is a message whose body is one element of m's.
func (m *message) item(element gjson.Result) *message {
	req := m.req
	req.Body, req.Headers = bytesOf(element.Raw), req.Headers.Without("Content-Length")
	return newMessage(&req, m.url, m.params)
}

// editEach applies an edit to every element that path selects, or to m itself if path is empty.
func (m *message) editEach(path string, edit func(*message) error) error {
	if path == "" {
		return edit(m)
	}
	items := m.items(path)
	if len(items) == 0 {
		return fmt.Errorf("the body has nothing at %s", path)
	}
	var b strings.Builder
	text, copied := m.text(), 0
	for _, element := range items {
		item := m.item(element)
		if err := edit(item); err != nil {
			return err
		}
		b.WriteString(text[copied:element.Index])
		b.WriteString(item.text())
		copied = element.Index + len(element.Raw)
	}
	b.WriteString(text[copied:])
	m.setText(b.String())
	return nil
}
