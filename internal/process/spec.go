// Package process starts, watches and ends the user's own processes. It acts
// on whole process trees, and only on those that it started.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// The roles that drills know. A process with no role is started and left alone.
const (
	RoleHandler = "handler"
	RoleWorker  = "worker"
)

const (
	defaultReadyTimeout = time.Minute
	readyLogPrefix      = "log:"
)

var namePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// A Spec is one [[process]] entry of hookdrill.toml.
type Spec struct {
	Name string `toml:"name"`
	Role string `toml:"role,omitempty"`
	Run  string `toml:"run"` // a shell command that stays in the foreground
	// Ready is tcp://HOST:PORT, an http or https URL, or log:PATTERN. With
	// none, the process is ready once it has started.
	Ready        string            `toml:"ready,omitempty"`
	ReadyTimeout string            `toml:"ready_timeout,omitempty"` // such as "2m"; a minute by default
	Dir          string            `toml:"dir,omitempty"`           // relative to the file
	Env          map[string]string `toml:"env,omitempty"`
}

// Validate reports the first thing wrong with the entry.
func (s Spec) Validate() error {
	switch {
	case s.Name == "":
		return errors.New("a process needs a name")
	case !namePattern.MatchString(s.Name):
		return fmt.Errorf("process name %q may hold only letters, digits, dots, dashes and underscores", s.Name)
	case s.Role != "" && s.Role != RoleHandler && s.Role != RoleWorker:
		return fmt.Errorf("process %s: role is %q; use %q or %q, or leave it out", s.Name, s.Role, RoleHandler, RoleWorker)
	case strings.TrimSpace(s.Run) == "":
		return fmt.Errorf("process %s: run must give the command that starts it", s.Name)
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("process %s: %q cannot name an environment variable", s.Name, name)
		}
	}
	if _, err := s.readiness(); err != nil {
		return fmt.Errorf("process %s: %w", s.Name, err)
	}
	return nil
}

// readiness is a parsed Ready setting. The zero value asks for no check.
type readiness struct {
	address string // host and port that must accept connections
	url     string // must answer as well, if set
	line    *regexp.Regexp
	timeout time.Duration
}

func (s Spec) readiness() (readiness, error) {
	timeout, err := time.ParseDuration(cmp.Or(s.ReadyTimeout, defaultReadyTimeout.String()))
	if err != nil || timeout <= 0 {
		return readiness{}, fmt.Errorf("ready_timeout is %q; write a time such as \"90s\"", s.ReadyTimeout)
	}
	r := readiness{timeout: timeout}
	if s.Ready == "" {
		return r, nil
	}
	if pattern, ok := strings.CutPrefix(s.Ready, readyLogPrefix); ok {
		if r.line, err = regexp.Compile(pattern); err != nil {
			return r, fmt.Errorf("ready: %w", err)
		}
		return r, nil
	}
	u, err := url.Parse(s.Ready)
	switch {
	case err != nil || u.Hostname() == "":
	case u.Scheme == "tcp" && u.Port() != "":
		r.address = u.Host
		return r, nil
	case u.Scheme == "http" || u.Scheme == "https":
		r.address, r.url = u.Host, s.Ready
		if u.Port() == "" {
			r.address += ":" + u.Scheme
		}
		return r, nil
	}
	return r, fmt.Errorf("ready is %q; write tcp://HOST:PORT, an http URL or log:PATTERN", s.Ready)
}
