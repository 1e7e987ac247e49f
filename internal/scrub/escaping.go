package scrub

import (
	"bytes"
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escaping is the bytes that start an escape in some kind of text.
type escaping string

const (
	inJSON     escaping = `\`
	inForm     escaping = `%+`
	inURL      escaping = `%`
	inMarkup   escaping = `&`
	inAnything escaping = `\%&`
)

// next returns the offset of the first byte that may start an escape, or len(raw).
func (e escaping) next(raw []byte) int {
	// Looking a little way at a time keeps a text with many escapes of one kind linear.
	for from := 0; from < len(raw); from += 256 {
		window, found := raw[from:min(from+256, len(raw))], false
		for i := range len(e) {
			if at := bytes.IndexByte(window, e[i]); at >= 0 {
				window, found = window[:at], true
			}
		}
		if found {
			return from + len(window)
		}
	}
	return len(raw)
}

// unescape appends what the escape at the start of raw stands for, and returns
// its length. What is no escape stands for itself.
func unescape(out, raw []byte) ([]byte, int) {
	switch {
	case raw[0] == '+':
		return append(out, ' '), 1
	case raw[0] == '%':
		if c, ok := hexAt(raw, 1, 2); ok {
			return append(out, byte(c)), 3
		}
	case raw[0] == '&':
		if end := bytes.IndexByte(raw[:min(len(raw), 10)], ';'); end > 1 {
			if text := html.UnescapeString(string(raw[:end+1])); utf8.RuneCountInString(text) == 1 {
				return append(out, text...), end + 1
			}
		}
	case bytes.HasPrefix(raw, []byte(`\u`)):
		r, ok := hexAt(raw, 2, 4)
		if low, paired := hexAt(raw, 8, 4); utf16.IsSurrogate(r) && paired && raw[6] == '\\' && low&0xfc00 == 0xdc00 {
			return utf8.AppendRune(out, utf16.DecodeRune(r, low)), 12
		}
		if ok {
			return utf8.AppendRune(out, r), 6
		}
	case len(raw) > 1:
		if i := strings.IndexByte(`"\/bfnrt`, raw[1]); i >= 0 {
			return append(out, "\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	return append(out, raw[0]), 1
}

func hexAt(b []byte, at, digits int) (rune, bool) {
	if at+digits > len(b) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[at:at+digits]), 16, 16)
	return rune(n), err == nil
}

// decode returns raw itself when it has no escape.
func (e escaping) decode(raw []byte) []byte {
	at := e.next(raw)
	if at == len(raw) {
		return raw
	}
	text := append(make([]byte, 0, len(raw)), raw[:at]...)
	for raw = raw[at:]; len(raw) > 0; raw = raw[at:] {
		text, at = unescape(text, raw)
		raw = raw[at:]
		at = e.next(raw)
		text = append(text, raw[:at]...)
	}
	return text
}

// lift turns edits of decode(raw) into edits of raw, whose replacements are
// escaped as what they replace was.
func (e escaping) lift(raw []byte, edits []edit) []edit {
	if len(edits) == 0 || e.next(raw) == len(raw) {
		return edits
	}
	var scratch []byte
	at, decoded := 0, 0
	reach := func(offset int) int {
		for decoded < offset && at < len(raw) {
			size, length := 1, 1
			if strings.IndexByte(string(e), raw[at]) >= 0 {
				scratch, size = unescape(scratch[:0], raw[at:])
				length = len(scratch)
			}
			at, decoded = at+size, decoded+length
		}
		return at
	}
	edits = settle(edits)
	for i, old := range edits {
		start, end := reach(old.start), reach(old.end)
		edits[i] = edit{start, end, old.with}
		if lead := e.next(raw[start:end]); start+lead < end {
			edits[i].with = escapeLike(raw[start+lead], old.with)
		}
	}
	return edits
}

// escapeLike escapes what is not plain ASCII in the style that lead starts.
func escapeLike(lead byte, text string) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case r < utf8.RuneSelf && (isAlphanumeric(byte(r)) || r == '.' || r == '-' || lead == '&' || lead == '\\' && r != '\\'):
			b.WriteRune(r)
		case r == '\\' && lead == '\\':
			b.WriteString(`\\`)
		case lead == '\\':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		case lead == '&':
			fmt.Fprintf(&b, "&#%d;", r)
		default:
			_, size := utf8.DecodeRuneInString(text[i:])
			for _, c := range []byte(text[i : i+size]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		}
	}
	return b.String()
}

func isDigit(c byte) bool        { return c-'0' < 10 }
func isLetter(c byte) bool       { return (c|0x20)-'a' < 26 }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }
