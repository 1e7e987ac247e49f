package scrub

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// minSecret is the length of the shortest secret that can be told from ordinary text.
	minSecret = 4
	// minAnywhere is the length from which a secret counts even inside a longer word.
	minAnywhere = 8
	// keyPrefixes start the keys of well-known services.
	keyPrefixes = "whsec_ sk_live_ sk_test_ rk_live_ rk_test_ xoxb- xoxp- xapp- ghp_ gho_ ghs_ github_pat_ glpat- shpat_ shpss_ pdl_ntfset_"
)

// A Print is enough to recognise one spelling of a secret in a text, and not
// enough to recover it. Kept in place of the secret, it lets an export drop
// one that is no longer in the environment or the keyring.
type Print struct {
	Length int
	Hint   uint16 // a hash of the first four bytes
	Sum    [sha256.Size]byte
}

func hintOf(b []byte) uint16 { return uint16(binary.LittleEndian.Uint32(b) * 0x9e3779b1 >> 16) }

func printOf(text string) Print {
	return Print{len(text), hintOf([]byte(text)), sha256.Sum256([]byte(text))}
}

// Prints returns the prints of a secret as it is and as it may be written:
// escaped, in hex, in UTF-16, or anywhere inside Base64.
func Prints(secret string) []Print {
	secret = strings.TrimSpace(secret)
	parts := []string{secret}
	if _, password, ok := strings.Cut(secret, ":"); ok && len(password) >= minAnywhere {
		parts = append(parts, password)
	}
	if key, ok := strings.CutPrefix(secret, "whsec_"); ok && len(key) >= 2*minAnywhere {
		parts = append(parts, key)
	}
	var prints []Print
	for _, part := range parts {
		for _, form := range spellings(part) {
			if len(part) >= minSecret && !slices.Contains(prints, printOf(form)) {
				prints = append(prints, printOf(form))
			}
		}
	}
	return prints
}

func spellings(secret string) []string {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(secret)
	inHex := hex.EncodeToString([]byte(secret))
	forms := []string{
		secret, url.QueryEscape(secret), html.EscapeString(secret), quoted, strings.ReplaceAll(quoted, "/", `\/`),
		inHex, strings.ToUpper(inHex), base64.RawStdEncoding.EncodeToString([]byte(secret)),
	}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		var wide []byte
		for _, unit := range utf16.Encode([]rune(secret)) {
			wide = order.AppendUint16(wide, unit)
		}
		if len(wide) >= minSecret {
			forms = append(forms, string(wide))
		}
	}
	for _, code := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			// The characters at each end also depend on the neighbouring bytes.
			text := code.EncodeToString(append(make([]byte, before), secret...))
			if from, to := (before*8+5)/6, (before+len(secret))*8/6; to-from >= minAnywhere {
				forms = append(forms, text[from:to])
			}
		}
	}
	return forms
}

// A sought is a print with what a match of it means.
type sought struct {
	Print
	text     string // when it is known, and stands in for Sum
	kind     Kind
	isPrefix bool // the secret is this and the token that follows
	mayBeID  bool // it could as well be an identifier, so a request's body keeps it
}

func known(text string, kind Kind, mayBeID bool) sought {
	return sought{Length: len(text), Hint: hintOf([]byte(text[:minSecret])), text: text, kind: kind, mayBeID: mayBeID}
}

func (s *sought) is(b []byte) bool {
	if s.text == "" {
		return sha256.Sum256(b) == s.Sum
	}
	return b[len(b)-1] == s.text[len(b)-1] && string(b) == s.text
}

// maxCandidates bounds the work at one offset, where captured values share their first bytes.
const maxCandidates = 64

// A printSet finds any number of prints in one pass.
type printSet struct {
	hints  [1 << 16 / 64]uint64
	byHint map[uint16][]sought
}

func (p *printSet) add(s sought) {
	if p.byHint == nil {
		p.byHint = map[uint16][]sought{}
	}
	others := p.byHint[s.Hint]
	if s.Length >= minSecret && (len(others) < maxCandidates || s.kind == Secret) && !slices.Contains(others, s) {
		p.hints[s.Hint/64] |= 1 << (s.Hint % 64)
		p.byHint[s.Hint] = append(others, s)
	}
}

func (p *printSet) reset() {
	if len(p.byHint) > 0 {
		*p = printSet{}
	}
}

func (p *printSet) find(text []byte, found func(start, end int, s *sought)) {
	if len(p.byHint) == 0 {
		return
	}
	for at := 0; at+minSecret <= len(text); at++ {
		hint := hintOf(text[at:])
		if p.hints[hint/64]&(1<<(hint%64)) == 0 {
			continue
		}
		candidates, longest := p.byHint[hint], at+1
		for i := range candidates {
			if end := candidates[i].matchAt(text, at); end > 0 {
				found(at, end, &candidates[i])
				longest = max(longest, end)
			}
		}
		// Another may start in the last bytes of a match, but not so many that a long run costs its square.
		at = max(at, longest-2*minAnywhere)
	}
}

// matchAt returns where a match that starts at an offset ends, or 0.
func (s *sought) matchAt(text []byte, at int) int {
	end := at + s.Length
	if end > len(text) || !s.is(text[at:end]) {
		return 0
	}
	before, _ := utf8.DecodeLastRune(text[:at])
	after, _ := utf8.DecodeRune(text[end:])
	switch {
	case s.isPrefix:
		if isWord(before) {
			return 0
		}
		length := span(text[end:], "_-+/=")
		if length < 2*minAnywhere {
			return 0
		}
		return end + length
	case (s.Length < minAnywhere || s.kind.Personal()) && (isWord(before) || isWord(after)):
		return 0
	}
	return end
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// span returns how many bytes at the start of text are ASCII letters, digits or among others.
func span(text []byte, others string) int {
	for i, c := range text {
		if !isAlphanumeric(c) && strings.IndexByte(others, c) < 0 {
			return i
		}
	}
	return len(text)
}
