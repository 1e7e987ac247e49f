package scrub

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A place is where in a record a text comes from.
type place struct {
	name, detail string
	keys         []string // in a structured body, in place of detail
	exact        bool     // part of a request, which loses only what is surely a credential
	depth        int      // how many texts it is inside
}

func (p place) String() string {
	return strings.TrimSuffix(p.name+" "+cmp.Or(pathText(p.keys), p.detail), " ")
}

const (
	maxNesting = 4   // of one text inside another, such as JSON in a form
	maxPath    = 128 // keys that are remembered; deeper values are judged by their own key
)

// content finds what to take out of a body by the names of its fields and the look of its values.
func (s *Scrubber) content(at place, headers capture.Headers, body []byte) []edit {
	start := bytes.TrimLeft(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
	switch {
	case len(start) == 0:
		return nil
	case isJSON(start):
		return s.json(at, nil, body)
	case payload.IsMultipart(headers) && at.depth < maxNesting:
		return s.multipart(at, headers, body)
	case start[0] == '<':
		return append(s.markup(at, body), s.plain(at, body)...)
	case payload.IsForm(headers) || formStart.Match(start[:min(len(start), 256)]):
		return s.form(at, body)
	}
	return s.plain(at, body)
}

var formStart = regexp.MustCompile(`^[\w.%\[\]-]+=\S*$`)

func isJSON(text []byte) bool {
	if len(text) < 2 || text[0] != '{' && text[0] != '[' {
		return false
	}
	// A log line may start with a bracket too.
	rest := bytes.TrimLeft(text, "[{ \t\r\n")
	return len(rest) == 0 || rest[0] == '"' || bytes.HasSuffix(bytes.TrimSpace(text), []byte("]"))
}

// plain searches text that has no structure.
func (s *Scrubber) plain(at place, raw []byte) (edits []edit) {
	// Nothing that is sought spans lines, so a long text need not be unescaped whole.
	for from, to := 0, 0; from < len(raw); from = to {
		to = min(from+window, len(raw))
		line, _, _ := bytes.Cut(raw[to:], []byte("\n"))
		to += len(line)
		found := s.byLook(at, inAnything, raw[from:to], true)
		edits = s.draft.gather(raw, edits, shift(found, from))
	}
	return edits
}

// byLook searches escaped text for what gives itself away without a key.
func (s *Scrubber) byLook(at place, e escaping, raw []byte, cards bool) []edit {
	text := e.decode(raw)
	edits := append(s.patterns(at, text, cards), s.urlPasswords(at, text)...)
	if !at.exact || bytes.IndexByte(text, '?') >= 0 {
		edits = append(edits, s.assignments(at, text)...)
	}
	return e.lift(raw, edits)
}

// A leaf is one value of a structured body.
type leaf struct {
	keys       []string
	start, end int
	escaping   escaping
	isNumber   bool
}

// An object gathers what can be judged only when all of its keys are known.
type object struct {
	isPerson bool
	names    []leaf
}

// member handles a leaf now, or holds it back if it is a bare "name".
func (s *Scrubber) member(at place, text []byte, o *object, l leaf) []edit {
	key, _ := lastKeys(l.keys)
	c := s.classOf(key)
	o.isPerson = o.isPerson || c.marksPerson()
	if c.within == Name && len(o.names) < 64 {
		l.keys = slices.Clone(l.keys)
		o.names = append(o.names, l)
		return nil
	}
	return s.leaf(at, text, l, o.isPerson)
}

func (c *class) marksPerson() bool {
	return c.kind == Email || c.kind == Phone || c.kind == Address || c.kind == Card
}

func (s *Scrubber) close(at place, text []byte, o *object) (edits []edit) {
	for _, l := range o.names {
		edits = append(edits, s.leaf(at, text, l, o.isPerson)...)
	}
	return edits
}

func (s *Scrubber) leaf(at place, text []byte, l leaf, inPerson bool) []edit {
	raw := text[l.start:l.end]
	value := l.escaping.decode(raw)
	f := s.fieldAt(l.keys, value, inPerson)
	f.isNumber = l.isNumber
	key, _ := lastKeys(l.keys)
	c := s.classOf(key)
	// Slack's verification token, and the one that answers as a Discord bot, have a name that others give to carts and signatures.
	isBotToken := key == "token" && (s.event.Provider == "slack" || s.event.Provider == "discord")
	isHeader := c.credential && (bytes.HasPrefix(value, []byte("Bearer ")) || bytes.HasPrefix(value, []byte("Basic ")))
	dropped := c.secret || c.credential && !at.exact || isBotToken || isHeader ||
		slices.ContainsFunc(s.fields, func(path []string) bool { return endsWith(l.keys, path) })
	if c.secret && at.exact && bytes.Contains(value, []byte("_secret_")) {
		dropped, f.kind = false, Handle // Stripe's client secret belongs to one payment, and is meant for a browser
	}
	for i, path := range s.paths {
		if query.HasPrefix(l.keys, path) {
			if s.pathUsed[i] = true; f.kind == "" || !s.options.Redact {
				f.kind = Requested
			}
		}
	}
	at.keys = l.keys
	if c.secret && l.isNumber && len(value) >= minSecret { // a shorter one is a flag or a count
		s.credential(at, value, l.start, l.end, true)
		return []edit{{l.start, l.end, "0"}} // the placeholder is no number
	}
	if dropped && !l.isNumber {
		return s.credential(at, value, l.start, l.end, false)
	}
	return shift(l.escaping.lift(raw, s.value(at, l.keys, f, value)), l.start)
}

func pathText(keys []string) string {
	var text strings.Builder
	for i, key := range keys {
		if i > 0 {
			text.WriteByte('.')
		}
		if strings.Trim(key, "0123456789") == "" || strings.Contains(key, "@") {
			key = "*"
		}
		text.WriteString(key[:min(len(key), maxKey)])
	}
	return text.String()
}

// value searches one unescaped value, which may itself be JSON.
func (s *Scrubber) value(at place, keys []string, f field, value []byte) []edit {
	if isJSON(value) && at.depth < maxNesting && (f.kind == "" || bytes.IndexByte(value, '"') >= 0) { // Adyen puts a name in brackets
		at.depth++
		return s.json(at, keys, value)
	}
	at.keys = keys
	if edits, whole := s.personal(at, f, value); whole {
		return edits
	}
	if f.isNumber {
		return nil
	}
	return s.byLook(at, inURL, value, !f.isID) // a URL in a value has escapes of its own
}

// json walks JSON without recursion and without checking it, so that a body
// that is cut short or nested without end is searched like any other.
func (s *Scrubber) json(at place, outer []string, text []byte) (edits []edit) {
	type level struct {
		object
		index int // in a list; -1 in an object
	}
	keys, levels, skipped := slices.Clone(outer), []level{{index: -1}}, 0
	top := func() *level { return &levels[len(levels)-1] }
	setKey := func(key string) {
		if len(levels) > 1 {
			keys[len(keys)-1] = key
		}
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case (c == '{' || c == '[') && len(levels) == maxPath:
			skipped++
		case c == '{':
			keys, levels = append(keys, ""), append(levels, level{index: -1})
		case c == '[':
			keys, levels = append(keys, "0"), append(levels, level{})
		case (c == '}' || c == ']') && skipped > 0:
			skipped--
		case (c == '}' || c == ']') && len(levels) > 1:
			edits = s.draft.gather(text, edits, s.close(at, text, &top().object))
			keys, levels = keys[:len(keys)-1], levels[:len(levels)-1]
		case c == ',' && top().index >= 0 && skipped == 0:
			top().index++
			setKey(strconv.Itoa(top().index))
		case c == '"':
			start := i + 1
			i = start + stringLength(text[start:])
			raw := text[start:i]
			if after := bytes.TrimLeft(text[min(i+1, len(text)):], " \t\r\n"); len(after) == 0 || after[0] != ':' {
				edits = s.draft.gather(text, edits, s.member(at, text, &top().object, leaf{keys, start, i, inJSON, false}))
				continue
			}
			key := inJSON.decode(raw)
			name := s.keyOf(key)
			setKey(name)
			top().isPerson = top().isPerson || s.classOf(name).marksPerson()
			if bytes.IndexByte(key, '@') > 0 {
				edits = append(edits, shift(inJSON.lift(raw, s.patterns(at, key, false)), start)...)
			}
		case isDigit(c):
			start := i
			for i+1 < len(text) && (isDigit(text[i+1]) || text[i+1] == '.') {
				i++
			}
			edits = s.draft.gather(text, edits, s.member(at, text, &top().object, leaf{keys, start, i + 1, "", true}))
			i += span(text[i+1:], "+-") // an exponent
		}
	}
	for i := range levels {
		edits = s.draft.gather(text, edits, s.close(at, text, &levels[i].object))
	}
	return edits
}

