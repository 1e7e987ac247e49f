package drill_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/drill"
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
		if strings.Contains(text, secret) || strings.Contains(text, "\x1b") || !strings.Contains(text, "[secret]") || !strings.Contains(text, "--seed") {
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
