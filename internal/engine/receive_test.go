package engine_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func TestRelayGivesTheProviderTheAppsOwnReply(t *testing.T) {
	app := apptest.Start(t, func(apptest.Request) string { return apptest.Reply(503, "busy", "Retry-After: 7", "X-App: 1") })
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	got := r.expect(503, signedEvent("evt_1"))
	if got.Body != "busy" || got.Header.Get("Retry-After") != "7" || got.Header.Get("Content-Type") != "" {
		t.Errorf("the provider got %+v", got)
	}
	if c := r.record(1); c.State != capture.Received || c.LastStatus != 503 || string(c.Attempts[0].Reply.Body) != "busy" {
		t.Errorf("the provider owns this retry, but the capture is %+v", c.Delivery)
	}
}

func TestAppThatTookTheRequestLeavesTheOutcomeUnknown(t *testing.T) {
	for reply, want := range map[string]struct {
		status  int
		timeout time.Duration
		outcome capture.Outcome
	}{
		apptest.Hang: {504, time.Second, capture.TimedOut}, apptest.HangUp: {502, 0, capture.Broken}, "SSH-2.0-OpenSSH\r\n": {502, 0, capture.Broken},
		"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n<Response><Say>hal": {504, time.Second, capture.TimedOut},
	} {
		app := apptest.Start(t, func(apptest.Request) string { return reply })
		r := startRig(t, config.Endpoint{Forward: app.URL(), Timeout: config.Duration{Duration: want.timeout}})
		r.expect(want.status, signedEvent("evt_1"))
		c := r.record(1)
		if c.State != capture.Received || c.Answered != want.status || c.Attempts[0].Outcome != want.outcome {
			t.Errorf("%s: %+v", reply, c.Summary)
		}
		mustContain(t, c.LastError, "sent, outcome unknown")
	}
}

func TestEndpointWithASecretForwardsOnlyWhatProvesIt(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL()})
	edge := r.goPublic()
	yookassa := `{"type":"notification","event":"payment.succeeded","object":{"id":"22d6d597-000f-5000-9000-145f6df21d6f","status":"succeeded"}}`
	for name, raw := range map[string]string{
		"another secret":          apptest.StripeEvent("whsec_other", "/", "evt_1"),
		"no signature":            apptest.Post("/", `{"id":"evt_1","object":"event"}`),
		"another provider's look": apptest.Post("/", "{}", "X-GitHub-Event: push", "X-GitHub-Delivery: 1"),
		"an unsigned provider":    apptest.Post("/", yookassa, "Content-Type: application/json"),
		"a handshake":             "GET /?hub.mode=subscribe&hub.challenge=1&hub.verify_token=x&crc_token=abc&challenge=1 HTTP/1.1\r\nHost: a\r\n\r\n",
	} {
		conn := must(edge.Dial("185.71.76.1"))(t) // one of YooKassa's own addresses
		if got := apptest.Exchange(conn, raw); got.Status != 401 {
			t.Errorf("%s got %d %q", name, got.Status, got.Body)
		}
		_ = conn.Close()
	}
	if len(app.Requests()) != 0 || len(r.find("is:refused")) != 5 {
		t.Fatalf("%d were forwarded and %d of 5 stored as refused", len(app.Requests()), len(r.find("is:refused")))
	}
	r.expect(200, signedEvent("evt_1"))
	if c := r.record(6); c.DuplicateOf != 0 {
		t.Errorf("a forgery made the real event a repeat of %d", c.DuplicateOf)
	}

	req := replayOf(app.URL())
	req.Secret = signingSecret
	if _, summary := r.replay(req); summary.Sent != 1 || summary.LeftOut != 5 || len(app.Requests()) != 2 {
		t.Errorf("a replay of all signed a forgery: %+v", summary)
	}
}

func TestEndpointWhoseSecretIsMissingIsShut(t *testing.T) {
	app := apptest.Start(t, nil)
	r := openRig(t, datadir.Dir(t.TempDir()))
	must(r.SaveEndpoint(t.Context(), config.Endpoint{Name: "hooks", SecretEnv: "RIG_UNSET", Forward: app.URL()}))(t)
	r.listen(engine.ListenRequest{Lenient: true}).expect(401, signedEvent("evt_1"))
	mustContain(t, r.status().Endpoints[0].Problem, "RIG_UNSET")
	r.stop()
	if err := openRig(t, r.dir).Listen(engine.ListenRequest{Addr: "127.0.0.1:0"}); err == nil || !strings.Contains(err.Error(), "RIG_UNSET") {
		t.Errorf("listening strictly gave %v", err)
	}
}

