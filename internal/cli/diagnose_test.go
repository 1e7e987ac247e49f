package cli_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/store"
)

const diagnosedSecret = "a-secret-with-no-telltale-shape"

// ailingShop has a route for each way to fail, and returns a file whose probes ask it.
func ailingShop(t *testing.T) (url, file string) {
	t.Setenv("SHOP_SECRET", diagnosedSecret)
	var shipped sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("POST /sound", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		shipped.Store(gjson.GetBytes(body, "id").String(), true)
	})
	mux.HandleFunc("POST /forgetful", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /slash/", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("POST /private", http.RedirectHandler("/login", http.StatusFound))
	mux.HandleFunc("POST /guarded", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(419)
		// The secret lies across the end of the excerpt.
		fmt.Fprintf(w, "<html><p>CSRF token mismatch \x1b[2J &lt;script&gt; %s %s", strings.Repeat("x", 190), diagnosedSecret)
	})
	mux.HandleFunc("GET /count/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, found := shipped.Load(r.PathValue("id"))
		fmt.Fprint(w, found)
	})
	shop := httptest.NewServer(mux)
	t.Cleanup(shop.Close)
	return shop.URL, projectFile(t, `
		[[endpoint]]
		name = "payments"
		provider = "stripe"
		secret_env = "SHOP_SECRET"
		forward = "%[1]s"
		[drill]
		event = "payment_intent.succeeded"
		settle = "500ms"
		[drill.effects]
		http = "%[1]s/count/:event_id"
		[drill.stored]
		http = "%[1]s/count/:event_id"`, shop.URL)
}

func (c *colleague) shown(member string, args ...string) string {
	c.t.Helper()
	out, _ := c.want(0, append([]string{"show", "--json"}, args...)...)
	var values []string
	for _, value := range gjson.Get(out, member).Array() {
		values = append(values, value.String())
	}
	return strings.Join(values, " ")
}

func TestShowTellsASuccessFromAFalseOne(t *testing.T) {
	c := newColleague(t)
	shop, file := ailingShop(t)
	for _, path := range []string{"/sound", "/forgetful"} {
		c.want(0, "send", "stripe", "payment_intent.succeeded", "--to", shop+path, "--secret-env", "SHOP_SECRET")
	}
	c.want(0, "send", "stripe", "charge.refunded", "--to", shop+"/sound", "--secret-env", "SHOP_SECRET")
	wantRows(t, []string{c.shown("chain.#.state", "1", "-f", file), c.shown("chain.#.state", "2"), c.shown("chain.#.state", "3", "-f", file)},
		"unknown confirmed confirmed confirmed confirmed", "unknown confirmed confirmed unknown unknown", "unknown confirmed confirmed confirmed unknown")
	out, _ := c.want(0, "show", "2")
	mentions(t, out, "Not checked", "A 200 does not prove it")
	apptest.Eventually(t, "the settling time has passed", func() bool { return strings.HasSuffix(c.shown("chain.#.state", "2", "-f", file), "failed failed") })
	out, _ = c.want(0, "show", "2", "-f", file)
	mentions(t, out, "although the app acknowledged", `The chain breaks at "It was durably stored"`)
}

