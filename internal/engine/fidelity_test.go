package engine_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
)

func randomBody(size int) string {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(body)
	return string(body)
}

func TestBodiesSurviveCaptureForwardAndReplay(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL()})
	for i, c := range []struct{ name, header, body string }{
		{"JSON that a parser would rewrite", "Content-Type: application/json", "{\n  \"a\": 1.0,\n  \"b\": 12345678901234567890,\n  \"c\": \"x\\/y\"\n}\n"},
		{"a form", "Content-Type: application/x-www-form-urlencoded", "b=1+2&a=%2f&a="},
		{"raw text", "Content-Type: application/json", "{\"t\":\"Привет 🎉 \u2028\"}"},
		{"escaped text", "Content-Type: application/json", `{"t":"\u041f\u0440 \ud83c\udf89 \u2028"}`},
		{"binary multipart", "Content-Type: multipart/form-data; boundary=x-1", "--x-1\r\nContent-Disposition: form-data; name=\"f\"\r\n\r\n\x00\xff\r\n--x-1--\r\n"},
		{"gzip", "Content-Encoding: gzip", apptest.Gzip(`{"id":"evt_z"}`)},
		{"empty", "Content-Type: text/plain", ""},
		{"11 KB", "Content-Type: application/octet-stream", randomBody(11_000)},
		{"200 KB", "Content-Type: application/octet-stream", randomBody(200_000)},
		{"25 MB", "Content-Type: application/octet-stream", randomBody(25_000_000)},
	} {
		id := int64(i + 1)
		r.expect(200, apptest.Post("/", c.body, c.header, apptest.StripeSignature(signingSecret, c.body, time.Now())))
		r.replay(replayOf(app.URL(), id))
		stored := r.record(id)
		if stored.Verdict != capture.Valid || stored.Size != int64(len(c.body)) || string(stored.Request.Body) != c.body {
			t.Errorf("%s: stored as %s with %d bytes, want valid with the same %d", c.name, stored.Verdict, stored.Size, len(c.body))
		}
		for _, got := range app.Await(2 * (i + 1))[2*i:] {
			if string(got.Body) != c.body || !strings.Contains(got.Head, c.header+"\r\n") {
				t.Errorf("%s: the app got %d other bytes, with\n%s", c.name, len(got.Body), got.Head)
			}
		}
	}
}

func TestChunkedBodyIsStoredWhole(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	r.expect(200, "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\nTrailer: X-Sum\r\n\r\n3\r\none\r\n3\r\ntwo\r\n5\r\nthree\r\n0\r\nX-Sum: 11\r\n\r\n")
	stored := r.record(1).Request
	if string(stored.Body) != "onetwothree" || !stored.Chunked || stored.Trailers.Get("x-sum") != "11" {
		t.Errorf("stored %+v", stored)
	}
	if got := app.Await(1)[0]; string(got.Body) != "onetwothree" {
		t.Errorf("the app got %q", got.Body)
	}
}

func TestOversizedBodyIsRefusedVisiblyAndNeverSent(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	// The body is never sent, so the 413 cannot have waited for it.
	r.expect(413, fmt.Sprintf("POST /big HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", capture.MaxBody+1))
	r.expect(413, fmt.Sprintf("POST /big HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", capture.MaxBody+1, strings.Repeat("x", capture.MaxBody+1)))
	for id := range int64(2) {
		if c := r.record(id + 1); !c.Incomplete || c.Size <= capture.MaxBody || c.Answered != 413 {
			t.Errorf("recorded as %+v", c.Summary)
		}
	}
	results, summary := r.replay(replayOf(app.URL(), 1, 2))
	if summary.LeftOut != 2 || len(app.Requests()) != 0 {
		t.Errorf("a cut body was sent: %+v", results)
	}
	r.expect(200, apptest.Post("/limit", strings.Repeat("x", capture.MaxBody)))
	if got := app.Await(1)[0]; len(got.Body) != capture.MaxBody {
		t.Errorf("a body at the limit reached the app as %d bytes", len(got.Body))
	}
}

