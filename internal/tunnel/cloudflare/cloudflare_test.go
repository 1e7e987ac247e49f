package cloudflare

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/cloudflare/cloudflaretest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

func fakeTunnel(t *testing.T) (*cloudflaretest.Fake, *Tunnel) {
	t.Helper()
	fake := cloudflaretest.Start(t)
	tun, err := New(fake.Program, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tun.pollEvery = 20 * time.Millisecond
	return fake, tun
}

func process(t *testing.T, fake *cloudflaretest.Fake) *os.Process {
	t.Helper()
	p, err := os.FindProcess(fake.PID())
	if err != nil || p.Pid == 0 {
		t.Fatal("no process: ", err)
	}
	return p
}

func TestQuickTunnel(t *testing.T) {
	t.Setenv("TUNNEL_TOKEN", "another tunnel's")
	fake, tun := fakeTunnel(t)
	opened, up := tunneltest.Up(t, tun)
	if want := fmt.Sprintf("https://quick-%d.trycloudflare.test", fake.PID()); up.URL != want {
		t.Errorf("URL %s, want %s", up.URL, want)
	}
	if got := tunneltest.Call(t, fake.Client("2a02:5180::1"), up.URL); got != "2a02:5180::1" {
		t.Errorf("source %s", got)
	}
	config := fake.Flag("--config")
	if _, err := os.Stat(config); err != nil || slices.Contains(fake.Env(), "TUNNEL_TOKEN=another tunnel's") {
		t.Errorf("the user's own settings reach cloudflared: config %q, %v", config, err)
	}

	child := process(t, fake)
	opened.Close()
	opened.Await(tunnel.Off, "")
	if child.Signal(syscall.Signal(0)) == nil {
		t.Error("cloudflared outlived the tunnel")
	}
}

func TestSourceNeedsExactlyOneValue(t *testing.T) {
	for _, values := range [][]string{nil, {"192.0.2.1", "192.0.2.2"}, {"192.0.2.1, 192.0.2.2"}} {
		r := &http.Request{RemoteAddr: "127.0.0.1:1", Header: http.Header{"Cf-Connecting-Ip": values, "X-Forwarded-For": {"192.0.2.3"}}}
		if got := new(Tunnel).Source(r); got.IsValid() {
			t.Errorf("%q gives %s", values, got)
		}
	}
}

func TestOutageKeepsTheName(t *testing.T) {
	fake, tun := fakeTunnel(t)
	opened, first := tunneltest.Up(t, tun)
	fake.Unready.Store(true)
	opened.Await(tunnel.Down, "lost its connection")
	fake.Unready.Store(false)
	if up := opened.Await(tunnel.Up, ""); up.URL != first.URL || up.FormerURL != "" {
		t.Errorf("%+v", up)
	}
}

func TestRestartAnnouncesTheNewName(t *testing.T) {
	fake, tun := fakeTunnel(t)
	opened, first := tunneltest.Up(t, tun)
	if err := process(t, fake).Kill(); err != nil {
		t.Fatal(err)
	}
	opened.Await(tunnel.Down, "cloudflared ended")
	up := opened.Await(tunnel.Up, "The URL has changed from "+first.URL)
	if up.FormerURL != first.URL || up.URL == first.URL || tunneltest.Call(t, fake.Client("192.0.2.1"), up.URL) != "192.0.2.1" {
		t.Errorf("%+v", up)
	}
}

func TestLongOutageRestartsCloudflared(t *testing.T) {
	fake, tun := fakeTunnel(t)
	tun.restartAfter = 0
	opened, _ := tunneltest.Up(t, tun)
	fake.Unready.Store(true)
	opened.Await(tunnel.Down, "being restarted")
	fake.Unready.Store(false)
	opened.Await(tunnel.Up, "The URL has changed")
}

func TestFailureQuotesCloudflared(t *testing.T) {
	fake, tun := fakeTunnel(t)
	const words = `failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host`
	fake.Refuse("2026-01-01T00:00:00Z INF Requesting\n" + words + "\n2026-01-01T00:00:01Z INF Bye\n")
	if _, err := tunneltest.Open(t, tun); err == nil || err.Error() != "cloudflared ended (exit status 1): "+words {
		t.Errorf("error %v", err)
	}
}

func TestMissingProgramSaysWhereToGetIt(t *testing.T) {
	if _, err := New(filepath.Join(t.TempDir(), "cloudflared"), t.TempDir()); err == nil || !strings.Contains(err.Error(), "cloudflared/releases") {
		t.Errorf("error %v", err)
	}
}
