package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/metrics"
)

func TestWhatWasHeldMustProveASecretAddedLater(t *testing.T) {
	app := apptest.Start(t, nil)
	app.Stop()
	ep := config.Endpoint{Name: "hooks", Provider: "stripe", Forward: app.URL()}
	r := startRig(t, ep)
	r.expect(200, apptest.Post("/", "forged"))
	r.expect(200, apptest.StripeEvent("whsec_other", "/", "evt_other"))
	r.expect(200, signedEvent("evt_genuine"))
	ep.SecretEnv = signingVariable
	must(r.SaveEndpoint(t.Context(), ep))(t)
	app.Restart()
	if c := r.awaitState(3, capture.Delivered); c.Verdict != capture.Valid {
		t.Errorf("delivered as %+v", c.Check)
	}
	for id := range int64(2) {
		mustContain(t, r.awaitState(id+1, capture.Dead).LastError, "does not prove the secret")
	}
	if got := app.Requests(); len(got) != 1 || !about(got[0], "evt_genuine") {
		t.Fatalf("the app got %+v", got)
	}

	must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: ep.Name, Value: "whsec_other"}))(t)
	must(r.Retry(t.Context(), engine.Selection{All: true}))(t)
	r.awaitState(2, capture.Delivered)
	if c := r.awaitState(1, capture.Dead); !c.Refused || len(app.Requests()) != 2 {
		t.Errorf("after a retry the forgery is %+v, and the app got %d requests", c.Summary, len(app.Requests()))
	}
}

func TestWhatWasHeldDoesNotPassAnEndpointOfAnotherProvider(t *testing.T) {
	app := apptest.Start(t, nil)
	app.Stop()
	ep := config.Endpoint{Name: "hooks", Provider: "stripe", SecretEnv: signingVariable, Forward: app.URL()}
	r := startRig(t, ep)
	r.expect(200, signedEvent("evt_1"))
	ep.Provider = "github"
	must(r.SaveEndpoint(t.Context(), ep))(t)
	app.Restart()
	if mustContain(t, r.awaitState(1, capture.Dead).LastError, "now takes github"); len(app.Requests()) != 0 {
		t.Errorf("the app got %+v", app.Requests())
	}
	ep.Provider = "stripe"
	must(r.SaveEndpoint(t.Context(), ep))(t)
	must(r.Retry(t.Context(), engine.Selection{All: true}))(t)
	r.awaitState(1, capture.Delivered)
}

func TestAFlagDoesNotOpenAnEndpointWithASavedSecret(t *testing.T) {
	app := apptest.Start(t, nil)
	r := openRig(t, datadir.Dir(t.TempDir()))
	must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: config.DefaultEndpoint, Value: signingSecret}))(t)
	r.listen(engine.ListenRequest{Override: func(ep *config.Endpoint) { ep.Forward = app.URL() }})
	r.expect(401, apptest.StripeEvent("whsec_other", "/", "evt_forged"))
	r.expect(200, signedEvent("evt_genuine"))
	if got := app.Requests(); len(got) != 1 {
		t.Errorf("the app got %+v", got)
	}
}

func TestAQueueWhoseEndpointIsGoneIsAnnouncedAndKept(t *testing.T) {
	app := apptest.Start(t, nil)
	app.Stop()
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	r.expect(200, signedEvent("evt_1"))
	r.stop()
	app.Restart()
	r = openRig(t, r.dir).listen(engine.ListenRequest{Override: func(ep *config.Endpoint) { ep.Forward = app.URL() }})
	apptest.Eventually(t, "there is a notice", func() bool { return r.notices() != "" })
	mustContain(t, r.notices(), "Endpoint hooks is gone", "1 capture")
	r.restart().awaitState(1, capture.Delivered)
}

func TestANewSecretDoesNotTakeARemovedOnesLabel(t *testing.T) {
	r := startRig(t, config.Endpoint{})
	first := must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: "hooks", Value: "leaked"}))(t)
	must(r.DeleteSecret(t.Context(), engine.SecretRequest{Endpoint: "hooks", Label: first.Label}))(t)
	r = r.restart()
	second := must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: "hooks", Value: signingSecret}))(t)
	if first.Label != "secret 1" || second.Label != "secret 2" {
		t.Errorf("the labels are %q and %q", first.Label, second.Label)
	}
}

