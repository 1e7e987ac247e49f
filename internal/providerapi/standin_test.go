package providerapi

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v87"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func standIn(t *testing.T, lookup func(provider, id string) *capture.Request) *StandIn {
	t.Helper()
	s, err := StartStandIn("", lookup)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func fail(t *testing.T, s *StandIn, mode string) {
	t.Helper()
	if err := s.Fail(mode); err != nil {
		t.Fatal(err)
	}
}

func stripeHook(created int, object string) *capture.Request {
	return &capture.Request{Body: fmt.Appendf(nil, `{"id":"evt_%d","object":"event","created":%[1]d,"data":{"object":%s}}`, created, object)}
}

func TestStandInFailuresAsRecheckSeesThem(t *testing.T) {
	s := standIn(t, nil)
	held := notify("payment.waiting_for_capture", payment("waiting_for_capture", "2.00"))
	s.Learn(YooKassa, held)
	for mode, words := range map[string]string{
		"": "valid YooKassa's API confirms", FailMovedOn: "valid stale", FailUnknown: "invalid YooKassa's API knows no such", Fail500: "answered 500",
	} {
		fail(t, s, mode)
		check, err := Recheck(t.Context(), s.URL(), shop, held)
		if got := fmt.Sprint(check, err); !strings.Contains(got, words) {
			t.Errorf("mode %q: %s", mode, got)
		}
	}
	fail(t, s, FailTimeout)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Recheck(ctx, s.URL(), shop, held); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("timeout: %v", err)
	}
	if err := s.Fail("teapot"); err == nil || s.mode.Load() != FailTimeout {
		t.Errorf("an unknown mode gave %v and left %q", err, s.mode.Load())
	}
}

func TestStandInNeverGoesBack(t *testing.T) {
	held := notify("payment.waiting_for_capture", payment("waiting_for_capture", "2.00"))
	paid := notify("payment.succeeded", payment("succeeded", "2.00"))
	late := standIn(t, func(string, string) *capture.Request { return held })
	late.Learn(YooKassa, paid)
	late.Learn(YooKassa, held)
	stored := standIn(t, func(provider, id string) *capture.Request {
		return map[string]*capture.Request{YooKassa + paymentID: paid}[provider+id]
	})
	stored.Learn(YooKassa, held)
	for _, s := range []*StandIn{late, stored} {
		if got, err := Recheck(t.Context(), s.URL(), shop, paid); err != nil || got.Verdict != capture.Valid {
			t.Errorf("%+v, %v", got, err)
		}
	}
}

func TestStandInServesTheOfficialStripeLibrary(t *testing.T) {
	s, ctx := standIn(t, nil), t.Context()
	s.Learn(Stripe, stripeHook(2, `{"id":"pi_1","object":"payment_intent","status":"processing","amount":700}`))
	s.Learn(Stripe, stripeHook(1, `{"id":"pi_1","object":"payment_intent","status":"requires_action","amount":700}`))
	s.Learn(Stripe, stripeHook(3, `{"id":"cs_1","object":"checkout.session","status":"complete"}`))
	s.Learn(Stripe, stripeHook(4, `{"id":"ch_1","object":"charge","status":"succeeded","amount":700}`))
	client := stripe.NewClient("sk_test_any", stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL: new(s.URL()), MaxNetworkRetries: new(int64(0)), LeveledLogger: &stripe.LeveledLogger{}, EnableTelemetry: new(false),
	})))
	if intent, err := client.V1PaymentIntents.Retrieve(ctx, "pi_1", nil); err != nil || intent.Status != "processing" || intent.Amount != 700 {
		t.Errorf("payment intent: %+v, %v", intent, err)
	}
	if session, err := client.V1CheckoutSessions.Retrieve(ctx, "cs_1", nil); err != nil || session.Status != "complete" {
		t.Errorf("session: %+v, %v", session, err)
	}
	if event, err := client.V1Events.Retrieve(ctx, "evt_3", nil); err != nil || event.GetObjectValue("id") != "cs_1" {
		t.Errorf("event: %+v, %v", event, err)
	}
	_, err := client.V1Charges.Retrieve(ctx, "pi_1", nil)
	if refusal, ok := errors.AsType[*stripe.Error](err); !ok || refusal.Code != stripe.ErrorCodeResourceMissing {
		t.Errorf("an intent asked for as a charge: %v", err)
	}

	fail(t, s, FailMovedOn)
	if intent, err := client.V1PaymentIntents.Retrieve(ctx, "pi_1", nil); err != nil || intent.Status != "succeeded" {
		t.Errorf("moved on: %+v, %v", intent, err)
	}
	if charge, err := client.V1Charges.Retrieve(ctx, "ch_1", nil); err != nil || !charge.Refunded || charge.AmountRefunded != 700 {
		t.Errorf("moved on: %+v, %v", charge, err)
	}
	fail(t, s, Fail500)
	_, err = client.V1Charges.Retrieve(ctx, "ch_1", nil)
	if refusal, ok := errors.AsType[*stripe.Error](err); !ok || refusal.Type != stripe.ErrorTypeAPI {
		t.Errorf("500: %v", err)
	}
}

func TestStandInIsLocalAndReadOnly(t *testing.T) {
	if _, err := StartStandIn("192.0.2.1:0", nil); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("a public address: %v", err)
	}
	s := standIn(t, nil)
	s.Learn(YooKassa, notify("payment.succeeded", payment("succeeded", "2.00")))
	for call, want := range map[string]int{"GET host.docker.internal:80": 200, "GET rebound.test": 403, "POST localhost": 405} {
		method, host, _ := strings.Cut(call, " ")
		request, _ := http.NewRequest(method, s.URL()+"/v3/payments/"+paymentID, nil)
		request.Host = host
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("%s: %d, want %d", call, reply.StatusCode, want)
		}
	}
}

func FuzzObjectsIn(f *testing.F) {
	f.Add(notify("payment.succeeded", payment("succeeded", "2.00")).Body)
	f.Add(stripeHook(1, `{"id":"ch_1","object":"charge","status":"succeeded"}`).Body)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, provider := range []string{YooKassa, Stripe} {
			for _, o := range objectsIn(provider, &capture.Request{Body: body}) {
				if moved := o.movedOn(); !jsontext.Value(moved).IsValid(jsontext.AllowDuplicateNames(true)) {
					t.Errorf("moved on to %q", moved)
				}
			}
		}
	})
}
