package provider

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Corrupt makes every signature of a request wrong, keeping its form. It
// reports false if the request has none.
func (p *Provider) Corrupt(req capture.Request) (capture.Request, bool) {
	return p.rewriteSignatures(req, func(prefix, signature string) string {
		middle, other := len(signature)/2, "0"
		if signature[middle] == '0' {
			other = "1"
		}
		return prefix + signature[:middle] + other + signature[middle+1:]
	})
}

// Blank is Corrupt that leaves each signature empty, as in "t=1,v1=".
func (p *Provider) Blank(req capture.Request) (capture.Request, bool) {
	return p.rewriteSignatures(req, func(prefix, _ string) string { return prefix })
}

// Omit is Corrupt that leaves only what stood beside each signature, as in
// "t=1". It reports false where that is the same as Blank.
func (p *Provider) Omit(req capture.Request) (capture.Request, bool) {
	blank, _ := p.Blank(req)
	omitted, ok := p.rewriteSignatures(req, func(_, _ string) string { return "" })
	return omitted, ok && differs(&blank, &omitted)
}

func (p *Provider) rewriteSignatures(req capture.Request, rewrite func(prefix, signature string) string) (capture.Request, bool) {
	if !p.Signs() {
		return req, false
	}
	m := newMessage(&req, "", nil)
	type spot struct {
		in     ref
		prefix string
	}
	done := map[spot]bool{}
	for _, s := range p.schemes {
		if here := (spot{s.In, s.sigPrefix}); !done[here] {
			done[here] = true
			// What cannot be edited is left, and reported as unchanged.
			_ = m.editEach(s.Each, func(m *message) error { return s.rewrite(m, rewrite) })
		}
	}
	return m.req, differs(&req, &m.req)
}

func (s *scheme) rewrite(m *message, rewrite func(prefix, signature string) string) error {
	spoil := func(value string) string {
		var st stamp
		s.readValue(value, &st)
		for _, signature := range slices.Compact(st.signatures) {
			value = strings.ReplaceAll(value, s.sigPrefix+signature, rewrite(s.sigPrefix, signature))
		}
		return strings.Trim(value, s.Separators)
	}
	if s.In.kind == inHeader {
		m.req.Headers = mapped(m.req.Headers, func(h capture.Header) capture.Header {
			if s.In.namesHeader(h.Name) {
				h.Value = spoil(h.Value)
			}
			return h
		})
	} else if value, ok := m.get(s.In); ok {
		return m.set(s.In, spoil(value))
	}
	return nil
}

func differs(a, b *capture.Request) bool {
	return a.Target != b.Target || !slices.Equal(a.Headers, b.Headers) || !bytes.Equal(a.Body, b.Body)
}

// Strip removes every signature from a request. It reports false if there was none.
func (p *Provider) Strip(req capture.Request) (capture.Request, bool) {
	if !p.Signs() {
		return req, false
	}
	m := newMessage(&req, "", nil)
	for _, s := range p.schemes {
		s.strip(m)
	}
	for _, r := range p.def.Stale {
		m.remove(r)
	}
	return m.req, differs(&req, &m.req)
}

// Tamper changes one signed byte and leaves the signature as it was. It
// prefers an amount, and keeps the event's type and ids if it can, so that an
// app that acts on the forgery can be seen to. It reports false if the request
// has no signature or the signature covers nothing, as with a static token.
func (p *Provider) Tamper(req capture.Request) (capture.Request, bool) {
	if !p.Signs() {
		return req, false
	}
	m := newMessage(&req, "", nil)
	schemes := slices.DeleteFunc(slices.Clone(p.carried(m)), (*scheme).isToken)
	if len(schemes) == 0 {
		return req, false
	}
	s := likeliest(schemes, m)
	before, event := s.covered(m), p.identify(m)
	var second *message
	for _, l := range tamperingOrder(m, s) {
		edited := newMessage(&req, "", nil)
		if edited.set(l.ref, nudge(l.value)) != nil || s.covered(edited) == before {
			continue
		}
		if p.identify(edited) == event {
			return edited.req, true
		} else if second == nil {
			second = edited
		}
	}
	if second == nil {
		second = newMessage(&req, "", nil)
		second.setText(second.text() + " ")
	}
	if s.covered(second) == before {
		return req, false
	}
	return second.req, true
}

// covered is a digest of everything that the scheme signs, except the URL's origin.
func (s *scheme) covered(m *message) string {
	subject := s.subject(m)
	pieces := s.pieces(subject, s.read(subject).ts, key{})
	if s.Signed.uses("url") {
		pieces = append(pieces, m.req.Target)
	}
	if s.BodyDigest.given() {
		pieces = append(pieces, m.text())
	}
	return strings.Join(mapped(pieces, sha256Hex), "")
}

// tamperingOrder lists the values worth changing, amounts first.
func tamperingOrder(m *message, s *scheme) []leaf {
	leaves := m.leaves()
	for _, r := range s.Signed.places() {
		if value, ok := m.get(r); ok {
			leaves = append(leaves, leaf{r, value})
		}
	}
	leaves = slices.DeleteFunc(leaves, func(l leaf) bool {
		return nudge(l.value) == l.value || l.value == "true" || l.value == "false" || l.ref == s.Timestamp
	})
	isAmount := func(l leaf) int {
		name := strings.ToLower(l.ref.name)
		if only(l.value, digits+".") && (strings.Contains(name, "amount") || strings.Contains(name, "sum") || strings.Contains(name, "total")) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(leaves, func(a, b leaf) int { return isAmount(b) - isAmount(a) })
	return leaves
}

// nudge changes a value's last digit or letter to a neighbour.
func nudge(value string) string {
	at := strings.LastIndexAny(value, digits+lowerLetters+upperLetters)
	if at < 0 {
		return value
	}
	c := value[at] + 1
	if strings.IndexByte("9zZ", value[at]) >= 0 {
		c -= 2
	}
	return value[:at] + string(rune(c)) + value[at+1:]
}
