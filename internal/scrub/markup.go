package scrub

import (
	"bytes"
	"regexp"
	"slices"
)

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

var attribute = regexp.MustCompile(`([\w.-]+)\s*=\s*("[^"]*"|'[^']*')`)

// markup handles XML's attributes, and the elements that hold only text. Like
// json, it checks nothing, so that a broken body is searched like any other.
func (s *Scrubber) markup(at place, body []byte) (edits []edit) {
	var o object
	var keys []string
	take := func(l leaf) { edits = s.draft.gather(body, edits, s.member(at, body, &o, l)) }
	for i := 0; ; {
		open := bytes.IndexByte(body[i:], '<')
		start := i + open + 1
		if open >= 0 && bytes.HasPrefix(body[i+open:], []byte(cdataStart)) {
			start = i + open + len(cdataStart)
			text, _, _ := bytes.Cut(body[start:], []byte(cdataEnd))
			if i = start; !bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) { // or else it is markup in its turn
				i += len(text)
				take(leaf{keys, start, i, "", false})
			}
			continue
		}
		tag, _, closed := bytes.Cut(body[start:], []byte(">"))
		if open < 0 || !closed {
			return s.draft.gather(body, edits, s.close(at, body, &o))
		}
		i = start + len(tag) + 1
		name := tag[:span(tag, "_.:-")]
		if len(name) == 0 {
			if bytes.HasPrefix(tag, []byte("/")) && len(keys) > 0 {
				keys = keys[:len(keys)-1]
			}
			continue
		}
		keys = append(keys[:min(len(keys), maxPath)], string(name[bytes.LastIndexByte(name, ':')+1:]))
		for from := len(name); bytes.IndexByte(tag[from:], '=') >= 0; {
			m := attribute.FindSubmatchIndex(tag[from:])
			if m == nil {
				break
			}
			// Outside an element for a person, a name is a field's.
			if key := s.keyOf(tag[from+m[2] : from+m[3]]); key != "name" || slices.Contains(s.classOf(keys[len(keys)-1]).gives, Name) {
				take(leaf{append(keys, key), start + from + m[4] + 1, start + from + m[5] - 1, inMarkup, false})
			}
			from += m[1]
		}
		if bytes.HasSuffix(tag, []byte("/")) {
			keys = keys[:len(keys)-1]
		} else if n := bytes.IndexByte(body[i:], '<'); n > 0 && bytes.HasPrefix(body[i+n:], []byte("</")) {
			take(leaf{keys, i, i + n, inMarkup, false})
		}
	}
}
