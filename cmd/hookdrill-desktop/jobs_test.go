//go:build linux

package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v87/webhook"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

const (
	stripeSecret    = "whsec_windowtest0123456789"
	yookassaAddress = "185.71.76.1"
)

// A handler stands in for the user's app.
type handler struct {
	url    string
	status atomic.Int32
	bodies chan []byte // of the requests that it accepted
}

// startHandler checks signatures with Stripe's own library if it is given a secret.
func startHandler(t testing.TB, secret string) *handler {
	h := &handler{bodies: make(chan []byte, 100)}
	h.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if secret != "" && webhook.ValidatePayload(body, r.Header.Get("Stripe-Signature"), secret) != nil {
			http.Error(w, "bad signature", http.StatusBadRequest)
			return
		}
		w.WriteHeader(int(h.status.Load()))
		h.bodies <- body
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/webhooks"
	return h
}

func (h *handler) next(t testing.TB) []byte {
	t.Helper()
	select {
	case body := <-h.bodies:
		return body
	case <-time.After(*patience):
		t.Fatal("the app got nothing")
		return nil
	}
}

// event returns a provider's sample, signed if a secret is given, with any path=value pairs set.
func event(t testing.TB, name, kind, secret string, set ...string) capture.Request {
	t.Helper()
	catalog, err := provider.Load("")
	must(t, err)
	p, err := catalog.Get(name)
	must(t, err)
	request, err := p.Sample(kind, rand.New(rand.NewPCG(rand.Uint64(), 1)), time.Now())
	must(t, err)
	for _, assignment := range set {
		path, value, _ := strings.Cut(assignment, "=")
		request, err = provider.Set(request, path, value)
		must(t, err)
	}
	if secret != "" {
		signed, err := p.Sign(request, provider.Signing{Secret: secret})
		must(t, err)
		request = signed.Request
	}
	return request
}

// deliver returns the status that the sender got, or 0 if it got none.
func deliver(t testing.TB, client *http.Client, address string, r capture.Request) int {
	t.Helper()
	request, err := http.NewRequest(r.Method, address, bytes.NewReader(r.Body))
	must(t, err)
	for _, h := range r.Headers {
		request.Header.Add(h.Name, h.Value)
	}
	reply, err := client.Do(request)
	if err != nil {
		return 0
	}
	reply.Body.Close()
	return reply.StatusCode
}

// setUp fills in the first run's form.
func (u *user) setUp(sender, secret, target string) {
	u.t.Helper()
	u.fill("Who sends it?", sender)
	if secret != "" {
		u.fill("Its secret", secret)
	}
	if target != "" {
		u.fill("Where is your app?", target)
	}
}

// copyURL uses the button beside the address.
func (u *user) copyURL() string {
	u.t.Helper()
	u.click("Copy")
	u.see("Copied")
	return u.clipboard()
}

func TestReceiveThroughTheTunnelReplayAndDropAResponse(t *testing.T) {
	edge, app := edgetest.Start(t), startHandler(t, stripeSecret)
	u := launch(t, t.TempDir(), edge.Env())
	u.setUp("stripe", stripeSecret, app.url)
	u.click("Start and send a sample")
	u.see("Local only", "Valid: ", "200 OK")
	app.next(t)
	if edge.Logins() != 0 {
		t.Fatal("the window went public unasked")
	}

	u.click("Go public…")
	u.fill("Authtoken", "not-the-token")
	u.press("Return")
	u.see("ERR_NGROK")
	u.fill("Authtoken", edgetest.Token)
	u.press("Return")
	u.see("Go local", edge.URL())
	public, stripe := u.copyURL(), edge.Client("3.18.12.63")
	paid := event(t, "stripe", "invoice.paid", stripeSecret)
	if status := deliver(t, stripe, public, paid); status != http.StatusOK || !bytes.Equal(app.next(t), paid.Body) {
		t.Fatalf("the provider got %d, or the app got other bytes", status)
	}
	u.click("invoice.paid")
	u.see("#2 ", "Valid: ")
	u.press("ctrl+r")
	if !bytes.Equal(app.next(t), paid.Body) {
		t.Error("the replay changed the body")
	}
	u.click("Attempts")
	u.see("Attempt 2  ·  200 OK")

	u.click("Drop response")
	u.see("Armed: drop-response")
	if status := deliver(t, stripe, public, event(t, "stripe", "charge.refunded", stripeSecret)); status == http.StatusOK {
		t.Error("the provider heard the reply")
	}
	app.next(t)
	u.see("charge.refunded", "#2 ") // an arrival does not move the selection
	u.click("charge.refunded")
	u.see("The reply was dropped")

	u.press("ctrl+q")
	u.wait()
	if status := deliver(t, stripe, public, paid); status == http.StatusOK {
		t.Error("the tunnel outlived the window")
	}
}

