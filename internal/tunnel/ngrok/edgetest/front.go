package edgetest

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

const (
	// SourceHeader in a request to [Edge.URL] chooses the address that the
	// request seems to come from. The edge removes it.
	SourceHeader = "Edgetest-Source"

	// DefaultSource is the caller's address when none is chosen.
	DefaultSource = "203.0.113.7"
)

// Client returns a client whose requests, whatever their host, reach the
// public side as if from the given IP address. It follows no redirect.
func (e *Edge) Client(source string) *http.Client {
	return tunneltest.Via(e.public.Listener.Addr().String(), func(h http.Header) { h.Set(SourceHeader, source) })
}

// front is the public side. It treats the forwarding headers as ngrok does.
func (e *Edge) front() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		source := cmp.Or(r.Header.Get(SourceHeader), DefaultSource)
		proxy := httputil.ReverseProxy{
			Transport: &http.Transport{
				DialContext:        func(context.Context, string, string) (net.Conn, error) { return e.Dial(source) },
				DisableKeepAlives:  true,
				DisableCompression: true,
			},
			Rewrite: func(p *httputil.ProxyRequest) {
				p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "http", "agent", r.URL.RawQuery
				if path, _, _ := strings.Cut(r.RequestURI, "?"); !strings.HasPrefix(path, "//") {
					p.Out.URL.Opaque = path
				}
				p.Out.Header.Del(SourceHeader)
				for name, value := range map[string]string{"X-Forwarded-For": source, "X-Forwarded-Proto": "https"} {
					p.Out.Header.Set(name, strings.Join(append(r.Header.Values(name), value), ", "))
				}
				p.Out.Header.Set("X-Forwarded-Host", cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host))
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				status, code := http.StatusBadGateway, "ERR_NGROK_3004"
				if errors.Is(err, errOffline) {
					status, code = http.StatusNotFound, "ERR_NGROK_3200"
				}
				w.Header().Set("Ngrok-Error-Code", code)
				http.Error(w, code, status)
			},
		}
		proxy.ServeHTTP(w, r)
	})
}
