package scrub

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// maxUnescapes is how many times over a secret may have been escaped.
const maxUnescapes = 3

// A long text is searched in windows, so that it is never unescaped whole. They
// overlap by more than any secret takes.
const (
	window  = 1 << 20
	overlap = 128 << 10
)

// repeats finds configured secrets, and what has been taken out of this record elsewhere.
func (s *Scrubber) repeats(at place, text []byte) []edit {
	var edits []edit
	if len(text) > window+overlap {
		for from := 0; from < len(text); from += window {
			edits = s.draft.gather(text, edits, shift(s.repeats(at, text[from:min(from+window+overlap, len(text))]), from))
		}
		return edits
	}
	found := func(start, end int, what *sought) {
		switch {
		case what.mayBeID && at.exact:
		case what.kind.Personal():
			edits = append(edits, s.pseudonyms.edits(what.kind, text[start:end], start)...)
		default:
			s.tally.found(what.kind, at.String(), true)
			edits = append(edits, drop(start, end))
		}
	}
	s.configured.find(text, found)
	s.learned.find(text, found)
	if decoded := inAnything.decode(text); len(decoded) < len(text) && at.depth < maxUnescapes {
		at.depth++
		edits = append(edits, inAnything.lift(text, s.repeats(at, decoded))...)
	}
	return edits
}

// maxLearned bounds the values of one record that are sought elsewhere in it,
// and maxLearnedLength the part of each that is compared.
const (
	maxLearned       = 4096
	maxLearnedLength = 4096
)

// learnCredential makes the rest of the record lose a value that is being dropped.
func (s *Scrubber) learnCredential(value []byte, mayBeID bool) {
	value = bytes.TrimSpace(value[:min(len(value), maxLearnedLength)])
	if len(value) < minAnywhere-2 || string(value) == Placeholder || len(s.learned.byHint) > maxLearned {
		return
	}
	for _, form := range spellings(string(value)) {
		s.learned.add(known(form, Credential, mayBeID || len(value) < minAnywhere))
	}
}

// learnPersonal does the same for personal data. A single word may also be a
// key or a constant in the request's body, and stays there.
func (s *Scrubber) learnPersonal(kind Kind, value []byte) {
	if len(value) < minSecret || len(value) > 256 || len(s.learned.byHint) > maxLearned || kind == Card && len(value) < minAnywhere {
		return
	}
	first, _ := utf8.DecodeRune(value)
	distinct := bytes.Contains(value, []byte(" ")) || kind == Phone || kind == Name && first >= utf8.RuneSelf
	s.learned.add(known(string(value), kind, !distinct))
	if inForm := strings.ReplaceAll(string(value), " ", "+"); distinct {
		s.learned.add(known(inForm, kind, false))
	}
}
