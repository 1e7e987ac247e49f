package provider

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

var (
	// ErrUnsigned is what Sign returns for a provider that signs nothing.
	ErrUnsigned = errors.New("the provider signs nothing")
	// ErrNoSecret is what Sign returns when it needs a secret and has none.
	ErrNoSecret = errors.New("signing needs a secret")
)

// Signing is what Sign needs besides the request.
type Signing struct {
	Secret   string
	URL      string    // the one that the receiver will check against
	At       time.Time // zero for now
	Params   map[string]string
	TestKeys *TestKeys
}

// Signed is a request with a fresh signature.
type Signed struct {
	// Request may have a new body or query too: some providers put the
	// signature, a timestamp or a digest there.
	Request capture.Request
	URL     string // Signing.URL with any change to the query; the signature covers this one
	Note    string // such as "signed with the local test key"
}

// Sign signs a request as the provider would. Signatures that it had are
// replaced or removed, and none needs to have been there.
func (p *Provider) Sign(req capture.Request, signing Signing) (Signed, error) {
	if !p.Signs() {
		return Signed{Request: req, URL: signing.URL}, ErrUnsigned
	}
	if signing.Secret == "" && p.NeedsSecret() {
		return Signed{Request: req, URL: signing.URL}, ErrNoSecret
	}
	if signing.At.IsZero() {
		signing.At = time.Now()
	}
	signing.URL, _, _ = strings.Cut(signing.URL, "#")
	s := signer{p: p, m: newMessage(&req, signing.URL, signing.Params), Signing: signing}
	if err := s.sign(); err != nil {
		return Signed{Request: req, URL: signing.URL}, fmt.Errorf("sign as %s: %w", p.Title(), err)
	}
	return Signed{Request: s.m.req, URL: s.m.url, Note: s.note}, nil
}

type signer struct {
	Signing
	p    *Provider
	m    *message
	note string
}

func (g *signer) sign() error {
	main, k, err := g.choose()
	if err != nil {
		return err
	}
	if err := g.prepare(main); err != nil {
		return err
	}
	// An app that checks the decompressed body needs that form signed again.
	if g.m.compressed() {
		found, ok := main.prove(g.m, k)
		g.m.decodedBody = ok && found.decoded || g.Params["signed_form"] == "decoded"
	}
	chosen := g.companions(main)
	for _, s := range g.p.schemes {
		rewritten := slices.ContainsFunc(chosen, func(c *scheme) bool { return c.In == s.In })
		if !rewritten || s.In.kind == inHeader {
			s.strip(g.m)
		}
	}
	for _, r := range g.p.def.Stale {
		g.m.remove(r)
	}
	for _, s := range chosen {
		if err := g.refresh(s); err != nil {
			return err
		}
	}
	// Fallbacks go first, since the main signature may cover one that is in the body.
	for _, s := range slices.Backward(chosen) {
		own := k
		if !s.algorithm.asymmetric() {
			if own, err = s.key(g.Secret); err != nil {
				continue
			}
		}
		if err := g.m.editEach(s.Each, func(m *message) error { return g.write(s, m, own) }); err != nil {
			return err
		}
	}
	return nil
}

// choose picks the scheme that the secret can sign by and the request suits best.
func (g *signer) choose() (*scheme, key, error) {
	schemes := slices.Clone(g.p.applicable(g.m))
	rating := func(s *scheme) int {
		if s.Algorithm == g.Params["algorithm"] {
			return 4
		}
		return s.fit(g.m)
	}
	slices.SortStableFunc(schemes, func(a, b *scheme) int { return rating(b) - rating(a) })
	var firstErr error
	var testable *scheme
	for _, s := range schemes {
		k, err := s.key(g.Secret)
		switch {
		case err == nil && (k.private != nil || !s.algorithm.asymmetric()):
			return s, k, nil
		case s.algorithm.asymmetric() && (err == nil || !g.p.NeedsSecret()):
			testable = cmp.Or(testable, s)
		case !s.algorithm.asymmetric() && firstErr == nil:
			firstErr = err
		}
	}
	if testable == nil {
		return nil, key{}, fmt.Errorf("the secret cannot be used: %w", cmp.Or(firstErr, errors.New("it is not a key")))
	}
	private, err := g.TestKeys.signer(testable.algorithm.family)
	if err != nil {
		return nil, key{}, err
	}
	g.note = "signed with the " + TestKeyLabel
	return testable, key{public: private.Public(), private: private}, nil
}

// prepare supplies what the signed string needs from outside the request.
func (g *signer) prepare(s *scheme) error {
	if s.Signed.uses("url", "url_base") && g.URL == "" {
		return errors.New("the signature covers the URL, and none was given")
	}
	if missing := g.p.missingParam(s, g.Params); missing != nil {
		value := missing.Default
		if g.p.def.Certificate.used() && g.Secret != "" && parseKey(g.Secret).public == nil {
			value = g.Secret
		}
		if value == "" {
			return fmt.Errorf("set %s in the endpoint's params: %s", missing.Name, missing.About)
		}
		g.m.params = withParam(g.Params, missing.Name, value)
	}
	if address := g.Params["certificate_url"]; address != "" && g.p.def.Certificate.used() {
		return g.m.set(g.p.def.Certificate.At, address)
	}
	return nil
}

// companions lists main and the other signatures that go with it on this request.
func (g *signer) companions(main *scheme) []*scheme {
	chosen := []*scheme{main}
	for _, s := range g.p.schemes {
		taken := slices.ContainsFunc(chosen, func(c *scheme) bool { return c.In == s.In })
		if taken || !s.When.hold(g.m) || s.algorithm.asymmetric() != main.algorithm.asymmetric() {
			continue
		}
		if s.Always || s.fit(g.m) > 0 && (s.Fallback || s.Algorithm == main.Algorithm) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

// refresh writes the timestamp, nonce and digest, and any signed header that is missing.
func (g *signer) refresh(s *scheme) error {
	m := g.m
	var errs []error
	if old, had := m.get(s.Timestamp); s.Timestamp.given() {
		ts := s.TimestampFormat.write(g.At, old)
		switch {
		case had || s.Timestamp.kind == inHeader || s.Signed.uses("ts"):
			errs = append(errs, m.set(s.Timestamp, ts))
		case m.root().IsObject():
			errs = append(errs, m.setJSON(s.Timestamp.name, ts))
		}
		if _, had := m.get(s.TimestampCopy); had && s.TimestampCopy.given() {
			errs = append(errs, m.set(s.TimestampCopy, ts))
		}
	}
	if s.Nonce.given() {
		errs = append(errs, m.set(s.Nonce, sha256Hex(rand.Text())[:50]))
	}
	for _, r := range s.Signed.places() {
		if _, had := m.get(r); !had && r.kind == inHeader {
			errs = append(errs, m.set(r, strings.ToLower(rand.Text())))
		}
	}
	if s.BodyDigest.given() {
		errs = append(errs, m.set(s.BodyDigest, sha256Hex(m.whole(ref{kind: "body"}))))
	}
	return cmp.Or(errs...)
}

func (g *signer) write(s *scheme, m *message, k key) error {
	var ts string
	if s.tsInFormat {
		ts = s.TimestampFormat.write(g.At, "")
	} else if s.Timestamp.given() {
		ts, _ = m.get(s.Timestamp)
	}
	signature, err := s.compute(k, s.pieces(m, ts, k))
	if err != nil {
		return err
	}
	value := strings.NewReplacer("{ts}", ts, "{sig}", signature).Replace(s.Format)
	if place := m.resolve(s.In); place.kind == inJSON {
		return m.setJSON(place.name, quoteJSON(value))
	}
	return m.set(s.In, value)
}

func (s *scheme) strip(m *message) {
	_ = m.editEach(s.Each, func(m *message) error { // with no items there is nothing to strip
		m.remove(s.In)
		return nil
	})
}

// SignedAt returns the time at which a request says that it was signed.
func (p *Provider) SignedAt(req *capture.Request) (time.Time, bool) {
	if !p.Signs() {
		return time.Time{}, false
	}
	m := newMessage(req, "", nil)
	for _, s := range p.carried(m) {
		if at, err := s.TimestampFormat.parse(s.read(m).ts); err == nil && s.signsTime() {
			return at, true
		}
	}
	return time.Time{}, false
}

// Expired says why an app would refuse the request's timestamp if it were sent
// unchanged at the given time. It returns "" if the app would not.
func (p *Provider) Expired(req *capture.Request, now time.Time) string {
	at, ok := p.SignedAt(req)
	if age := now.Sub(at); ok && p.Tolerance() > 0 && age > p.Tolerance() {
		return fmt.Sprintf("the signature is %s old, and %s's libraries refuse one after %s", span(age), p.Title(), span(p.Tolerance()))
	}
	return ""
}
