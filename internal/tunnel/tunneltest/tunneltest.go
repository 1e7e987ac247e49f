// Package tunneltest helps to test any kind of tunnel.
package tunneltest

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Forged is the address that [Call] claims to come from.
const Forged = "185.71.76.1"

// Unknown is what [Call] returns when the tunnel cannot tell the source.
const Unknown = "invalid IP"

const patience = time.Minute

// An Opened is a tunnel whose listener answers each request with its source address.
type Opened struct {
	net.Listener
	t        testing.TB
	statuses chan tunnel.Status
}

// Open opens a tunnel until the test ends. The statuses can be read also after an error.
func Open(t testing.TB, tun tunnel.Tunnel) (*Opened, error) {
	o := &Opened{t: t, statuses: make(chan tunnel.Status, 1000)}
	var err error
	if o.Listener, err = tun.Open(t.Context(), func(s tunnel.Status) { o.statuses <- s }); err != nil {
		return o, err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, tun.Source(r).String())
	})}
	var busy sync.Map
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateActive {
			busy.Store(conn, nil)
		} else {
			busy.Delete(conn)
		}
	}
	go server.Serve(o.Listener) //nolint:errcheck // it ends with the tunnel
	t.Cleanup(func() {
		defer server.Close()
		defer o.Close()
		// The ngrok SDK's streams race if their link ends during a write.
		apptest.Eventually(t, "every reply is written", func() bool {
			for range busy.Range {
				return false
			}
			return true
		})
	})
	return o, nil
}

// Up opens a tunnel that must come up, and returns that status too.
func Up(t testing.TB, tun tunnel.Tunnel) (*Opened, tunnel.Status) {
	t.Helper()
	o, err := Open(t, tun)
	if err != nil {
		t.Fatalf("open the tunnel: %v", err)
	}
	return o, o.Await(tunnel.Up, "")
}

// Await skips statuses up to the next in this state whose message holds the words.
func (o *Opened) Await(state tunnel.State, words string) tunnel.Status {
	o.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case s := <-o.statuses:
			if s.State == state && strings.Contains(s.Message, words) {
				return s
			} else if s.State == tunnel.Failed || s.State == tunnel.Off {
				o.t.Fatalf("the tunnel ended with %+v; want %s with %q", s, state, words)
			}
		case <-timeout:
			o.t.Fatalf("the tunnel never was %s with %q", state, words)
		}
	}
}

// Forge makes a request claim, in every usual header, to come from [Forged].
func Forge(r *http.Request) {
	for _, name := range []string{"X-Forwarded-For", "X-Forwarded-For", "X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip"} {
		r.Header.Add(name, Forged)
	}
	r.Header.Set("Forwarded", "for="+Forged)
}

// Call posts a request with forged headers and returns the reply's body.
func Call(t testing.TB, client *http.Client, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	Forge(request)
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
