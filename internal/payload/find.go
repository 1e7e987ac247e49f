package payload

import (
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// MaxMatches is the most matches that Find returns.
const MaxMatches = 10000

// maxNeedle bounds the work that Find does at each position.
const maxNeedle = 200

// Find returns where text occurs in a body, in order and without overlaps. It
// ignores case, and sees through JSON's \uXXXX and \/ escapes. Only the first
// 200 characters of text count.
func Find(body []byte, text string) []Range {
	needle := []rune(text)
	if needle = needle[:min(len(needle), maxNeedle)]; len(needle) == 0 {
		return nil
	}
	for i, r := range needle {
		needle[i] = unicode.ToLower(r)
	}
	var starts [256]bool
	starts['\\'] = true
	starts[string(needle[0])[0]] = true
	starts[string(unicode.ToUpper(needle[0]))[0]] = true
	var matches []Range
	for at := 0; at < len(body) && len(matches) < MaxMatches; at++ {
		if !starts[body[at]] {
			continue
		}
		if size := matchLength(body[at:], needle); size > 0 {
			matches = append(matches, Range{at, at + size})
			at += size - 1
		}
	}
	return matches
}

func matchLength(b []byte, needle []rune) int {
	at := 0
	for _, want := range needle {
		r, size := utf8.DecodeRune(b[at:])
		if r == '\\' && want != '\\' {
			r, size = escapedRune(b[at:])
		}
		if size == 0 || unicode.ToLower(r) != want {
			return 0
		}
		at += size
	}
	return at
}

// escapedRune reads \/, \uXXXX or a surrogate pair. The size is 0 for anything else.
func escapedRune(b []byte) (r rune, size int) {
	if hasPrefix(b, 0, `\/`) {
		return '/', 2
	}
	r, ok := codeUnit(b)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(b[6:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, 12
		}
	}
	return r, 6
}

func codeUnit(b []byte) (rune, bool) {
	if len(b) < 6 || !hasPrefix(b, 0, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}

// isCommonLetter reports whether r is Latin or Cyrillic, which every monospace
// font draws one column wide.
func isCommonLetter(r rune) bool {
	return r >= 0xc0 && r < 0x180 || r >= 0x400 && r < 0x460
}

func onGrid(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return r < utf8.RuneSelf || isCommonLetter(r)
}

func runeColumns(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
