package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Cause is the kind of mistake that explains a verdict.
type Cause string

// The causes. Each of the first group is named only after undoing it made the signature match.
const (
	CauseOtherSecret       Cause = "other-secret"
	CauseWhitespace        Cause = "whitespace"
	CauseQuotes            Cause = "quotes"
	CausePrefix            Cause = "prefix"
	CauseKeyEncoding       Cause = "key-encoding"
	CauseSignatureEncoding Cause = "signature-encoding"
	CauseAlgorithm         Cause = "algorithm"
	CauseNewline           Cause = "newline"
	CauseBOM               Cause = "bom"
	CauseReserialised      Cause = "json-reserialised"
	CauseCompression       Cause = "compression"
	CauseURL               Cause = "url"
	CauseClockSkew         Cause = "clock-skew"

	CauseAPIKey     Cause = "api-key"     // the secret looks like an API key
	CauseSecretForm Cause = "secret-form" // the secret cannot be read as the scheme's key
	CauseMissing    Cause = "no-signature"
	CauseMalformed  Cause = "malformed"
	CauseUnknown    Cause = "unknown" // nothing that was tried makes it match
)

// maxShown bounds the signed string in an Explanation.
const maxShown = 16 << 10

// An Explanation shows the working behind a verdict. Computed is a valid
// signature for the request, so it is for the local user only: never put it in a
// reply or an export. No field holds a secret. Signed and Received are captured text.
type Explanation struct {
	Provider string          `json:"provider"`
	Evidence Evidence        `json:"evidence,omitempty"`
	Verdict  capture.Verdict `json:"verdict"`
	Reason   string          `json:"reason"`
	Scheme   string          `json:"scheme,omitempty"`

	Signed     string   `json:"signed,omitempty"` // the start of the signed string, with any secret masked
	SignedSize int      `json:"signed_size,omitzero"`
	Received   []string `json:"received,omitempty"`
	Computed   string   `json:"computed,omitempty"` // empty for a token, a public key or no secret
	Secret     string   `json:"secret,omitempty"`   // label of the secret behind Computed

	Cause     Cause    `json:"cause,omitempty"`   // empty if there is nothing to explain
	Finding   string   `json:"finding,omitempty"` // the cause in words, with what to do
	Uncovered []string `json:"uncovered,omitempty"`
}

// Explain verifies a request as the named provider, or as the one recognised if
// name is empty, and on a mismatch tries the likely mistakes until one makes it
// match. others are the user's remaining secrets, and otherURLs the addresses
// that the request might have been signed for. It is too slow for the capture path.
func (c *Catalog) Explain(name string, in Input, others []capture.Secret, otherURLs []string) Explanation {
	var result Result
	if name == "" {
		result = c.Examine(in)
	} else if p, err := c.Get(name); err != nil {
		return Explanation{Provider: name, Verdict: capture.Unchecked, Reason: err.Error()}
	} else {
		result = p.Examine(in)
	}
	if result.Provider != nil {
		return result.Provider.explain(result.Check, in, others, otherURLs)
	}
	for _, candidate := range result.Candidates {
		if e := c.byName[candidate].explain(result.Check, in, others, otherURLs); e.Cause != "" && e.Cause != CauseUnknown {
			return e
		}
	}
	return Explanation{Verdict: result.Verdict, Reason: result.Reason}
}

func (p *Provider) explain(check capture.Check, in Input, others []capture.Secret, otherURLs []string) Explanation {
	e := Explanation{Provider: p.Name(), Evidence: p.Evidence(), Verdict: check.Verdict, Reason: check.Reason, Scheme: p.schemeWords()}
	m, rule := p.read(in.Request, in.URL, in.Params)
	if !p.Signs() || rule.Unsigned {
		return e
	}
	schemes := p.carried(m)
	if len(schemes) == 0 {
		e.Cause = CauseMissing
		e.Finding = fmt.Sprintf("The request has no %s. Either no secret is set at %s, or something on the way removed it, or someone else sent the request.",
			p.applicable(m)[0].In.words(), p.Title())
		return e
	}
	v := verifier{p: p, m: m, in: &in}
	found, matched := v.prove(schemes)
	if !matched {
		if found.scheme = likeliest(schemes, m); len(in.Secrets) > 0 {
			found.secret = in.Secrets[0]
		}
	}
	m.decodedBody = found.decoded
	e.show(m, found)
	e.Uncovered = append(p.uncovered(found.scheme), found.scheme.uncoveredFields(m)...)
	switch {
	case matched:
		e.Cause, e.Finding = explainMatch(m, found, &in)
	case check.Verdict == capture.Invalid && !p.def.Certificate.used(), check.Verdict == capture.Unchecked && len(in.Secrets) == 0:
		search := inquiry{p: p, m: m, schemes: schemes, secrets: in.Secrets, others: others, urls: otherURLs}
		e.Cause, e.Finding = search.run(found.scheme)
	}
	return e
}

