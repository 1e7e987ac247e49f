package drill_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v87/webhook"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/provider"
)

const secret = "whsec_ZHJpbGxzIGFyZSB0ZXN0ZWQgaGVyZSEh"

func TestMain(m *testing.M) {
	if status, ok := demo.Child(os.Args[1:]); ok {
		os.Exit(status)
	}
	os.Exit(m.Run())
}

var catalog = sync.OnceValues(func() (*provider.Catalog, error) { return provider.Load("") })

// A hook is a delivery as a test's handler sees it.
type hook struct {
	*http.Request
	body                        []byte
	event, kind, object, status string
	repeat                      bool // its event has been seen before
}

// An app is a handler that Hookdrill does not run, with HTTP probes.
type app struct {
	t      *testing.T
	url    string
	dir    string
	mu     sync.Mutex
	counts map[string]int
}

// newApp serves handle, which returns the status of the reply.
func newApp(t *testing.T, handle func(*app, hook) int) *app {
	a := &app{t: t, dir: t.TempDir(), counts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, a.add(r.URL.Path, 0))
			return
		}
		h := hook{Request: r}
		h.body, _ = io.ReadAll(r.Body)
		type object struct{ ID, Status string }
		var n struct {
			ID, Type, Event string
			Object          json.RawMessage
			Data            struct{ Object object }
		}
		if json.Unmarshal(h.body, &n) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		about := n.Data.Object
		_ = json.Unmarshal(n.Object, &about) // YooKassa's is an object, Stripe's a word
		h.event, h.kind, h.object, h.status = cmp.Or(n.ID, n.Event+about.ID), cmp.Or(n.Event, n.Type), about.ID, about.Status
		h.repeat = a.add("/seen/"+h.event, 1) > 1
		status := handle(a, h)
		w.WriteHeader(status)
		if status >= 400 {
			fmt.Fprintf(w, "<b>\x1b[31mexpected a signature by %s", secret)
		}
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *app) add(key string, n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.counts[key] += n
	return a.counts[key]
}

func (a *app) ship(h hook) { a.add("/effects/"+h.object, 1); a.add("/all", 1) }

func (a *app) shipAfter(h hook, d time.Duration) { time.AfterFunc(d, func() { a.ship(h) }) }

func (a *app) has(name string) bool {
	_, err := os.Stat(filepath.Join(a.dir, name))
	return err == nil
}

// sound verifies with Stripe's own library and acts once on each event.
func sound(a *app, h hook) int {
	if webhook.ValidatePayload(h.body, h.Header.Get("Stripe-Signature"), secret) != nil {
		return http.StatusBadRequest
	}
	if a.add("/stored/"+h.event, 1) == 1 {
		a.ship(h)
	}
	return http.StatusOK
}

const (
	effectsProbe = "\n[drill.effects]\nhttp = 'APP/effects/:object_id'\n"
	storedProbe  = "\n[drill.stored]\nhttp = 'APP/stored/:event_id'\n"
	storageFlag  = "\n[drill.storage]\nbreak = 'touch down'\nmend = 'rm down'\n"
)

// setup writes a file whose [drill] table goes on with rest. APP stands for the app's URL.
func (a *app) setup(providerName, rest string, names ...string) drill.Setup {
	a.t.Helper()
	if !strings.Contains(rest, "settle") {
		rest = "settle = '300ms'\n" + rest
	}
	text := fmt.Sprintf("[[endpoint]]\nprovider = %q\nsecret_env = 'DRILL_TEST_SECRET'\nforward = 'APP/hook'\n[drill]\n%s", providerName, rest)
	path := filepath.Join(a.dir, config.DefaultName)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "APP", a.url)), 0o600); err != nil {
		a.t.Fatal(err)
	}
	file, err := config.Load(path)
	if err != nil {
		a.t.Fatal(err)
	}
	return withCatalog(a.t, drill.Setup{File: file, Names: names, Env: []string{"DRILL_TEST_SECRET=" + secret}})
}

func withCatalog(t *testing.T, s drill.Setup) drill.Setup {
	t.Helper()
	var err error
	if s.Catalog, err = catalog(); err != nil {
		t.Fatal(err)
	}
	return s
}

func run(t *testing.T, s drill.Setup) *drill.Report {
	t.Helper()
	report, err := drill.Run(t.Context(), s, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &report
}

func table(r *drill.Report) string {
	var text strings.Builder
	_ = drill.WriteTable(&text, r, drill.Everything)
	return text.String()
}

// expect checks one drill's verdict, and that its words include some text.
func expect(t *testing.T, r *drill.Report, name string, want drill.Verdict, words string) {
	t.Helper()
	for _, result := range r.Results {
		said := strings.Join(append(result.Notes, result.Observed, result.Meaning, result.Advice), "\n")
		if result.Drill == name && result.Verdict == want && strings.Contains(said, words) {
			return
		}
	}
	t.Errorf("want %s to be %s, saying %q; got:\n%s", name, want, words, table(r))
}

// each runs cases all at once, whatever -parallel says, since they mostly wait.
func each(t *testing.T, cases map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range cases {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