func TestTheOwnersProbesHintsAndReports(t *testing.T) {
	c := newTalker(t)
	_, file := ailingShop(t)
	url := c.runListen("-f", file)
	for i, path := range []string{"/sound", "/slash", "/private", "/guarded?token=query-token"} {
		c.want(min(i, 1), "send", "stripe", "--to", url+path, "--secret-env", "SHOP_SECRET")
	}
	apptest.Eventually(t, "the effect is timed", func() bool { return c.shown("timing.effect_ms", "1") != "" })
	wantRows(t, []string{c.shown("chain.#.state", "1"), c.shown("hints.#.code", "2"), c.shown("hints.#.code", "3"), c.shown("hints.#.code", "4")},
		"unknown confirmed confirmed confirmed confirmed", "trailing-slash", "login-redirect", "csrf")
	out, _ := c.want(0, "show", "4")
	mentions(t, out, `CSRF token mismatch \x1b[2J`, "/guarded is the webhook's own route", "exempt")

	// A repeat that gets through mends the chain of the first arrival too.
	c.want(0, "replay", "2", "--to", url+"/sound", "--why", "order 12 is unpaid")
	mentions(t, c.shown("chain.2.evidence", "5"), "an acknowledgement")
	mentions(t, c.shown("chain.1.evidence", "2"), "Hookdrill sent it")
	out, _ = c.want(0, "report", "5")
	mentions(t, out, "# Incident: stripe", "| Environment | test |", "Capture 2, attempt 1", "order 12 is unpaid", "took effect, once")

	page := filepath.Join(t.TempDir(), "incident.html")
	c.want(0, "report", "4", "-o", page)
	html, _ := os.ReadFile(page)
	markdown, _ := c.want(0, "report", "4")
	mentions(t, string(html), "<!doctype html>", "&lt;script&gt;")
	for _, leak := range []string{diagnosedSecret[:8], "query-token", "<script>", "\x1b"} {
		if strings.Contains(string(html)+markdown, leak) {
			t.Errorf("a report holds %q", leak)
		}
	}

	out, _ = c.want(0, "report", "--runbook")
	mentions(t, out, "## payments (Stripe)", "SHOP_SECRET", "payment_intent.succeeded: 5 captures", "hookdrill reconcile")
	if strings.Contains(out, "## default") {
		t.Errorf("the runbook has an endpoint that is not in use:\n%s", out)
	}
	for _, args := range [][]string{{}, {"99"}, {"1", "--runbook"}, {"1", "-o", "a.pdf"}, {"--runbook", "--endpoint", "nope"},
		{"--runbook", "-f", projectFile(t, "[[endpoint]]\nprovider = 'strpe'")}} {
		c.want(2, append([]string{"report"}, args...)...)
	}
}

func TestDoctorMakesARoundTrip(t *testing.T) {
	c := newTalker(t)
	out, said := c.want(2, "doctor")
	mentions(t, out+said, "No tunnel has been up", "test and live", "nothing is listening")

	url := c.runListen()
	c.want(0, "tunnel", "open", "--public-url", url)
	out, _ = c.want(0, "doctor")
	mentions(t, out, "came back to this Hookdrill", "The route works", "Tunnel up since", "right shop")
	wantRows(t, c.rows(0, "id", "list"))

	// Only the token of a round trip under way escapes capture.
	out, _ = c.want(1, "doctor", url+"/hook", "--provider", "yookassa")
	mentions(t, out, "is private", "YooKassa sends only to https")
	wantRows(t, c.rows(0, "method", "list", "header."+diagnose.DoctorHeader+"=1"), "POST", "GET")

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer elsewhere.Close()
	c.want(0, "tunnel", "open", "--public-url", elsewhere.URL)
	mentions(t, strings.Join(c.rows(1, "check result checks", "doctor"), "\n"), "round-trip fail", "route fail", "It has changed: it was "+url)
}

func TestTheTunnelOfAKilledOwnerIsNotShownAsUp(t *testing.T) {
	c := newColleague(t)
	c.want(1, "status")
	w, err := store.OpenWriter(datadir.Dir(c.data).Database())
	if err == nil {
		err = errors.Join(w.LogTunnel(store.TunnelChange{At: time.Now(), Kind: "ngrok", State: "up", URL: "https://a.example"}), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	out, _ := c.want(2, "doctor")
	mentions(t, out, "Tunnel up from", "ended without closing it", "The tunnel is down now")
}

func TestProcessCommands(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	c := newTalker(t)
	c.want(2, "process", "list")
	file := projectFile(t, `
		[[process]]
		name = "worker"
		run = "printf 'took evt_watched \\a\\nup\\n'; cat"
		ready = "log:^up"`)
	c.runListen("-f", file, "--no-start")
	wantRows(t, c.rows(0, "name state", "process"), "worker stopped")
	shop, _ := ailingShop(t)
	c.want(0, "send", "stripe", "--to", shop+"/sound", "--set", "id=evt_watched")
	for _, step := range [][2]string{{"start", "running 1"}, {"pause", "paused 1"}, {"resume", "running 1"}, {"restart", "running 2"}, {"stop", "stopped 2"}, {"start", "running 3"}, {"kill", "killed 3"}} {
		wantRows(t, c.rows(0, "state starts", "process", step[0], "worker"), step[1])
	}
	for name, want := range map[string]string{"worker": "is not running", "wroker": "entries are: worker", "": "is empty"} {
		_, said := c.want(2, "process", "kill", name)
		mentions(t, said, want)
	}
	wantRows(t, c.rows(0, "text event", "process", "logs", "worker", "-n", "2"), "ready true", "killed true")
	out, _ := c.want(0, "show", "1")
	mentions(t, out, `worker | took evt_watched \x07`)
}
