package provider

import (
	"crypto"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"net/url"
	"strings"

	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // a Robokassa shop may choose it
)

// A family is a kind of proof.
type family string

const (
	familyHMAC    family = "hmac"
	familyHash    family = "hash" // a plain hash of text that holds the secret
	familyToken   family = "token"
	familyEd25519 family = "ed25519"
	familyECDSA   family = "ecdsa"
	familyRSA     family = "rsa"
)

type algorithm struct {
	family  family
	hash    crypto.Hash
	newHash func() hash.Hash
}

func parseAlgorithm(name string) (algorithm, error) {
	if name == string(familyToken) || name == string(familyEd25519) {
		return algorithm{family: family(name)}, nil
	}
	kind, hashName, compound := strings.Cut(name, "-")
	if !compound {
		kind, hashName = string(familyHash), name
	}
	a := algorithm{family: family(kind)}
	switch hashName {
	case "md5":
		a.hash, a.newHash = crypto.MD5, md5.New
	case "sha1":
		a.hash, a.newHash = crypto.SHA1, sha1.New
	case "sha256":
		a.hash, a.newHash = crypto.SHA256, sha256.New
	case "sha384":
		a.hash, a.newHash = crypto.SHA384, sha512.New384
	case "sha512":
		a.hash, a.newHash = crypto.SHA512, sha512.New
	case "ripemd160":
		a.hash, a.newHash = crypto.RIPEMD160, ripemd160.New
	}
	if a.newHash == nil || compound && a.family != familyHMAC && !a.asymmetric() || compound && a.family == familyEd25519 {
		return a, fmt.Errorf("algorithm %q: use one such as hmac-sha256, sha256, token, ed25519, ecdsa-sha256 or rsa-sha256", name)
	}
	return a, nil
}

func (a algorithm) asymmetric() bool {
	return a.family == familyEd25519 || a.family == familyECDSA || a.family == familyRSA
}

// sum hashes the pieces, under the key if the algorithm is an HMAC. A token is its key.
func (a algorithm) sum(key []byte, pieces []string) []byte {
	var h hash.Hash
	switch a.family {
	case familyToken:
		return key
	case familyHMAC:
		h = hmac.New(a.newHash, key)
	default:
		h = a.newHash()
	}
	for _, piece := range pieces {
		h.Write(bytesOf(piece))
	}
	return h.Sum(nil)
}

func (a algorithm) String() string {
	switch a.family {
	case familyToken:
		return "static token"
	case familyEd25519:
		return "Ed25519"
	case familyHash:
		return a.hash.String()
	}
	return strings.ToUpper(string(a.family)) + "-" + strings.Replace(a.hash.String(), "SHA-", "SHA", 1)
}

// An encoding is how a signature or key is written as text.
type encoding string

const (
	asText       encoding = "text"
	asNFKD       encoding = "nfkd" // for keys: text, normalised
	asHex        encoding = "hex"
	asUpperHex   encoding = "hex-upper"
	asBase64     encoding = "base64"
	asBase64URL  encoding = "base64url"
	asBase64Hex  encoding = "base64-hex"
	asEscapedB64 encoding = "base64url-escaped"
)

func signatureEncodings() []encoding {
	return []encoding{asHex, asUpperHex, asBase64, asBase64URL, asBase64Hex, asEscapedB64, asText}
}

func (e encoding) isHex() bool { return e == asHex || e == asUpperHex }

func (e encoding) encode(b []byte) string {
	switch e {
	case asHex:
		return hex.EncodeToString(b)
	case asUpperHex:
		return strings.ToUpper(hex.EncodeToString(b))
	case asBase64:
		return base64.StdEncoding.EncodeToString(b)
	case asBase64URL:
		return base64.RawURLEncoding.EncodeToString(b)
	case asBase64Hex:
		return base64.StdEncoding.EncodeToString([]byte(hex.EncodeToString(b)))
	case asEscapedB64:
		return url.QueryEscape(base64.URLEncoding.EncodeToString(b))
	}
	return string(b)
}

func (e encoding) decode(s string) ([]byte, error) {
	switch e {
	case asHex, asUpperHex:
		return hex.DecodeString(s)
	case asBase64:
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(s, "="))
	case asBase64URL:
		return base64.RawURLEncoding.DecodeString(strings.TrimRight(s, "="))
	case asBase64Hex:
		inner, err := asBase64.decode(s)
		if err != nil {
			return nil, err
		}
		return hex.DecodeString(string(inner))
	case asEscapedB64:
		plain, err := url.PathUnescape(s)
		if err != nil {
			return nil, err
		}
		return asBase64URL.decode(strings.NewReplacer("+", "-", "/", "_").Replace(plain))
	}
	return []byte(s), nil
}
