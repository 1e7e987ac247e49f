// Package scrub takes out of a capture what must not leave the machine:
// credentials always, and personal data on request. It changes only the bytes
// that hold them, and reports what it found.
package scrub

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/query"
)

// Placeholder stands where a credential was. It needs no escaping anywhere.
const Placeholder = "REDACTED"

// Options say what to look for besides what is always dropped.
type Options struct {
	Secrets []Print // of every configured secret; see Prints

	// Headers, Query and Fields are where providers put static tokens: header
	// names, query parameters, and the last keys of a field in a body.
	Headers, Query, Fields []string

	Redact bool     // replace personal data with pseudonyms
	Paths  []string // further body fields to replace, such as data.object.metadata; * is any key
	// Key makes pseudonyms: the same key gives the same ones, and without it
	// they cannot be checked against a guess. Nil picks a random key.
	Key []byte
}

// A Scrubber cleans records one at a time. It is not safe for concurrent use.
type Scrubber struct {
	options       Options
	fields, paths [][]string
	pathUsed      []bool
	configured    printSet
	pseudonyms    *pseudonyms
	classes       map[string]*class // by key, since keys repeat from capture to capture
	lastClass     *class            // asked for again and again while its value is cleaned
	unclassed     class
	tally         tally

	// Of the record in hand:
	learned printSet // what was dropped or replaced, in case it is repeated elsewhere
	event   capture.Event
	draft   draft
}

// New returns a Scrubber.
func New(o Options) *Scrubber {
	if o.Key == nil {
		o.Key = []byte(rand.Text())
	}
	s := &Scrubber{options: o, pseudonyms: newPseudonyms(o.Key), classes: map[string]*class{}, pathUsed: make([]bool, len(o.Paths))}
	s.lastClass = &s.unclassed
	s.seek(o.Secrets)
	for prefix := range strings.FieldsSeq(keyPrefixes) {
		key := known(prefix, Secret, false)
		key.isPrefix = true
		s.configured.add(key)
	}
	for _, path := range o.Fields {
		s.fields = append(s.fields, query.SplitPath(path))
	}
	for _, path := range o.Paths {
		s.paths = append(s.paths, query.SplitPath(strings.TrimPrefix(path, "body.")))
	}
	return s
}

func (s *Scrubber) seek(secrets []Print) {
	for _, p := range secrets {
		s.configured.add(sought{Print: p, kind: Secret})
	}
}

// Record returns a clean copy of r, marked Altered if its request has changed.
func (s *Scrubber) Record(r *capture.Record) *capture.Record {
	s.begin(r)
	clean := *r
	s.request(&clean)
	for _, text := range [...]struct {
		where string
		value *string
	}{
		{"origin", &clean.Origin}, {"endpoint", &clean.Endpoint}, {"event type", &clean.EventType}, {"event id", &clean.EventID},
		{"object id", &clean.ObjectID}, {"reason", &clean.Reason}, {"attempt", &clean.LastError}, {"note", &clean.Note},
	} {
		*text.value = s.prose(text.where, *text.value)
	}
	clean.Secret, clean.Tags = "", s.list("tag", r.Tags)
	clean.Attempts, clean.Marks = slices.Clone(r.Attempts), slices.Clone(r.Marks)
	for i := range clean.Attempts {
		s.attempt(&clean.Attempts[i])
	}
	for i := range clean.Marks {
		clean.Marks[i].Text = s.prose("timeline", clean.Marks[i].Text)
	}
	s.tally.finish(&clean)
	return &clean
}

// Text cleans something that is not part of a record, such as a log line. It
// also drops what the last Record call dropped.
func (s *Scrubber) Text(text string) string { return s.prose("text", text) }

// begin learns the credentials in a record's URLs and headers before anything is cleaned.
func (s *Scrubber) begin(r *capture.Record) {
	s.learned.reset()
	s.event = r.Event
	s.address(place{name: "path"}, []byte(r.Request.Target))
	s.learnHeaders(r.Request.Headers)
	s.learnHeaders(r.Request.Trailers)
	for _, a := range r.Attempts {
		s.address(place{name: "attempt URL"}, []byte(a.URL))
		s.learnHeaders(a.Reply.Headers)
	}
}

