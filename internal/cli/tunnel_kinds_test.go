package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/cli"
	"github.com/hookdrill/hookdrill/internal/tunnel/cloudflare/cloudflaretest"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
	"github.com/hookdrill/hookdrill/internal/tunnel/ssh/sshtest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

// notifyAsYooKassa sends a notification whose every forwarding header claims one of YooKassa's addresses.
func notifyAsYooKassa(t *testing.T, client *http.Client, url, id string) int {
	t.Helper()
	body := `{"type":"notification","event":"payment.succeeded","object":{"id":"` + id + `","status":"succeeded"}}`
	request, err := http.NewRequest(http.MethodPost, url+"/hook", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	tunneltest.Forge(request)
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	return reply.StatusCode
}

func TestAForgedSourcePassesOnNoTunnel(t *testing.T) {
	const stranger, yooKassa = "198.51.100.4", "185.71.77.5"
	behindNginx := func(t *testing.T, _ string) *http.Client { return tunneltest.From(t) }
	for name, way := range map[string]struct {
		setUp func(*testing.T) (flags []string, client func(*testing.T, string) *http.Client)
		want  string
	}{
		"ngrok": {func(t *testing.T) ([]string, func(*testing.T, string) *http.Client) {
			edge := edgetest.Start(t)
			edge.Setenv(t)
			return []string{"--tunnel", "ngrok"}, func(_ *testing.T, source string) *http.Client { return edge.Client(source) }
		}, "ngrok invalid " + stranger + ", ngrok valid " + yooKassa},

		"cloudflare": {func(t *testing.T) ([]string, func(*testing.T, string) *http.Client) {
			fake := cloudflaretest.Start(t)
			return []string{"--tunnel", "cloudflare", "--cloudflared", fake.Program}, func(_ *testing.T, source string) *http.Client { return fake.Client(source) }
		}, "cloudflare invalid " + stranger + ", cloudflare valid " + yooKassa},

		"OpenSSH and nginx": {func(t *testing.T) ([]string, func(*testing.T, string) *http.Client) {
			server, remote := sshtest.Start(t), apptest.FreeAddr(t)
			return []string{
				"--tunnel", "ssh", "--ssh-server", server.Addr, "--ssh-key", server.KeyFile, "--ssh-remote", remote,
				"--public-url", tunneltest.Nginx(t, "http://"+remote), "--trusted-hops", "1",
			}, behindNginx
		}, "ssh invalid " + tunneltest.Caller + ", ssh invalid " + tunneltest.Caller},

		"nginx": {func(t *testing.T) ([]string, func(*testing.T, string) *http.Client) {
			addr := apptest.FreeAddr(t)
			return []string{"--addr", addr, "--public-url", tunneltest.Nginx(t, "http://"+addr), "--trusted-hops", "1"}, behindNginx
		}, "proxy invalid " + tunneltest.Caller + ", proxy invalid " + tunneltest.Caller},

		"nginx, hops not stated": {func(t *testing.T) ([]string, func(*testing.T, string) *http.Client) {
			addr := apptest.FreeAddr(t)
			return []string{"--addr", addr, "--public-url", tunneltest.Nginx(t, "http://"+addr)}, behindNginx
		}, "proxy unchecked, proxy unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			flags, client := way.setUp(t)
			c := newTalker(t)
			c.runListen(flags...)
			url := c.await("Public URL: ")
			if status := notifyAsYooKassa(t, client(t, stranger), url, "p1"); (status == http.StatusUnauthorized) != strings.Contains(way.want, "invalid") {
				t.Errorf("the forgery was answered %d", status)
			}
			notifyAsYooKassa(t, client(t, yooKassa), url, "p2")
			if got := strings.Join(c.rows(0, "via verdict source", "list"), ", "); got != way.want {
				t.Errorf("captured %s\nwant     %s", got, way.want)
			}
		})
	}
}

func TestListenAnnouncesAChangedHostKeyAndStaysLocal(t *testing.T) {
	server, remote, c := sshtest.Start(t), apptest.FreeAddr(t), newTalker(t)
	local := c.runListen("--tunnel", "ssh", "--ssh-server", server.Addr, "--ssh-key", server.KeyFile, "--ssh-remote", remote, "--public-url", "http://"+remote)
	first := c.await("its host key ")
	server.ChangeHostKey()
	server.Cut()
	if was := c.await("has changed from "); was != first {
		t.Errorf("the key was %s, and is said to have been %s", first, was)
	}
	if status := notifyAsYooKassa(t, http.DefaultClient, local, "p1"); status != http.StatusOK {
		t.Errorf("the local listener answered %d", status)
	}
	if got := strings.Join(c.rows(0, "state", "tunnel"), " "); got != "connecting up down failed" {
		t.Errorf("the tunnel's log: %s", got)
	}
}

func TestClosingTheTunnelLetsAReplyFinish(t *testing.T) {
	edge, c := edgetest.Start(t), newTalker(t)
	edge.Setenv(t)
	closed := make(chan int)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		go func() {
			closed <- cli.Run(t.Context(), []string{"tunnel", "close", "--data", c.data}, nil, io.Discard, io.Discard)
		}()
		time.Sleep(200 * time.Millisecond) // a slow handler; were the close slower still, the test would pass too
		w.WriteHeader(http.StatusAccepted)
	}))
	defer app.Close()
	c.runListen("--tunnel", "ngrok", "--forward", app.URL)
	if status := notifyAsYooKassa(t, edge.Client(tunneltest.Forged), c.await("Public URL: "), "p1"); status != http.StatusAccepted {
		t.Fatalf("the provider got %d", status)
	}
	if status, log := <-closed, strings.Join(c.rows(0, "state", "tunnel"), " "); status != 0 || log != "connecting up off" {
		t.Errorf("status %d; the tunnel's log: %s", status, log)
	}
}

func TestListenRefusesTunnelFlagsThatMakeNoSense(t *testing.T) {
	if _, said := newColleague(t).want(2, "listen", "--addr", "127.0.0.1:0", "--trusted-hops", "1"); !strings.Contains(said, "trusted hops") {
		t.Error(said)
	}
}
