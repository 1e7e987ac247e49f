package drill_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// The test app's refusals quote the secret, with markup and a terminal escape.
func TestReports(t *testing.T) {
	t.Parallel()
	report := run(t, newApp(t, answer(400)).setup("stripe", effectsProbe, "deliver", "lost-reply", "kill-sweep"))
	var lines, junit, page strings.Builder
	if err := errors.Join(drill.WriteJSON(&lines, report), drill.WriteJUnit(&junit, report), drill.WriteHTML(&page, report)); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"table": table(report), "JSON": lines.String(), "JUnit": junit.String(), "HTML": page.String()} {
		if strings.Contains(text, secret) || strings.Contains(text, "\x1b") || !strings.Contains(text, scrub.Placeholder) || !strings.Contains(text, "--seed") {
			t.Errorf("the %s is unsafe or incomplete:\n%s", name, text)
		}
	}
	if text := page.String(); strings.Contains(text, `<b>\x1b`) || !strings.Contains(text, `&lt;b&gt;\x1b`) {
		t.Error("the app's reply is not escaped in the HTML")
	}

	var got []string
	for line := range strings.Lines(lines.String()) {
		var r struct{ Drill, Result, Expected, Observed string }
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Expected == "" || r.Observed == "" {
			t.Errorf("%v: %s", err, line)
		}
		got = append(got, r.Drill+"="+r.Result)
	}
	if want := "deliver=fail lost-reply=inconclusive kill-sweep=skipped"; strings.Join(got, " ") != want {
		t.Errorf("JSON has %v, want %s", got, want)
	}

	var suites struct {
		Cases []struct {
			Failure *string `xml:"failure"`
			Error   *string `xml:"error"`
			Skipped *string `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	err := xml.Unmarshal([]byte(junit.String()), &suites)
	if c := suites.Cases; err != nil || len(c) != 3 || c[0].Failure == nil || c[1].Error == nil || c[2].Skipped == nil {
		t.Errorf("JUnit: %v\n%s", err, &junit)
	}
}

func TestAReportHoldsNoCredentialThatTheAppLogs(t *testing.T) {
	t.Parallel()
	setup := shopSetup(t, "kill-after-ack")
	setup.File.Endpoints = append(setup.File.Endpoints, config.Endpoint{Name: "ci", Path: "/ci", SecretEnv: "OTHER"})
	setup.File.Drill.Endpoint, setup.File.Drill.Rounds = setup.File.Endpoints[0].Name, 1
	setup.Env = append(setup.Env, "OTHER=PLANTED-a", "MAIL_PASSWORD=PLANTED-2", "DB=postgres://shop:PLANTED-c@db/shop")
	handler := &setup.File.Processes[0]
	handler.Run = `echo "settings $OTHER $MAIL_PASSWORD $DB sk_live_"PLANTED45678901234567890; ` + handler.Run
	if text := table(run(t, setup)); strings.Contains(text, "PLANTED") || !strings.Contains(text, "settings "+scrub.Placeholder) {
		t.Errorf("the report is unsafe or lacks the log:\n%s", text)
	}
}

func TestARunPassesOnlyWhenNothingIsInDoubt(t *testing.T) {
	for _, c := range []struct {
		verdicts []drill.Verdict
		named    bool
		want     drill.Verdict
	}{
		{[]drill.Verdict{drill.Pass, drill.Skipped}, false, drill.Pass},
		{[]drill.Verdict{drill.Pass, drill.Skipped}, true, drill.Inconclusive},
		{[]drill.Verdict{drill.Skipped}, false, drill.Inconclusive},
		{[]drill.Verdict{drill.Pass, drill.Inconclusive}, false, drill.Inconclusive},
		{[]drill.Verdict{drill.Inconclusive, drill.Fail}, false, drill.Fail},
	} {
		report := drill.Report{Named: c.named}
		for _, v := range c.verdicts {
			report.Results = append(report.Results, drill.Result{Verdict: v})
		}
		if got := report.Verdict(); got != c.want {
			t.Errorf("%v, named %t: got %s, want %s", c.verdicts, c.named, got, c.want)
		}
	}
}
