package engine

import (
	"cmp"
	"errors"
	"maps"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// SignCaptured is the SignURL that stands for the URL that the provider used.
const SignCaptured = "captured"

// A Destination says where a replay or a sample goes, and how it is signed.
type Destination struct {
	To       string // "" is the target of the capture's endpoint, with that endpoint's settings
	Host     string // as an endpoint's
	CAFile   string // absolute
	Insecure bool
	Timeout  time.Duration

	Secret  string // sign afresh with this
	Sign    bool   // or with the endpoint's secret, or for a public-key scheme the local test key
	SignURL string // what the app checks a signed URL against; by default, To
	Params  map[string]string
}

// An aim is a Destination made ready to use.
type aim struct {
	Destination
	routes *routes // nil when no endpoint is consulted
	target forward.Target
	client *forward.Client // nil when To is ""
	own    bool            // it is this engine's own listener
}

func (e *Engine) aim(d Destination) (a *aim, err error) {
	if err := config.CheckConnection(d.Host, d.Timeout); err != nil {
		return nil, err
	}
	a = &aim{Destination: d}
	e.rememberSecret(d.Secret)
	if d.To == "" || d.Sign && d.Secret == "" {
		if a.routes, err = e.latestRoutes(); err != nil {
			return nil, err
		}
	}
	if d.SignURL != "" && d.SignURL != SignCaptured {
		if _, err := forward.ParseTarget(d.SignURL); err != nil {
			return nil, err
		}
	}
	if d.To == "" {
		return a, nil
	}
	if a.target, err = forward.ParseTarget(d.To); err != nil {
		return nil, err
	}
	a.own = e.isOwn(a.target, e.listening())
	a.client, err = forward.NewClient(forward.Options{CAFile: d.CAFile, Insecure: d.Insecure})
	return a, err
}

// latestRoutes returns the endpoints in force, or with no listener those of the last one.
func (e *Engine) latestRoutes() (*routes, error) {
	s := e.current()
	if e.Listening() || len(s.settings.LastRun) == 0 {
		return e.currentRoutes()
	}
	s.flags = s.settings.LastRun
	return e.buildRoutes(&s) // they have no workers, and end with the engine
}

func (a *aim) close() {
	if a.client != nil {
		a.client.Close()
	}
}

var errNoTarget = errors.New("there is nowhere to send it: give a URL with --to, or set the endpoint's target")

// tripTo returns a capture's trip, and any warning about how it is signed.
func (e *Engine) tripTo(a *aim, c *capture.Capture, p *provider.Provider) (t *trip, warning string, err error) {
	ep := new(endpoint)
	if a.routes != nil {
		ep = cmp.Or(a.routes.of(&c.Summary), ep)
	}
	t = &trip{capture: c, provider: p, request: c.Request, client: a.client, urlFor: a.target.ForReplay, timeout: a.Timeout}
	settings := config.Endpoint{Host: a.Host, SignURL: a.SignURL}
	if a.client == nil {
		if ep.client == nil {
			return nil, "", errNoTarget
		}
		t.client, t.urlFor, t.timeout = ep.client, ep.urlFor, cmp.Or(a.Timeout, ep.Timeout.Duration)
		settings = config.Endpoint{Host: cmp.Or(a.Host, ep.Host), SignURL: cmp.Or(a.SignURL, ep.SignURL, SignCaptured)}
	}
	t.host = settings.HostFor(c.Request.Host)

	secret := a.Secret
	if secret == "" && a.Sign && len(ep.secrets) > 0 {
		secret = ep.secrets[0].Value
	}
	switch wanted := a.Sign || a.Secret != ""; {
	case p == nil && a.Secret != "":
		return t, "sent as captured, because its provider is not known; name it with --provider to sign it", nil
	case p == nil || !p.Signs():
		return t, "", nil
	case !wanted || secret == "" && p.NeedsSecret():
		return t, p.Expired(&c.Request, time.Now()), nil
	}
	url, _ := t.urlFor(c.Request.Target) // travel reports the error
	if settings.SignURL != SignCaptured {
		url = signedURL(settings.SignURL, url, c)
	} else if c.Origin != "" {
		url = c.URL()
	}
	params := map[string]string{}
	maps.Copy(params, ep.Params)
	maps.Copy(params, a.Params)
	t.signing, t.resign = &provider.Signing{Secret: secret, URL: url, Params: params, TestKeys: e.testKeys}, true
	if c.Refused || c.Verdict == capture.Invalid {
		warning = "it was refused or failed verification, so it may be a forgery; signed afresh, it passes for a real event"
	}
	return t, warning, nil
}
