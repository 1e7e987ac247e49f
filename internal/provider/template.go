package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A template is text with placeholders such as {body} or {json:id|lower}. A
// brace that no lower-case letter follows is literal, so JSON needs no escapes.
type template struct {
	text  string
	parts []part
}

// A part is a literal, or a ref with its filters.
type part struct {
	literal string
	ref     ref
	filters []filter
}

type filter struct{ name, argument string }

func (t *template) UnmarshalText(text []byte) error {
	*t = template{text: string(text)}
	rest, from := t.text, 0
	for {
		open := strings.IndexByte(rest[from:], '{')
		if open < 0 || from+open+1 == len(rest) {
			break
		}
		open += from
		if next := rest[open+1]; next < 'a' || next > 'z' {
			from = open + 1
			continue
		}
		inside, after, closed := strings.Cut(rest[open+1:], "}")
		if !closed {
			return fmt.Errorf("%q has a { without its }", text)
		}
		placeholder, err := parsePlaceholder(inside)
		if err != nil {
			return err
		}
		if open > 0 {
			t.parts = append(t.parts, part{literal: rest[:open]})
		}
		t.parts = append(t.parts, placeholder)
		rest, from = after, 0
	}
	if rest != "" {
		t.parts = append(t.parts, part{literal: rest})
	}
	return nil
}

func parsePlaceholder(text string) (p part, err error) {
	steps := strings.Split(text, "|")
	for _, step := range steps[1:] {
		name, argument, _ := strings.Cut(step, ":")
		switch name {
		case "sha256", "crc32", "lower", "quote", "unescape", "as", "hmac", "hmac64":
			p.filters = append(p.filters, filter{name, argument})
		default:
			return p, fmt.Errorf("{%s}: unknown filter %q", text, name)
		}
	}
	return p, p.ref.UnmarshalText([]byte(steps[0]))
}

// refTemplate is a template of one ref.
func refTemplate(r ref) template {
	return template{text: "{" + r.String() + "}", parts: []part{{ref: r}}}
}

func (p *part) has(names ...string) bool {
	return slices.ContainsFunc(p.filters, func(f filter) bool { return slices.Contains(names, f.name) })
}

func (p *part) keyed() bool { return p.has("hmac", "hmac64") }

// optional reports whether the part may be absent without spoiling its template.
func (p *part) optional() bool { return !p.ref.given() || p.has("as") }

func (p *part) render(m *message) string {
	if !p.ref.given() {
		return p.literal
	}
	value, present := m.get(p.ref)
	if !present {
		return ""
	}
	for _, f := range p.filters {
		value = f.apply(value, m.secret)
	}
	return value
}

func (f filter) apply(value, secret string) string {
	switch f.name {
	case "sha256":
		return sha256Hex(value)
	case "crc32":
		return strconv.FormatUint(uint64(crc32.ChecksumIEEE(bytesOf(value))), 10)
	case "lower":
		return strings.ToLower(value)
	case "quote":
		return quoteJSON(value)
	case "as":
		return strings.Replace(f.argument, "%", value, 1)
	case "unescape":
		if f.argument == "" {
			return unescape(value)
		}
		for _, c := range f.argument {
			value = strings.ReplaceAll(value, fmt.Sprintf("%%%02X", c), string(c))
		}
		return value
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(value))
	if f.name == "hmac64" {
		return base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// pieces renders the template without joining it, so that a body is not copied.
func (t *template) pieces(m *message) []string {
	out := make([]string, len(t.parts))
	for i := range t.parts {
		out[i] = t.parts[i].render(m)
	}
	return out
}

func (t *template) render(m *message) string {
	if len(t.parts) == 1 {
		return t.parts[0].render(m)
	}
	return strings.Join(t.pieces(m), "")
}

// complete renders the template if every part that it needs is there as a plain value.
func (t *template) complete(m *message) (string, bool) {
	var out string
	for i := range t.parts {
		piece := t.parts[i].render(m)
		if p := &t.parts[i]; p.ref.kind == inJSON && strings.ContainsAny(piece[:min(len(piece), 1)], "{[") && m.json(p.ref.name).Type == gjson.JSON {
			piece = ""
		}
		if piece == "" && !t.parts[i].optional() {
			return "", false
		}
		out += piece
	}
	return out, out != ""
}

// uses reports whether the template has a ref of one of these kinds.
func (t *template) uses(kinds ...string) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return slices.Contains(kinds, p.ref.kind) })
}

// places lists the headers and fields that the template reads.
func (t *template) places() []ref {
	var refs []ref
	for _, p := range t.parts {
		if p.ref.isPlace() {
			refs = append(refs, p.ref)
		}
	}
	return refs
}

func sha256Hex(s string) string {
	sum := sha256.Sum256(bytesOf(s))
	return hex.EncodeToString(sum[:])
}

func quoteJSON(s string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// unescape decodes form text. Like the servers that receive it, it keeps a bad escape as it is.
func unescape(s string) string {
	if decoded, err := url.QueryUnescape(s); err == nil {
		return decoded
	}
	return s
}
