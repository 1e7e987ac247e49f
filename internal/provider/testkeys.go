package provider

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// TestKeyLabel is Check.Secret for a request that the local test key signed.
const TestKeyLabel = "local test key"

// TestKeys stand in for the private keys that public-key providers keep to
// themselves. They are safe for concurrent use, but only one process may make them.
type TestKeys struct {
	dir    string
	making sync.Mutex // held while a key is made, which must not hold up verifying
	mu     sync.Mutex
	loaded map[family]crypto.Signer
}

// LoadTestKeys returns the keys kept in dir. Each is made when it is first
// needed for signing or export, in a file that only its owner can read.
func LoadTestKeys(dir string) *TestKeys {
	return &TestKeys{dir: dir, loaded: map[family]crypto.Signer{}}
}

func (t *TestKeys) path(f family) string { return filepath.Join(t.dir, "test-key-"+string(f)+".pem") }

// existing returns a key that has already been made.
func (t *TestKeys) existing(f family) (crypto.Signer, error) {
	if t == nil {
		return nil, errors.New("no local test key is available")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if signer := t.loaded[f]; signer != nil {
		return signer, nil
	}
	text, err := os.ReadFile(t.path(f))
	if err != nil {
		return nil, fmt.Errorf("read the test key: %w", err)
	}
	k := parseKey(string(text))
	if k.private == nil || familyOf(k.public) != f {
		return nil, fmt.Errorf("%s is not a private key; delete it to have a new one made", t.path(f))
	}
	t.loaded[f] = k.private
	return k.private, nil
}

func (t *TestKeys) signer(f family) (crypto.Signer, error) {
	if t != nil {
		t.making.Lock()
		defer t.making.Unlock()
	}
	signer, err := t.existing(f)
	if !errors.Is(err, fs.ErrNotExist) {
		return signer, err
	}
	if err := t.create(f); err != nil {
		return nil, fmt.Errorf("make a test key: %w", err)
	}
	return t.existing(f)
}

func (t *TestKeys) create(f family) (err error) {
	var private any
	switch f {
	case familyEd25519:
		_, private, err = ed25519.GenerateKey(rand.Reader)
	case familyECDSA:
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		private, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	return writePrivate(t.path(f), pemText("PRIVATE KEY", der))
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// PublicKey returns what the user's app must trust to accept requests signed
// with the test key, in the form in which the provider hands out its own.
func (t *TestKeys) PublicKey(p *Provider) (string, error) {
	at := slices.IndexFunc(p.schemes, func(s *scheme) bool { return s.algorithm.asymmetric() })
	if at < 0 {
		return "", fmt.Errorf("%s does not sign with a private key, so it has no test key", p.Title())
	}
	s := p.schemes[at]
	signer, err := t.signer(s.algorithm.family)
	if err != nil {
		return "", err
	}
	if p.def.Certificate.used() {
		return selfSigned(signer)
	}
	if raw, ok := signer.Public().(ed25519.PublicKey); ok && s.Key != asText {
		if s.NeedsPrefix {
			return "whpk_" + s.Key.encode(raw), nil
		}
		return s.Key.encode(raw), nil
	}
	der, err := x509.MarshalPKIXPublicKey(signer.Public())
	if s.Key == asText {
		return pemText("PUBLIC KEY", der), err
	}
	return s.Key.encode(der), err
}

// selfSigned wraps the key in a certificate whose fields never change.
func selfSigned(signer crypto.Signer) (string, error) {
	fields := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "Hookdrill test key"},
		NotBefore:    time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:     time.Date(2120, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, fields, fields, signer.Public(), signer)
	return pemText("CERTIFICATE", der), err
}
