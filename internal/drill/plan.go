package drill

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// A Setup is everything that a run needs.
type Setup struct {
	File     *config.File
	Catalog  *provider.Catalog
	TestKeys *provider.TestKeys // for providers that sign with a private key; may be nil
	Mask     *scrub.Mask        // reports are shared, and quote whatever the app prints; may be nil
	Secret   string             // "" takes it from the endpoint's secret_env
	Env      []string           // NAME=value, added to this program's environment for processes, probes and commands
	Names    []string           // none means all
	Seed     uint64             // 0 picks one

	AllowRemote bool // let events go to a target that is not on this machine

	// Supervisor, if set, already has the file's processes. The run borrows them
	// and leaves each running or stopped as it found it.
	Supervisor *process.Supervisor
	// OnProcesses, if set, is shown the processes that a run starts for itself.
	OnProcesses func(*process.Supervisor)
	// OnSend, if set, is handed each request once its outcome is known, one at a time.
	OnSend func(Sent)
}

// A Sent is one request of a drill, with what came back.
type Sent struct {
	Drill   string
	Request capture.Request
	Event   capture.Event
	Hostile bool // forged, stale or poisoned on purpose: never to be signed afresh
	Attempt capture.Attempt
}

// A plan is a Setup that has been checked. Making one starts and sends nothing.
type plan struct {
	Setup
	settings  *config.Drill
	endpoint  *config.Endpoint
	provider  *provider.Provider
	target    forward.Target
	recorded  []capture.Request // the usable part of the capture file
	templates []capture.Request // what events are made from; the baseline leaves only one
	notes     []string
}

func newPlan(s Setup) (*plan, error) {
	endpoint, err := s.File.DrillEndpoint()
	if err != nil {
		return nil, err
	}
	p := &plan{Setup: s, settings: s.File.Drill, endpoint: endpoint}
	if endpoint.Forward == "" {
		return nil, fmt.Errorf("endpoint %q needs forward, the URL of the app's handler", endpoint.Name)
	}
	if p.target, err = forward.ParseTarget(endpoint.Forward); err != nil {
		return nil, err
	}
	if !p.target.Local() && !s.AllowRemote {
		return nil, fmt.Errorf("%s is not on this machine, and drills create orders and break things; "+
			"if it is a test system of yours, allow that with --allow-remote", p.target.Address())
	}
	if endpoint.Provider != "" {
		if p.provider, err = s.Catalog.Get(endpoint.Provider); err != nil {
			return nil, err
		}
	}
	if err := p.findTemplates(); err != nil {
		return nil, err
	}
	if err := p.findSecret(); err != nil {
		return nil, err
	}
	p.Mask = cmp.Or(p.Mask, scrub.NewMask())
	p.Mask.Hide(append(scrub.SecretsIn(append(os.Environ(), p.Env...), s.File.SecretVariables()), p.Secret)...)
	_, err = p.signed(p.templates[0], time.Now())
	return p, err
}

func (p *plan) findSecret() error {
	name := p.endpoint.SecretEnv
	if name == "" {
		return nil
	}
	// A handler's own env entry is what the app will see, whatever else is set.
	for _, spec := range p.File.Processes {
		if spec.Role != process.RoleWorker && spec.Env[name] != "" {
			p.Secret = spec.Env[name]
		}
	}
	if p.Secret = cmp.Or(p.Secret, p.getenv(name)); p.Secret == "" {
		switch {
		case p.Supervisor == nil && len(p.named(process.RoleHandler)) > 0:
			p.Secret = throwawaySecret(p.provider)
			p.notes = append(p.notes, name+" is not set, so the app and the drills get a throwaway secret.")
		case p.provider.Signs() && p.provider.NeedsSecret():
			return fmt.Errorf("%s is not set; it must hold the secret that the running app checks signatures with", name)
		default:
			return nil
		}
	}
	p.Env = append(slices.Clip(p.Env), name+"="+p.Secret)
	return nil
}

// throwawaySecret is hexadecimal, and so also base64, for providers that decode their keys.
func throwawaySecret(p *provider.Provider) string {
	key := make([]byte, 16)
	rand.Read(key)
	prefix := map[string]string{"stripe": "whsec_", "standard-webhooks": "whsec_", "yookassa": "100000:test_"}[p.Name()]
	return prefix + hex.EncodeToString(key)
}

func (p *plan) getenv(name string) string {
	for _, setting := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// signs reports whether events carry a signature.
func (p *plan) signs() bool {
	return p.provider.Signs() && (p.Secret != "" || !p.provider.NeedsSecret())
}

// named lists the processes that have a role.
func (p *plan) named(role string) []string {
	var names []string
	for _, spec := range p.File.Processes {
		if spec.Role == role {
			names = append(names, spec.Name)
		}
	}
	return names
}

// clean makes text from the app or from a capture fit for one line of a report.
func (p *plan) clean(text string) string { return oneLine(p.Mask.Text(text)) }

func oneLine(text string) string {
	return capture.Printable(strings.NewReplacer("\n", " ", "\t", "  ").Replace(capture.Shorten(text, 1000)))
}
