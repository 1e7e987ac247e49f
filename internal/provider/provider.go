// Package provider holds each webhook provider's contract: how its requests are
// recognised, verified and signed, what acknowledges them and how they are
// retried. Contracts are TOML definitions; the code here interprets them.
// Nothing in the package uses the network.
package provider

import (
	"crypto/x509"
	"net/netip"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Provider is one contract. It never changes, so it is safe for concurrent use.
// A nil Provider is an unknown sender, which signs nothing and takes any 2xx.
type Provider struct {
	def     definition
	schemes []*scheme
	text    string // the definition as written
	file    string // of a user's definition
	builtIn string // the built-in definition of this name, if there is one
}

// Input is a request with what is known about its arrival.
type Input struct {
	Request *capture.Request
	URL     string     // as the sender addressed it
	Source  netip.Addr // invalid when unknown
	At      time.Time  // of arrival; timestamps are judged against it
	Secrets []capture.Secret
	Params  map[string]string // the endpoint's, such as PayPal's webhook_id

	Certificate func(url string) *x509.Certificate // returns cached ones only; may be nil
	TestKeys    *TestKeys                          // may be nil
}

// Result says whose a request is, what it is about and whether it is genuine.
type Result struct {
	Provider *Provider // nil if unrecognised or ambiguous
	capture.Event
	capture.Check

	Candidates []string // the providers that fit equally well, if several do

	CertificateURL string // pending: fetch this, then verify again
	Recheck        bool   // pending: read the object again from the provider's API
}

// Name returns the provider's lower-case name, or "" for an unknown sender.
func (p *Provider) Name() string {
	if p == nil {
		return ""
	}
	return p.def.Name
}

// Rereads reports whether its events are checked by reading their objects from its API.
func (p *Provider) Rereads() bool { return p.def.Recheck }

// Title returns the name that people know the provider by.
func (p *Provider) Title() string {
	if p == nil {
		return "the sender"
	}
	return p.def.Title
}

// Evidence says how well the definition is known to be right.
func (p *Provider) Evidence() Evidence { return p.def.Evidence }

// Signs reports whether requests carry a signature or a token.
func (p *Provider) Signs() bool { return p != nil && len(p.schemes) > 0 }

// SignsTime reports whether the signature covers the time of sending.
func (p *Provider) SignsTime() bool { return p.Signs() && p.schemes[0].signsTime() }

// SignsURL reports whether the signature covers the URL or its path.
func (p *Provider) SignsURL() bool {
	return p.Signs() && slices.ContainsFunc(p.schemes, (*scheme).coversURL)
}

// NeedsSecret reports whether Sign needs a secret. A public-key scheme does not:
// it signs with the local test key.
func (p *Provider) NeedsSecret() bool { return p.Signs() && !p.schemes[0].algorithm.asymmetric() }

// Tolerance returns how old a signed timestamp may be, or 0 if no limit is known.
func (p *Provider) Tolerance() time.Duration {
	if !p.Signs() {
		return 0
	}
	return p.schemes[0].Tolerance.Duration
}

// Timeout returns how long the provider waits for a reply, or 0 if that is unknown.
func (p *Provider) Timeout() time.Duration {
	if p == nil {
		return 0
	}
	return p.def.Reply.Timeout.Duration
}

// Sources returns the addresses that the provider sends from, where they are known.
func (p *Provider) Sources() []netip.Prefix {
	if p == nil {
		return nil
	}
	return mapped(p.def.Sources, func(a address) netip.Prefix { return a.Prefix })
}

func (p *Provider) sendsFrom(source netip.Addr) bool {
	source = source.Unmap().WithZone("")
	return slices.ContainsFunc(p.def.Sources, func(a address) bool { return a.Contains(source) })
}
