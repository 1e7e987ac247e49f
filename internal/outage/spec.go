// Package outage makes a dependency of the user's app fail, and mends it.
package outage

import (
	"errors"
	"fmt"
	"net"
)

// A Spec is an outage's table in hookdrill.toml, such as [drill.storage]. It
// names one way to fail.
type Spec struct {
	SQLite string `toml:"sqlite,omitempty"` // the file whose write lock is held

	Listen string `toml:"listen,omitempty"` // where the app connects to a TCP proxy
	To     string `toml:"to,omitempty"`     // the real server behind that proxy

	Break string `toml:"break,omitempty"` // a shell command
	Mend  string `toml:"mend,omitempty"`  // the shell command that undoes it
}

// Validate reports the first thing wrong with the table.
func (s Spec) Validate() error {
	proxy, commands := s.Listen != "" || s.To != "", s.Break != "" || s.Mend != ""
	switch {
	case s.SQLite == "" && !proxy && !commands:
		return errors.New("an outage needs sqlite, or listen and to, or break and mend")
	case s.SQLite != "" && (proxy || commands), proxy && commands:
		return errors.New("an outage takes only one of: sqlite, listen and to, break and mend")
	case commands && (s.Break == "" || s.Mend == ""):
		return errors.New("break and mend go together")
	case proxy && (s.Listen == "" || s.To == ""):
		return errors.New("listen and to go together")
	case proxy && s.Listen == s.To:
		return errors.New("listen and to must differ: the app connects to listen, and to is the real server")
	case !proxy:
		return nil
	}
	for _, address := range [][2]string{{"listen", s.Listen}, {"to", s.To}} {
		if host, port, err := net.SplitHostPort(address[1]); err != nil || host == "" || port == "" {
			return fmt.Errorf("%s must be HOST:PORT, such as 127.0.0.1:5433", address[0])
		}
	}
	return nil
}