func TestEachEndpointHasItsOwnSecretAndTarget(t *testing.T) {
	first, second := apptest.Start(t, nil), apptest.Start(t, nil)
	r := startRig(t,
		config.Endpoint{Name: "a", Path: "/pay", Provider: "stripe", SecretEnv: signingVariable, Forward: first.URL()},
		config.Endpoint{Name: "b", Path: "/pay/eu", Provider: "stripe", Forward: second.URL()},
	)
	must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: "b", Value: "whsec_eu"}))(t)
	r.expect(200, apptest.StripeEvent(signingSecret, "/pay", "evt_1"))
	r.expect(200, apptest.StripeEvent("whsec_eu", "/pay/eu", "evt_1"))
	r.expect(401, apptest.StripeEvent(signingSecret, "/pay/eu", "evt_2"))
	r.expect(404, apptest.StripeEvent(signingSecret, "/elsewhere", "evt_3"))
	if len(first.Requests()) != 1 || len(second.Requests()) != 1 || r.record(2).DuplicateOf != 0 || !r.record(4).Refused {
		t.Errorf("the apps got %d and %d; stored %+v", len(first.Requests()), len(second.Requests()), r.find(""))
	}
}

func TestRepeatsAreLinkedToTheFirstArrivalAndForwarded(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	for _, id := range []string{"evt_1", "evt_2", "evt_1"} {
		r.expect(200, signedEvent(id))
	}
	r = r.restart()
	r.expect(200, signedEvent("evt_1"))
	for i, want := range []int64{0, 0, 1, 1} {
		if got := r.record(int64(i + 1)).DuplicateOf; got != want {
			t.Errorf("capture %d repeats %d, want %d", i+1, got, want)
		}
	}
	app.Await(4)
}

func TestOnceDeliversEachEventOnceEvenWhenCopiesRace(t *testing.T) {
	app := apptest.Start(t, answering(500))
	r := startRig(t, config.Endpoint{Forward: app.URL(), Once: true})
	r.expect(500, signedEvent("evt_1"))
	app.Handle(nil)
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			if got := apptest.Send(t, r.url, signedEvent("evt_1")); got.Status != 200 {
				t.Errorf("a copy got %d", got.Status)
			}
		})
	}
	senders.Wait()
	apptest.Eventually(t, "nothing waits", func() bool { return r.status().Backlog.Waiting == 0 })
	if delivered := r.find("state:delivered"); len(app.Requests()) != 2 || len(delivered) != 1 {
		t.Errorf("the app got %d requests, want the failed one and one more; %d are delivered", len(app.Requests()), len(delivered))
	}
}

func TestOnceNeverKeepsBackABatch(t *testing.T) {
	for _, mode := range []string{config.Relay, config.Queue} {
		app := apptest.Start(t, nil)
		r := startRig(t, config.Endpoint{Provider: "hubspot", Forward: app.URL(), Once: true, Mode: mode})
		for id, body := range []string{`[{"eventId":1}]`, `[{"eventId":1},{"eventId":2}]`} {
			r.expect(200, apptest.Post("/", body))
			r.awaitState(int64(id+1), capture.Delivered)
		}
		r.expect(200, apptest.Post("/", `[{"eventId":1}]`))
		if r.awaitState(3, capture.Received); len(app.Requests()) != 2 {
			t.Errorf("%s: the app got %d requests", mode, len(app.Requests()))
		}
	}
}

func TestNothingIsAcknowledgedIntoARemovedDatabase(t *testing.T) {
	r := startRig(t, config.Endpoint{})
	r.expect(200, signedEvent("evt_1"))
	moved := r.dir.Database() + ".moved"
	if err := os.Rename(r.dir.Database(), moved); err != nil {
		t.Skipf("this system keeps an open file in place: %v", err)
	}
	r.expect(503, signedEvent("evt_2"))
	mustContain(t, r.notices(), "removed or replaced")
	if err := os.Rename(moved, r.dir.Database()); err != nil {
		t.Fatal(err)
	}
	r.expect(200, signedEvent("evt_2"))
}

func TestFailedCommitGives503AndNothingIsForwarded(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	db := must(sql.Open("sqlite", r.dir.Database()+"?_pragma=busy_timeout(30000)"))(t)
	defer db.Close()
	must(db.Exec(`CREATE TRIGGER broken BEFORE INSERT ON requests BEGIN SELECT raise(ABORT, 'no room'); END`))(t)
	r.expect(503, signedEvent("evt_1"))
	mustContain(t, r.notices(), "could not be stored", "no room")
	must(db.Exec(`DROP TRIGGER broken`))(t)
	r.expect(200, signedEvent("evt_1"))
	if all := r.find(""); len(all) != 1 || all[0].ID != 1 || all[0].DuplicateOf != 0 || len(app.Requests()) != 1 {
		t.Errorf("after the retry: %+v, and %d deliveries", all, len(app.Requests()))
	}
}

