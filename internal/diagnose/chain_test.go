package diagnose_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

func TestChain(t *testing.T) {
	counts := func(n int64) diagnose.Reading { return diagnose.Reading{At: time.Now().Add(time.Hour), Count: n} }
	ok, down := serve(t, answering(200, "")), "http://"+apptest.FreeAddr(t)
	timedOut := payment()
	deliver(t, timedOut, forward.Call{URL: serve(t, http.HandlerFunc(hanging)), Timeout: 500 * time.Millisecond})
	type evidence = diagnose.Evidence
	for _, c := range []struct {
		name   string
		urls   []string
		change func(*evidence)
		states string // the first letter of each link's
		says   string
	}{
		{"a 200 alone", []string{ok}, func(*evidence) {}, "cccuu", "Not checked: there is no [drill.stored] probe"},
		{"false success", []string{ok}, func(e *evidence) { e.Stored, e.Effects = counts(0), counts(0) }, "cccff", `breaks at "It was durably stored"`},
		{"sound", []string{down, ok, down}, func(e *evidence) { e.Stored, e.Effects = counts(1), counts(1) }, "ccccc", "took effect, once"},
		{"twice", []string{ok, ok}, func(e *evidence) { e.Effects = counts(2) }, "cccuf", "took effect 2 times"},
		{"still working", []string{ok}, func(e *evidence) { e.Effects, e.Settle = counts(0), 2*time.Hour }, "cccuu", "0 so far"},
		{"probe errs", []string{ok}, func(e *evidence) { e.Effects = diagnose.Reading{At: time.Now(), Problem: "no such table"} }, "cccuu", "no such table"},
		{"app down", []string{down}, func(e *evidence) { e.Record.State, e.Stored = capture.Retrying, counts(0) }, "ccfuu", "delivery is not over"},
		{"middleware", []string{serve(t, answering(419, ""))}, func(*evidence) {}, "ccfuu", "CSRF"},
		{"handler fails", []string{serve(t, answering(500, ""))}, func(*evidence) {}, "cccuu", "not an acknowledgement"},
		{"timeout", nil, func(e *evidence) { e.Record = timedOut }, "ccuuu", "Attempt 1: sent, outcome unknown"},
		{"timeout, then down", []string{down}, func(e *evidence) { e.Others = []*capture.Record{timedOut} }, "ccuuu", "of capture 7: sent, outcome unknown"},
		{"timeout, yet stored", nil, func(e *evidence) { e.Record, e.Stored = timedOut, counts(1) }, "ccccu", "it did arrive"},
		{"refused", nil, func(e *evidence) { e.Record.Verdict, e.Record.Refused = capture.Invalid, true }, "ucfuu", "wrong secret"},
		{"no secret, no target", nil, func(e *evidence) { e.Record.Verdict = capture.Unchecked }, "ucuuu", "not sent it anywhere"},
		{"another's verdict", nil, func(e *evidence) { e.Record.Foreign = true }, "ucuuu", "not been checked here"},
		{"sample", []string{ok}, func(e *evidence) { e.Record.Via = capture.ViaSample }, "uccuu", "no provider sent it"},
		{"no endpoint", nil, func(e *evidence) { e.Record.LastError = "not forwarded: no endpoint has this path" }, "ccfuu", "forward it: no endpoint"},
		{"test key", nil, func(e *evidence) { e.Record.Secret = provider.TestKeyLabel }, "ucuuu", "local test key"},
		{"by another way", []string{down}, func(e *evidence) { e.Effects = counts(1) }, "ccfuc", "took effect, although"},
		{"recovered", nil, func(e *evidence) { e.Record.Via = capture.ViaReconcile }, "cuuuu", "API lists it"},
		{"cut off", nil, func(e *evidence) { e.Record.Incomplete, e.Record.Verdict = true, capture.Unchecked }, "uffuu", "broke off"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := evidence{Record: payment()}
			for _, url := range c.urls {
				deliver(t, e.Record, forward.Call{URL: url})
			}
			c.change(&e)
			chain := diagnose.Trace(e)
			states, text := "", chain.Summary()
			for _, l := range chain.Links {
				states, text = states+string(l.State[0]), text+"\n"+l.Evidence
			}
			if states != c.states {
				t.Errorf("states %s, want %s:\n%s", states, c.states, text)
			}
			contains(t, text, c.says)
		})
	}
}

func TestTimesAreKeptApart(t *testing.T) {
	r := payment()
	r.Attempts = []capture.Attempt{{Acknowledged: true,
		StartedAt: r.ReceivedAt, Connect: 1234567, Took: 41234567, Outcome: capture.Replied}}
	contains(t, diagnose.Trace(diagnose.Evidence{Record: r}).Timing.String(), "connect 1.2 ms, reply 40 ms, effect unknown")
	r.Marks = []capture.Mark{{At: r.ReceivedAt.Add(2 * time.Second), Kind: diagnose.MarkEffect}}
	contains(t, diagnose.Trace(diagnose.Evidence{Record: r}).Timing.String(), "effect 2.0 s")
}

func TestSilence(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 3, 1, 9, minute, 0, 0, time.FixedZone("", 3*3600)) }
	s := diagnose.ExplainSilence([]tunnel.Status{
		{State: tunnel.Connecting, Since: at(0)},
		{State: tunnel.Up, URL: "https://a.example", Since: at(0)},
		{State: tunnel.Down, URL: "https://a.example", Message: "connection lost", Since: at(5)},
		{State: tunnel.Connecting, Since: at(6)},
		{State: tunnel.Up, URL: "https://b.example", Since: at(9)},
	})
	if len(s.Periods) != 3 {
		t.Errorf("periods: %v", s.Periods)
	}
	contains(t, fmt.Sprint(s.Periods), "down from 2026-03-01 09:05:00.000 +03:00 to 2026-03-01 09:09:00.000 +03:00: connection lost", "up since")
	contains(t, strings.Join(s.Checks, "\n"), "type of event", "right shop", "test and live", "https://b.example", "it was https://a.example", "before the event")
	contains(t, diagnose.ExplainSilence(nil).Checks[0], "No tunnel")
}
