package providerapi

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/singleflight"
)

const (
	maxCertificates    = 64
	maxCertificateFile = 64 << 10
)

// ErrNoCertificate means that a URL holds no certificate of a provider's, so
// that fetching it again is of no use.
var ErrNoCertificate = errors.New("no certificate of the provider's is there")

// Certificates fetches and keeps the certificates that providers such as
// PayPal sign with. It is safe for concurrent use.
type Certificates struct {
	// Trusts says whether a URL is on a provider's own host. It must be set
	// before the first Fetch, or none is.
	Trusts func(url string) bool

	client   *http.Client
	known    *recent[*x509.Certificate]
	fetching singleflight.Group
}

// NewCertificates returns an empty cache.
func NewCertificates() *Certificates {
	return &Certificates{
		Trusts: func(string) bool { return false },
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		known:  newRecent(maxCertificates, func(*x509.Certificate) int { return 1 }),
	}
}

// Cached returns the certificate fetched from url, or nil. It does no I/O.
func (c *Certificates) Cached(url string) *x509.Certificate {
	certificate, _ := c.known.get(url)
	return certificate
}

// Fetch caches the certificate at url. The sender of a webhook chooses that
// URL, so it must be on a provider's own host, and no redirect is followed.
func (c *Certificates) Fetch(ctx context.Context, url string) error {
	if !c.Trusts(url) {
		return fmt.Errorf("%s is not on a provider's own host: %w", shown(url), ErrNoCertificate)
	}
	_, err, _ := c.fetching.Do(url, func() (any, error) {
		if c.Cached(url) != nil {
			return nil, nil
		}
		certificate, err := c.download(ctx, url)
		if err != nil {
			return nil, fmt.Errorf("fetch %s: %w", shown(url), err)
		}
		c.known.put(url, certificate, func(*x509.Certificate) bool { return true })
		return nil, nil
	})
	return err
}

func (c *Certificates) download(ctx context.Context, url string) (*x509.Certificate, error) {
	got, err := fetch(ctx, c.client, url, http.Header{}, maxCertificateFile)
	switch {
	case err != nil:
		return nil, err
	case got.status >= 500 || got.status == http.StatusTooManyRequests:
		return nil, fmt.Errorf("the answer was %d", got.status)
	case got.status != http.StatusOK:
		return nil, fmt.Errorf("the answer was %d: %w", got.status, ErrNoCertificate)
	}
	block, _ := pem.Decode(got.body) // in a chain, the signer's comes first
	if block == nil {
		return nil, ErrNoCertificate
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCertificate, err)
	}
	return certificate, nil
}
