package engine

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// input returns what a provider needs to judge a capture as of its arrival.
func (e *Engine) input(ep *endpoint, c *capture.Capture) provider.Input {
	in := provider.Input{Request: &c.Request, URL: c.URL(), Source: c.Source, At: c.ReceivedAt, Certificate: e.certificates.Cached}
	if ep != nil {
		in.Secrets, in.Params = ep.secrets, ep.Params
	}
	// The local test key stands for the provider only on this machine's own listener.
	if c.Via == capture.ViaLocal || c.Via == capture.ViaSample {
		in.TestKeys = e.testKeys
	}
	return in
}

// examine recognises and verifies a capture, and stores the findings in it.
func (e *Engine) examine(ep *endpoint, c *capture.Capture, in provider.Input) provider.Result {
	var result provider.Result
	if ep != nil && ep.provider != nil {
		result = ep.provider.Examine(in)
	} else {
		result = e.catalog.Load().Examine(in)
	}
	c.Event, c.Check = boundedEvent(result.Event), result.Check
	if ep == nil || !ep.guarded() || c.Verdict == capture.Invalid {
		return result
	}
	// A sender chooses which provider it looks like. One that needs no secret
	// must not get past an endpoint that has one, unless the endpoint names it.
	unproven := c.Verdict == capture.Valid && c.Secret == "" || c.Verdict == capture.Pending && !result.Recheck
	switch {
	case len(ep.secrets) == 0:
		c.Check = capture.Check{Verdict: capture.Unchecked, Reason: "the endpoint's secret could not be read: " + ep.problem.Error()}
	case unproven && ep.provider == nil:
		c.Check = capture.Check{
			Verdict: capture.Invalid,
			Reason:  fmt.Sprintf("it looks like %s, which does not prove this endpoint's secret; name the endpoint's provider if it is that one", c.Provider),
		}
	}
	return result
}

// refuses reports whether the endpoint keeps a capture with this verdict from the app.
func (ep *endpoint) refuses(v capture.Verdict) bool {
	return v == capture.Invalid || v == capture.Unchecked && ep.guarded()
}

func boundedEvent(event capture.Event) capture.Event {
	event.EventType, event.EventID, event.ObjectID = bounded(event.EventType), bounded(event.EventID), bounded(event.ObjectID)
	return event
}

// bounded keeps a name that the sender chose short, and still distinct.
func bounded(s string) string {
	const longest = 256
	if len(s) <= longest {
		return s
	}
	return fmt.Sprintf("%s…%.8x", strings.ToValidUTF8(s[:longest-32], ""), sha256.Sum256([]byte(s)))
}

// providerOf returns a stored capture's provider, or nil if it has none that is still defined.
func (e *Engine) providerOf(s *capture.Summary) *provider.Provider {
	if s.Provider == "" {
		return nil
	}
	p, _ := e.catalog.Load().Get(s.Provider)
	return p
}
