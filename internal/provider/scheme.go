package provider

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// maxSignatures bounds how many signatures of one request are tried. DocuSign sends up to 100.
const (
	maxSignatures       = 100
	maxPublicSignatures = 8
)

// A scheme is one way in which a provider proves a request: a [[signature]] table.
type scheme struct {
	When            conditions        `toml:"when"`
	Algorithm       string            `toml:"algorithm"`
	OtherAlgorithms []string          `toml:"other_algorithms"`
	Signed          template          `toml:"signed"`
	About           string            `toml:"about"`
	In              ref               `toml:"in"`
	Format          string            `toml:"format"`
	Separators      string            `toml:"separators"`
	Encoding        encoding          `toml:"encoding"`
	AnyCase         bool              `toml:"any_case"`
	Key             encoding          `toml:"key"`
	KeyPrefixes     []string          `toml:"key_prefixes"`
	NeedsPrefix     bool              `toml:"needs_prefix"`
	Timestamp       ref               `toml:"timestamp"`
	TimestampCopy   ref               `toml:"timestamp_copy"`
	TimestampFormat timeFormat        `toml:"timestamp_format"`
	Tolerance       tomlfile.Duration `toml:"tolerance"`
	StrictTolerance tomlfile.Duration `toml:"strict_tolerance"`
	Nonce           ref               `toml:"nonce"`
	BodyDigest      ref               `toml:"body_digest"`
	Each            string            `toml:"each"`
	AnyPort         bool              `toml:"any_port"`
	HashTwice       bool              `toml:"hash_twice"`
	Fallback        bool              `toml:"fallback"`
	Always          bool              `toml:"always"`

	algorithm           algorithm
	sigPrefix, tsPrefix string
	tsInFormat          bool
	length              int // of an encoded signature, or 0 if it varies
}

func (s *scheme) compile() (err error) {
	s.Algorithm = cmp.Or(s.Algorithm, "hmac-sha256")
	if s.algorithm, err = parseAlgorithm(s.Algorithm); err != nil {
		return err
	}
	if s.isToken() {
		s.Encoding = cmp.Or(s.Encoding, asText)
	} else if s.Signed.text == "" {
		s.Signed = refTemplate(ref{kind: "body"})
	}
	s.Encoding, s.Key = cmp.Or(s.Encoding, asHex), cmp.Or(s.Key, asText)
	s.Format, s.TimestampFormat = cmp.Or(s.Format, "{sig}"), cmp.Or(s.TimestampFormat, seconds)
	if s.algorithm.family == familyHMAC || s.algorithm.family == familyHash {
		s.length = len(s.Encoding.encode(make([]byte, s.algorithm.hash.Size())))
	}
	if err := s.compileFormat(); err != nil {
		return err
	}
	return s.validate()
}

func (s *scheme) compileFormat() error {
	hasSignature := false
	for rest := s.Format; rest != ""; {
		var item string
		item, rest = s.nextItem(rest)
		if prefix, ok := strings.CutSuffix(item, "{sig}"); ok && !strings.Contains(prefix, "{") {
			s.sigPrefix, hasSignature = prefix, true
		} else if prefix, ok := strings.CutSuffix(item, "{ts}"); ok && !strings.Contains(prefix, "{") {
			s.tsPrefix, s.tsInFormat = prefix, true
		} else if strings.Contains(item, "{") {
			return fmt.Errorf("format %q: each item must end in {sig} or {ts}; separators says what divides the items", s.Format)
		}
	}
	if !hasSignature {
		return fmt.Errorf("format %q has no {sig}", s.Format)
	}
	return nil
}

