package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/store"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// keptChanges is how much of the tunnel's log a diagnosis reads.
const keptChanges = 500

// A DoctorRequest names an address to check.
type DoctorRequest struct {
	URL      string // "" is the round trip through the open tunnel
	Provider string // whose rules apply; "" is the first endpoint's on a round trip, and otherwise nobody's
	CAFile   string // certificates to trust besides the system's
}

func (req DoctorRequest) doctor(catalog *provider.Catalog) (d diagnose.Doctor, err error) {
	if req.Provider != "" {
		p, err := catalog.Get(req.Provider)
		if err != nil {
			return d, err
		}
		d.Rules = diagnose.RulesOf(p)
	}
	d.Roots, err = forward.Roots(req.CAFile)
	return d, err
}

// CheckAddress checks req.URL as a provider would meet it. It needs no data folder.
func CheckAddress(ctx context.Context, catalog *provider.Catalog, req DoctorRequest) (diagnose.Checkup, error) {
	d, err := req.doctor(catalog)
	if err != nil {
		return diagnose.Checkup{}, err
	}
	return d.Examine(ctx, req.URL)
}

// RoundTrip sends a marked request to the tunnel's public URL and sees whether
// it comes back. The request is neither stored nor forwarded.
func (e *Engine) RoundTrip(ctx context.Context, req DoctorRequest) (diagnose.Checkup, error) {
	if e.listening() == nil {
		return diagnose.Checkup{}, fmt.Errorf("%w; or give a URL to check", ErrNotListening)
	}
	w := e.way.Load()
	if w == nil {
		return diagnose.Checkup{}, errors.New("no tunnel is open, so there is no public URL: open one, or give a URL to check")
	}
	status := w.status.Load()
	if status.State != tunnel.Up {
		detail := strings.TrimSpace(fmt.Sprintf("It is %s, since %s. %s", status.State, diagnose.Stamp(status.Since), status.Message))
		return diagnose.Checkup{URL: status.URL, Route: diagnose.Failed, Checks: []diagnose.Check{{Name: "tunnel", Result: diagnose.Fail, Detail: detail}}}, nil
	}
	endpoints := e.routes.Load().endpoints
	req.Provider = cmp.Or(req.Provider, endpoints[0].Provider)
	d, err := req.doctor(e.catalog.Load())
	if err != nil {
		return diagnose.Checkup{}, err
	}
	d.Token, d.Echo = rand.Text(), rand.Text()
	e.echoes.Store(d.Token, d.Echo)
	defer e.echoes.Delete(d.Token)
	// A proxy of the user's own may pass on only the endpoints' paths.
	checkup, err := d.Examine(ctx, status.URL+endpoints[0].Path)
	for _, ep := range endpoints {
		checkup.Checks = append(checkup.Checks, checkEndpoint(ctx, ep))
	}
	return checkup, err
}

// checkEndpoint covers the rest of the way, from Hookdrill to the app.
func checkEndpoint(ctx context.Context, ep *endpoint) diagnose.Check {
	check := func(result, detail, advice string) diagnose.Check {
		return diagnose.Check{Name: "endpoint", Result: result, Detail: capture.Printable(ep.Name + ": " + detail), Advice: advice}
	}
	switch {
	case ep.problem != nil:
		return check(diagnose.Warn, ep.problem.Error(), "It refuses every request until it has its secret.")
	case ep.client == nil:
		return check(diagnose.Pass, "captures, and forwards nothing.", "")
	}
	if err := ep.client.Reach(ctx, ep.target); err != nil {
		return check(diagnose.Warn, err.Error(), "Captures are held until the app is back.")
	}
	return check(diagnose.Pass, "the app accepts connections at "+ep.target.Address()+".", "")
}

// echo answers the request of a round trip that is under way.
func (e *Engine) echo(req *capture.Request) (capture.Reply, bool) {
	token := req.Headers.Get(diagnose.DoctorHeader)
	if token == "" {
		return capture.Reply{}, false
	}
	echo, expected := e.echoes.Load(token)
	if !expected {
		return capture.Reply{}, false
	}
	return capture.Reply{Status: http.StatusOK, Body: []byte(echo.(string))}, true
}

func (a *Archive) tunnelHistory() (history []tunnel.Status, err error) {
	log, err := a.TunnelLog(keptChanges)
	for _, c := range log {
		history = append(history, tunnel.Status{Kind: c.Kind, State: tunnel.State(c.State), URL: c.URL, Message: c.Message, Since: c.At})
	}
	return history, err
}

// Silence says when the tunnel was up and down, and what to check when nothing has arrived.
func (a *Archive) Silence() (diagnose.Silence, error) {
	history, err := a.tunnelHistory()
	return diagnose.ExplainSilence(history), err
}

// endTunnelLog keeps the tunnel of an owner that was killed from being shown as up ever since.
func (e *Engine) endTunnelLog() error {
	log, err := e.archive.TunnelLog(1)
	if err != nil || len(log) == 0 || log[0].State != string(tunnel.Up) {
		return err
	}
	return e.writer.LogTunnel(store.TunnelChange{
		At: time.Now(), Kind: log[0].Kind, State: string(tunnel.Off), URL: log[0].URL,
		Message: "Hookdrill ended without closing it, at an unknown time before this",
	})
}
