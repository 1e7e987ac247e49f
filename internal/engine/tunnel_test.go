package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

func TestWholeChainFromEdgeToStripeHandler(t *testing.T) {
	app := apptest.Start(t, stripeHandler)
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL() + "/webhook"})
	if s := r.status().Tunnel.State; s != tunnel.Off {
		t.Fatalf("the tunnel is %s before anyone asked", s)
	}
	edge := r.goPublic()
	if got := apptest.Send(t, edge.URL(), signedEvent("evt_1")); got.Status != 200 || got.Body != "handled" {
		t.Fatalf("the provider got %+v", got)
	}
	c := r.record(1)
	if c.Verdict != capture.Valid || c.Event != (capture.Event{Provider: "stripe", EventType: "invoice.paid", EventID: "evt_1", ObjectID: "in_evt_1"}) ||
		c.Source.String() != edgetest.DefaultSource || c.Via != "ngrok" || c.URL() != edge.URL()+"/" || c.State != capture.Delivered {
		t.Errorf("stored as %+v", c.Summary)
	}

	req := replayOf(app.URL()+"/webhook", 1)
	req.Secret, req.Why = signingSecret, "after the fix"
	if results, _ := r.replay(req); !results[0].Attempt.Acknowledged {
		t.Errorf("the signed replay gave %+v", results[0].Attempt)
	}
	req.Faults = []string{"drop-response"}
	if _, summary := r.replay(req); summary.Failed != 1 {
		t.Errorf("a dropped reply counts as %+v", summary)
	}
	attempts := r.record(1).Attempts
	if last := attempts[len(attempts)-1]; len(attempts) != 3 || !last.Dropped || last.Reply.Status != 200 || last.Why != "after the fix" || last.Who == "" || last.Took == 0 {
		t.Errorf("attempts: %+v", attempts)
	}

	r.arm("drop-response,next=1")
	if got := apptest.Send(t, edge.URL(), signedEvent("evt_2")); got.Status != 0 && got.Status < 500 {
		t.Errorf("the provider heard %+v", got)
	}
	if dropped := r.record(2); len(app.Requests()) != 4 || !dropped.Attempts[0].Dropped || string(dropped.Attempts[0].Reply.Body) != "handled" {
		t.Errorf("the app got %d requests; attempts: %+v", len(app.Requests()), dropped.Attempts)
	}
	if got := apptest.Send(t, edge.URL(), signedEvent("evt_2")); got.Status != 200 || r.record(3).DuplicateOf != 2 {
		t.Errorf("the provider's retry got %+v", got)
	}
}

func TestCutTunnelReconnectsAndKeepsEveryAcknowledgedEvent(t *testing.T) {
	r := startRig(t)
	edge := r.goPublic()
	awaitTunnel := func(state tunnel.State) {
		apptest.Eventually(t, "the tunnel is "+string(state), func() bool { return r.status().Tunnel.State == state })
	}
	var acknowledged []string
	for i := range 100 {
		switch i {
		case 40:
			go edge.Offline()
		case 60:
			awaitTunnel(tunnel.Down)
			edge.Restore()
			awaitTunnel(tunnel.Up)
		}
		if id := fmt.Sprint("evt_", i); apptest.Send(t, edge.URL(), signedEvent(id)).Status == 200 {
			acknowledged = append(acknowledged, id)
		}
	}
	if kept := r.find("event:" + strings.Join(acknowledged, ",")); len(acknowledged) < 80 || len(kept) != len(acknowledged) {
		t.Errorf("%d were acknowledged and %d of them kept", len(acknowledged), len(kept))
	}
	mustContain(t, r.notices(), "The tunnel is down", "It was down from")
	mustContain(t, fmt.Sprint(must(r.Archive().TunnelLog(20))(t)), "ngrok up", "ngrok down")
}

func TestRefusedRegionIsExplainedAndLocalCaptureGoesOn(t *testing.T) {
	r := startRig(t)
	edge := edgetest.Start(t)
	edge.Setenv(t)
	edge.Refuse(9040)
	status, err := r.OpenTunnel(t.Context(), engine.TunnelRequest{Kind: kinds.Ngrok})
	if err == nil || status.State != tunnel.Failed {
		t.Fatalf("got %+v, %v", status, err)
	}
	mustContain(t, r.notices(), "9040", "Local capture goes on")
	r.expect(200, signedEvent("evt_1"))
	time.Sleep(time.Second) // the SDK's first retry would come after half of this
	if n := edge.Logins(); n != 1 {
		t.Errorf("it tried %d times", n)
	}
}

const yookassaPayment = "22d6d597-000f-5000-9000-145f6df21d6f"

func yookassaEvent(id string, headers ...string) string {
	return apptest.Post("/", `{"type":"notification","event":"payment.succeeded","object":`+yookassaObject(id)+`}`, append(headers, "Content-Type: application/json")...)
}

func yookassaObject(id string) string {
	return `{"id":"` + id + `","status":"succeeded","amount":{"value":"2.00","currency":"RUB"}}`
}