func (s *Scrubber) request(r *capture.Record) {
	req, before := &r.Request, r.Request
	body, readable := s.body(place{name: "body", exact: true}, req.Headers, req.Body)
	req.Target, req.Host = s.url("path", req.Target), s.prose("host", req.Host)
	req.Headers, req.Trailers = s.headers("header", req.Headers), s.headers("trailer", req.Trailers)
	r.Target, req.Body = req.Target, body
	if !readable {
		r.Incomplete = true
	}
	if !bytes.Equal(body, before.Body) {
		r.Altered = true
		if !r.Incomplete {
			r.Size, req.Headers = int64(len(body)), withLength(req.Headers, body)
		}
	}
	r.Altered = r.Altered || req.Target != before.Target || req.Host != before.Host ||
		!slices.Equal(req.Headers, before.Headers) || !slices.Equal(req.Trailers, before.Trailers)
}

func withLength(h capture.Headers, body []byte) capture.Headers {
	if !h.Has("Content-Length") {
		return h
	}
	return h.With("Content-Length", strconv.Itoa(len(body)))
}

func (s *Scrubber) attempt(a *capture.Attempt) {
	body, readable := s.body(place{name: "reply"}, a.Reply.Headers, a.Reply.Body)
	if a.Reply.Headers = s.headers("reply header", a.Reply.Headers); len(body) != len(a.Reply.Body) {
		a.Reply.Headers = withLength(a.Reply.Headers, body)
	}
	a.Reply.Body, a.Reply.Cut = body, a.Reply.Cut || !readable
	a.URL, a.Changes, a.Faults = s.url("attempt URL", a.URL), s.list("attempt", a.Changes), s.list("attempt", a.Faults)
	for _, text := range [...]*string{&a.Who, &a.Why, &a.Error, &a.Judgement} {
		*text = s.prose("attempt", *text)
	}
	if s.options.Redact {
		a.Who = s.pseudonyms.of(Name, a.Who)
	}
}

// body cleans a body inside any compression. One that cannot be opened cannot
// be checked, so it is withheld.
func (s *Scrubber) body(at place, headers capture.Headers, body []byte) (clean []byte, readable bool) {
	packing := headers
	declared := payload.Codings(headers)
	isGzip := bytes.HasPrefix(body, []byte(gzipMagic))
	if isGzip && len(declared) == 0 {
		packing = capture.Headers{{Name: "Content-Encoding", Value: "gzip"}}
	}
	plain, err := payload.Decode(packing, body)
	if err != nil {
		mislabelled := utf8.Valid(body) || !isGzip && slices.Equal(declared, []string{"gzip"})
		if !mislabelled {
			s.tally.found(Unreadable, at.name, true)
			return nil, false
		}
		plain, packing = body, nil
	}
	outer := s.draft // a compressed part is a body within a body
	s.draft = draft{body: plain}
	defer func() { s.draft = outer }()
	edits := s.draft.gather(plain, nil, s.content(at, headers, plain))
	if edits = append(edits, s.repeats(at, plain)...); len(edits) == 0 && s.draft.buffer == nil {
		return body, true
	}
	clean, err = payload.Encode(packing, s.draft.finish(edits))
	return clean, err == nil
}

func (s *Scrubber) headers(where string, headers capture.Headers) capture.Headers {
	var clean capture.Headers
	for _, h := range headers {
		if s.isCredential(h.Name) {
			s.tally.found(Credential, where+" "+h.Name, true)
			continue
		}
		at, value := place{name: where, detail: h.Name, exact: true}, []byte(h.Value)
		edits := s.value(at, nil, s.classOf(h.Name).personal(), value)
		if path, _, _ := strings.Cut(h.Value, "?"); strings.Contains(path, "/") && !strings.Contains(path, " ") {
			edits = append(edits, s.urlCredentials(at, value)...)
		}
		at.exact = false
		if edits = append(edits, s.repeats(at, value)...); len(edits) > 0 {
			h.Value = string(apply(value, edits))
		}
		clean = append(clean, h)
	}
	return clean
}

func (s *Scrubber) url(where, address string) string {
	at, text := place{name: where}, []byte(address)
	return string(apply(text, append(s.address(at, text), s.repeats(at, text)...)))
}

func (s *Scrubber) prose(where, text string) string {
	if text == "" {
		return ""
	}
	at, b := place{name: where}, []byte(text)
	if edits := append(s.plain(at, b), s.repeats(at, b)...); len(edits) > 0 {
		return string(apply(b, edits))
	}
	return text
}

func (s *Scrubber) list(where string, texts []string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = s.prose(where, texts[i])
	}
	return texts
}
