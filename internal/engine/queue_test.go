package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v87/webhook"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/metrics"
)

// stripeHandler checks as a real handler does, with Stripe's own library.
func stripeHandler(r apptest.Request) string {
	if err := webhook.ValidatePayload(r.Body, r.Header.Get("Stripe-Signature"), signingSecret); err != nil {
		return apptest.Reply(400, err.Error())
	}
	return apptest.Reply(200, "handled")
}

func about(r apptest.Request, id string) bool {
	return strings.Contains(string(r.Body), `"id":"`+id+`"`)
}

func TestHeldCapturesGoOutInOrderWhenTheAppReturns(t *testing.T) {
	for _, mode := range []string{config.Relay, config.Queue} {
		app := apptest.Start(t, nil)
		app.Stop()
		r := startRig(t, config.Endpoint{Forward: app.URL(), Mode: mode, MaxAttempts: 1})
		for i := range 30 {
			r.expect(200, signedEvent(fmt.Sprint("evt_", i)))
		}
		r = r.restart()
		apptest.Eventually(t, "the app is seen to be down", func() bool { return r.status().Endpoints[0].Health == engine.HealthDown })
		if b := r.status().Backlog; b.Waiting != 30 || b.Dead != 0 {
			t.Fatalf("%s: while the app is down: %+v", mode, b)
		}
		app.Restart()
		for i, got := range app.Await(30) {
			if !about(got, fmt.Sprint("evt_", i)) {
				t.Fatalf("%s: delivery %d was %s", mode, i, got.Body)
			}
		}
		r.awaitState(30, capture.Delivered)
	}
}

func TestQueueRetriesWithBackOffAndAFreshSignature(t *testing.T) {
	app := apptest.Start(t, func(r apptest.Request) string {
		if r.Number < 3 {
			return apptest.Reply(500, "")
		}
		return stripeHandler(r)
	})
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL(), Mode: config.Queue})
	r.expect(200, signedEvent("evt_1"))
	c := r.awaitState(1, capture.Delivered)
	signatures := map[string]bool{}
	for _, got := range app.Requests() {
		signatures[got.Header.Get("Stripe-Signature")] = about(got, "evt_1")
	}
	if len(c.Attempts) != 3 || c.AttemptCount != 3 || len(signatures) != 3 {
		t.Fatalf("%d attempts with signatures %v", len(c.Attempts), signatures)
	}
	for i, least := range []time.Duration{time.Second, 2 * time.Second} {
		if gap := c.Attempts[i+1].StartedAt.Sub(c.Attempts[i].StartedAt); gap < least {
			t.Errorf("retry %d came after %s, want at least %s", i+1, gap, least)
		}
	}
}

func TestFailingEventsBlockNoOtherAndEndAsDeadLetters(t *testing.T) {
	app := apptest.Start(t, func(r apptest.Request) string {
		switch {
		case about(r, "evt_hangs"):
			return apptest.Hang
		case about(r, "evt_fails"):
			return apptest.Reply(500, "")
		case about(r, "evt_refused"):
			return apptest.Reply(422, "")
		}
		return apptest.Reply(200, "")
	})
	r := startRig(t, config.Endpoint{Forward: app.URL(), Mode: config.Queue, MaxAttempts: 2, Timeout: config.Duration{Duration: time.Hour}})
	for _, id := range []string{"evt_hangs", "evt_fails", "evt_refused", "evt_good"} {
		r.expect(200, signedEvent(id))
	}
	r.awaitState(4, capture.Delivered)
	failed, refused := r.awaitState(2, capture.Dead), r.awaitState(3, capture.Dead)
	if len(failed.Attempts) != 2 || len(refused.Attempts) != 1 || r.record(1).State != capture.Delivering {
		t.Errorf("a 500 was tried %d times and a 422 %d; the first is %s", len(failed.Attempts), len(refused.Attempts), r.record(1).State)
	}
	mustContain(t, failed.LastError, "gave up after 2 attempts")
	mustContain(t, refused.LastError, "refused for good")

	app.Handle(nil)
	if n := must(r.Retry(t.Context(), engine.Selection{IDs: []int64{3, 4}}))(t); n != 1 {
		t.Errorf("retried %d, want only the dead letter", n)
	}
	r.awaitState(3, capture.Delivered)
	must(r.Retry(t.Context(), engine.Selection{All: true}))(t)
	r.awaitState(2, capture.Delivered)

	// What was in flight when Hookdrill stopped has an unknown outcome, and is retried.
	hung := r.restart().awaitState(1, capture.Delivered)
	if len(hung.Attempts) != 2 || hung.Attempts[0].Outcome != capture.Interrupted {
		t.Errorf("attempts: %+v", hung.Attempts)
	}
}

