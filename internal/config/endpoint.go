package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/hookdrill/hookdrill/internal/forward"
)

// The modes of an endpoint.
const (
	Relay = "relay" // the provider gets the app's own reply
	Queue = "queue" // the provider is acknowledged at once, and Hookdrill retries
)

// KeepHost is the Host of an endpoint that sends the one that the provider used.
const KeepHost = "keep"

// DefaultEndpoint names the endpoint that takes every path when no other is set up.
const DefaultEndpoint = "default"

// An Endpoint is a public path prefix with its provider, secrets and target.
type Endpoint struct {
	Name     string `toml:"name"`
	Path     string `toml:"path"`
	Provider string `toml:"provider,omitempty"` // "" recognises each request

	SecretEnv      string            `toml:"secret_env,omitempty"`
	OtherSecretEnv []string          `toml:"other_secret_env,omitempty"` // also accepted, as during a rotation
	Params         map[string]string `toml:"params,omitempty"`           // signed values that are not in the request
	APIURL         string            `toml:"api_url,omitempty"`          // where to re-read objects, if not at the provider

	Forward  string   `toml:"forward,omitempty"`
	Mode     string   `toml:"mode,omitempty"`
	Host     string   `toml:"host,omitempty"` // "" is the target's; see KeepHost
	CAFile   string   `toml:"ca_file,omitempty"`
	Insecure bool     `toml:"insecure,omitempty"`
	Timeout  Duration `toml:"timeout,omitempty"`
	SignURL  string   `toml:"sign_url,omitempty"` // the URL that the app checks signatures against

	Once        bool `toml:"once,omitempty"`         // deliver each event id once
	MaxAttempts int  `toml:"max_attempts,omitempty"` // before a capture is a dead letter
}

var (
	endpointName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// SecretVariables lists the environment variables that hold the endpoint's secrets.
func (e *Endpoint) SecretVariables() []string {
	if e.SecretEnv == "" {
		return e.OtherSecretEnv
	}
	return append([]string{e.SecretEnv}, e.OtherSecretEnv...)
}

// HostFor returns the Host header for a request that was addressed to original;
// "" stands for the target's own.
func (e *Endpoint) HostFor(original string) string {
	if e.Host == KeepHost {
		return original
	}
	return e.Host
}

// Prefix returns the path without its final slash, so "" for the root.
func (e *Endpoint) Prefix() string { return strings.TrimSuffix(e.Path, "/") }

// Rest returns what follows the endpoint's prefix in a request target, and
// whether the target is under that prefix at all. A prefix ends at a segment.
func (e *Endpoint) Rest(target string) (string, bool) {
	rest, ok := strings.CutPrefix(forward.OriginForm(target), e.Prefix())
	return rest, ok && (rest == "" || rest[0] == '/' || rest[0] == '?')
}

// CheckEndpoints fills in each endpoint's defaults and reports the first mistake.
func CheckEndpoints(endpoints []Endpoint) error {
	names, paths := map[string]bool{}, map[string]string{}
	for i := range endpoints {
		e := &endpoints[i]
		e.Path, e.Mode = cmp.Or(e.Path, "/"), cmp.Or(e.Mode, Relay)
		if len(endpoints) == 1 {
			e.Name = cmp.Or(e.Name, DefaultEndpoint)
		}
		if !endpointName.MatchString(e.Name) || utf8.RuneCountInString(e.Name) > 64 {
			return fmt.Errorf("endpoint %d needs a name of up to 64 letters, digits, dots, dashes or underscores", i+1)
		}
		if err := e.check(); err != nil {
			return fmt.Errorf("endpoint %q: %w", e.Name, err)
		}
		if names[e.Name] {
			return fmt.Errorf("two endpoints are named %q", e.Name)
		}
		if other, taken := paths[e.Prefix()]; taken {
			return fmt.Errorf("endpoints %q and %q have the same path %s", other, e.Name, e.Path)
		}
		names[e.Name], paths[e.Prefix()] = true, e.Name
	}
	return nil
}

func (e *Endpoint) check() error {
	switch {
	case !strings.HasPrefix(e.Path, "/") || strings.ContainsAny(e.Path, "?# \t\r\n"):
		return fmt.Errorf("the path %q must start with / and have no query or space", e.Path)
	case strings.ContainsFunc(e.Path, func(r rune) bool { return r > unicode.MaxASCII }):
		return fmt.Errorf("write the path %q as a provider sends it: %s", e.Path, (&url.URL{Path: e.Path}).EscapedPath())
	case e.Mode != Relay && e.Mode != Queue:
		return fmt.Errorf("the mode is %q; it must be relay or queue", e.Mode)
	case e.MaxAttempts < 0:
		return errors.New("max_attempts must be 1 or more")
	}
	for _, name := range e.SecretVariables() {
		if err := CheckVariable(name); err != nil {
			return err
		}
	}
	for _, address := range []string{e.Forward, e.SignURL, e.APIURL} {
		if address == "" {
			continue
		}
		if _, err := forward.ParseTarget(address); err != nil {
			return err
		}
	}
	return CheckConnection(e.Host, e.Timeout.Duration)
}

// CheckConnection refuses a Host header or a timeout with which nothing could be delivered.
func CheckConnection(host string, timeout time.Duration) error {
	switch {
	case !httpguts.ValidHostHeader(host):
		return fmt.Errorf("the host %q must be %s, or a name such as app.test:8000", host, KeepHost)
	case timeout < 0:
		return errors.New("the timeout must not be negative")
	}
	return nil
}

// CheckVariable refuses what cannot name an environment variable. It never
// quotes the text, which is then most likely the secret itself.
func CheckVariable(name string) error {
	// A shell turns --secret-env $NAME into that variable's value.
	expanded := os.Getenv(name) == "" && name != strings.ToUpper(name) &&
		slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasSuffix(variable, "="+name) })
	if !variableName.MatchString(name) || strings.HasPrefix(name, "whsec_") || expanded {
		return errors.New("give the name of the environment variable that holds the secret, such as WEBHOOK_SECRET, not the secret itself")
	}
	return nil
}