// stringLength returns where a JSON string's closing quote is, or len(text).
func stringLength(text []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return len(text)
		}
		at += i
		if slashes := at - len(bytes.TrimRight(text[:at], `\`)); slashes%2 == 0 {
			return at
		}
	}
}

func formKeys(name string) []string {
	return query.SplitPath(name[:min(len(name), maxPath*8)])
}

func (s *Scrubber) form(at place, body []byte) (edits []edit) {
	var o object
	for f := range payload.Form(body) {
		edits = s.draft.gather(body, edits, s.member(at, body, &o, leaf{formKeys(f.Name), f.Start, f.End, inForm, false}))
	}
	return s.draft.gather(body, edits, s.close(at, body, &o))
}

func (s *Scrubber) multipart(at place, headers capture.Headers, body []byte) (edits []edit) {
	var o object
	parts, _ := payload.Multipart(headers, body)
	inner, end := at, 0
	inner.depth++
	for _, p := range parts {
		if end = p.End; p.Filename == "" && p.Name != "" && !bytes.HasPrefix(p.Body, []byte(gzipMagic)) {
			edits = s.draft.gather(body, edits, s.member(at, body, &o, leaf{formKeys(p.Name), p.Start, p.End, "", false}))
		} else if !bytes.HasPrefix(p.Body, []byte(gzipMagic)) {
			edits = append(edits, shift(s.content(inner, p.Headers, p.Body), p.Start)...)
		} else if clean, _ := s.body(inner, p.Headers, p.Body); !bytes.Equal(clean, p.Body) {
			edits = append(edits, edit{p.Start, p.End, string(clean)})
		}
	}
	// Whatever follows the last part that could be read has no structure to go by.
	return slices.Concat(edits, s.close(at, body, &o), shift(s.plain(at, body[end:]), end))
}