func TestPausedDeliveryHoldsAndAlertsUntilResumed(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	must(r.SetThresholds(t.Context(), metrics.Thresholds{Age: time.Millisecond}))(t)
	must(r.PauseDelivery(t.Context(), true))(t)
	r.expect(200, signedEvent("evt_1"))
	apptest.Eventually(t, "an alert is raised", func() bool { return strings.Contains(r.notices(), "has been waiting") })
	if s := r.status(); len(app.Requests()) != 0 || !s.Paused || len(s.Alerts) != 1 || r.record(1).State != capture.Ready {
		t.Fatalf("while paused: %d deliveries, %+v", len(app.Requests()), s)
	}
	must(r.PauseDelivery(t.Context(), false))(t)
	r.awaitState(1, capture.Delivered)
}

func TestDeletingAndRetentionSpareWhatIsPinnedOrUndelivered(t *testing.T) {
	app := apptest.Start(t, nil)
	r := startRig(t, config.Endpoint{Forward: app.URL()})
	for i := range 40 {
		r.expect(200, apptest.Post("/", fmt.Sprint(i, strings.Repeat("x", 100_000))))
	}
	must(r.Label(t.Context(), engine.LabelRequest{IDs: []int64{2}, Pin: true}))(t)
	app.Stop()
	r.expect(200, signedEvent("evt_held"))

	must(r.SetRetention(t.Context(), engine.Retention{MaxBytes: 2 << 20}))(t)
	left := r.find("")
	if stored := r.status().Stored; stored.Bytes > 2<<20 || len(left) < 12 || left[0].ID != 2 || stored.Count != int64(len(left)) {
		t.Errorf("by size: %+v, with %d left from %d", stored, len(left), left[0].ID)
	}
	time.Sleep(time.Second) // ages count in whole seconds
	must(r.SetRetention(t.Context(), engine.Retention{MaxAge: time.Nanosecond}))(t)
	if left := r.find(""); len(left) != 2 || left[0].ID != 2 || left[1].ID != 41 {
		t.Errorf("by age, %d are left", len(left))
	}
	must(r.SetRetention(t.Context(), engine.Retention{}))(t)
	if _, err := r.Delete(t.Context(), engine.DeleteRequest{}); err == nil {
		t.Error("an empty selection was taken to mean everything")
	}
	all := engine.DeleteRequest{All: true}
	must(r.Label(t.Context(), engine.LabelRequest{IDs: []int64{41}, Pin: true}))(t)
	preview := must(r.Archive().PreviewDelete(t.Context(), all))(t)
	if got := must(r.Delete(t.Context(), all))(t); got != (engine.Deleted{Spared: 2}) || got != preview {
		t.Errorf("deleting all gave %+v, after a preview of %+v", got, preview)
	}
	all.Force = true
	must(r.Delete(t.Context(), all))(t)
	r = r.restart()
	r.expect(200, signedEvent("evt_new"))
	if left := r.find(""); len(left) != 1 || left[0].ID != 42 {
		t.Errorf("an id was used again: %+v", left)
	}
}
