package scrub

import (
	"bytes"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// personal replaces a whole value whose key says what it is. It reports false
// if the value is not of that kind after all.
func (s *Scrubber) personal(at place, f field, value []byte) ([]edit, bool) {
	switch f.kind {
	case "", Email: // an address is known by its look
		return nil, false
	case Phone:
		if digits := countDigits(value); digits < 6 || digits < len(value)/2 {
			return nil, false
		}
	case IP:
		if _, err := netip.ParseAddr(string(value)); err != nil {
			return nil, false
		}
	case Name, Address, Requested:
		if start, end := emailAround(value, bytes.IndexByte(value, '@')); end-start == len(value) && end > 0 {
			if f.kind != Requested {
				return nil, false
			}
			return s.pseudonyms.edits(Email, value, 0), s.found(at, Requested)
		}
	}
	isText := utf8.Valid(value)
	if isText && !bytes.ContainsFunc(value, isWord) || string(value) == Placeholder {
		return nil, false
	}
	if !s.found(at, f.kind) {
		return nil, true
	}
	s.learnPersonal(f.kind, value)
	if !isText { // in any one-byte encoding, this keeps letters letters
		text, _ := charmap.Windows1251.NewDecoder().Bytes(value)
		other, _ := encoding.ReplaceUnsupported(charmap.Windows1251.NewEncoder()).String(s.pseudonyms.of(f.kind, string(text)))
		return []edit{{0, len(value), other}}, true
	}
	if text, ok := s.pseudonyms.calendar(f, string(value)); ok {
		return []edit{{0, len(value), text}}, true
	}
	return s.pseudonyms.edits(f.kind, value, 0), true
}

// found notes personal data and reports whether it is to be replaced.
func (s *Scrubber) found(at place, kind Kind) bool {
	replace := s.options.Redact || kind == Requested
	s.tally.found(kind, at.String(), replace)
	return replace
}

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if isDigit(c) {
			n++
		}
	}
	return n
}

// patterns finds personal data by its look: e-mail addresses, phone numbers
// with a country code, home folders and, if asked, card numbers.
func (s *Scrubber) patterns(at place, text []byte, cards bool) (edits []edit) {
	for i, done := 0, 0; i < len(text); i++ {
		var kind Kind
		start, end := i, i
		switch c := text[i]; {
		case c == '@':
			kind = Email
			start, end = emailAround(text[done:], i-done)
			start, end = start+done, end+done
		case i > 0 && isAlphanumeric(text[i-1]) && c != '/' && c != '\\':
			continue
		case c == '+' && i+1 < len(text) && text[i+1]-'1' < 9:
			kind, end = Phone, i+1+digitRun(text[i+1:], " -()", 10, 15)
			if end == i+1 {
				continue
			}
		case c == '*' && i > 0 && strings.IndexByte(" *", text[i-1]) >= 0 && digitRun(text[i+1:], "", 4, 4) > 0: // Bank card *4444
			kind, start, end = Card, i+1, i+5
		case c == '/' || c == '\\':
			kind = HomeDir
			start, end = homeFolder(text, i)
		case cards && c-'2' < 4 && (i == 0 || !strings.ContainsRune("_-./", rune(text[i-1]))):
			if kind, end = Card, i+digitRun(text[i:], " -", 15, 16); !isCardNumber(text[i:end]) {
				continue
			}
		}
		if end > start {
			if s.found(at, kind) {
				edits = s.draft.gather(text, edits, s.pseudonyms.edits(kind, text[start:end], start))
			}
			i, done = end-1, end
		}
	}
	return edits
}

// emailAround returns the address whose @ is at an offset, or an empty range.
func emailAround(text []byte, at int) (start, end int) {
	if at < 1 {
		return 0, 0
	}
	for start = at; start > 0 && at-start < 256; {
		r, size := utf8.DecodeLastRune(text[:start])
		if !isWord(r) && !strings.ContainsRune("._+-", r) && (r != '\'' || start < 2 || !isLetter(text[start-2])) {
			break
		}
		start -= size
	}
	for end = at + 1; end < len(text) && end-at < 256; {
		r, size := utf8.DecodeRune(text[end:])
		if !isWord(r) && r != '.' && r != '-' {
			break
		}
		end += size
	}
	domain := bytes.TrimRight(text[at+1:end], ".-")
	end = at + 1 + len(domain)
	dot := bytes.LastIndexByte(domain, '.')
	top := domain[dot+1:]
	isRemote := string(text[start:at]) == "git" || bytes.HasSuffix(text[:start], []byte("://"))
	if start == at || dot < 1 || len(top) < 2 || isRemote || bytes.ContainsFunc(top, unicode.IsDigit) && !bytes.HasPrefix(top, []byte("xn--")) ||
		strings.Contains(" png jpg jpeg gif svg webp js ", " "+string(top)+" ") {
		return 0, 0
	}
	return start, end
}

// digitRun returns the length of a number of so many digits with separators
// among them that starts text and is not part of a longer word, or 0.
func digitRun(text []byte, separators string, fewest, most int) (length int) {
	for i, digits, gap := 0, 0, 0; i < len(text) && digits <= most && gap <= 2; i++ {
		switch {
		case isDigit(text[i]):
			digits, gap = digits+1, 0
			if digits >= fewest && digits <= most && (i+1 == len(text) || !isAlphanumeric(text[i+1])) {
				length = i + 1
			}
		case strings.IndexByte(separators, text[i]) >= 0:
			gap++
		default:
			return length
		}
	}
	return length
}

// isCardNumber checks the issuer's prefix and the Luhn digit.
func isCardNumber(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	digits := strings.NewReplacer(" ", "", "-", "").Replace(string(text))
	issued := len(digits) == 15 && (digits[:2] == "34" || digits[:2] == "37") ||
		len(digits) == 16 && (digits[0] == '4' || digits[:2] >= "51" && digits[:2] <= "55" || digits[:2] >= "22" && digits[:2] <= "27")
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += d/10 + d%10
	}
	return issued && sum%10 == 0
}

// homeFolder returns the user's name in a path such as /home/NAME that starts at an offset.
func homeFolder(text []byte, at int) (start, end int) {
	for _, prefix := range [...]string{"/home/", "/Users/", `\Users\`} {
		if bytes.HasPrefix(text[at:], []byte(prefix)) && (at == 0 || !isAlphanumeric(text[at-1])) {
			start = at + len(prefix)
			name := text[start:min(start+128, len(text))]
			if n := bytes.IndexFunc(name, func(r rune) bool { return !isWord(r) && !strings.ContainsRune("._-", r) }); n >= 0 {
				name = name[:n]
			}
			return start, start + len(name)
		}
	}
	return 0, 0
}