func TestNoHeaderIsAddedAndValuesAreKept(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL()})
	body := strings.Repeat("x", 20_000)
	signature := strings.Replace(apptest.StripeSignature(signingSecret, body, time.Now()), "Stripe-Signature", "stripe-signature", 1)
	r.expect(200, apptest.Post("/", body, signature, "X-UPPER: a  b\xff", "X-Twice: 2", "X-Twice: 1", "Connection: keep-alive, X-Hop", "X-Hop: 1"))

	want := []string{
		"POST / HTTP/1.1", "Host: 127.0.0.1:" + app.Port(), "Stripe-Signature" + signature[len("stripe-signature"):],
		"X-Twice: 2", "X-Twice: 1", "X-Upper: a  b\xff", "Content-Length: 20000",
	}
	if got := strings.Split(app.Await(1)[0].Head, "\r\n"); !slices.Equal(got, want) {
		t.Errorf("the app got\n%q, want\n%q", got, want)
	}
	if c := r.record(1); c.Verdict != capture.Valid || c.Request.Headers.Get("x-upper") != "a  b\xff" {
		t.Errorf("stored as %s with %q", c.Verdict, c.Request.Headers)
	}
}

func TestTargetsAreJoinedWithoutCleaning(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t,
		config.Endpoint{Name: "root", Path: "/", Forward: app.URL() + "/hooks/"},
		config.Endpoint{Name: "shop", Path: "/shop", Forward: app.URL() + "/in?a=1&b=2"},
	)
	for i, c := range [][2]string{
		{"/", "/hooks/"}, {"/a%2Fb", "/hooks/a%2Fb"}, {"//x", "/hooks//x"}, {"/a%2fb/{x};y?", "/hooks/a%2fb/{x};y?"},
		{"/a/../b", "/hooks/a/../b"}, {"/shopping", "/hooks/shopping"}, {"http://hooks.example/abs?q", "/hooks/abs?q"},
		{"/shop?x=%2F&x=2&flag", "/in?a=1&b=2&x=%2F&x=2&flag"}, {"/shop/", "/in?a=1&b=2"}, {"/shop/paid", "/in/paid?a=1&b=2"},
	} {
		r.expect(200, apptest.Post(c[0], "{}"))
		stored := r.record(int64(i + 1))
		if got := app.Await(i + 1)[i].Target; got != c[1] || stored.Target != c[0] || stored.Attempts[0].URL != app.URL()+c[1] {
			t.Errorf("%s was stored as %s, shown as %s and sent to %s, want %s", c[0], stored.Target, stored.Attempts[0].URL, got, c[1])
		}
	}
	before := len(app.Requests())
	for _, target := range []string{"/../admin", "/%2e%2E/admin", "/a/..%2f..%2fadmin", `/..\admin`, "/shop/..;/admin", "/a%2Fb/../../admin"} {
		r.expect(400, apptest.Post(target, "{}"))
	}
	if stored := r.find("is:refused"); len(app.Requests()) != before || len(stored) != 6 {
		t.Errorf("%d climbing paths were forwarded and %d of 6 stored", len(app.Requests())-before, len(stored))
	}
}

func TestReplayURLKeepsOrReplacesThePath(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t)
	r.expect(200, apptest.Post("/hooks/stripe?x=1", "{}"))
	for i, c := range [][2]string{{"", "/hooks/stripe?x=1"}, {"/other", "/other?x=1"}, {"/", "/?x=1"}} {
		r.replay(replayOf(app.URL()+c[0], 1))
		if got := app.Await(i + 1)[i].Target; got != c[1] {
			t.Errorf("--to ORIGIN%s went to %s, want %s", c[0], got, c[1])
		}
	}
}