func TestRemovingAWrongOverrideChecksCapturesAgain(t *testing.T) {
	r := startRig(t, config.Endpoint{Provider: "stripe", SecretEnv: signingVariable})
	stripe := must(must(r.Archive().Catalog())(t).Get("stripe"))(t)
	must(r.SaveProvider(t.Context(), strings.ReplaceAll(stripe.Definition(), "Stripe-Signature", "X-Mistaken")))(t)
	r.expect(401, signedEvent("evt_1"))
	must(r.RemoveProvider(t.Context(), "stripe"))(t)
	if c := r.record(1); c.Verdict != capture.Valid {
		t.Errorf("it is %s: %s", c.Verdict, c.Reason)
	}
}

func TestAFailedListenLeavesNothingBehind(t *testing.T) {
	r := openRig(t, datadir.Dir(t.TempDir()))
	metricsAddr := apptest.FreeAddr(t)
	for want, req := range map[string]engine.ListenRequest{
		"timeout must not be negative": {Override: func(ep *config.Endpoint) { ep.Timeout.Duration = -time.Second }},
		"from 1 to 100":                {Thresholds: metrics.Thresholds{Percent5xx: 500}},
		"nonesuch":                     {Override: func(ep *config.Endpoint) { ep.Provider = "nonesuch" }},
	} {
		req.Addr, req.Metrics, req.Faults = "127.0.0.1:0", metricsAddr, []string{"drop-request"}
		mustContain(t, fmt.Sprint(r.Listen(req)), want)
		_, pauseErr := r.PauseDelivery(t.Context(), true)
		_, sendErr := r.Send(t.Context(), engine.SendRequest{}, nil)
		if !errors.Is(pauseErr, engine.ErrNotListening) || !errors.Is(sendErr, engine.ErrNotListening) {
			t.Errorf("after %q: pausing gave %v, sending gave %v", want, pauseErr, sendErr)
		}
	}
	r.listen(engine.ListenRequest{Metrics: metricsAddr}).expect(200, signedEvent("evt_1"))
}

func TestASampleGoesToAnEndpointThatCanTakeIt(t *testing.T) {
	r := startRig(t, config.Endpoint{Name: "pay", Path: "/pay", Provider: "stripe", SecretEnv: signingVariable}, config.Endpoint{Name: "rest", Path: "/"})
	summary := must(r.Send(t.Context(), engine.SendRequest{Provider: "github"}, func(engine.Replayed) {}))(t)
	if c := r.record(1); summary.Acknowledged != 1 || c.Endpoint != "rest" {
		t.Errorf("%+v, stored as %+v", summary, c.Summary)
	}
}

func TestAPendingCaptureOutsideTheQueueCanStillBeConcluded(t *testing.T) {
	api := apptest.Start(t, func(apptest.Request) string {
		return apptest.Reply(200, yookassaObject(yookassaPayment), "Content-Type: application/json")
	})
	t.Setenv("RIG_SHOP", "123456:test_key")
	r := startRig(t, config.Endpoint{Provider: "yookassa", SecretEnv: "RIG_SHOP", APIURL: api.URL() + "/v3"})
	r.arm("status=503")
	r.expect(503, yookassaEvent(yookassaPayment))
	must(r.Verify(t.Context(), engine.VerifyRequest{ID: 1}))(t)
	if c := r.record(1); c.Verdict != capture.Valid {
		t.Errorf("stored as %+v", c.Check)
	}
}

func TestNothingIsLostWhileTheSetupChangesUnderLoad(t *testing.T) {
	app := apptest.Start(t, nil)
	ep := config.Endpoint{Name: "hooks", SecretEnv: signingVariable, Forward: app.URL(), Mode: config.Queue}
	r := startRig(t, ep)
	const senders, each = 4, 25
	var work sync.WaitGroup
	for sender := range senders {
		work.Go(func() {
			for i := range each {
				if got := apptest.Send(t, r.url, signedEvent(fmt.Sprintf("evt_%d_%d", sender, i))); got.Status != 200 {
					t.Errorf("the sender got %+v", got)
				}
			}
		})
	}
	deleted := 0
	for i := range 20 {
		ep.Mode, ep.Once = []string{config.Relay, config.Queue}[i%2], i%3 == 0
		must(r.SaveEndpoint(t.Context(), ep))(t)
		must(r.PauseDelivery(t.Context(), i%4 == 0))(t)
		deleted += must(r.Delete(t.Context(), engine.DeleteRequest{All: true}))(t).Deleted
	}
	work.Wait()
	apptest.Eventually(t, "every capture is delivered", func() bool { return deleted+len(r.find("state:delivered")) == senders*each })
	events := map[string]bool{}
	for _, got := range app.Requests() {
		events[string(got.Body)] = true
	}
	if len(events) != senders*each || len(app.Requests()) != len(events) {
		t.Errorf("the app got %d events in %d requests", len(events), len(app.Requests()))
	}
}
