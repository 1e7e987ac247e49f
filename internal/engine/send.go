package engine

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A SendRequest makes a sample event and sends it as its provider would.
type SendRequest struct {
	Provider string // "" is the endpoint's, or else Stripe
	Event    string // "" is the provider's most common one
	Endpoint string // with no To: which of this engine's own endpoints gets it; "" picks one

	// With no To, the sample goes to this engine's listener, signed with the
	// endpoint's secret, and is verified and forwarded like any other request.
	Destination
	Edit
	Sending
}

// sampleSecret signs when no secret is given, so that the sample still has its
// provider's shape. It is valid Base64 and hex, for the schemes that decode theirs.
const sampleSecret = "00000000000000000000000000000000"

// Send stores the sample as a capture, unless it arrives here anyway, so that
// it can be looked at and replayed. Each of several times is the same event.
func (e *Engine) Send(ctx context.Context, req SendRequest, progress func(Replayed)) (ReplaySummary, error) {
	if req.To == "" {
		if err := e.aimAtListener(&req); err != nil {
			return ReplaySummary{}, err
		}
	}
	p, err := e.catalog.Load().Get(cmp.Or(req.Provider, "stripe"))
	if err != nil {
		return ReplaySummary{}, err
	}
	guessed := req.Secret == "" && p.Signs() && p.NeedsSecret()
	if req.Sign = true; guessed {
		req.Secret = sampleSecret
	}
	run, err := e.newRun(req.Destination, req.Sending, capture.KindSend, func(r Replayed) {
		if guessed && !r.Attempt.Acknowledged && r.Attempt.Outcome == capture.Replied {
			r.Warning = "no secret was given, so it was signed with one that the app cannot know"
		}
		progress(r)
	})
	if err != nil {
		return ReplaySummary{}, err
	}
	defer run.aim.close()
	run.provider = p
	c, err := e.sample(p, req, run.aim)
	if err != nil {
		return ReplaySummary{}, err
	}
	if c.Check = (capture.Check{Verdict: capture.Unchecked, Reason: "a sample made here, not a request from " + p.Name()}); !run.aim.own {
		if err := e.writer.Add(c); err != nil {
			return ReplaySummary{}, err
		}
	} else {
		e.samples.Store(c.Event, true)
		defer e.samples.Delete(c.Event)
	}
	return run.run(ctx, func(yield func(*capture.Capture, error) bool) { yield(&c.Capture, nil) }, 1)
}

// markSample keeps a sample that comes back to this engine from passing for a provider's event.
func (e *Engine) markSample(r *capture.Record) {
	if _, ours := e.samples.Load(r.Event); ours && r.EventID != "" {
		r.Marks = append(r.Marks, capture.Mark{At: r.ReceivedAt, Kind: diagnose.MarkSample, Text: "Hookdrill sent this sample to itself"})
	}
}

func (e *Engine) aimAtListener(req *SendRequest) error {
	l := e.listening()
	if l == nil {
		return fmt.Errorf("give a URL with --to, since %w", ErrNotListening)
	}
	endpoints := e.routes.Load().endpoints
	i := slices.IndexFunc(endpoints, func(ep *endpoint) bool {
		return ep.Name == req.Endpoint || req.Endpoint == "" && ep.Provider == req.Provider
	})
	if i < 0 && req.Endpoint != "" {
		return errNoEndpoint(req.Endpoint)
	}
	if i < 0 { // one that recognises each request takes it; another provider's would refuse it
		i = slices.IndexFunc(endpoints, func(ep *endpoint) bool { return ep.provider == nil })
	}
	ep := endpoints[max(i, 0)]
	req.To, req.Provider = l.url()+ep.Path, cmp.Or(req.Provider, ep.Provider)
	if w := e.way.Load(); w != nil && w.feedsLocal() { // the listener then checks against the public URL
		req.SignURL = cmp.Or(req.SignURL, w.status.Load().URL+ep.Path)
	}
	if req.Params == nil {
		req.Params = ep.Params
	}
	if req.Secret == "" && len(ep.secrets) > 0 {
		req.Secret = ep.secrets[0].Value
	}
	return nil
}

// sample returns the event as it will be sent, but for the time in its signature.
func (e *Engine) sample(p *provider.Provider, req SendRequest, a *aim) (*capture.Record, error) {
	c := new(capture.Record)
	c.ReceivedAt, c.Via = time.Now(), capture.ViaSample
	request, err := p.Sample(req.Event, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), c.ReceivedAt)
	if err != nil {
		return nil, err
	}
	if c.Request, _, err = req.apply(request); err != nil {
		return nil, err
	}
	t, _, err := e.tripTo(a, &c.Capture, p)
	if err != nil {
		return nil, err
	}
	t.host = ""
	call, _, err := t.call()
	if err != nil {
		return nil, err
	}
	c.Request = *call.Request
	c.Origin = addressTo(&c.Request, call.URL)
	c.Event, c.Method, c.Target = p.Identify(&c.Request), c.Request.Method, c.Request.Target
	return c, nil
}

// addressTo gives a request that was made here the host and path of the URL that it goes to, and returns the origin.
func addressTo(req *capture.Request, url string) (origin string) {
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	path, _, _ := strings.Cut(rest[len(host):], "?")
	// The target's own query is joined again at each sending, so only the request's is kept.
	req.Host, req.Target = host, path+req.Target[len(req.Path()):]
	return scheme + "://" + host
}
