package ssh

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/ssh/sshtest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// own returns a real OpenSSH server and the options of a tunnel straight through it.
func own(t *testing.T) (*sshtest.Server, Options) {
	server, remote := sshtest.Start(t), apptest.FreeAddr(t)
	return server, Options{
		Server: server.Addr, KeyFile: server.KeyFile, Remote: remote, URL: "http://" + remote,
		KnownHosts: filepath.Join(t.TempDir(), "ssh", "known_hosts"),
	}
}

func refused(t *testing.T, tun *Tunnel, words string) {
	t.Helper()
	if _, err := tunneltest.Open(t, tun); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want %q", err, words)
	}
}

func TestOpenSSHBehindNginx(t *testing.T) {
	server, o := own(t)
	o.URL = tunneltest.Nginx(t, o.URL)
	o.Trust = must(tunnel.NewTrust(1, nil))
	opened, up := tunneltest.Up(t, must(New(o)))
	if got := tunneltest.Call(t, tunneltest.From(t), up.URL); got != tunneltest.Caller {
		t.Errorf("source %s", got)
	}
	server.Cut()
	opened.Await(tunnel.Down, "was lost")
	if up = opened.Await(tunnel.Up, ""); up.FormerURL != "" || tunneltest.Call(t, tunneltest.From(t), up.URL) != tunneltest.Caller {
		t.Errorf("after the outage: %+v", up)
	}
}

func TestOpenSSHWithoutStatedHopsBelievesNoHeader(t *testing.T) {
	_, o := own(t)
	o.URL = tunneltest.Nginx(t, o.URL)
	_, up := tunneltest.Up(t, must(New(o)))
	for _, url := range []string{up.URL, "http://" + o.Remote} {
		if got := tunneltest.Call(t, tunneltest.From(t), url); got != tunneltest.Unknown || !strings.Contains(up.Message, tunnel.NoSource) {
			t.Errorf("%s: source %s with the note %q", url, got, up.Message)
		}
	}
}

func TestLargeBodyFromACallerThatHalfCloses(t *testing.T) {
	_, o := own(t)
	listener := must(must(New(o)).Open(t.Context(), func(tunnel.Status) {}))
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(must(io.ReadAll(r.Body)))
	})}
	go server.Serve(listener) //nolint:errcheck // closed below
	defer server.Close()

	body := bytes.Repeat([]byte{0, 0xff, '\r', '\n'}, 1<<20)
	conn := must(net.Dial("tcp", o.Remote)).(*net.TCPConn)
	defer conn.Close()
	if err := must(http.NewRequest(http.MethodPost, o.URL, bytes.NewReader(body))).Write(conn); err != nil {
		t.Fatal(err)
	}
	_ = conn.CloseWrite()
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if got, err := io.ReadAll(reply.Body); err != nil || !bytes.Equal(got, body) {
		t.Errorf("got %d of %d bytes back, %v", len(got), len(body), err)
	}
}

func TestHostKeyIsTrustedOnFirstUseOnly(t *testing.T) {
	server, o := own(t)
	opened, up := tunneltest.Up(t, must(New(o)))
	if !strings.Contains(up.Message, "first connection") || !strings.Contains(up.Message, "SHA256:") {
		t.Errorf("note %q", up.Message)
	}
	server.Cut()
	opened.Await(tunnel.Down, "")
	if up = opened.Await(tunnel.Up, ""); strings.Contains(up.Message, "first connection") {
		t.Errorf("note %q", up.Message)
	}
	kept := must(os.ReadFile(o.KnownHosts))

	server.ChangeHostKey()
	server.Cut()
	opened.Await(tunnel.Failed, "has changed from SHA256:")
	refused(t, must(New(o)), "delete line 2 of "+o.KnownHosts)
	if !bytes.Equal(kept, must(os.ReadFile(o.KnownHosts))) {
		t.Error("the changed key was saved")
	}
}

func TestLoginFailures(t *testing.T) {
	_, o := own(t)
	_, stranger := sshtest.NewKey(t)
	locked := filepath.Join(t.TempDir(), "locked")
	must(exec.Command("ssh-keygen", "-t", "ed25519", "-N", "passphrase", "-a", "1", "-f", locked).Output()) // one round; the library's 16 are slow
	for words, text := range map[string]string{
		"refused the login":     stranger,
		"not a private SSH key": "ssh-ed25519 AAAA",
		"has a passphrase":      string(must(os.ReadFile(locked))),
	} {
		o.KeyFile = tunneltest.Write(t, filepath.Join(t.TempDir(), "id"), text)
		refused(t, must(New(o)), words)
	}
}

func TestRemotePortInUse(t *testing.T) {
	_, o := own(t)
	first := must(New(o))
	tunneltest.Up(t, first)
	refused(t, must(New(o)), "in use")
}

func TestKeysComeFromTheAgentAndTheUsualFiles(t *testing.T) {
	server, o := own(t)
	key := must(os.ReadFile(server.KeyFile))
	home := t.TempDir()
	t.Setenv("HOME", home)
	o.KeyFile, o.AgentSocket = "", filepath.Join(home, "a")

	ring, listener := agent.NewKeyring(), must(net.Listen("unix", o.AgentSocket))
	defer listener.Close()
	if err := ring.Add(agent.AddedKey{PrivateKey: must(ssh.ParseRawPrivateKey(key))}); err != nil {
		t.Fatal(err)
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			listener.Close()
			_ = agent.ServeAgent(ring, conn)
		}
	}()
	tunneltest.Up(t, must(New(o)))

	tunneltest.Write(t, filepath.Join(home, ".ssh", "id_ed25519"), string(key))
	o.Remote = apptest.FreeAddr(t)
	tunneltest.Up(t, must(New(o)))
}