func (s *scheme) validate() error {
	switch {
	case !s.In.isPlace():
		return errors.New(`in must say where the signature is, as in "header:X-Signature"`)
	case slices.ContainsFunc([]ref{s.Timestamp, s.TimestampCopy, s.Nonce, s.BodyDigest}, func(r ref) bool { return r.given() && !r.isPlace() }):
		return errors.New("timestamp, timestamp_copy, nonce and body_digest must each be a header or a field")
	case !slices.Contains(signatureEncodings(), s.Encoding):
		return fmt.Errorf("encoding %q: use %s", s.Encoding, list(mapped(signatureEncodings(), func(e encoding) string { return string(e) }), "or"))
	case !slices.Contains([]encoding{asText, asNFKD, asHex, asBase64}, s.Key):
		return fmt.Errorf("key %q: use text, nfkd, hex or base64", s.Key)
	case !s.TimestampFormat.known():
		return fmt.Errorf("timestamp_format %q: use s, ms, rfc3339, http-date or unknown", s.TimestampFormat)
	case !s.timed() && (s.Signed.uses("ts") || s.Tolerance.Duration > 0):
		return errors.New("{ts} and tolerance need a timestamp: set timestamp, or put {ts} in format")
	case s.algorithm.family == familyHash && !s.Signed.uses("secret", "json_values"):
		return errors.New("a plain hash proves nothing unless signed holds {secret}")
	case !s.isToken() && !slices.ContainsFunc(s.Signed.parts, func(p part) bool { return p.ref.given() && p.ref.kind != "secret" }):
		return errors.New("signed covers nothing of the request; use {body}, or algorithm token")
	case s.Each != "" && s.In.kind != inJSON:
		return errors.New("with each, the signature must be a json field of the item")
	case s.In.isField() && s.In.kind != inQuery && s.Signed.uses("body"):
		return errors.New("a signature inside the body cannot cover {body}")
	}
	return nil
}

func (s *scheme) isToken() bool { return s.algorithm.family == familyToken }
func (s *scheme) timed() bool   { return s.tsInFormat || s.Timestamp.given() }

func (s *scheme) signsTime() bool {
	return s.Signed.uses("ts") || s.Timestamp.kind == inJSON && s.Signed.uses("body")
}

func (s *scheme) coversBody() bool {
	return s.BodyDigest.given() || s.Signed.uses("body", "body_or_query", "form_sorted", "form_canonical")
}

func (s *scheme) coversURL() bool { return s.Signed.uses("url", "url_base", "target", "path") }

func (s *scheme) nextItem(text string) (item, rest string) {
	if at := strings.IndexAny(text, s.Separators); at >= 0 {
		text, rest = text[:at], text[at+1:]
	}
	return strings.Trim(text, " \t"), rest
}

// A stamp is what a request carries for one scheme.
type stamp struct {
	present    bool // the place exists, even if nothing in it is well formed
	ts         string
	signatures []string
}

func (s *scheme) read(m *message) (st stamp) {
	if s.In.kind == inHeader {
		for _, h := range m.req.Headers {
			if s.In.namesHeader(h.Name) {
				s.readValue(h.Value, &st)
			}
		}
	} else if value, ok := m.get(s.In); ok {
		s.readValue(value, &st)
	}
	if st.present && s.Timestamp.given() {
		st.ts, _ = m.get(s.Timestamp)
	}
	return st
}

func (s *scheme) readValue(value string, st *stamp) {
	st.present = true
	if s.Format == "{sig}" && s.Separators == "" && value != "" && len(st.signatures) < maxSignatures {
		st.signatures = append(st.signatures, value)
		return
	}
	for value != "" && len(st.signatures) < maxSignatures {
		var item string
		item, value = s.nextItem(value)
		if ts, ok := strings.CutPrefix(item, s.tsPrefix); ok && s.tsInFormat && st.ts == "" {
			st.ts = ts
		} else if signature, ok := strings.CutPrefix(item, s.sigPrefix); ok && signature != "" {
			st.signatures = append(st.signatures, signature)
		}
	}
}

// subject is the message that shows the scheme at work: the first item if it signs several.
func (s *scheme) subject(m *message) *message {
	if s.Each != "" {
		if items := m.items(s.Each); len(items) > 0 {
			return m.item(items[0])
		}
		return &message{}
	}
	return m
}

// pieces is the signed string.
func (s *scheme) pieces(m *message, ts string, k key) []string {
	m.ts, m.secret, m.signatureName = ts, k.text, s.In.name
	return s.Signed.pieces(m)
}

