// Package sshtest runs a real OpenSSH server on loopback for tests.
package sshtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hookdrill/hookdrill/internal/servertest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

const config = `HostKey %q
AuthorizedKeysFile %q
AuthenticationMethods publickey
StrictModes no
UsePAM no
PermitTTY no
ForceCommand false
AllowTcpForwarding remote
GatewayPorts no
LogLevel ERROR
`

// A Server lets the present user in with one key, only to open loopback ports.
type Server struct {
	Addr    string
	KeyFile string

	t       testing.TB
	hostKey string
	mu      sync.Mutex
	conns   []*net.TCPConn
}

// NewKey returns a new private key and its text.
func NewKey(t testing.TB) (ssh.Signer, string) {
	t.Helper()
	_, private, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		t.Fatal(err)
	}
	return signer, string(pem.EncodeToMemory(block))
}

// Start serves until the test ends, with one sshd for each connection, as inetd would.
func Start(t testing.TB) *Server {
	t.Helper()
	program, dir := servertest.Program(t, "sshd", "/usr/sbin"), t.TempDir()
	if _, err := os.Stat("/run/sshd"); err != nil && os.Geteuid() == 0 {
		_ = os.Mkdir("/run/sshd", 0o755) // Debian's sshd needs it when run by root, and says so
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	key, keyText := NewKey(t)
	s := &Server{
		Addr:    listener.Addr().String(),
		KeyFile: tunneltest.Write(t, filepath.Join(dir, "id"), keyText),
		t:       t,
		hostKey: filepath.Join(dir, "host"),
	}
	s.ChangeHostKey()
	authorized := tunneltest.Write(t, filepath.Join(dir, "authorized_keys"), string(ssh.MarshalAuthorizedKey(key.PublicKey())))
	configFile := tunneltest.Write(t, filepath.Join(dir, "sshd_config"), fmt.Sprintf(config, s.hostKey, authorized))

	var accepting, serving sync.WaitGroup
	accepting.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			serving.Go(func() { s.serve(conn, exec.Command(program, "-i", "-e", "-f", configFile)) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		s.Cut()
		serving.Wait()
	})
	return s
}

func (s *Server) serve(conn *net.TCPConn, cmd *exec.Cmd) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		s.t.Error(err)
		return
	}
	defer socket.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = socket, socket, s.t.Output()
	_ = cmd.Run() // it fails whenever a client just hangs up
}

// Cut breaks every connection, which ends its sshd.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_, _ = conn.CloseRead(), conn.CloseWrite()
	}
}

// ChangeHostKey gives later connections a new host key.
func (s *Server) ChangeHostKey() {
	_, text := NewKey(s.t)
	tunneltest.Write(s.t, s.hostKey, text)
}