func TestYooKassaIsJudgedByTheTunnelsHop(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Provider: "yookassa", Forward: app.URL()})
	edge := r.goPublic()
	claim := "X-Forwarded-For: 185.71.76.1"
	for i, c := range []struct {
		url     string
		headers []string
		status  int
		verdict capture.Verdict
	}{
		{edge.URL(), []string{claim, edgetest.SourceHeader + ": 203.0.113.9"}, 401, capture.Invalid},
		{edge.URL(), []string{edgetest.SourceHeader + ": 185.71.76.1"}, 200, capture.Valid},
		{r.url, []string{claim}, 200, capture.Unchecked},
	} {
		got := apptest.Send(t, c.url, yookassaEvent(yookassaPayment, c.headers...))
		if verdict := r.record(int64(i + 1)).Verdict; got.Status != c.status || verdict != c.verdict {
			t.Errorf("%v gave %d and %s, want %d and %s", c.headers, got.Status, verdict, c.status, c.verdict)
		}
	}
	app.Handle(answering(204))
	results, _ := r.replay(replayOf(app.URL(), 2))
	if from := app.Await(3)[2].Header.Get("X-Forwarded-For"); from != "185.71.76.1" || results[0].Attempt.Acknowledged {
		t.Errorf("the replay came from %q, and a 204 was judged %q", from, results[0].Attempt.Judgement)
	}
}

func TestLosingTheCredentialsLetsNoForgeryThrough(t *testing.T) {
	api, app := apptest.Start(t, func(apptest.Request) string {
		return apptest.Reply(404, `{"type":"error","code":"not_found"}`, "Content-Type: application/json")
	}), apptest.Start(t, nil)
	t.Setenv("RIG_SHOP", "123456:test_key")
	ep := config.Endpoint{Name: "kassa", Provider: "yookassa", SecretEnv: "RIG_SHOP", APIURL: api.URL() + "/v3", Forward: app.URL()}
	r := startRig(t, ep)
	r.expect(200, yookassaEvent("denied"))
	r.awaitState(1, capture.Dead)
	api.Stop()
	r.expect(200, yookassaEvent("unanswered"))

	ep.SecretEnv = ""
	must(r.SaveEndpoint(t.Context(), ep))(t)
	must(r.Retry(t.Context(), engine.Selection{All: true}))(t)
	apptest.Eventually(t, "the check has been tried again", func() bool { return strings.Contains(r.record(2).LastError, "no longer has credentials") })
	if denied, waiting := r.awaitState(1, capture.Dead), r.record(2); denied.Verdict != capture.Invalid || waiting.Verdict != capture.Pending || len(app.Requests()) > 0 {
		t.Errorf("%+v and %+v, with %d deliveries", denied.Check, waiting.Check, len(app.Requests()))
	}
}

func TestPendingCaptureWaitsForTheAPI(t *testing.T) {
	const forged = "22d6d597-000f-5000-9000-000000000bad"
	api := apptest.Start(t, func(r apptest.Request) string {
		if strings.HasSuffix(r.Target, forged) {
			return apptest.Reply(http.StatusInternalServerError, "")
		}
		return apptest.Reply(http.StatusNotFound, "<h1>Not Found</h1>", "Content-Type: text/html") // a proxy's page
	})
	app := apptest.Start(t, nil)
	t.Setenv("RIG_SHOP", "123456:test_key")
	r := startRig(t, config.Endpoint{Provider: "yookassa", SecretEnv: "RIG_SHOP", APIURL: api.URL() + "/v3", Forward: app.URL()})
	r.expect(200, yookassaEvent(forged))
	r.expect(200, yookassaEvent(yookassaPayment))
	apptest.Eventually(t, "the first check has failed", func() bool { return r.record(2).Failures > 0 })
	if c := r.record(2); c.Verdict != capture.Pending || c.State != capture.Verifying || len(app.Requests()) != 0 {
		t.Fatalf("while the API fails: %+v, with %d deliveries", c.Summary, len(app.Requests()))
	}
	if _, summary := r.replay(replayOf(app.URL())); summary.Sent != 0 {
		t.Errorf("a replay of all sent what is pending: %+v", summary)
	}

	api.Handle(func(r apptest.Request) string {
		if r.Target == "/v3/payments/"+yookassaPayment {
			return apptest.Reply(200, yookassaObject(yookassaPayment), "Content-Type: application/json")
		}
		return apptest.Reply(404, `{"type":"error","code":"not_found"}`, "Content-Type: application/json")
	})
	r = r.restart()
	if c := r.awaitState(2, capture.Delivered); c.Verdict != capture.Valid || c.Secret != "RIG_SHOP" {
		t.Errorf("confirmed as %+v", c.Check)
	}
	if c := r.awaitState(1, capture.Dead); c.Verdict != capture.Invalid || !c.Refused || len(app.Requests()) != 1 {
		t.Errorf("denied as %+v, with %d deliveries", c.Check, len(app.Requests()))
	}
}
