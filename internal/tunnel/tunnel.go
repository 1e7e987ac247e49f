// Package tunnel says what a way in from the internet must offer, and holds
// what all of them share: reconnection, status and the caller's address. Each
// kind is a subpackage.
package tunnel

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// A State says whether requests can arrive.
type State string

// The states.
const (
	Off        State = "off"
	Connecting State = "connecting"
	Up         State = "up"
	Down       State = "down"   // it was up, and is reconnecting
	Failed     State = "failed" // it has stopped trying
)

// A Status is a tunnel's condition. Its text is printable and holds no secret.
type Status struct {
	Kind      string
	State     State
	URL       string    // the last known one, also while down
	FormerURL string    // set when the tunnel has come up under another URL
	Message   string    // why it is down or failed; when up, what the user should know
	Since     time.Time // when it entered this state
}

// A Tunnel brings requests from a public URL.
type Tunnel interface {
	// Open returns once the tunnel is up or has given up. Every status goes to
	// notify, one at a time, starting before Open returns and ending with Off
	// or Failed. The listener outlives reconnections. Closing it or cancelling
	// ctx ends the tunnel; Close waits for that, so notify must not need a lock
	// that the caller of Open or Close holds.
	Open(ctx context.Context, notify func(Status)) (*Listener, error)

	// Source returns the address of whoever sent a request that came through
	// the listener, or the invalid address if that cannot be known. It never
	// returns an address that the sender merely claims.
	Source(r *http.Request) netip.Addr
}

// ParseURL checks a public URL given by the user and returns it without a
// final slash. A bare host name means HTTPS.
func ParseURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err == nil && u.User != nil:
		return "", fmt.Errorf("the public URL %s must not hold a user name or password", u.Redacted())
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", fmt.Errorf("the public URL %q is not like https://hooks.example.com", text)
	case strings.ContainsAny(text, "?#"):
		return "", fmt.Errorf("the public URL %q must not have a query or a fragment", text)
	}
	return strings.TrimRight(u.String(), "/"), nil
}
