package providerapi

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookdrill/hookdrill/internal/provider"
)

const certs = "https://api.paypal.com/v1/notifications/certs/"

// certificates returns a cache whose every connection goes to a loopback server, and that server's count of calls.
func certificates(t *testing.T) (*Certificates, *atomic.Int32) {
	var calls atomic.Int32
	var server *httptest.Server
	server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		switch _, name, _ := strings.Cut(r.URL.Path, "/certs/"); name {
		case "moved":
			http.Redirect(w, r, certs+"CERT-1", http.StatusFound)
		case "page":
			fmt.Fprint(w, "<html>")
		case "huge":
			fmt.Fprint(w, strings.Repeat("x", maxCertificateFile+1))
		case "busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_ = pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		}
	}))
	t.Cleanup(server.Close)
	transport := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "127.0.0.1"
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	catalog, err := provider.Load("")
	if err != nil {
		t.Fatal(err)
	}
	c := NewCertificates()
	c.Trusts = catalog.TrustsCertificateURL
	c.client.Transport = transport
	return c, &calls
}

func TestCertificatesAreFetchedOnceAndBounded(t *testing.T) {
	c, calls := certificates(t)
	c.Trusts = func(string) bool { return true }
	for n := range 2 * (maxCertificates + 1) {
		if err := c.Fetch(t.Context(), fmt.Sprint(certs, "CERT-", n/2)); err != nil {
			t.Fatal(err)
		}
	}
	if calls.Load() != maxCertificates+1 || c.Cached(certs+"CERT-0") != nil || c.Cached(certs+"CERT-1") == nil {
		t.Errorf("%d calls; first kept: %t", calls.Load(), c.Cached(certs+"CERT-0") != nil)
	}
}

func TestCertificatesComeOnlyFromTheProvidersHosts(t *testing.T) {
	c, calls := certificates(t)
	for _, url := range []string{
		"https://other.test/cert.pem", "https://api.paypal.com.other.test/v1/notifications/certs/CERT-1",
		"https://api.paypal.com@other.test/CERT-1", "http://api.paypal.com/v1/notifications/certs/CERT-1", "",
	} {
		if err := c.Fetch(t.Context(), url); !errors.Is(err, ErrNoCertificate) || calls.Load() != 0 {
			t.Errorf("%s: %v after %d calls", url, err, calls.Load())
		}
	}
}

func TestOnlyACertificateIsKept(t *testing.T) {
	c, calls := certificates(t)
	c.Trusts = func(string) bool { return true }
	for name, final := range map[string]bool{"moved": true, "page": true, "huge": false, "busy": false} {
		calls.Store(0)
		err := c.Fetch(t.Context(), certs+name)
		if err == nil || errors.Is(err, ErrNoCertificate) != final || calls.Load() != 1 || c.Cached(certs+name) != nil {
			t.Errorf("%s: %v after %d calls", name, err, calls.Load())
		}
	}
}
