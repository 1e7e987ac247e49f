package provider

import (
	"crypto/x509"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// certificate says where a request names its signing certificate, and which are the provider's.
type certificate struct {
	At      ref     `toml:"at"`
	Host    pattern `toml:"host"`
	Path    pattern `toml:"path"`
	Subject pattern `toml:"subject"`
}

func (c *certificate) used() bool { return c.At.given() }

// TrustsCertificateURL reports whether a URL is on the provider's own hosts.
// The sender chooses the URL, so no other may be fetched.
func (p *Provider) TrustsCertificateURL(address string) bool {
	c := &p.def.Certificate
	u, err := url.Parse(address)
	return err == nil && c.used() && len(address) <= 512 &&
		u.Scheme == "https" && u.User == nil && (u.Port() == "" || u.Port() == "443") &&
		u.RawQuery == "" && u.Fragment == "" && !strings.Contains(u.Path, "..") &&
		c.Host.matches(strings.ToLower(u.Hostname())) && c.Path.matches(u.Path)
}

// TrustsCertificateURL reports whether any provider trusts the URL.
func (c *Catalog) TrustsCertificateURL(address string) bool {
	return slices.ContainsFunc(c.all, func(p *Provider) bool { return p.TrustsCertificateURL(address) })
}

// withParam returns a copy of params with one more value.
func withParam(params map[string]string, name, value string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, params)
	out[name] = value
	return out
}

// A reading is a request with a guess at the param that its signature covers.
type reading struct {
	m      *message
	secret capture.Secret
}

// readings tries each secret, and then the default, for a param that the
// endpoint lacks. So PayPal's webhook id may be given as the secret.
func (v *verifier) readings(missing *param) []reading {
	if missing == nil {
		return []reading{{m: v.m}}
	}
	return mapped(append(slices.Clip(v.in.Secrets), capture.Secret{Value: missing.Default}), func(secret capture.Secret) reading {
		return reading{newMessage(&v.m.req, v.m.url, withParam(v.in.Params, missing.Name, secret.Value)), secret}
	})
}

func (v *verifier) verifyCertified(schemes []*scheme) Result {
	p, s := v.p, schemes[0]
	missing := p.missingParam(s, v.in.Params)
	readings := v.readings(missing)
	for _, r := range readings {
		local := verifier{p, r.m, v.in, v.guessedBy}
		if found, ok := local.prove(schemes); ok {
			return v.accept(found)
		}
	}
	cert, refusal := v.certificate()
	if cert == nil {
		return refusal
	}
	for _, r := range readings {
		// The default is what the provider's simulator signs with, for anyone who asks.
		isDefault := missing != nil && r.secret.Value == missing.Default
		if _, ok := s.prove(r.m, key{public: cert.PublicKey}); ok && (!isDefault || r.secret.Label != "") {
			result := verdict(capture.Valid, "the signature matches %s's certificate", p.Title())
			result.Secret = r.secret.Label
			for _, unset := range p.def.Params {
				if unset.Equals.given() && v.in.Params[unset.Name] == "" {
					result.Reason += "; set " + unset.Name + " in the endpoint's params: " + unset.About
				}
			}
			return result
		} else if ok {
			return verdict(capture.Unchecked, "signed by %s's simulator, which anyone can use; to accept it, set %s to %s", p.Title(), missing.Name, missing.Default)
		}
	}
	if missing != nil && len(v.in.Secrets) == 0 {
		return verdict(capture.Unchecked, "set %s in the endpoint's params: %s", missing.Name, missing.About)
	}
	return verdict(capture.Invalid, "the signature does not match %s's certificate", p.Title())
}

// certificate returns the request's certificate, or else the verdict for want of one.
func (v *verifier) certificate() (*x509.Certificate, Result) {
	p := v.p
	address, _ := v.m.get(p.def.Certificate.At)
	if !p.TrustsCertificateURL(address) {
		return nil, verdict(capture.Invalid, "the certificate's URL is not on %s's own hosts", p.Title())
	}
	var cert *x509.Certificate
	if v.in.Certificate != nil {
		cert = v.in.Certificate(address)
	}
	switch {
	case cert == nil:
		result := verdict(capture.Pending, "waiting for %s's certificate", p.Title())
		result.CertificateURL = strings.Clone(address)
		return nil, result
	case !p.def.Certificate.Subject.matches(cert.Subject.CommonName):
		return nil, verdict(capture.Invalid, "the certificate is not %s's signing certificate", p.Title())
	case v.in.At.Before(cert.NotBefore) || v.in.At.After(cert.NotAfter):
		return nil, verdict(capture.Invalid, "the certificate was not in date when the request arrived")
	}
	return cert, Result{}
}