// flaw says what keeps a request from being checked at all, if anything does.
func (s *scheme) flaw(m *message, st stamp) string {
	switch {
	case len(st.signatures) == 0:
		return fmt.Sprintf("the %s is not of the form %s", s.In.words(), s.Format)
	case st.ts == "" && s.Signed.uses("ts") && s.tsInFormat:
		return fmt.Sprintf("the %s has no timestamp", s.In.words())
	case st.ts == "" && s.Signed.uses("ts"):
		return fmt.Sprintf("the %s is missing", s.Timestamp.words())
	case s.Signed.uses("json_values") && m.unsoundMembers():
		return "the body repeats a member, or has too many"
	case s.Signed.uses("form_sorted", "form_canonical") && m.isJSON():
		return "the body is JSON, and the signature covers only a form"
	case s.Signed.uses("form_sorted", "form_canonical", inForm, inField) && m.fields(inForm).partial:
		return fmt.Sprintf("the form is broken, or has more than %d fields", maxFields)
	}
	for i := range s.Signed.parts {
		if r := s.Signed.parts[i].ref; r.isField() && m.repeats(r) {
			return fmt.Sprintf("the signed %s occurs twice", r.words())
		}
	}
	if s.BodyDigest.given() {
		if digest, _ := m.get(s.BodyDigest); digest != sha256Hex(m.whole(ref{kind: "body"})) {
			return fmt.Sprintf("the body does not match the %s", s.BodyDigest.words())
		}
	}
	return ""
}

// matches reports whether the key made the request's signature, or every item's.
func (s *scheme) matches(m *message, k key) bool {
	if s.Each != "" {
		items := m.items(s.Each)
		for _, element := range items {
			if !s.matchesOne(m.item(element), k) {
				return false
			}
		}
		return len(items) > 0
	}
	if matched := s.matchesOne(m, k); matched || !s.AnyPort {
		return matched
	}
	other := *m
	other.url = otherPort(m.url)
	return s.matchesOne(&other, k)
}

func (s *scheme) matchesOne(m *message, k key) bool {
	st := s.read(m)
	if s.flaw(m, st) != "" {
		return false
	}
	pieces := s.pieces(m, st.ts, k)
	if s.algorithm.asymmetric() {
		signable := s.signable(pieces)
		return slices.ContainsFunc(st.signatures[:min(len(st.signatures), maxPublicSignatures)], func(text string) bool {
			signature, err := s.Encoding.decode(text)
			return err == nil && s.verifyPublic(k.public, signable, signature)
		})
	}
	// A handshake gives out the HMAC of a short token. That must not vouch for a body that it does not cover.
	if s.algorithm.family == familyHMAC && !s.coversBody() && isChallenge(strings.Join(pieces, "")) {
		return false
	}
	want, _ := s.compute(k, pieces)
	return slices.ContainsFunc(st.signatures, func(got string) bool {
		if s.AnyCase && s.Encoding.isHex() {
			got, want = strings.ToLower(got), strings.ToLower(want)
		}
		return subtle.ConstantTimeCompare(bytesOf(got), bytesOf(want)) == 1
	})
}

// otherPort takes the port out of a URL, or puts the default one in.
func otherPort(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	host := strings.TrimSuffix(u.Host, ":"+u.Port())
	if u.Port() == "" && u.Scheme == "https" {
		host += ":443"
	} else if u.Port() == "" {
		host += ":80"
	}
	return strings.Replace(address, u.Host, host, 1)
}

// fit rates how well what the request carries suits the scheme: 0 for nothing,
// 1 for its place or timestamp, 2 for a signature and 3 for one of the right length.
func (s *scheme) fit(m *message) int {
	subject := s.subject(m)
	st := s.read(subject)
	switch {
	case len(st.signatures) > 0 && (s.length == 0 || len(st.signatures[0]) == s.length):
		return 3
	case len(st.signatures) > 0:
		return 2
	case st.present:
		return 1
	}
	if s.Timestamp.kind == inHeader && m.req.Headers.Has(s.Timestamp.name) {
		return 1
	}
	return 0
}
