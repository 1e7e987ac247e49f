package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (s *shell) linkState(state diagnose.State) w.Status {
	switch state {
	case diagnose.Confirmed:
		return good(s.T("confirmed"))
	case diagnose.Failed:
		return bad(s.T("failed"))
	}
	return unknown(s.T("unknown"))
}

func (d *detail) links() []w.Link {
	names := []string{d.T("Happened"), d.T("Attempted"), d.T("Reached the app"), d.T("Stored"), d.T("Took effect")}
	links := make([]w.Link, len(d.diagnosis.Chain.Links))
	for i, l := range d.diagnosis.Chain.Links {
		links[i] = w.Link{Name: names[i], Status: d.linkState(l.State)}
	}
	return links
}

// buildEvidence gives the hints from the app's replies and then each link's grounds.
func (d *detail) buildEvidence() []fyne.CanvasObject {
	chain := d.diagnosis.Chain
	var all []fyne.CanvasObject
	for _, f := range chain.Findings {
		all = append(all, w.Card(
			w.Finding(warn(joined(d.F("Attempt %d", f.Attempt), d.sentence(f.Cause))), d.sentence(f.Advice)),
			w.Facts(w.Fact{Name: d.T("Answered by"), Value: d.Phrase(unlessZero(f.AnsweredBy))}, w.Fact{Name: d.T("Reply"), Value: f.Excerpt, Mono: true})))
	}
	moments := make([]w.Moment, len(chain.Links))
	for i, l := range chain.Links {
		state := d.linkState(l.State)
		state.Text = d.Phrase(l.Title) + ": " + state.Text
		if moments[i] = (w.Moment{Status: state, Detail: w.Help(d.sentence(l.Evidence))}); !l.At.IsZero() {
			moments[i].When = clock(l.At)
		}
	}
	known := func(took time.Duration) string {
		if took <= 0 {
			return d.T("unknown")
		}
		return d.duration(took)
	}
	return append(all, w.Timeline(moments),
		w.Facts(w.Fact{Name: d.T("Time to connect"), Value: known(chain.Timing.Connect)},
			w.Fact{Name: d.T("Time to reply"), Value: known(chain.Timing.Reply)},
			w.Fact{Name: d.T("Time to effect"), Value: known(chain.Timing.Effect)}),
		w.Row(6, button(d.T("Check again"), d.diagnose), button(d.T("Save an incident report…"), func() { d.saveReport(d.id) })))
}

// saveReport writes one capture's incident report, or with 0 the runbook.
func (u *ui) saveReport(id int64) {
	title, name := u.T("Save the runbook"), "runbook.md"
	if id != 0 {
		title, name = u.T("Save an incident report"), fmt.Sprintf("incident-%d.md", id)
	}
	u.saveAs(title, name, u.T("Markdown, or HTML if the name ends in .html. It holds no secret."), func(ctx context.Context, path string) error {
		request := engine.ReportRequest{ID: id, Format: diagnose.Markdown}
		if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
			request.Format = diagnose.HTML
		}
		text, err := u.session.Report(ctx, request)
		if err != nil {
			return err
		}
		return datadir.WriteFile(path, []byte(text))
	})
}

func (u *ui) silenceDialog() {
	fetch(u.shell, func(context.Context) (diagnose.Silence, error) { return u.archive.Silence() }, func(silence diagnose.Silence) {
		body := views(subheading(u.T("What to check")))
		for _, check := range silence.Checks {
			body = append(body, w.Finding(w.Status{Glyph: theme.GlyphOff, Text: u.sentence(check)}, ""))
		}
		var moments []w.Moment
		for _, p := range silence.Periods {
			m := w.Moment{When: p.From.Local().Format(time.DateTime), Status: bad(joined(u.T("down"), u.Phrase(p.Reason)))}
			if p.Up {
				m.Status = good(joined(u.T("up"), p.URL))
			}
			moments = append(moments, m)
		}
		if len(moments) > 0 {
			body = append(body, subheading(u.T("Tunnel")), w.Timeline(moments))
		}
		d := u.open(medium, u.T("Nothing arrived?"), nil, body...)
		d.extras.Add(button(u.T("Doctor…"), u.doctorDialog))
		d.extras.Add(button(u.T("Reconcile…"), u.reconcileDialog))
	})
}

func (u *ui) doctorDialog() {
	address, results := w.NewEntry("", u.T("Empty: a round trip through your own tunnel")), w.Column(8)
	sender := u.newProviderField(u.endpoint("").Provider, u.T("Any provider"))
	var d *dialog
	d = u.open(medium, u.T("Doctor"), primary(u.T("Check"), func() {
		w.Replace(results, w.Finding(waiting(u.T("Checking…")), ""))
		request := engine.DoctorRequest{URL: address.Value(), Provider: sender.name}
		d.onFail = func() { w.Replace(results) }
		attempt(d, bind(u.session.Doctor, request), func(c diagnose.Checkup) {
			route := u.linkState(c.Route)
			route.Text = u.Phrase(c.Summary())
			found := views(w.Notice(route, ""))
			for _, check := range c.Checks {
				status, ok := map[string]func(string) w.Status{diagnose.Pass: good, diagnose.Warn: warn, diagnose.Fail: bad}[check.Result]
				if !ok {
					status = unknown
				}
				name := u.sentence(check.Name)
				if slices.Contains([]string{"post", "get", "tls"}, check.Name) {
					name = strings.ToUpper(check.Name)
				}
				found = append(found, w.Finding(status(name), strings.TrimSpace(u.sentence(check.Detail)+"\n"+u.sentence(check.Advice))))
			}
			w.Replace(results, found...)
		})
	}), w.Help(u.T("Checks an address as the provider would meet it. It sends only a harmless marked request.")),
		w.Columns(12, w.Grow(w.Field(u.T("URL"), address)), w.Sized(180, 0, w.Field(u.T("Provider"), sender.button))), results).focus(address)
	d.cancel.SetText(u.T("Close"))
}
