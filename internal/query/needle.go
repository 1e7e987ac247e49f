package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A needle finds a text whatever its case and however each character is
// escaped, without decoding or copying what it searches. It scans for the
// text's rarest character with IndexByte and checks outwards from each hit.
type needle struct {
	letters []letter
	anchor  int      // index of the rarest letter
	ends    []byte   // the last byte of each of its unescaped spellings
	escapes []escape // its other spellings
}

// A letter is every way to write one character, in ASCII lower case.
type letter struct {
	spellings   []string
	first, last [256]bool
}

// An escape is the spellings that start with one byte.
type escape struct {
	lead      byte
	spellings []string
}

// byFrequency lists characters from the most common in webhook bodies to the least.
const byFrequency = `\%" e:t,aisnro0_lcd1u/p2mh.3-45g6b789f{}yvkwxjqzоеаинтсрвлкмдпуяыьгзбчйхжшюцщэфъё`

func newNeedle(text string) *needle {
	n := &needle{}
	rarest := -1
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		plain, escaped := []string{text[:size]}, []string(nil)
		if r != utf8.RuneError || size > 1 {
			plain, escaped = spell(r)
		}
		text = text[size:]

		rarity := strings.IndexRune(byFrequency, unicode.ToLower(r))
		if rarity < 0 {
			rarity = len(byFrequency)
		}
		if rarity > rarest {
			rarest = rarity
			n.setAnchor(len(n.letters), plain, escaped)
		}
		n.letters = append(n.letters, newLetter(slices.Concat(plain, escaped)))
	}
	return n
}

func (n *needle) setAnchor(index int, plain, escaped []string) {
	n.anchor, n.ends, n.escapes = index, nil, nil
	for _, s := range plain {
		n.ends = append(n.ends, s[len(s)-1])
	}
	for _, s := range escaped {
		i := slices.IndexFunc(n.escapes, func(e escape) bool { return e.lead == s[0] })
		if i < 0 {
			i, n.escapes = len(n.escapes), append(n.escapes, escape{lead: s[0]})
		}
		n.escapes[i].spellings = append(n.escapes[i].spellings, s)
	}
}

func newLetter(spellings []string) letter {
	var l letter
	for _, s := range spellings {
		if s = lowerASCII(s); !slices.Contains(l.spellings, s) {
			l.spellings = append(l.spellings, s)
		}
	}
	for c := range 256 {
		for _, s := range l.spellings {
			l.first[c] = l.first[c] || fold(byte(c)) == s[0]
			l.last[c] = l.last[c] || fold(byte(c)) == s[len(s)-1]
		}
	}
	return l
}

// spell lists a character in each case: as it is, and as a form, JSON, JSON
// inside JSON and JSON inside a form would escape it.
func spell(r rune) (plain, escaped []string) {
	for c := unicode.SimpleFold(r); ; c = unicode.SimpleFold(c) {
		// The Kelvin sign and the like would cost every search for k or s a pass.
		if r >= utf8.RuneSelf || c < utf8.RuneSelf {
			plain = append(plain, string(c))
			escaped = append(escaped, percent(string(c)))
			for _, slash := range []string{`\`, `\\`, `%5c`} {
				spelling := ""
				for _, unit := range utf16.AppendRune(nil, c) {
					spelling += fmt.Sprintf("%su%04x", slash, unit)
				}
				escaped = append(escaped, spelling)
			}
		}
		if c == r {
			break
		}
	}
	if i := strings.IndexRune("\"\\/\b\f\n\r\t", r); i >= 0 {
		short := `"\/bfnrt`[i : i+1]
		escaped = append(escaped, `\`+short, `\\`+short, `\\\`+short, `%5c`+short, `%5c`+percent(short))
	}
	if r == ' ' {
		plain = append(plain, "+")
	}
	return plain, escaped
}

func percent(s string) string {
	var b strings.Builder
	for i := range len(s) {
		fmt.Fprintf(&b, "%%%02x", s[i])
	}
	return b.String()
}

func (n *needle) in(text string) bool {
	if len(text) < len(n.letters) {
		return false
	}
	for _, last := range n.ends {
		for at := 0; ; {
			i := strings.IndexByte(text[at:], last)
			if i < 0 {
				break
			}
			if at += i + 1; n.around(text, at, n.anchor+1) {
				return true
			}
		}
	}
	for _, e := range n.escapes {
		if n.inEscaped(text, e) {
			return true
		}
	}
	return false
}

func (n *needle) inEscaped(text string, e escape) bool {
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], e.lead)
		if i < 0 {
			return false
		}
		at += i
		for _, s := range e.spellings {
			end := at + len(s)
			if end <= len(text) && fold(text[end-1]) == s[len(s)-1] && sameFolded(text[at:end], s) && n.around(text, end, n.anchor+1) {
				return true
			}
		}
	}
}

// around reports whether the needle's first k letters end at text[at] and the rest start there.
func (n *needle) around(text string, at, k int) bool {
	if k < len(n.letters) && (at == len(text) || !n.letters[k].first[text[at]]) {
		return false
	}
	// Only runs of \ and % can be read in several ways; the budget keeps those linear.
	budget := 16 * len(n.letters)
	return starts(text[at:], n.letters[k:], &budget) && ends(text[:at], n.letters[:k], &budget)
}

func starts(text string, letters []letter, budget *int) bool {
	if len(letters) == 0 {
		return true
	}
	if *budget--; *budget < 0 || text == "" || !letters[0].first[text[0]] {
		return false
	}
	for _, s := range letters[0].spellings {
		if len(s) <= len(text) && sameFolded(text[:len(s)], s) && starts(text[len(s):], letters[1:], budget) {
			return true
		}
	}
	return false
}

func ends(text string, letters []letter, budget *int) bool {
	last := len(letters) - 1
	if last < 0 {
		return true
	}
	if *budget--; *budget < 0 || text == "" || !letters[last].last[text[len(text)-1]] {
		return false
	}
	for _, s := range letters[last].spellings {
		if cut := len(text) - len(s); cut >= 0 && sameFolded(text[cut:], s) && ends(text[:cut], letters[:last], budget) {
			return true
		}
	}
	return false
}

// sameFolded compares text with a spelling of the same length.
func sameFolded(text, spelling string) bool {
	for i := len(spelling) - 1; i >= 0; i-- {
		if fold(text[i]) != spelling[i] {
			return false
		}
	}
	return true
}