func TestSavingASecretChecksEarlierCapturesAsOfTheirArrival(t *testing.T) {
	r := startRig(t, config.Endpoint{})
	r.expect(200, signedEvent("evt_1"))
	r.expect(200, apptest.StripeEvent("whsec_next", "/", "evt_2"))
	save := func(label, value string) engine.SavedSecret {
		return must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: "hooks", Label: label, Value: value}))(t)
	}
	if saved := save("old", signingSecret); saved.NowValid != 1 || r.record(2).Verdict != capture.Invalid {
		t.Errorf("after the first secret: %+v, and the other capture is %s", saved, r.record(2).Verdict)
	}
	save("new", "whsec_next")
	must(r.DeleteSecret(t.Context(), engine.SecretRequest{Endpoint: "hooks", Label: "old"}))(t)
	must(r.Recheck(t.Context(), engine.RecheckRequest{All: true}))(t)
	if a, b := r.record(1), r.record(2); a.Verdict != capture.Valid || a.Secret != "old" || b.Verdict != capture.Valid || b.Secret != "new" {
		t.Errorf("after the rotation: %+v and %+v", a.Check, b.Check)
	}
	if got := r.find("verdict:valid"); len(got) != 2 {
		t.Errorf("the index finds %d valid captures", len(got))
	}
	r.restart().expect(401, signedEvent("evt_3"))
}

func TestFilesAreTheOwnersOnlyAndLogsHoldNoSecret(t *testing.T) {
	t.Setenv(engine.LogVariable, "debug")
	r := openRig(t, datadir.Dir(filepath.Join(t.TempDir(), "data"))).listen(engine.ListenRequest{})
	must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: config.DefaultEndpoint, Value: signingSecret}))(t)
	r.goPublic()
	r.expect(200, apptest.StripeEvent(signingSecret, "/path-token", "evt_1"))
	err := filepath.WalkDir(string(r.dir), func(path string, d fs.DirEntry, _ error) error {
		if mode := must(d.Info())(t).Mode(); mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", path, mode)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	log := fileText(t, r.dir.Join("hookdrill.log"))
	mustContain(t, log, `"receipt":1`, `"stage":"store"`)
	for _, private := range []string{signingSecret, "edgetestAuthtoken", "path-token", "invoice"} {
		if strings.Contains(log+fileText(t, r.dir.Join("settings.json")), private) {
			t.Errorf("the log or the settings hold %q", private)
		}
	}
}

func TestForwardingToItselfIsRefused(t *testing.T) {
	r := startRig(t)
	_, err := r.SaveEndpoint(t.Context(), config.Endpoint{Name: "loop", Forward: strings.Replace(r.url, "127.0.0.1", "localhost", 1)})
	if err == nil || !strings.Contains(err.Error(), "Hookdrill itself") {
		t.Errorf("got %v", err)
	}
	r.expect(200, signedEvent("evt_1"))
}

func TestMetricsAreServedOnLoopbackOnly(t *testing.T) {
	for _, addr := range []string{"0.0.0.0:0", "[::]:0"} {
		if err := openRig(t, datadir.Dir(t.TempDir())).Listen(engine.ListenRequest{Addr: "127.0.0.1:0", Metrics: addr}); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s gave %v", addr, err)
		}
	}
	app := apptest.Start(t, answering(400))
	r := openRig(t, datadir.Dir(t.TempDir())).listen(engine.ListenRequest{Metrics: "127.0.0.1:0", Override: func(ep *config.Endpoint) {
		ep.Forward, ep.Mode, ep.SecretEnv = app.URL(), config.Queue, signingVariable
	}})
	r.expect(200, signedEvent("evt_1"))
	r.awaitState(1, capture.Dead)
	app.Stop()
	r.expect(401, apptest.StripeEvent("whsec_other", "/", "evt_2"))
	must(r.PauseDelivery(t.Context(), true))(t)
	r.expect(200, signedEvent("evt_3"))
	scrape := func() string {
		_, body := fetch(t, http.DefaultClient, r.status().MetricsURL)
		return body
	}
	apptest.Eventually(t, "the delivery is counted", func() bool { return strings.Contains(scrape(), `latency_ms_count{endpoint="default"} 1`) })
	mustContain(t, scrape(),
		`webhook_received_total{endpoint="default",provider="stripe",verdict="valid"} 2`,
		`webhook_failed_total{endpoint="default",stage="verify"} 1`, `webhook_failed_total{endpoint="default",stage="deliver"} 1`,
		"webhook_processing_latency_ms_bucket", "\nqueue_depth 1\n", "\ndlq_count 1\n", "\nqueue_oldest_age_seconds ")

	// Through the tunnel, every path is just another capture.
	edge := r.goPublic()
	for _, path := range []string{"/metrics", "/v3/payments/1", "/run/control"} {
		status, body := fetch(t, edge.Client("203.0.113.9"), edge.URL()+path)
		if status != http.StatusUnauthorized || len(r.find(fmt.Sprintf("via:ngrok path:%s", path))) != 1 {
			t.Errorf("%s through the tunnel gave %d %q", path, status, body)
		}
	}
}
