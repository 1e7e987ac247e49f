package provider

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A key is a secret made ready for one scheme.
type key struct {
	text    string // what {secret} stands for
	shared  []byte
	public  crypto.PublicKey
	private crypto.Signer
	bare    bool // public is 32 bytes with no prefix or wrapping to say so
}

// key reads a secret as the scheme asks.
func (s *scheme) key(secret string) (key, error) {
	if s.algorithm.asymmetric() {
		return s.asymmetricKey(secret)
	}
	text, found := secret, false
	for _, prefix := range s.KeyPrefixes {
		if text, found = strings.CutPrefix(secret, prefix); found {
			break
		}
	}
	if s.NeedsPrefix && !found {
		return key{}, fmt.Errorf("it does not start with %s", list(s.KeyPrefixes, "or"))
	}
	if s.Key == asNFKD {
		text = norm.NFKD.String(text)
	}
	shared, err := s.Key.decode(text)
	if err != nil {
		return key{}, fmt.Errorf("it is not %s", s.Key)
	}
	if len(shared) == 0 {
		return key{}, errors.New("it is empty")
	}
	return key{text: text, shared: shared}, nil
}

func (s *scheme) asymmetricKey(secret string) (key, error) {
	k := parseKey(secret)
	if s.NeedsPrefix && !strings.HasPrefix(secret, "whpk_") && !strings.HasPrefix(secret, "whsk_") || familyOf(k.public) != s.algorithm.family {
		return key{}, fmt.Errorf("it is not an %s public key", s.algorithm)
	}
	return k, nil
}

// parseKey reads a public key, a certificate or a private key: PEM, or DER or
// a raw Ed25519 key in hex or base64. It returns the zero key for anything else.
func parseKey(secret string) key {
	secret = strings.TrimSpace(secret)
	text, private := strings.CutPrefix(strings.TrimPrefix(secret, "whpk_"), "whsk_")
	raw, err := asHex.decode(text)
	if err != nil {
		raw, _ = asBase64.decode(text)
	}
	// An environment variable often holds PEM with its line breaks escaped.
	if block, _ := pem.Decode([]byte(strings.ReplaceAll(secret, `\n`, "\n"))); block != nil {
		raw = block.Bytes
	}
	var parsed any
	switch {
	case len(raw) == ed25519.PrivateKeySize, len(raw) == ed25519.SeedSize && private:
		parsed = ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])
	case len(raw) == ed25519.PublicKeySize:
		return key{public: ed25519.PublicKey(raw), bare: text == secret}
	case len(raw) > ed25519.PublicKeySize:
		parsed = parseDER(raw)
	}
	if signer, ok := parsed.(crypto.Signer); ok {
		return key{public: signer.Public(), private: signer}
	}
	return key{public: parsed}
}

func parseDER(der []byte) any {
	if k, err := x509.ParsePKIXPublicKey(der); err == nil {
		return k
	}
	if k, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return k
	}
	if c, err := x509.ParseCertificate(der); err == nil {
		return c.PublicKey
	}
	if k, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return k
	}
	if k, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return k
	}
	if k, err := x509.ParseECPrivateKey(der); err == nil {
		return k
	}
	return nil
}

func familyOf(public crypto.PublicKey) family {
	switch public.(type) {
	case ed25519.PublicKey:
		return familyEd25519
	case *ecdsa.PublicKey:
		return familyECDSA
	case *rsa.PublicKey:
		return familyRSA
	}
	return ""
}

// unsafeToGuess says why a secret must not prove a scheme that only the sender
// chose, or returns "". A public key is known to all, so it cannot stand as a
// shared secret. A bare Ed25519 key looks like any 32 random bytes; those are
// far more often a shared secret, so they are taken as one and never as a key.
func unsafeToGuess(secret string, s *scheme) string {
	switch k := parseKey(secret); {
	case k.bare && s.algorithm.asymmetric():
		return "the signature matches, but a bare Ed25519 key looks like a shared secret; name the provider on the endpoint"
	case !k.bare && !s.algorithm.asymmetric() && k.public != nil && k.private == nil:
		return "the secret that matches is a public key, which anyone may know; if it is a shared secret, name the provider on the endpoint"
	}
	return ""
}

// signable is what a public-key algorithm takes: the text itself for Ed25519, else its digest.
func (s *scheme) signable(pieces []string) []byte {
	if s.algorithm.family == familyEd25519 {
		return bytesOf(strings.Join(pieces, ""))
	}
	digest := s.algorithm.sum(nil, pieces)
	if s.HashTwice {
		return s.algorithm.sum(nil, []string{string(digest)})
	}
	return digest
}

func (s *scheme) verifyPublic(public crypto.PublicKey, signable, signature []byte) bool {
	switch k := public.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(k, signable, signature)
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(k, signable, signature)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(k, s.algorithm.hash, signable, signature) == nil
	}
	return false
}

// compute returns the encoded signature of the pieces.
func (s *scheme) compute(k key, pieces []string) (string, error) {
	if !s.algorithm.asymmetric() {
		return s.Encoding.encode(s.algorithm.sum(k.shared, pieces)), nil
	}
	if k.private == nil {
		return "", errors.New("a public key cannot sign")
	}
	signature, err := k.private.Sign(rand.Reader, s.signable(pieces), s.algorithm.hash)
	return s.Encoding.encode(signature), err
}
