package drill_test

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

func TestAnAppThatHookdrillDoesNotRun(t *testing.T) {
	t.Parallel()
	setup := newApp(t, sound).setup("stripe", effectsProbe)
	var sent []drill.Sent
	setup.OnSend = func(s drill.Sent) { sent = append(sent, s) }
	stages := map[string][]drill.Stage{}
	var announced []drill.Result
	report, err := drill.Run(t.Context(), setup, func(p drill.Progress) {
		stages[p.Drill] = slices.Compact(append(stages[p.Drill], p.Stage))
		if p.Result != nil {
			announced = append(announced, *p.Result)
		}
	})
	if err != nil {
		t.Fatal(err)
	}

	for _, name := range []string{"deliver", "lost-reply", "forged", "duplicates", "stale", "poison", "burst"} {
		expect(t, &report, name, drill.Pass, "")
	}
	for name, missing := range map[string]string{
		"storage-down": "[drill.storage]", "worker-stopped": `role = "worker"`, "undispatched": "[drill.queue]",
		"kill-after-ack": `role = "handler"`, "kill-sweep": `role = "handler"`, "out-of-order": "[drill.state]",
	} {
		expect(t, &report, name, drill.Skipped, missing)
	}
	if report.Verdict() != drill.Pass {
		t.Errorf("the run's verdict is %s", report.Verdict())
	}
	if want := []drill.Stage{drill.Waiting, drill.Running, drill.Watching, drill.Done}; !slices.Equal(stages["stale"], want) {
		t.Errorf("stages = %v, want %v", stages["stale"], want)
	}
	for _, result := range report.Results {
		if !slices.ContainsFunc(announced, func(r drill.Result) bool { return cmp.Equal(r, result) }) {
			t.Errorf("%s was not announced as it ended up", result.Drill)
		}
	}
	for _, s := range sent {
		if s.Attempt.Reply.Status != 200 && !s.Hostile || s.Event.EventID == "" || s.Attempt.Kind != capture.KindDrill {
			t.Errorf("%s recorded %+v", s.Drill, s.Attempt)
		}
	}
	if !slices.ContainsFunc(sent, func(s drill.Sent) bool { return s.Drill == "lost-reply" && s.Attempt.Dropped }) {
		t.Error("the dropped reply was not recorded")
	}
	if err := gob.NewEncoder(&bytes.Buffer{}).Encode(report); err != nil {
		t.Error(err)
	}
}

func TestARepeatedSeedStillMakesNewEvents(t *testing.T) {
	t.Parallel()
	setup := newApp(t, sound).setup("stripe", effectsProbe, "deliver")
	setup.Seed = 7
	for range 2 {
		report := run(t, setup)
		expect(t, report, "deliver", drill.Pass, "")
		if !strings.HasPrefix(report.Repeat, "hookdrill drill deliver -f ") || !strings.HasSuffix(report.Repeat, " --seed 7") {
			t.Errorf("repeat = %q", report.Repeat)
		}
	}
}

func TestPrepareAndSet(t *testing.T) {
	t.Parallel()
	a := newApp(t, func(a *app, h hook) int {
		if !a.has(h.object) || !bytes.Contains(h.body, []byte(`"order-for-`+h.object+`/`+h.event+`"`)) {
			return 404
		}
		return sound(a, h)
	})
	file := `prepare = 'touch "$HOOKDRILL_OBJECT_ID"; echo "order-for-$HOOKDRILL_OBJECT_ID"'
		set = { "data.object.metadata.order" = "{prepared}/{event_id}" }`
	expect(t, run(t, a.setup("stripe", file+effectsProbe, "lost-reply")), "lost-reply", drill.Pass, "")
}

