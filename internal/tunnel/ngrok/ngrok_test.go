package ngrok

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

func start(t *testing.T, token, url string) (*edgetest.Edge, *Tunnel) {
	t.Helper()
	t.Parallel()
	edge := edgetest.Start(t)
	tun, err := New(Account{Token: token, ConnectURL: edge.Addr(), ConnectCAs: edge.CAFile()}, url)
	if err != nil {
		t.Fatal(err)
	}
	return edge, tun
}

func TestSourceIsTheEdgesNotTheCallers(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	_, up := tunneltest.Up(t, tun)
	if up.URL != edge.URL() || up.Kind != "ngrok" {
		t.Errorf("status %+v", up)
	}
	for source, want := range map[string]string{
		"198.51.100.4": "198.51.100.4", "2a02:5180::7": "2a02:5180::7", "::ffff:198.51.100.4": "198.51.100.4", "garbled": tunneltest.Unknown,
	} {
		if got := tunneltest.Call(t, edge.Client(source), up.URL); got != want {
			t.Errorf("from %s: source %s, want %s", source, got, want)
		}
	}
}

func TestBytesPassUntouched(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	listener, err := tun.Open(t.Context(), func(tunnel.Status) {})
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.RequestURI, body)
	})}
	go server.Serve(listener) //nolint:errcheck // closed below
	defer server.Close()
	const target = "/a%2Fb//c?x=%2F;y&x"
	body := bytes.Repeat([]byte{0, 0xff, '\r', '\n'}, 1<<18)
	reply, err := edge.Client("198.51.100.4").Post(edge.URL()+target, "", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if got, _ := io.ReadAll(reply.Body); string(got) != target+" "+string(body) {
		t.Errorf("got %d bytes, starting %.40q", len(got), got)
	}
}

func TestReservedURL(t *testing.T) {
	_, tun := start(t, edgetest.Token, "shop.ngrok-free.app/")
	if _, up := tunneltest.Up(t, tun); up.URL != "https://shop.ngrok-free.app" {
		t.Errorf("URL %s", up.URL)
	}
}

func TestOutageIsReportedAndMended(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	opened, first := tunneltest.Up(t, tun)
	edge.Offline()
	down := opened.Await(tunnel.Down, "connection to ngrok was lost")
	if still := opened.Await(tunnel.Down, "did not answer"); !still.Since.Equal(down.Since) {
		t.Error("a failed try moved the start of the outage")
	}
	edge.Restore()
	up := opened.Await(tunnel.Up, "")
	if up.URL != first.URL || up.FormerURL != "" || up.Since.Before(down.Since) {
		t.Errorf("down %+v, then %+v", down, up)
	}
	if got := tunneltest.Call(t, edge.Client("198.51.100.4"), up.URL); got != "198.51.100.4" {
		t.Errorf("after the outage: %s", got)
	}
}

func TestSilentEdgeIsNoticed(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	tun.heartbeat = 500 * time.Millisecond
	opened, _ := tunneltest.Up(t, tun)
	edge.Freeze()
	opened.Await(tunnel.Down, "lost")
	opened.Await(tunnel.Up, "")
}

func TestFinalRefusals(t *testing.T) {
	for _, c := range []struct {
		login, bind int
		words       string
	}{
		{login: 105, words: "malformed"},
		{login: 107, words: "revoked"},
		{login: 108, words: "too many agents"},
		{login: 9040, words: "use the cloudflare or ssh tunnel"},
		{bind: 334, words: "already in use"},
		{bind: 320, words: "another ngrok account"},
	} {
		t.Run(c.words, func(t *testing.T) {
			edge, tun := start(t, edgetest.Token, "")
			edge.Refuse(c.login)
			edge.RefuseBind(c.bind)
			opened, err := tunneltest.Open(t, tun)
			if err == nil || !strings.Contains(err.Error(), c.words) || !strings.Contains(err.Error(), fmt.Sprint("ERR_NGROK_", c.login+c.bind)) {
				t.Fatalf("error %v", err)
			}
			if failed := opened.Await(tunnel.Failed, c.words); strings.Contains(failed.Message+err.Error(), edgetest.Token) {
				t.Errorf("the token leaked: %v", err)
			}
			if n := edge.Logins(); n != 1 {
				t.Errorf("%d logins, want 1", n)
			}
		})
	}
}

func TestUnknownRefusalIsQuotedWithoutTheToken(t *testing.T) {
	edge, tun := start(t, "s3cret-t0ken", "")
	edge.Refuse(77777)
	_, err := tunneltest.Open(t, tun)
	if err == nil || !strings.Contains(err.Error(), "Your authtoken: [token] ERR_NGROK_77777") {
		t.Errorf("error %v", err)
	}
}

func TestRevokedWhileUpStopsRetrying(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	opened, _ := tunneltest.Up(t, tun)
	edge.Refuse(107)
	edge.Cut()
	opened.Await(tunnel.Failed, "revoked")
	if _, err := opened.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept: %v", err)
	}
}

func TestOwnStaleEndpointIsWaitedOut(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	opened, _ := tunneltest.Up(t, tun)
	edge.RefuseBind(334)
	edge.Cut()
	opened.Await(tunnel.Down, "already in use")
	edge.Restore()
	up := opened.Await(tunnel.Up, "")
	if got := tunneltest.Call(t, edge.Client("198.51.100.4"), up.URL); got != "198.51.100.4" {
		t.Errorf("after the outage: %s", got)
	}
}

func TestStoppedByTheEdge(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	opened, _ := tunneltest.Up(t, tun)
	if err := edge.Stop(8001); err != nil {
		t.Fatal(err)
	}
	opened.Await(tunnel.Failed, "the endpoint was stopped")
}

func TestLocalFailuresAreNotBlamedOnTheToken(t *testing.T) {
	t.Parallel()
	for words, addr := range map[string]string{"cannot reach ngrok": apptest.FreeAddr(t), "intercepting TLS": edgetest.Start(t).Addr()} {
		tun, err := New(Account{Token: edgetest.Token, ConnectURL: addr}, "")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := tunneltest.Open(t, tun); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want %q", err, words)
		}
	}
}

func TestACertificateErrorIsNamed(t *testing.T) {
	const cause = "failed to send authentication request: x509: certificate signed by unknown authority"
	err := (&Tunnel{token: edgetest.Token}).explain(errors.New(cause), false)
	apptest.MustContain(t, err.Error(), "no secure connection to ngrok", cause)
}

func TestCloseDuringAnOutage(t *testing.T) {
	edge, tun := start(t, edgetest.Token, "")
	opened, _ := tunneltest.Up(t, tun)
	edge.Offline()
	opened.Await(tunnel.Down, "")
	opened.Close()
	opened.Await(tunnel.Off, "")
}

func TestCancelWhileConnecting(t *testing.T) {
	t.Parallel()
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if conn, err := mute.Accept(); err == nil {
			defer conn.Close()
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	tun, _ := New(Account{Token: edgetest.Token, ConnectURL: mute.Addr().String()}, "")
	if _, err := tun.Open(ctx, func(tunnel.Status) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

// The race detector sees it if the endpoint is closed over a link that is still closing.
func TestOpenAndCloseRepeatedly(t *testing.T) {
	_, tun := start(t, edgetest.Token, "")
	for range 50 {
		listener, err := tun.Open(t.Context(), func(tunnel.Status) {})
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
		if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Fatalf("Accept after Close: %v", err)
		}
	}
}