func TestAnyMethodIsCaptured(t *testing.T) {
	r := startRig(t)
	for i, line := range []string{"GET /?a=1", "PUT /x", "DELETE /x", "OPTIONS *", "PROPFIND /x"} {
		r.expect(200, line+" HTTP/1.1\r\nHost: a\r\n\r\n")
		if c := r.record(int64(i + 1)); c.Method+" "+c.Target != line {
			t.Errorf("%s was stored as %s %s", line, c.Method, c.Target)
		}
	}
}

func TestLocalhostReachesEitherFamily(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			app := apptest.StartOn(t, host, nil)
			r := startRig(t)
			r.expect(200, apptest.Post("/", "{}"))
			for i, name := range []string{"localhost", "app.localhost"} {
				r.replay(replayOf("http://"+name+":"+app.Port(), 1))
				if got := app.Await(i + 1)[i].Host; got != name+":"+app.Port() {
					t.Errorf("Host is %s, want %s with the port", got, name)
				}
			}
			app.Stop()
			results, _ := r.replay(replayOf("http://localhost:"+app.Port(), 1))
			mustContain(t, results[0].Attempt.Error, "127.0.0.1:"+app.Port()+": connection refused", "[::1]:"+app.Port())
		})
	}
}

func TestHostIsRewrittenKeptOrSet(t *testing.T) {
	app := apptest.Start(t, nil)
	for i, c := range [][2]string{{"", "127.0.0.1:" + app.Port()}, {config.KeepHost, "hooks.example"}, {"shop.test", "shop.test"}} {
		startRig(t, config.Endpoint{Forward: app.URL(), Host: c[0]}).expect(200, apptest.Post("/", "{}"))
		if got := app.Await(i + 1)[i].Host; got != c[1] {
			t.Errorf("host = %q sent %s, want %s", c[0], got, c[1])
		}
	}
}

func TestSelfSignedTargetNeedsItsCAOrInsecure(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	// The certificate is not for this Host, so success shows that the TLS name follows the target.
	r := startRig(t, config.Endpoint{Forward: server.URL, CAFile: ca, Host: "shop.test"})
	if got := r.expect(200, apptest.Post("/", "{}")).Body; got != "shop.test" {
		t.Errorf("the app saw Host %q", got)
	}
	req := replayOf(server.URL, 1)
	results, _ := r.replay(req)
	mustContain(t, results[0].Attempt.Error, "not trusted", "ca_file")
	req.Insecure = true
	if _, summary := r.replay(req); summary.Acknowledged != 1 {
		t.Errorf("with insecure: %+v", summary)
	}
}

func TestRedirectIsReportedNotFollowed(t *testing.T) {
	app := apptest.Start(t, func(r apptest.Request) string {
		if r.Target == "/login" {
			return apptest.Reply(200, "welcome")
		}
		return apptest.Reply(302, "", "Location: /login")
	})
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	if got := r.expect(302, signedEvent("evt_1")).Header.Get("Location"); got != "/login" {
		t.Errorf("the provider was sent to %q", got)
	}
	results, summary := r.replay(replayOf(app.URL(), 1))
	if summary.Failed != 1 || len(app.Requests()) != 2 {
		t.Errorf("%+v after %d requests", summary, len(app.Requests()))
	}
	mustContain(t, results[0].Attempt.Judgement, "/login")
}

func TestDeadConnectionCausesNoHiddenResend(t *testing.T) {
	app := apptest.Start(t, func(r apptest.Request) string {
		if r.Number%200 == 0 {
			return apptest.HangUp
		}
		return apptest.Reply(200, "")
	})
	r := startRig(t)
	r.expect(200, apptest.Post("/", "{}", "Idempotency-Key: 1"))
	req := replayOf(app.URL(), 1)
	req.Times = 600 // long enough for connections to be reused
	_, summary := r.replay(req)
	if attempts := r.record(1).Attempts; len(app.Requests()) != 600 || len(attempts) != 600 || summary.Failed != 3 || attempts[199].Outcome != capture.Broken {
		t.Errorf("%d deliveries, %d attempts, %+v", len(app.Requests()), len(attempts), summary)
	}
}
