package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A reconciler is a ReconcileRequest with its defaults settled, and the result so far.
type reconciler struct {
	Reconciliation
	engine      *Engine
	provider    *provider.Provider
	endpoint    config.Endpoint // zero if none takes this provider's events
	lister      *providerapi.Lister
	retryWindow time.Duration

	effects       *probe.Probe // nil if there is none for this provider
	effectsType   string       // the only type that it knows about; "" for all
	probeFailures int
}

func (e *Engine) newReconciler(req ReconcileRequest, now time.Time) (r *reconciler, err error) {
	r = &reconciler{engine: e}
	q, err := query.Parse("since:"+query.Quote(cmp.Or(req.Since, "3d"))+" until:"+query.Quote(cmp.Or(req.Until, "0s")), now)
	if bad, ok := errors.AsType[*query.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", bad.Near, bad.Problem)
	} else if err != nil {
		return nil, err
	}
	if r.Since, r.Until = q.Period(); !r.Since.Before(r.Until) {
		return nil, errors.New("the period ends before it starts")
	}

	file := e.agreedFile()
	if req.File != "" {
		if file, err = config.Load(req.File); err != nil {
			return nil, err
		}
	}
	if err := r.chooseEndpoint(req, file); err != nil {
		return nil, err
	}
	access := providerapi.Access{Provider: r.provider.Name(), BaseURL: req.APIURL, Credentials: req.Credentials, Hook: req.Hook}
	if access.Credentials == "" && access.Provider == providerapi.YooKassa {
		access.Credentials, access.BaseURL = r.shopCredentials(req.Env), cmp.Or(req.APIURL, r.endpoint.APIURL)
	}
	if access.Credentials == "" && slices.Contains(providerapi.Listable(), access.Provider) {
		return nil, fmt.Errorf("listing needs credentials for %s's API: give them in the window, or name their variable with --key-env", r.provider.Title())
	}
	if r.lister, err = providerapi.NewLister(access); err != nil {
		return nil, err
	}

	r.Provider = r.provider.Title()
	for _, gap := range r.provider.Info().RetryGaps {
		r.retryWindow += gap
	}
	switch kept := capture.Count(int(r.lister.Kept.Hours()/24), "day"); {
	case now.Sub(r.Until) > r.lister.Kept:
		return nil, fmt.Errorf("%s keeps its record for %s, so it has nothing to compare for this period", r.Provider, kept)
	case now.Sub(r.Since) > r.lister.Kept:
		r.Partial = true
		r.Notes = append(r.Notes, fmt.Sprintf("%s keeps its record for %s, so earlier events may be left out.", r.Provider, kept))
	}
	if r.lister.Caveat != "" && (len(req.Types) == 0 || access.Provider != providerapi.Stripe) {
		r.Notes = append(r.Notes, r.lister.Caveat)
	}
	return r, r.openEffects(req, file)
}

// chooseEndpoint settles the provider, and the endpoint that recovered events belong to.
func (r *reconciler) chooseEndpoint(req ReconcileRequest, file *config.File) (err error) {
	catalog := r.engine.catalog.Load()
	if req.Provider != "" {
		if r.provider, err = catalog.Get(req.Provider); err != nil {
			return err
		}
	}
	var all, named, open []config.Endpoint // open ones recognise each request
	if file != nil && len(file.Endpoints) > 0 {
		all = file.Endpoints
	} else if all, err = r.engine.archive.Endpoints(); err != nil {
		return err
	}
	if req.Endpoint != "" {
		if all = slices.DeleteFunc(slices.Clone(all), func(d config.Endpoint) bool { return d.Name != req.Endpoint }); len(all) == 0 {
			return errNoEndpoint(req.Endpoint)
		}
	}
	for _, d := range all {
		switch p, _ := catalog.Get(d.Provider); {
		case d.Provider == "":
			open = append(open, d)
		case p != nil && (p == r.provider || r.provider == nil && slices.Contains(providerapi.Listable(), p.Name())):
			named = append(named, d)
		}
	}
	switch {
	case len(named) > 1:
		return fmt.Errorf("the endpoints %q and %q both fit; name one with --endpoint", named[0].Name, named[1].Name)
	case len(named) == 1:
		r.endpoint = named[0]
		r.provider, err = catalog.Get(r.endpoint.Provider)
	case r.provider == nil:
		return fmt.Errorf("name the provider: %s", strings.Join(providerapi.Listable(), ", "))
	case len(open) > 0:
		r.endpoint = open[0]
	case req.Endpoint != "":
		return fmt.Errorf("the endpoint %q is not for %s", req.Endpoint, r.provider.Title())
	}
	return err
}

// shopCredentials returns the first secret of an endpoint that is YooKassa's by
// name, so that no other provider's secret is sent there.
func (r *reconciler) shopCredentials(env []string) string {
	if r.endpoint.Provider == "" {
		return ""
	}
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); name == r.endpoint.SecretEnv && value != "" {
			return value
		}
	}
	secrets, _ := r.engine.archive.endpointSecrets(r.endpoint, true) // with none, the user is asked for them
	if len(secrets) == 0 {
		return ""
	}
	if len(secrets) > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("Only the shop of the secret %q was asked.", secrets[0].Label))
	}
	return secrets[0].Value
}

// openEffects uses the probe only for the events that it was written for: of
// any other, a count of 0 would prove nothing.
func (r *reconciler) openEffects(req ReconcileRequest, file *config.File) (err error) {
	if file == nil || file.Drill == nil || file.Drill.Effects == nil {
		r.Notes = append(r.Notes, "Whether events took effect is unknown without a [drill.effects] probe in a hookdrill.toml.")
		return nil
	}
	if drilled, err := file.DrillEndpoint(); err == nil && drilled.Name != r.endpoint.Name {
		r.Notes = append(r.Notes, fmt.Sprintf("Whether events took effect is unknown: [drill.effects] is for the endpoint %q.", drilled.Name))
		return nil
	}
	if len(req.Types) == 0 && file.Drill.Event != "" {
		r.effectsType = file.Drill.Event
		r.Notes = append(r.Notes, fmt.Sprintf("[drill.effects] is asked only about %s; name types to have it asked about others.", r.effectsType))
	}
	r.effects, err = probe.Open(*file.Drill.Effects, file.Dir, req.Env)
	return err
}
