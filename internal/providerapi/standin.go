package providerapi

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// The ways in which a [StandIn] can fail.
const (
	Fail500     = "500"
	FailTimeout = "timeout"  // no answer, for as long as the caller waits
	FailMovedOn = "moved-on" // the object is a step further than its webhook said
	FailUnknown = "unknown"  // 404
)

// Failures lists the modes that [StandIn.Fail] takes.
func Failures() []string { return []string{Fail500, FailTimeout, FailMovedOn, FailUnknown} }

const (
	learnedLimit = 64 << 20
	entryWeight  = 256
)

// A StandIn answers YooKassa's (under /v3) and Stripe's (under /v1) calls to get
// one object, from the webhooks that carried it. It accepts any credentials.
type StandIn struct {
	url     string
	server  *http.Server
	served  chan struct{}
	lookup  func(provider, objectID string) *capture.Request
	learned *recent[object]
	mode    atomic.Value // string
}

// StartStandIn listens on a loopback address; empty means any free port.
// Besides what it has learned, it serves what lookup finds, if that is not nil.
func StartStandIn(addr string, lookup func(provider, objectID string) *capture.Request) (*StandIn, error) {
	host, port, err := net.SplitHostPort(cmp.Or(addr, ":0"))
	if host = cmp.Or(host, "127.0.0.1"); err != nil || !loopback(host) {
		return nil, fmt.Errorf("the API stand-in serves captured data to anyone who asks, so it takes a loopback address such as 127.0.0.1:4243, not %q", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("start the API stand-in: %w", err)
	}
	s := &StandIn{
		url:     "http://" + listener.Addr().String(),
		served:  make(chan struct{}),
		lookup:  lookup,
		learned: newRecent(learnedLimit, func(o object) int { return entryWeight + len(o.path) + len(o.body) }),
	}
	s.mode.Store("")
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() {
		defer close(s.served)
		_ = s.server.Serve(listener) // it ends at Close
	}()
	return s, nil
}

// URL returns the stand-in's origin, without /v1 or /v3.
func (s *StandIn) URL() string { return s.url }

// Learn remembers the object in a webhook, unless a later state of it is
// known. Webhooks of other providers are ignored.
func (s *StandIn) Learn(provider string, req *capture.Request) {
	for _, o := range objectsIn(provider, req) {
		s.learned.put(o.path, o, func(old object) bool { return old.after(o) })
	}
}

// Fail makes later calls fail in one of the [Failures]; the empty mode mends them.
func (s *StandIn) Fail(mode string) error {
	if mode != "" && !slices.Contains(Failures(), mode) {
		return fmt.Errorf("the API stand-in has no failure %q; choose from %s", mode, strings.Join(Failures(), ", "))
	}
	s.mode.Store(mode)
	return nil
}

// Close stops the stand-in and hangs up on whoever waits.
func (s *StandIn) Close() error {
	err := s.server.Close()
	<-s.served
	return err
}

func (s *StandIn) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	provider := YooKassa
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		provider = Stripe
	}
	switch mode := s.mode.Load(); {
	case !localName(r.Host):
		refuse(w, provider, http.StatusForbidden, "Hookdrill's stand-in answers only to a local host name.")
	case r.Method != http.MethodGet:
		w.Header().Set("Allow", http.MethodGet)
		refuse(w, provider, http.StatusMethodNotAllowed, "Hookdrill's stand-in only serves calls that get one object.")
	case mode == FailTimeout:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case mode == Fail500:
		refuse(w, provider, http.StatusInternalServerError, "Hookdrill's stand-in is set to fail.")
	default:
		o, ok := s.find(provider, r.URL.Path)
		if !ok || mode == FailUnknown {
			refuse(w, provider, http.StatusNotFound, "Hookdrill's stand-in knows no such object.")
		} else if mode == FailMovedOn {
			_, _ = w.Write(o.movedOn())
		} else {
			_, _ = w.Write(o.body)
		}
	}
}

// localName keeps out a web page whose own name has been made to resolve to
// loopback. Containers reach their host under .internal.
func localName(hostport string) bool {
	name := strings.ToLower((&url.URL{Host: hostport}).Hostname())
	return net.ParseIP(name) != nil || !strings.Contains(name, ".") || strings.HasSuffix(name, ".localhost") || strings.HasSuffix(name, ".internal")
}

func (s *StandIn) find(provider, at string) (object, bool) {
	best, ok := s.learned.get(at)
	if s.lookup != nil {
		for _, o := range objectsIn(provider, s.lookup(provider, path.Base(at))) {
			if o.path == at && (!ok || o.after(best)) {
				best, ok = o, true
			}
		}
	}
	return best, ok
}

// refuse writes an error in the shape that the provider's SDKs expect.
func refuse(w http.ResponseWriter, provider string, status int, words string) {
	yooKassa := map[string]string{"type": "error", "id": "00000000-0000-4000-8000-000000000000", "code": "invalid_request", "description": words}
	stripe := map[string]string{"type": "invalid_request_error", "message": words}
	switch status {
	case http.StatusNotFound:
		yooKassa["code"], stripe["code"] = "not_found", "resource_missing"
	case http.StatusInternalServerError:
		yooKassa["code"], stripe["type"] = "internal_server_error", "api_error"
	}
	var body any = yooKassa
	if provider == Stripe {
		body = map[string]any{"error": stripe}
	}
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true))
}