func TestFindOutWhyYooKassaDoesNotTakeA204(t *testing.T) {
	edge, app := edgetest.Start(t), startHandler(t, "")
	app.status.Store(http.StatusNoContent)
	u := launch(t, t.TempDir(), edge.Env())
	u.setUp("yoo", "", app.url)
	u.click("YooKassa")
	u.see("SHOP_ID:SECRET_KEY")
	u.click("ngrok")
	u.see("Authtoken")
	u.click("Start")
	u.see("Go local", edge.URL(), "Waiting for the first webhook")

	paid := event(t, "yookassa", "payment.succeeded", "")
	if status := deliver(t, edge.Client(yookassaAddress), u.copyURL(), paid); status != http.StatusNoContent {
		t.Fatalf("the provider got %d", status)
	}
	app.next(t)
	u.see("payment.succeeded", "Valid: ", "204 No Content", "for YooKassa")
	u.click("What to do")
	u.see("It reached the handler: confirmed", "It was durably stored: unknown")

	app.status.Store(http.StatusOK)
	u.click("Replay")
	if !bytes.Equal(app.next(t), paid.Body) {
		t.Error("the replay changed the body")
	}
	u.see("200 OK")
	u.seeNo("What to do")
}

// writeShop saves the example shop's hookdrill.toml, with this program as the shop.
func writeShop(t testing.TB, dir string, bugs ...shop.Bug) (path string, env []string) {
	t.Helper()
	setup, err := demo.Shop(dir, "stripe", bugs...)
	must(t, err)
	text, err := os.ReadFile(setup.File.Path)
	must(t, err)
	written, err := config.Load(setup.File.Path)
	must(t, err)
	for i, spec := range written.Processes {
		text = bytes.Replace(text, []byte(strconv.Quote(spec.Run)), []byte(strconv.Quote(setup.File.Processes[i].Run)), 1)
	}
	must(t, os.WriteFile(setup.File.Path, text, 0o600))
	return setup.File.Path, append(setup.Env, setup.File.Endpoints[0].SecretEnv+"="+stripeSecret)
}

func TestArmFaultsThenRunDrillsAndReadAFailure(t *testing.T) {
	home := t.TempDir()
	file, env := writeShop(t, home, shop.NoDedupe)
	u := launch(t, home, env)
	u.click("Open hookdrill.toml…")
	u.see("Nothing in it runs")
	u.enter(file)
	u.see("Allow this file's commands?", "HOOKDRILL_PROGRAM")
	u.click("Allow")
	u.see("Processes 0/2")

	u.click("Faults and processes")
	u.click("Start all")
	u.see("Processes 2/2")
	u.click("Arm")
	u.see("Armed: drop-response")
	u.click("kill")
	u.choose("Process", "worker")
	u.see("kill=worker@acked")
	u.click("Arm")
	u.see("2 faults armed")

	u.press("ctrl+n")
	u.see("Send a sample event")
	u.press("Return")
	u.see("Processes 1/2")
	u.click("Attempts")
	u.see("The reply was dropped", "kill=worker@acked")
	u.clickLast("Clear")
	u.see("No faults")

	u.press("ctrl+4")
	u.click("deliver")
	u.see("Expects")
	u.press("shift+Down", "shift+Down") // down to lost-reply
	u.click("Run selected")
	u.see("fail 1, pass 2", "Expected", "Timeline", "twice")

	u.press("ctrl+3")
	pids := regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(u.see("pid ").text(), -1)
	u.quit()
	for _, match := range pids {
		if pid, _ := strconv.Atoi(match[1]); syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d outlived the window", pid)
		}
	}
}

func TestExportRedactedImportElsewhereAndReplay(t *testing.T) {
	const email, token, theirSecret = "anna.petrova@shop.example", "Bearer s3cr3t-t0ken-value", "whsec_teammate0123456789"
	sender := launch(t, t.TempDir(), nil)
	sender.setUp("stripe", stripeSecret, "")
	sender.click("Start")
	sender.see("Waiting for the first webhook")
	paid := event(t, "stripe", "payment_intent.succeeded", stripeSecret, "data.object.receipt_email="+email, "header:Authorization="+token)
	deliver(t, http.DefaultClient, sender.copyURL(), paid)
	sender.click("Headers")
	if text := sender.see("Authorization").text(); strings.Contains(text, token) {
		t.Error("the credential is shown unasked")
	}
	sender.click("Show secrets")
	sender.see(token)

	file := filepath.Join(sender.home, "incident.hookdrill")
	sender.press("ctrl+s")
	sender.see("personal data stays in", "receipt_email")
	sender.fill("File", file)
	sender.click("Replace personal data with pseudonyms")
	sender.see("No personal data", "replaced", "dropped")
	sender.clickLast("Export")
	sender.see("Saved ")
	sender.quit()
	written, err := os.ReadFile(file)
	must(t, err)
	for _, private := range []string{email, token, stripeSecret} {
		if bytes.Contains(written, []byte(private)) {
			t.Errorf("the export holds %q", private)
		}
	}

	app, teammate := startHandler(t, theirSecret), launch(t, t.TempDir(), nil)
	teammate.click("Import…")
	teammate.click("Browse…")
	teammate.see("Open File")
	teammate.press("Escape")
	teammate.see("Importing never delivers")
	teammate.fill("File", file)
	teammate.press("Return")
	teammate.see("Imported 1 capture", "The exporter's verdict")
	teammate.click("Replay")
	teammate.fill("Send to", app.url)
	teammate.press("Tab")
	teammate.enter(theirSecret)
	teammate.see("200 OK")
	if got := app.next(t); bytes.Contains(got, []byte(email)) || !bytes.Contains(got, []byte(`"payment_intent.succeeded"`)) {
		t.Errorf("the app got %s", got)
	}
}
