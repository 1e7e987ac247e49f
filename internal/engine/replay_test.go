package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/store"
)

// hourOld returns a Stripe event that was signed, and arrived, an hour ago.
func hourOld(id string, offset time.Duration) *capture.Record {
	body, at := `{"id":"`+id+`","object":"event","type":"invoice.paid","amount":1.50}`, time.Now().Add(offset-time.Hour)
	name, value, _ := strings.Cut(apptest.StripeSignature(signingSecret, body, at), ": ")
	return &capture.Record{
		UID: id, ReceivedAt: at, Method: "POST", Target: "/", Via: capture.ViaLocal, Endpoint: config.DefaultEndpoint,
		Provider: "stripe", EventID: id, Verdict: capture.Unchecked,
		Request: capture.Request{Method: "POST", Target: "/", Headers: capture.Headers{{Name: name, Value: value}}, Body: []byte(body)}}
}

func rigHolding(t *testing.T, records ...*capture.Record) *rig {
	dir := datadir.Dir(t.TempDir())
	w := must(store.OpenWriter(dir.Database()))(t)
	for _, record := range records {
		must(0, w.Add(record))(t)
	}
	must(0, w.Close())(t)
	return openRig(t, dir)
}

func TestOldCaptureStaysValidAndPassesOnlySignedAfresh(t *testing.T) {
	app := apptest.Start(t, stripeHandler)
	r := rigHolding(t, hourOld("evt_1", 0))
	must(r.SaveSecret(t.Context(), engine.SecretRequest{Endpoint: config.DefaultEndpoint, Value: signingSecret}))(t)
	if c := r.record(1); c.Verdict != capture.Valid {
		t.Errorf("judged %+v, want valid as of its arrival", c.Check)
	}
	req := replayOf(app.URL(), 1)
	if exact, _ := r.replay(req); exact[0].Attempt.Reply.Status != 400 || exact[0].Warning == "" {
		t.Errorf("the exact replay got %d with the warning %q", exact[0].Attempt.Reply.Status, exact[0].Warning)
	}
	req.Sign = true
	if fresh, _ := r.replay(req); !fresh[0].Attempt.Acknowledged || fresh[0].Warning != "" {
		t.Errorf("signed afresh: %+v", fresh[0])
	}
}

func TestEditChangesOnlyWhatIsSent(t *testing.T) {
	app := apptest.Start(t, stripeHandler)
	original := hourOld("evt_1", 0)
	r := rigHolding(t, original)
	req := replayOf(app.URL(), 1)
	req.Secret, req.Set, req.Headers = signingSecret, []string{"type=invoice.voided"}, []string{"X-Test: 1"}
	results, _ := r.replay(req)
	got := app.Await(1)[0]
	if want := strings.Replace(string(original.Request.Body), "paid", "voided", 1); string(got.Body) != want || got.Header.Get("X-Test") != "1" || !results[0].Attempt.Acknowledged {
		t.Errorf("the app got %s and answered %d", got.Body, results[0].Attempt.Reply.Status)
	}
	stored := r.record(1)
	mustContain(t, string(stored.Request.Body), "invoice.paid")
	mustContain(t, strings.Join(stored.Attempts[0].Changes, "; "), "set type", "set header X-Test", "signed afresh")

	req.Headers = []string{"X-Bad: a\r\nX-Smuggled: b"}
	if results, _ := r.replay(req); results[0].Attempt.Outcome != capture.NotSent || len(app.Requests()) != 1 {
		t.Errorf("a header with a line break: %+v", results[0].Attempt)
	}
}

func TestAsProviderRetriesTheSameEventSignedEachTime(t *testing.T) {
	app := apptest.Start(t, func(r apptest.Request) string {
		if r.Number < 3 {
			return apptest.Reply(500, "")
		}
		return stripeHandler(r)
	})
	r := rigHolding(t, hourOld("evt_1", 0))
	req := replayOf(app.URL(), 1)
	req.Secret, req.AsProvider, req.Faults = signingSecret, true, []string{"drop-response,attempt=3"}
	results, summary := r.replay(req)
	if len(results) != 4 || summary.Sent != 1 || summary.Acknowledged != 1 || results[0].Final || results[0].RetryIn <= 0 || !results[2].Attempt.Dropped {
		t.Fatalf("%+v from %+v", summary, results)
	}
	for i, a := range r.record(1).Attempts {
		if got := app.Requests()[i]; !about(got, "evt_1") || stripeHandler(got) != apptest.Reply(200, "handled") || a.Changes[0] != "signed afresh" {
			t.Errorf("attempt %d: %+v", i+1, a)
		}
	}
}

func TestReplayInOrderAtPaceOrConcurrently(t *testing.T) {
	r := rigHolding(t, hourOld("evt_1", 0), hourOld("evt_2", 10*time.Second))
	app := apptest.Start(t, func(r apptest.Request) string {
		if about(r, "evt_1") {
			time.Sleep(20 * time.Millisecond)
		}
		return apptest.Reply(200, "")
	})
	req := replayOf(app.URL())
	results, _ := r.replay(req)
	if first, second := results[0].Attempt, results[1].Attempt; second.StartedAt.Before(first.StartedAt.Add(first.Took)) {
		t.Error("in order, the second began before the first had ended")
	}
	req.Speed = 50
	start := time.Now()
	if results, _ = r.replay(req); results[1].Attempt.StartedAt.Sub(start) < 200*time.Millisecond {
		t.Error("ten seconds at fifty times the speed were not waited for")
	}

	before := len(app.Requests())
	app.Handle(func(apptest.Request) string { // answers only once both are there
		app.Await(before + 2)
		return apptest.Reply(200, "")
	})
	req.Speed, req.Concurrency = 0, 2
	if _, summary := r.replay(req); summary.Acknowledged != 2 {
		t.Errorf("concurrently: %+v", summary)
	}
}