func TestRecordedEvents(t *testing.T) {
	t.Parallel()
	a := newApp(t, func(a *app, h hook) int {
		switch {
		case bytes.Contains(h.body, []byte("a forgery")):
			t.Error("a refused capture was signed and sent")
		case h.kind == "payment_intent.succeeded" && bytes.Contains(h.body, []byte("from the incident")):
			return sound(a, h)
		}
		return 200
	})
	setup := a.setup("", "captures = 'incident.hookdrill'"+effectsProbe, "lost-reply", "stale")
	stripe, _ := setup.Catalog.Get("stripe")
	var text bytes.Buffer
	format, _ := capturefile.FormatOf("incident.hookdrill")
	writer, _ := capturefile.NewWriter(&text, format)
	for i, recorded := range []struct {
		event, mark string
		verdict     capture.Verdict
	}{
		{"payment_intent.succeeded", "a forgery", capture.Invalid},
		{"payment_intent.created", "ignored by the app", capture.Valid},
		{"payment_intent.succeeded", "from the incident", capture.Valid},
	} {
		req, err := stripe.Sample(recorded.event, rand.New(rand.NewPCG(1, uint64(i))), time.Now())
		if err != nil {
			t.Fatal(err)
		}
		req.Body = bytes.Replace(req.Body, []byte("{"), []byte(`{"mark":"`+recorded.mark+`",`), 1)
		req.Headers = req.Headers.With("Stripe-Signature", "t=1,v1=00")
		record := capture.Record{Request: req}
		record.ReceivedAt, record.Provider, record.Verdict = time.Now(), "stripe", recorded.verdict
		if err := writer.Write(&record); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(writer.Close(), os.WriteFile(filepath.Join(a.dir, "incident.hookdrill"), text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}

	report := run(t, setup)
	expect(t, report, "lost-reply", drill.Pass, "")
	expect(t, report, "stale", drill.Pass, "")
	if report.Provider != "stripe" || report.Event != "payment_intent.succeeded" {
		t.Errorf("drilled with %s %s", report.Provider, report.Event)
	}
}

func TestSetUpsThatCannotRun(t *testing.T) {
	t.Parallel()
	a := newApp(t, func(*app, hook) int { t.Error("an event was sent"); return 200 })
	for words, spoil := range map[string]func(*drill.Setup){
		"--allow-remote":               func(s *drill.Setup) { s.File.Endpoints[0].Forward = "http://shop.invalid/hook" },
		"needs forward":                func(s *drill.Setup) { s.File.Endpoints[0].Forward = "" },
		"needs a provider":             func(s *drill.Setup) { s.File.Endpoints[0].Provider = "" },
		"no [drill] table":             func(s *drill.Setup) { s.File.Drill = nil },
		"DRILL_TEST_SECRET is not set": func(s *drill.Setup) { s.Env = nil },
		"missing.hookdrill":            func(s *drill.Setup) { s.File.Drill.Captures = "missing.hookdrill" },
		"no.such.event":                func(s *drill.Setup) { s.File.Drill.Event = "no.such.event" },
	} {
		setup := a.setup("stripe", effectsProbe)
		spoil(&setup)
		// Inspect goes first: it sends nothing, so a guard that let a set-up through would do no harm.
		if checks := drill.Inspect(cancelled(t), setup); drill.Ready(checks) || !strings.Contains(checks[0].Text, words) {
			t.Fatalf("want a check about %q, got %v", words, checks)
		}
		if _, err := drill.Run(t.Context(), setup, nil); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want an error about %q, got %v", words, err)
		}
	}
	if _, err := drill.Run(t.Context(), a.setup("stripe", effectsProbe, "lost"), nil); err == nil || !strings.Contains(err.Error(), "lost-reply") {
		t.Errorf("an unknown drill gave %v", err)
	}
	if report := run(t, a.setup("stripe", "")); report.Count(drill.Skipped) != 13 || report.Verdict() != drill.Inconclusive {
		t.Errorf("with no effects probe:\n%s", table(report))
	}
}

func cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestInspect(t *testing.T) {
	t.Parallel()
	a := newApp(t, func(*app, hook) int { t.Error("an event was sent"); return 200 })
	if checks := drill.Inspect(t.Context(), a.setup("stripe", effectsProbe+storedProbe)); !drill.Ready(checks) {
		t.Errorf("a sound set-up: %v", checks)
	}
	for _, probe := range []string{"run = 'echo 4'", "run = 'exit 1'", "sqlite = 'absent.db'\nquery = 'select :event_id'"} {
		if checks := drill.Inspect(t.Context(), a.setup("stripe", "[drill.effects]\n"+probe)); drill.Ready(checks) {
			t.Errorf("%s: %v", probe, checks)
		}
	}
}

// interruptAt runs until a step has some text.
func interruptAt(t *testing.T, setup drill.Setup, text string) *drill.Report {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := drill.Run(ctx, setup, func(p drill.Progress) {
		if strings.Contains(p.Text, text) {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v:\n%s", err, table(&report))
	}
	return &report
}

func TestAnInterruptionMendsTheOutage(t *testing.T) {
	t.Parallel()
	a := newApp(t, sound)
	report := interruptAt(t, a.setup("stripe", effectsProbe+storageFlag, "deliver", "storage-down", "burst"), "broke the storage")
	if a.has("down") {
		t.Error("the store was left broken")
	}
	for _, name := range []string{"deliver", "storage-down", "burst"} {
		expect(t, report, name, drill.Inconclusive, "interrupted")
	}
}

func shopSetup(t *testing.T, names ...string) drill.Setup {
	setup, err := demo.Shop(t.TempDir(), "stripe")
	if err != nil {
		t.Fatal(err)
	}
	setup.Names, setup.Env = names, append(setup.Env, "GORACE=atexit_sleep_ms=0")
	setup.File.Drill.Watch.Duration, setup.File.Drill.Points = 200*time.Millisecond, 1
	return withCatalog(t, setup)
}

// runShop starts the shop's processes apart from the drills.
func runShop(t *testing.T, setup *drill.Setup) *process.Supervisor {
	setup.Env = append(setup.Env, "STRIPE_WEBHOOK_SECRET="+secret)
	s, err := process.NewSupervisor(setup.File.Processes, process.Options{Dir: setup.File.Dir, Env: setup.Env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.StartAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*testing.T){
		"borrowed ones are given back as found, even when interrupted": func(t *testing.T) {
			setup := shopSetup(t, "kill-after-ack")
			setup.Supervisor = runShop(t, &setup)
			if err := setup.Supervisor.Stop("worker"); err != nil {
				t.Fatal(err)
			}
			interruptAt(t, setup, "killed")
			if s := setup.Supervisor.Status(); s[0].State != process.Running || s[0].Starts != 2 || s[1].State != process.Stopped {
				t.Errorf("afterwards: %+v", s)
			}
		},
		"its own are stopped when interrupted": func(t *testing.T) {
			setup := shopSetup(t, "worker-stopped")
			interruptAt(t, setup, "stopped worker")
			if servertest.Listening(strings.TrimPrefix(setup.File.Processes[0].Ready, "tcp://")) {
				t.Error("the handler was left running")
			}
		},
		"killing a mere launcher proves nothing": func(t *testing.T) {
			setup := shopSetup(t, "worker-stopped", "kill-after-ack", "kill-sweep")
			runShop(t, &setup)
			setup.File.Processes = []process.Spec{{Name: "a", Role: "handler", Run: "sleep 600"}, {Name: "b", Role: "worker", Run: "sleep 600"}}
			report := run(t, setup)
			for _, name := range setup.Names {
				expect(t, report, name, drill.Inconclusive, "did not fire")
			}
		},
		"with no ready settings and no broker to break": func(t *testing.T) {
			setup := shopSetup(t, "undispatched", "kill-sweep")
			setup.File.Processes[0].Ready, setup.File.Processes[1].Ready, setup.File.Drill.Queue = "", "", nil
			report := run(t, setup)
			expect(t, report, "undispatched", drill.Pass, "when the handler was killed")
			expect(t, report, "kill-sweep", drill.Pass, "")
			apptest.MustContain(t, table(report), "killed at commit 1", "reply was lost in a crash")
			if !strings.Contains(table(report), "log   worker: ") {
				t.Errorf("the app's log is missing:\n%s", table(report))
			}
		},
		"a seed repeats the places of the kills": func(t *testing.T) {
			places := func(seed uint64) string {
				setup := shopSetup(t, "kill-sweep")
				setup.Seed = seed
				timeline := interruptAt(t, setup, "of its span").Results[0].Timeline
				return timeline[slices.IndexFunc(timeline, func(s drill.Step) bool { return strings.Contains(s.Text, "of its span") })].Text
			}
			if first, again, other := places(1), places(1), places(2); first != again || first == other {
				t.Errorf("seed 1: %q and %q; seed 2: %q", first, again, other)
			}
		},
		"one that cannot start is an error that quotes it": func(t *testing.T) {
			setup := shopSetup(t)
			setup.Env = append(setup.Env, "SHOP_BUGS=typo")
			if _, err := drill.Run(t.Context(), setup, nil); err == nil || !strings.Contains(err.Error(), "typo") {
				t.Errorf("got %v", err)
			}
		},
	})
}