const maskedSecret = "<secret>"

// show fills in the signed string and the two signatures.
func (e *Explanation) show(m *message, found proof) {
	s := found.scheme
	m = s.subject(m)
	st := s.read(m)
	e.Scheme = s.words()
	if s.isToken() {
		e.Received = mapped(st.signatures, func(token string) string { return fmt.Sprintf("<a token of %d bytes>", len(token)) })
		return
	}
	e.Received = mapped(st.signatures, func(signature string) string { return strings.Clone(capture.Shorten(signature, 1024)) })
	var signed strings.Builder
	for _, piece := range s.pieces(m, st.ts, key{text: maskedSecret}) {
		signed.WriteString(piece[:min(len(piece), maxShown-signed.Len())])
		e.SignedSize += len(piece)
	}
	e.Signed = signed.String()
	if k, err := s.key(found.secret.Value); err == nil && !s.algorithm.asymmetric() {
		e.Computed, _ = s.compute(k, s.pieces(m, st.ts, k))
		e.Secret = found.secret.Label
	}
}

func explainMatch(m *message, found proof, in *Input) (Cause, string) {
	s := found.scheme
	if remark, ok := s.judgeTime(s.read(m).ts, in.At); !ok {
		return CauseClockSkew, fmt.Sprintf("Clock skew: the signature is right, but %s. Either this machine's clock is wrong, or an old request was sent again without being signed afresh.", remark)
	}
	if found.decoded {
		return CauseCompression, "The body was signed before compression. An app must decompress it before checking the signature."
	}
	return "", ""
}

// uncovered says what the scheme leaves unprotected in any request.
func (p *Provider) uncovered(s *scheme) []string {
	if s.isToken() {
		return []string{"everything: a static token says nothing about the content"}
	}
	words := slices.Clone(p.def.Uncovered)
	for _, t := range slices.Concat(p.def.Event.Type, p.def.Event.ID) {
		for _, r := range t.places() {
			signed := slices.ContainsFunc(s.Signed.places(), func(in ref) bool { return in.kind == inHeader && in.namesHeader(r.name) })
			if text := "the " + r.words(); r.kind == inHeader && !signed && !slices.Contains(words, text) {
				words = append(words, text)
			}
		}
	}
	if !s.signsTime() {
		words = append(words, "the time of sending, so a copy stays valid")
	}
	return words
}

// uncoveredFields names the fields of this request that could be changed unnoticed.
func (s *scheme) uncoveredFields(m *message) []string {
	if s.coversBody() || s.isToken() {
		return nil
	}
	m = s.subject(m)
	covered := append(s.Signed.places(), s.In, s.Timestamp)
	var names []string
	for _, l := range m.leaves() {
		name := l.ref.name
		root, _, nested := strings.Cut(name, ".")
		if l.ref.kind != inJSON {
			root, nested = name, false
		}
		whole := slices.ContainsFunc(s.Signed.parts, func(p part) bool {
			return p.ref.kind == "json_values" && !nested || p.ref.kind == "fields_from" && hasPrefixFold(name, p.ref.name)
		})
		if whole || slices.ContainsFunc(covered, func(r ref) bool { return m.resolve(r) == l.ref }) {
			continue
		}
		// A member of which nothing is covered is named once, not leaf by leaf.
		if !slices.ContainsFunc(covered, func(r ref) bool { return r.anchor() == root }) {
			name = root
		}
		if text := "field " + capture.Shorten(name, 80); !slices.Contains(names, text) {
			names = append(names, text)
		}
	}
	return names
}
