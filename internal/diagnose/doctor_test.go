package diagnose_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A site is a TLS server on loopback that a doctor takes for example.com. The
// doctor's resolver and dialler are replaced, so no other address is touched.
type site struct {
	diagnose.Doctor
	url        string
	addresses  []string
	handler    http.HandlerFunc
	maxVersion uint16

	mu       sync.Mutex
	requests []string
}

func (s *site) examine(t *testing.T) diagnose.Checkup {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.Host+r.RequestURI+" "+r.Header.Get(diagnose.DoctorHeader)+" "+string(body))
		s.mu.Unlock()
		s.handler(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: s.maxVersion}
	if strings.HasPrefix(s.url, "http:") {
		server.Start()
	} else {
		server.StartTLS()
	}
	defer server.Close()
	if s.Roots == nil && server.Certificate() != nil {
		s.Roots = x509.NewCertPool()
		s.Roots.AddCert(server.Certificate())
	}
	s.Resolve = func(context.Context, string) (found []netip.Addr, err error) {
		for _, a := range s.addresses {
			found = append(found, netip.MustParseAddr(a))
		}
		if found == nil {
			err = errors.New("no such host")
		}
		return found, err
	}
	s.Dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		if to.Addr().Is6() {
			return nil, errors.New("dial " + to.String() + ": connection refused")
		}
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	checkup, err := s.Examine(t.Context(), s.url)
	must(t, err)
	return checkup
}

func named(t *testing.T, name string) *provider.Provider {
	t.Helper()
	catalog, err := provider.Load("")
	must(t, err)
	p, err := catalog.Get(name)
	must(t, err)
	return p
}

func newSite(p *provider.Provider) *site {
	s := &site{url: "example.com/hook?shop=1", addresses: []string{"203.0.113.7"}, handler: answering(200, "")}
	s.Rules = diagnose.RulesOf(p)
	s.Rules.Timeout = time.Minute // however busy the machine is
	return s
}

func TestDoctorSendsOnlyMarkedRequests(t *testing.T) {
	s := newSite(named(t, "yookassa"))
	checkup := s.examine(t)
	var names []string
	for _, c := range checkup.Checks {
		names = append(names, c.Name+":"+c.Result)
	}
	const want = "scheme:pass port:pass name:pass address:pass connect:pass tls:pass certificate:pass redirect:pass post:pass get:pass timing:pass acknowledgement:pass"
	if got := strings.Join(names, " "); got != want || len(s.requests) != 2 {
		t.Fatalf("checks %s\nrequests %q", got, s.requests)
	}
	contains(t, s.requests[0], `POST example.com/hook?shop=1 1 {"hookdrill":"doctor"`)
	contains(t, checkup.Summary(), "The route works", "does not show that a real event was delivered")
}

func TestDoctorFindings(t *testing.T) {
	const works, broken, unknown = diagnose.Confirmed, diagnose.Failed, diagnose.Unknown
	yookassa := named(t, "yookassa")
	getOnly := func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}
	for _, c := range []struct {
		says     string
		change   func(*site)
		route    diagnose.State
		requests int
	}{
		{"name fail example.com does not resolve", func(s *site) { s.addresses = nil }, broken, 0},
		{"address fail [10.1.2.3] is private", func(s *site) { s.addresses = []string{"10.1.2.3"} }, broken, 2},
		{"address fail [169.254.7.7] is private", func(s *site) { s.addresses = []string{"169.254.7.7"} }, broken, 0},
		{"address warn [100.64.0.9]", func(s *site) { s.addresses = []string{"100.64.0.9", "203.0.113.7"} }, works, 2},
		{"connect warn 203.0.113.7:443", func(s *site) { s.addresses = []string{"2001:db8::1", "203.0.113.7"} }, works, 2},
		{"connect fail dial [2001:db8::1]:443", func(s *site) { s.addresses = []string{"2001:db8::1"} }, broken, 0},
		{"only over IPv4", func(s *site) { s.addresses, s.Rules.IPv4Only = []string{"2001:db8::1"}, true }, broken, 0},
		{"scheme fail YooKassa sends only to https", func(s *site) { s.url = "http://example.com:8443" }, broken, 2},
		{"port fail YooKassa does not send to port 8080. It needs: HTTPS; port 443 or 8443", func(s *site) { s.url = "example.com:8080" }, broken, 2},
		{"port pass 8443", func(s *site) { s.url = "example.com:8443" }, works, 2},
		{"port warn", func(s *site) { s.url, s.Rules = "http://example.com:8080", diagnose.Rules{} }, works, 2},
		{"tls fail The server offers nothing newer than TLS 1.1", func(s *site) { s.maxVersion = tls.VersionTLS11 }, broken, 0},
		{"certificate fail x509: certificate signed by unknown authority", func(s *site) { s.Roots, s.Rules.SelfSigned = x509.NewCertPool(), false }, broken, 0},
		{"certificate warn Self-signed", func(s *site) { s.Roots = x509.NewCertPool() }, works, 2},
		{"not shop.test", func(s *site) { s.url = "shop.test" }, broken, 0},
		{"redirect fail 308. The app serves /hook/", func(s *site) { s.handler = answering(308, "", "Location: /hook/") }, broken, 2},
		{"get warn the target answered 200, unlike the POST", func(s *site) { s.handler = getOnly }, broken, 2},
		{"post fail the tunnel (ngrok) answered 404", func(s *site) { s.handler = answering(404, "ERR_NGROK_3200") }, broken, 2},
		{"post fail no reply", func(s *site) { s.handler = func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) } }, broken, 1},
		{"post unknown the target answered 500", func(s *site) { s.handler = answering(500, "") }, unknown, 2},
		{"only the provider's addresses", func(s *site) { s.handler = answering(403, "403 Forbidden nginx") }, unknown, 2},
		{"acknowledgement unknown The marked request was refused", func(s *site) { s.handler = answering(400, "bad signature") }, works, 2},
		{"acknowledgement warn YooKassa would not count", func(s *site) { s.handler = answering(204, "") }, works, 2},
		{"verification warn", func(s *site) { s.Rules.Signs = true }, works, 2},
		{"timing fail", func(s *site) { s.Rules.Timeout = time.Nanosecond }, broken, 2},
		{"round-trip pass", func(s *site) { s.Token, s.Echo, s.handler = "t", "e", answering(200, "e") }, works, 1},
		{"round-trip fail The request did not come back", func(s *site) { s.Token, s.Echo = "t", "e" }, broken, 1},
	} {
		t.Run(c.says, func(t *testing.T) {
			s := newSite(yookassa)
			c.change(s)
			checkup := s.examine(t)
			text := ""
			for _, c := range checkup.Checks {
				text += c.Name + " " + c.Result + " " + c.Detail + " " + c.Advice + "\n"
			}
			contains(t, text, c.says)
			if checkup.Route != c.route || len(s.requests) != c.requests {
				t.Errorf("route %s after %d requests, want %s after %d:\n%s", checkup.Route, len(s.requests), c.route, c.requests, text)
			}
		})
	}
}

func TestDoctorRefusesWhatIsNoURL(t *testing.T) {
	for _, address := range []string{"", "ftp://127.0.0.1", "https://u:hunter2@127.0.0.1", "https://127.0.0.1:0", "http://127.0.0.1/a b"} {
		if _, err := (diagnose.Doctor{}).Examine(t.Context(), address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
