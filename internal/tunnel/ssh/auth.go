package ssh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// auth returns the ways to log in. The caller calls release once that is over.
func (t *Tunnel) auth(ctx context.Context) (methods []ssh.AuthMethod, release func(), err error) {
	var held []ssh.Signer
	release = func() {}
	if socket := t.options.AgentSocket; socket != "" && (!t.free || t.options.KeyFile != "") {
		// An agent that has gone leaves the key files.
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			release = func() { conn.Close() }
			context.AfterFunc(ctx, release)
			held, _ = agent.NewClient(conn).Signers()
		}
	}
	keys, err := t.keys(held)
	if err != nil {
		release()
		return nil, nil, err
	}
	methods = []ssh.AuthMethod{ssh.PublicKeys(keys...)}
	if !t.plain { // services that want no account may still ask, and take an empty answer
		methods = append(methods, ssh.Password(""), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return make([]string, len(questions)), nil
		}))
	}
	return methods, release, nil
}

// keys chooses among the key files and the keys that the agent holds.
func (t *Tunnel) keys(held []ssh.Signer) ([]ssh.Signer, error) {
	if t.options.KeyFile != "" {
		key, err := readKey(t.options.KeyFile, held)
		return []ssh.Signer{key}, err
	}
	if t.free {
		_, private, _ := ed25519.GenerateKey(nil)
		key, err := ssh.NewSignerFromKey(private)
		return []ssh.Signer{key}, err
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if key, err := readKey(filepath.Join(home, ".ssh", name), nil); err == nil {
				held = append(held, key)
			}
		}
	}
	return held, nil
}

// readKey reads a private key. One that has a passphrase must be among those held.
func readKey(file string, held []ssh.Signer) (ssh.Signer, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		for _, key := range held {
			if locked.PublicKey != nil && sameKey(key.PublicKey(), locked.PublicKey) {
				return key, nil
			}
		}
		return nil, fmt.Errorf("the SSH key %s has a passphrase; unlock it with ssh-add", file)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a private SSH key: %w", file, err)
	}
	return key, nil
}
