package cli

import (
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

type diagnosisJSON struct {
	Diagnosis string             `json:"diagnosis"`
	Chain     []diagnose.Link    `json:"chain"`
	Timing    timingJSON         `json:"timing"`
	Hints     []diagnose.Finding `json:"hints"`
	Logs      []lineJSON         `json:"logs"`
}

// timingJSON leaves out what is unknown.
type timingJSON struct {
	Connect float64 `json:"connect_ms,omitzero"`
	Reply   float64 `json:"reply_ms,omitzero"`
	Effect  float64 `json:"effect_ms,omitzero"`
}

func diagnosisAsJSON(d engine.Diagnosis) diagnosisJSON {
	t := d.Chain.Timing
	j := diagnosisJSON{
		Diagnosis: d.Chain.Summary(), Chain: d.Chain.Links, Hints: d.Chain.Findings,
		Timing: timingJSON{milliseconds(t.Connect), milliseconds(t.Reply), milliseconds(t.Effect)},
	}
	for _, l := range d.Logs {
		j.Logs = append(j.Logs, lineJSON(l))
	}
	return j
}

func (a *app) printDiagnosis(id int64, d engine.Diagnosis) {
	if len(d.Logs) > 0 {
		a.print("\nLog")
	}
	for _, l := range d.Logs {
		a.print("  %s", describeLine(l, preciseTime))
	}
	a.print("\nEvidence")
	for _, l := range d.Chain.Links {
		title := l.Title
		if !l.At.IsZero() {
			title += " (" + l.At.Format(preciseTime) + ")"
		}
		a.print("  %-9s  %s\n%13s%s", string(l.State), title, "", l.Evidence)
	}
	a.print("  Times: %s\n\n%s", d.Chain.Timing.String(), d.Chain.Summary())
	for _, f := range d.Chain.Findings {
		if f.CaptureID == id {
			a.print("\nHint, from attempt %d: %s", f.Attempt, f.Cause)
		} else {
			a.print("\nHint, from attempt %d of capture %d: %s", f.Attempt, f.CaptureID, f.Cause)
		}
		a.print("  %s", f.Advice)
	}
}
