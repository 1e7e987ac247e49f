package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/secret"
)

// A SecretRequest names a secret of an endpoint.
type SecretRequest struct {
	Endpoint string
	Label    string // when saving, "" picks one
	Value    string
}

// SavedSecret says what saving a secret did.
type SavedSecret struct {
	secret.Entry
	Rechecked
}

// SaveSecret adds a secret to an endpoint, beside those that it has, and checks
// its earlier captures again.
func (e *Engine) SaveSecret(ctx context.Context, req SecretRequest) (saved SavedSecret, err error) {
	if strings.TrimSpace(req.Value) == "" {
		return saved, errors.New("the secret is empty")
	}
	if _, err := e.currentRoutes(); err != nil {
		return saved, err
	}
	err = e.reconfigure(func(s *setup) error {
		endpoints := s.endpoints()
		i := slices.IndexFunc(endpoints, func(d config.Endpoint) bool { return d.Name == req.Endpoint })
		if i < 0 {
			return errNoEndpoint(req.Endpoint)
		}
		if !s.usesSaved(endpoints[i]) {
			return fmt.Errorf("the running `hookdrill listen` takes its secret from %s; restart it without endpoint flags to use saved ones", endpoints[i].SecretEnv)
		}
		if s.flags == nil && !s.fromFile() && len(s.settings.Endpoints) == 0 { // a secret makes the stand-in endpoint a real one
			s.settings.Endpoints = []config.Endpoint{{Name: config.DefaultEndpoint, Path: "/", Mode: config.Relay}}
		}
		entries, err := e.archive.secrets.Entries()
		if req.Label == "" {
			req.Label = s.settings.pickLabel(req.Endpoint, entries)
		}
		if err == nil {
			saved.Entry, err = e.archive.secrets.Save(req.Endpoint, capture.Secret{Label: req.Label, Value: req.Value})
		}
		return err
	})
	if err != nil {
		return saved, err
	}
	saved.Rechecked, err = e.Recheck(ctx, RecheckRequest{Query: "verdict:unchecked,invalid endpoint:" + query.Quote(req.Endpoint)})
	return saved, err
}

// pickLabel never picks a label twice, since verdicts go on naming a secret that is removed.
func (s *Settings) pickLabel(endpoint string, taken []secret.Entry) string {
	labelled := map[string]int{}
	maps.Copy(labelled, s.Labelled) // the settings in force share the old one
	for s.Labelled = labelled; ; {
		labelled[endpoint]++
		label := fmt.Sprintf("secret %d", labelled[endpoint])
		if !slices.ContainsFunc(taken, func(old secret.Entry) bool { return old.Owner == endpoint && old.Label == label }) {
			return label
		}
	}
}

// DeleteSecret forgets a saved secret. Verdicts that it gave stay.
func (e *Engine) DeleteSecret(_ context.Context, req SecretRequest) (None, error) {
	if req.Label == "" {
		return None{}, errors.New("name the secret by its label")
	}
	return None{}, e.reconfigure(func(*setup) error { return e.archive.secrets.Delete(req.Endpoint, req.Label) })
}

// SavedSecrets describes the saved secrets without giving them away.
func (a *Archive) SavedSecrets() ([]secret.Entry, error) { return a.secrets.Entries() }

// Endpoints returns the endpoints of the latest run that listened, or the saved
// ones if there has been none, followed by any saved ones of other names. It is
// how a reader knows which secrets and settings a capture arrived under.
func (a *Archive) Endpoints() ([]config.Endpoint, error) {
	s, err := a.Settings()
	all := s.LastRun
	for _, d := range (&setup{settings: s}).endpoints() {
		if !slices.ContainsFunc(all, func(other config.Endpoint) bool { return other.Name == d.Name }) {
			all = append(all, d)
		}
	}
	return all, err
}

// Secrets returns every secret that this process can read: the saved ones,
// tunnel tokens included, and those in variables that an endpoint names.
func (a *Archive) Secrets() ([]capture.Secret, error) {
	all, err := a.secrets.Get("")
	endpoints, endpointsErr := a.Endpoints()
	for _, d := range endpoints {
		secrets, _ := a.endpointSecrets(d, false) // an unset variable is simply not known here
		all = append(all, secrets...)
	}
	return all, errors.Join(err, endpointsErr)
}
