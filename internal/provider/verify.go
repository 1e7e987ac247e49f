package provider

import (
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Examine identifies and verifies a request on an endpoint that names this provider.
func (p *Provider) Examine(in Input) Result {
	return p.examine(newMessage(in.Request, in.URL, in.Params), &in, nil)
}

// A verifier judges one request by one provider's rules.
type verifier struct {
	p  *Provider
	m  *message
	in *Input
	// guessedBy is set when only the request itself says whose it is. Whoever
	// sent it then chose the scheme, so less can be trusted.
	guessedBy *Catalog
}

func (p *Provider) examine(m *message, in *Input, guessedBy *Catalog) Result {
	event := p.identify(m)
	v := verifier{p, m, in, guessedBy}
	result := v.verify()
	result.Provider, result.Event = p, event
	return result
}

func verdict(v capture.Verdict, format string, args ...any) Result {
	return Result{Verdict: v, Reason: fmt.Sprintf(format, args...)}
}

func (v *verifier) verify() Result {
	p, source := v.p, v.in.Source
	foreign := source.IsValid() && len(p.def.Sources) > 0 && !p.sendsFrom(source)
	if foreign && p.def.CheckSource {
		return verdict(capture.Invalid, "%s is not one of %s's addresses", source, p.Title())
	}
	for _, s := range p.def.Params {
		if want := v.in.Params[s.Name]; want != "" && s.Equals.given() {
			if got, ok := v.m.get(s.Equals); ok && subtle.ConstantTimeCompare(bytesOf(got), bytesOf(want)) != 1 {
				return verdict(capture.Invalid, "the %s is not the endpoint's %s", s.Equals.words(), s.Name)
			}
		}
	}
	rule := p.ruleFor(v.m)
	var result Result
	switch {
	case rule.Unsigned && v.guessedBy != nil && len(v.in.Secrets) > 0:
		return verdict(capture.Invalid, "%s sends this unsigned; to accept it, name the provider on the endpoint", p.Title())
	case rule.Unsigned && rule.Handshake:
		result = verdict(capture.Unchecked, "a handshake, which %s sends unsigned", p.Title())
	case rule.Unsigned:
		result = verdict(capture.Unchecked, "%s sends this unsigned", p.Title())
	case !p.Signs():
		return v.verifyUnsigned()
	default:
		result = v.verifySigned()
	}
	if foreign && result.Verdict != capture.Invalid {
		result.Reason += fmt.Sprintf("; %s is not among %s's known addresses", source, p.Title())
	}
	if rule.Note != "" && result.Verdict != capture.Invalid {
		result.Reason += "; " + rule.Note
	}
	return result
}

// verifyUnsigned judges by the source address and the provider's API.
func (v *verifier) verifyUnsigned() Result {
	p := v.p
	if p.def.Recheck && slices.ContainsFunc(v.in.Secrets, v.isCredentials) {
		result := verdict(capture.Pending, "waiting for %s's API to confirm the object", p.Title())
		result.Recheck = true
		return result
	}
	var result Result
	switch {
	case !p.def.CheckSource:
		result = verdict(capture.Unchecked, "%s signs nothing", p.Title())
	case !v.in.Source.IsValid():
		result = verdict(capture.Unchecked, "%s signs nothing, and the source address is unknown", p.Title())
	default:
		result = verdict(capture.Valid, "%s is one of %s's addresses", v.in.Source, p.Title())
	}
	if p.def.Recheck && v.guessedBy == nil && len(v.in.Secrets) > 0 {
		result.Reason += "; the API was not asked, as the secret is not of the form SHOP_ID:SECRET_KEY"
	}
	return result
}

// isCredentials reports whether a secret may be sent to the provider's API. If
// the provider is a guess, the key must look like a shop's: a Telegram bot
// token and a Basic password have a colon too.
func (v *verifier) isCredentials(secret capture.Secret) bool {
	shop, password, _ := strings.Cut(secret.Value, ":")
	if shop == "" || password == "" || !only(shop, tokenLetters) {
		return false
	}
	return v.guessedBy == nil || only(shop, digits) && (strings.HasPrefix(password, "live_") || strings.HasPrefix(password, "test_"))
}

// carried lists the schemes to verify by: those that the request has a
// signature for, and fallbacks only if it has no other.
func (p *Provider) carried(m *message) []*scheme {
	if len(p.schemes) == 1 && p.schemes[0].In.kind == inHeader && len(p.schemes[0].When) == 0 {
		if _, present := m.get(p.schemes[0].In); present {
			return p.schemes
		}
		return nil
	}
	var schemes []*scheme
	for _, fallback := range [...]bool{false, true} {
		for _, s := range p.schemes {
			if s.Fallback != fallback || !s.When.hold(m) {
				continue
			}
			if _, present := s.subject(m).get(s.In); present {
				schemes = append(schemes, s)
			}
		}
		if len(schemes) > 0 {
			break
		}
	}
	return schemes
}

// likeliest is the scheme that a request seems to have been signed by.
func likeliest(schemes []*scheme, m *message) *scheme {
	return slices.MaxFunc(schemes, func(a, b *scheme) int { return a.fit(m) - b.fit(m) })
}

// A proof is a key that made a request's signature.
type proof struct {
	scheme  *scheme
	secret  capture.Secret
	decoded bool // it was made before compression
}

// prove finds the secret that signed the request.
func (v *verifier) prove(schemes []*scheme) (proof, bool) {
	for _, secret := range v.in.Secrets {
		for _, s := range schemes {
			if k, err := s.key(secret.Value); err == nil {
				if found, ok := s.prove(v.m, k); ok {
					found.secret = secret
					return found, true
				}
			}
		}
	}
	for _, s := range schemes {
		if !s.algorithm.asymmetric() {
			continue
		}
		if signer, err := v.in.TestKeys.existing(s.algorithm.family); err == nil {
			if found, ok := s.prove(v.m, key{public: signer.Public()}); ok {
				found.secret.Label = TestKeyLabel
				return found, true
			}
		}
	}
	return proof{}, false
}

// prove tries one key on the body as it came, and then as it was before compression.
func (s *scheme) prove(m *message, k key) (proof, bool) {
	if s.matches(m, k) {
		return proof{scheme: s}, true
	}
	// A request for a bare origin has the path "/", but its provider signs the URL as it was typed.
	if origin, slashed := strings.CutSuffix(m.url, "/"); slashed && m.target() == "/" && s.Signed.uses("url") {
		bare := *m
		if bare.url = origin; s.matches(&bare, k) {
			return proof{scheme: s}, true
		}
	}
	if !m.compressed() {
		return proof{}, false
	}
	decoded := *m
	decoded.decodedBody = true
	return proof{scheme: s, decoded: true}, s.matches(&decoded, k)
}

func (v *verifier) verifySigned() Result {
	p := v.p
	schemes := p.carried(v.m)
	if len(schemes) == 0 {
		missing := "no " + p.applicable(v.m)[0].In.words()
		if len(v.in.Secrets) == 0 && !p.def.Certificate.used() {
			return verdict(capture.Unchecked, "%s, and no secret to check one with", missing)
		}
		return verdict(capture.Invalid, "%s", missing)
	}
	if p.def.Certificate.used() {
		return v.verifyCertified(schemes)
	}
	if s := p.missingParam(schemes[0], v.in.Params); s != nil {
		return verdict(capture.Unchecked, "set %s in the endpoint's params: %s", s.Name, s.About)
	}
	if found, ok := v.prove(schemes); ok {
		return v.accept(found)
	}
	if len(v.in.Secrets) > 0 {
		return v.reject(likeliest(schemes, v.m))
	}
	if schemes[0].algorithm.asymmetric() {
		return verdict(capture.Unchecked, "no public key to check the signature with")
	}
	return Result{Verdict: capture.Unchecked, Reason: "no secret to check it with"}
}

// applicable lists the schemes that suit a request, signed or not. It is never empty.
func (p *Provider) applicable(m *message) []*scheme {
	schemes := slices.DeleteFunc(slices.Clone(p.schemes), func(s *scheme) bool { return s.Fallback || !s.When.hold(m) })
	if len(schemes) == 0 {
		return p.schemes[:1]
	}
	return schemes
}

func (p *Provider) missingParam(s *scheme, params map[string]string) *param {
	for _, part := range s.Signed.parts {
		if name := part.ref.name; part.ref.kind == "param" && params[name] == "" {
			if at := slices.IndexFunc(p.def.Params, func(s param) bool { return s.Name == name }); at >= 0 {
				return &p.def.Params[at]
			}
			return &param{Name: name, About: "the signature covers it"}
		}
	}
	return nil
}

// accept turns a matching signature into a verdict.
func (v *verifier) accept(found proof) Result {
	s, label := found.scheme, found.secret.Label
	if v.guessedBy != nil {
		if why := v.guessedBy.unsafeToGuess(found.secret.Value, s); why != "" {
			return verdict(capture.Unchecked, "%s", why)
		}
	}
	if v.p.signsChallenges() && isChallenge(textOf(v.m.req.Body)) {
		return verdict(capture.Invalid, "the body is a bare token, whose signature anyone can get from a handshake")
	}
	reason := "the signature matches"
	if s.isToken() {
		reason = "the token matches"
	}
	switch label {
	case "":
		label = "secret"
	case TestKeyLabel:
		reason = "signed with the " + TestKeyLabel
	default:
		reason += " " + label
	}
	if found.decoded {
		reason += " (signed before compression)"
	} else if s.coversBody() && v.m.compressed() {
		reason += " (signed after compression)"
	}
	if s.Tolerance.Duration > 0 {
		remark, ok := s.judgeTime(s.read(v.m).ts, v.in.At)
		if !ok {
			return verdict(capture.Invalid, "%s, but %s", reason, remark)
		} else if remark != "" {
			reason += "; " + remark
		}
	}
	return Result{Verdict: capture.Valid, Reason: reason, Secret: label}
}

// reject says what can be seen at once about a mismatch. Explain looks deeper.
func (v *verifier) reject(s *scheme) Result {
	subject := s.subject(v.m)
	if flaw := s.flaw(subject, s.read(subject)); flaw != "" {
		return verdict(capture.Invalid, "%s", flaw)
	}
	reason := "the signature does not match"
	if s.isToken() {
		reason = "the token does not match"
	}
	switch secrets := v.in.Secrets; len(secrets) {
	case 0:
	case 1:
		reason += " the secret"
		if _, fault := v.p.secretFault(s, secrets[0].Value); fault != "" {
			reason += ": " + fault
		}
	default:
		reason += fmt.Sprintf(" any of the %d secrets", len(secrets))
	}
	if v.m.text(); v.m.content.err != nil {
		reason += fmt.Sprintf("; it was checked only as sent, since %s", v.m.content.err)
	}
	if v.p.def.Evidence == Reported {
		reason += "; " + reportedCaveat
	}
	return verdict(capture.Invalid, "%s", reason)
}
