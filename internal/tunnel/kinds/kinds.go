// Package kinds makes a tunnel of any kind from plain settings.
package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/cloudflare"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok"
	"github.com/hookdrill/hookdrill/internal/tunnel/proxy"
	"github.com/hookdrill/hookdrill/internal/tunnel/ssh"
)

// The kinds.
const (
	Ngrok      = ngrok.Kind
	Cloudflare = cloudflare.Kind
	SSH        = ssh.Kind
	Proxy      = proxy.Kind
)

// Names lists the kinds, in the order to offer them.
func Names() []string { return []string{Ngrok, Cloudflare, SSH, Proxy} }

// A Spec describes a tunnel. Its secrets are left out when it is printed or
// written as JSON.
type Spec struct {
	Kind string // empty means Proxy if there is a URL

	// URL is the public URL: a reserved one for Ngrok, and the user's own for
	// Proxy and for SSH to a plain OpenSSH server.
	URL string

	// For Ngrok; see [ngrok.Account].
	Token, ProxyURL        string `json:"-"`
	ConnectURL, ConnectCAs string

	// Program is the cloudflared executable; by default the one in PATH.
	Program string

	// For SSH.
	Server      string // "localhost.run" (the default), "pinggy" or [user@]host[:port]
	Remote      string // [host:]port to listen on at the server
	KeyFile     string // a private key; by default the SSH agent's keys and the usual files
	AgentSocket string `json:"-"` // it changes with each login
	PinggyToken string `json:"-"`

	// For Proxy and SSH; see [tunnel.NewTrust].
	Hops    int
	Proxies []string

	// Listen is a port of its own for Proxy. Without it, see [Spec.FeedsLocal].
	Listen string
}

// String names the kind and nothing else.
func (s Spec) String() string { return s.Name() + " tunnel" }

// Name returns the kind, with the default applied.
func (s Spec) Name() string {
	if s.Kind == "" && s.URL != "" {
		return Proxy
	}
	return strings.ToLower(s.Kind)
}

// FeedsLocal reports whether the tunnel's requests arrive at Hookdrill's local
// listener. Those must then be treated as the tunnel's, with its URL and its Source.
func (s Spec) FeedsLocal() bool { return s.Name() == Proxy && s.Listen == "" }

// Resolve fills the blanks from this process's environment, for a spec that
// another process will open. A token that is not found stays empty.
func (s Spec) Resolve() (_ Spec, err error) {
	switch s.Name() {
	case Ngrok:
		var account ngrok.Account
		account, err = ngrok.Lookup(s.account())
		s.Token, s.ConnectURL, s.ConnectCAs, s.ProxyURL = account.Token, account.ConnectURL, account.ConnectCAs, account.ProxyURL
	case Cloudflare:
		s.Program, err = cloudflare.Find(s.Program)
	case SSH:
		s.AgentSocket = cmp.Or(s.AgentSocket, os.Getenv("SSH_AUTH_SOCK"))
		s.PinggyToken = cmp.Or(s.PinggyToken, strings.TrimSpace(os.Getenv("PINGGY_TOKEN")))
		if s.KeyFile != "" {
			s.KeyFile, err = filepath.Abs(s.KeyFile)
		}
	}
	return s, err
}

func (s Spec) account() ngrok.Account {
	return ngrok.Account{Token: s.Token, ConnectURL: s.ConnectURL, ConnectCAs: s.ConnectCAs, ProxyURL: s.ProxyURL}
}

// Check finds what a user has got wrong in a spec, on any machine: a malformed
// value, or a setting that its kind would ignore. The zero Spec passes.
func (s Spec) Check() error {
	switch kind := s.Name(); {
	case kind != SSH && s.Server+s.Remote+s.KeyFile != "":
		return errors.New("the SSH settings are only for the ssh tunnel")
	case kind != Cloudflare && s.Program != "":
		return errors.New("cloudflared is only for the cloudflare tunnel")
	case kind != SSH && kind != Proxy && (s.Hops != 0 || len(s.Proxies) > 0):
		return errors.New("trusted hops and proxies are only for the ssh tunnel or a public URL of your own")
	case kind == Ngrok && s.URL != "":
		_, err := tunnel.ParseURL(s.URL)
		return err
	case kind == "" || kind == Ngrok || kind == Cloudflare && s.URL == "":
		return nil // what else these need is the machine's
	}
	_, err := s.build("")
	return err
}

// New resolves a spec and returns its tunnel, not yet open. Files such as SSH
// servers' keys are kept in stateDir.
func New(spec Spec, stateDir string) (tunnel.Tunnel, error) {
	spec, err := spec.Resolve()
	if err != nil {
		return nil, err
	}
	return spec.build(stateDir)
}

func (s Spec) build(stateDir string) (tunnel.Tunnel, error) {
	trust, err := tunnel.NewTrust(s.Hops, s.Proxies)
	if err != nil {
		return nil, err
	}
	switch s.Name() {
	case Ngrok:
		return ngrok.New(s.account(), s.URL)
	case Cloudflare:
		if s.URL != "" {
			return nil, errors.New("a Cloudflare quick tunnel chooses its own URL; for a named tunnel that you run yourself, give only the public URL")
		}
		return cloudflare.New(s.Program, stateDir)
	case SSH:
		return ssh.New(ssh.Options{
			Server: s.Server, URL: s.URL, Remote: s.Remote, Trust: trust,
			KeyFile: s.KeyFile, AgentSocket: s.AgentSocket, PinggyToken: s.PinggyToken,
			KnownHosts: filepath.Join(stateDir, "known_hosts"),
		})
	case Proxy:
		if s.URL == "" {
			return nil, errors.New("a proxy of your own needs its public URL")
		}
		return proxy.New(s.URL, s.Listen, trust)
	}
	return nil, fmt.Errorf("there is no tunnel %q; choose from %s", s.Kind, strings.Join(Names(), ", "))
}