func TestCancelledReplayRecordsExactlyWhatWasSent(t *testing.T) {
	r := rigHolding(t, hourOld("evt_1", 0))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var hung atomic.Bool
	app := apptest.Start(t, func(r apptest.Request) string {
		if r.Number < 300 {
			return apptest.Reply(200, "")
		}
		hung.Store(true)
		cancel()
		return apptest.Hang
	})
	req := replayOf(app.URL(), 1)
	req.Times = 1_000_000
	summary := must(r.Replay(ctx, req, func(engine.Replayed) {}))(t)
	c := r.record(1)
	if !summary.Cancelled || !hung.Load() || len(c.Attempts) != 300 || c.AttemptCount != 300 || c.Attempts[299].Outcome != capture.Interrupted {
		t.Errorf("%+v, with %d attempts recorded and %d counted", summary, len(c.Attempts), c.AttemptCount)
	}
}

func TestReplayOfAFileImportsNothingAndLeavesForgeriesOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "incident.hookdrill")
	file := must(os.Create(path))(t)
	w := must(capturefile.NewWriter(file, must(capturefile.FormatOf(path))(t)))(t)
	forged := hourOld("evt_forged", 0)
	forged.Verdict, forged.Refused = capture.Invalid, true
	for _, record := range []*capture.Record{hourOld("evt_1", 0), forged, hourOld("evt_2", 0)} {
		must(0, w.Write(record))(t)
	}
	must(0, w.Close())(t)

	app := apptest.Start(t, stripeHandler)
	r := rigHolding(t)
	req := engine.ReplayRequest{File: path, To: app.URL(), Secret: signingSecret}
	if _, summary := r.replay(req); summary.Acknowledged != 2 || summary.LeftOut != 1 || len(r.find("")) != 0 {
		t.Errorf("%+v, and %d captures stored", summary, len(r.find("")))
	}
	must(fmt.Fprintln(file, "{broken"))(t)
	must(0, file.Close())(t)
	if _, err := r.Replay(t.Context(), req, func(engine.Replayed) {}); err == nil || len(app.Requests()) != 2 {
		t.Errorf("a damaged file gave %v after %d more deliveries", err, len(app.Requests())-2)
	}
}

func TestSendIsRecordedOnceWhereverItGoes(t *testing.T) {
	app := apptest.Start(t, stripeHandler)
	r := startRig(t, config.Endpoint{Path: "/in", Provider: "stripe", SecretEnv: signingVariable, Forward: app.URL()})
	send := func(req engine.SendRequest) {
		if summary := must(r.Send(t.Context(), req, func(engine.Replayed) {}))(t); summary.Acknowledged != 1 {
			t.Fatalf("%+v", summary)
		}
	}
	send(engine.SendRequest{})
	direct := engine.SendRequest{Provider: "stripe", To: app.URL() + "/hook?a=1", Secret: signingSecret,
		Set: []string{"data.object.amount=77"}}
	send(direct)
	all := r.find("")
	if len(all) != 2 || all[0].Verdict != capture.Valid || all[0].State != capture.Delivered || all[1].Via != capture.ViaSample || all[1].LastStatus != 200 {
		t.Fatalf("stored %+v", all)
	}
	if got := app.Await(2)[1]; got.Target != "/hook?a=1" || string(got.Body) != string(r.record(2).Request.Body) || len(r.find("body.data.object.amount=77")) != 1 {
		t.Errorf("the app got %s %s", got.Target, got.Body)
	}
}

func TestStandInAnswersFromCapturesButNotFromForgeries(t *testing.T) {
	r := startRig(t, config.Endpoint{SecretEnv: signingVariable})
	r.expect(200, signedEvent("evt_1"))
	r.expect(401, apptest.StripeEvent("whsec_other", "/", "evt_2"))
	url := must(r.StandIn(t.Context(), engine.StandInRequest{Addr: "127.0.0.1:0"}))(t).URL
	get := func(id string) string {
		status, body := fetch(t, http.DefaultClient, url+"/v1/invoices/"+id)
		return fmt.Sprint(status, " ", body)
	}
	mustContain(t, get("in_evt_1"), "200 ", `"in_evt_1"`)
	for id, want := range map[string]int{"evt_1": 200, "evt_2": 404} {
		if status, body := fetch(t, http.DefaultClient, url+"/v1/events/"+id); status != want {
			t.Errorf("the event %s: %d %s", id, status, body)
		}
	}
	forgery := engine.ReplayRequest{IDs: []int64{2}, To: apptest.Start(t, nil).URL()}
	must(r.Replay(t.Context(), forgery, func(engine.Replayed) {}))(t)
	mustContain(t, get("in_evt_2"), "404 ")
	must(r.StandIn(t.Context(), engine.StandInRequest{Failure: "500"}))(t)
	mustContain(t, get("in_evt_1"), "500 ")
}
