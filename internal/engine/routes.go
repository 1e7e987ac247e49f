package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// An endpoint is a definition made ready to use.
type endpoint struct {
	config.Endpoint
	provider *provider.Provider // nil when each request is recognised
	secrets  []capture.Secret
	problem  error // a secret that it should have could not be read

	target forward.Target
	client *forward.Client // nil when there is no target

	queued   bell
	pending  bell
	held     holding
	overtake overtaking
	health   health
}

// guarded reports whether only valid captures may pass. A secret that cannot be
// read shuts the endpoint rather than opening it.
func (ep *endpoint) guarded() bool { return len(ep.secrets) > 0 || ep.problem != nil }

// routes are the endpoints in force. They are replaced whole.
type routes struct {
	endpoints []*endpoint
	ctx       context.Context // of their workers
	stop      context.CancelFunc
}

func (e *Engine) buildRoutes(s *setup) (*routes, error) {
	definitions := s.endpoints()
	if err := config.CheckEndpoints(definitions); err != nil {
		return nil, err
	}
	r := new(routes)
	for _, d := range definitions {
		ep, err := e.buildEndpoint(d, s.usesSaved(d))
		if err == nil && ep.client != nil && e.isOwn(ep.target, s.listener) {
			err = fmt.Errorf("the target %s is Hookdrill itself; give your app's address", d.Forward)
		}
		if err != nil {
			return nil, fmt.Errorf("endpoint %q: %w", d.Name, err)
		}
		r.endpoints = append(r.endpoints, ep)
	}
	r.ctx, r.stop = context.WithCancel(e.ctx)
	return r, nil
}

func (e *Engine) buildEndpoint(d config.Endpoint, useSaved bool) (ep *endpoint, err error) {
	ep = &endpoint{Endpoint: d, queued: newBell(), pending: newBell()}
	if d.Provider != "" {
		if ep.provider, err = e.catalog.Load().Get(d.Provider); err != nil {
			return nil, err
		}
	}
	ep.secrets, ep.problem = e.archive.endpointSecrets(d, useSaved)
	for _, s := range ep.secrets {
		e.rememberSecret(s.Value)
	}
	if d.Forward == "" {
		return ep, nil
	}
	if ep.target, err = forward.ParseTarget(d.Forward); err != nil {
		return nil, err
	}
	ep.client, err = forward.NewClient(forward.Options{CAFile: d.CAFile, Insecure: d.Insecure})
	return ep, err
}

// endpointSecrets returns an endpoint's secrets, the one to sign with first.
func (a *Archive) endpointSecrets(d config.Endpoint, useSaved bool) (secrets []capture.Secret, problem error) {
	for _, name := range d.SecretVariables() {
		if value := os.Getenv(name); value != "" {
			secrets = append(secrets, capture.Secret{Label: name, Value: value})
		}
	}
	if useSaved {
		saved, err := a.secrets.Get(d.Name)
		secrets, problem = append(secrets, saved...), err
	}
	if names := d.SecretVariables(); len(secrets) == 0 && len(names) > 0 {
		problem = errors.Join(problem, fmt.Errorf("the environment variable %s is not set, or is empty", strings.Join(names, " or ")))
	}
	return secrets, problem
}

// currentRoutes builds the routes when first asked, so that a command that
// needs none never opens the keyring.
func (e *Engine) currentRoutes() (*routes, error) {
	if e.routes.Load() == nil {
		err := e.reconfigure(func(s *setup) error {
			if s.file == nil && s.flags == nil && s.settings.File != "" {
				s.file, _ = config.Load(s.settings.File) // one that is gone leaves the saved endpoints
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return e.routes.Load(), nil
}

// match returns the endpoint with the longest prefix of a request target, or nil.
func (r *routes) match(target string) (best *endpoint) {
	for _, ep := range r.endpoints {
		if _, ok := ep.Rest(target); ok && (best == nil || len(ep.Prefix()) > len(best.Prefix())) {
			best = ep
		}
	}
	return best
}

func (r *routes) named(name string) *endpoint {
	if i := slices.IndexFunc(r.endpoints, func(ep *endpoint) bool { return ep.Name == name }); i >= 0 {
		return r.endpoints[i]
	}
	return nil
}

// of returns the endpoint that a stored capture belongs to now, or nil.
func (r *routes) of(s *capture.Summary) *endpoint {
	return cmp.Or(r.named(s.Endpoint), r.match(s.Target))
}

func (r *routes) wake() {
	for _, ep := range r.endpoints {
		ep.queued.ring()
		ep.pending.ring()
	}
}

// close stops the workers. Deliveries under way run to their end.
func (r *routes) close() {
	if r == nil {
		return
	}
	r.stop()
	for _, ep := range r.endpoints {
		if ep.client != nil {
			ep.client.Close()
		}
	}
}

// Health says whether a target could be reached when last tried.
type Health string

// The states of health.
const (
	HealthUnknown Health = "unknown"
	HealthUp      Health = "up"
	HealthDown    Health = "down"
)

type health struct {
	mu      sync.Mutex
	state   Health
	detail  string
	checked time.Time
}

func (h *health) get() (Health, string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(h.state, HealthUnknown), h.detail
}

func (h *health) down() bool {
	state, _ := h.get()
	return state == HealthDown
}

// due reports whether the last news is older than age, and if so counts as news.
func (h *health) due(age time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) < age {
		return false
	}
	h.checked = time.Now()
	return true
}

// noteHealth records why the target could not be reached, or with "" that it could.
func (e *Engine) noteHealth(ep *endpoint, failure string) {
	state := HealthUp
	if failure != "" {
		state = HealthDown
	}
	h := &ep.health
	h.mu.Lock()
	before := h.state
	h.state, h.detail, h.checked = state, failure, time.Now()
	h.mu.Unlock()
	switch {
	case state == before:
	case state == HealthDown:
		e.notify(Warning, fmt.Sprintf("Endpoint %s: %s. Captures are held until it is back.", ep.Name, failure))
	case before == HealthDown:
		e.notify(Info, "Endpoint "+ep.Name+": the app is back.")
		ep.queued.ring()
	default:
		e.watchers.changed()
	}
}
