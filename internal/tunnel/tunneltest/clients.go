package tunneltest

import (
	"crypto/tls"
	"net"
	"net/http"
	"runtime"
	"testing"
)

// Caller is the loopback address that [From] connects from, which tells the
// caller apart from the proxies on the way.
const Caller = "127.0.0.9"

// From returns a client that connects from [Caller]. It trusts any
// certificate, as the servers are the test's own.
func From(t testing.TB) *http.Client {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has only one loopback address")
	}
	return &http.Client{Transport: &http.Transport{
		DialContext:       (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(Caller)}}).DialContext,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}}
}

// Via returns a client that sends each request, whatever its URL's host, to
// addr in plain HTTP, after edit has changed the headers as an edge would.
func Via(addr string, edit func(http.Header)) *http.Client {
	return &http.Client{
		Transport:     via{addr, edit},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type via struct {
	addr string
	edit func(http.Header)
}

func (v via) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", v.addr
	v.edit(r.Header)
	return (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(r)
}
