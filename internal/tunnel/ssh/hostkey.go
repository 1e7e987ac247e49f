package ssh

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// A hostKeyError is a reason not to trust a server.
type hostKeyError struct{ error }

// A host is a server with the keys that it is known by.
type host struct {
	file, addr string
	known      []knownhosts.KnownKey
	first      ssh.PublicKey // if it was met for the first time
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func appendTo(file, text string) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// loadHost reads a server's keys from a known_hosts file, which it creates if need be.
func loadHost(file, addr string) (*host, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), appendTo(file, "")); err != nil {
		return nil, fmt.Errorf("keep SSH servers' keys: %w", err)
	}
	check, err := knownhosts.New(file)
	if err != nil {
		return nil, fmt.Errorf("read SSH servers' keys: %w", err)
	}
	// The library tells which keys it knows only by refusing another.
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, err
	}
	err = check(addr, &net.TCPAddr{IP: net.IPv4zero}, nobody)
	refusal, ok := errors.AsType[*knownhosts.KeyError](err)
	if !ok {
		return nil, fmt.Errorf("look up %s in %s: %w", addr, file, err)
	}
	return &host{file: file, addr: addr, known: refusal.Want}, nil
}

// algorithms puts those of the known keys first, so that a server which has
// gained a key of another type is not taken for a changed one.
func (h *host) algorithms() []string {
	var first, rest []string
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	} {
		keyType := algorithm
		if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
			keyType = ssh.KeyAlgoRSA
		}
		if slices.ContainsFunc(h.known, func(k knownhosts.KnownKey) bool { return k.Key.Type() == keyType }) {
			first = append(first, algorithm)
		} else {
			rest = append(rest, algorithm)
		}
	}
	return append(first, rest...)
}

// check trusts the first key that a server shows, and from then on no other.
// It is called again whenever a long connection renews its session keys.
func (h *host) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	if len(h.known) == 0 {
		// The line feed in front mends a file saved without a final one.
		if err := appendTo(h.file, "\n"+knownhosts.Line([]string{h.addr}, key)+"\n"); err != nil {
			return hostKeyError{fmt.Errorf("keep the key of %s: %w", h.addr, err)}
		}
		h.first, h.known = key, []knownhosts.KnownKey{{Key: key}}
	}
	if slices.ContainsFunc(h.known, func(k knownhosts.KnownKey) bool { return sameKey(k.Key, key) }) {
		return nil
	}
	return hostKeyError{fmt.Errorf("the host key of %s has changed from %s to %s, so someone may be intercepting the connection; if the change is expected, delete line %d of %s",
		h.addr, ssh.FingerprintSHA256(h.known[0].Key), ssh.FingerprintSHA256(key), h.known[0].Line, h.file)}
}

func (h *host) note() string {
	if h.first == nil {
		return ""
	}
	return fmt.Sprintf("This is the first connection to %s; its host key %s is trusted from now on.", h.addr, ssh.FingerprintSHA256(h.first))
}
