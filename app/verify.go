package app

import (
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// verifyDialog shows the working behind a verdict, and can try another secret.
// The computed signature is a valid one, so it is only ever shown here.
func (u *ui) verifyDialog(r *capture.Record) {
	secret, working := w.NewSecretEntry(u.T("Empty: the endpoint's own")), w.Column(10)
	sender := u.newProviderField(r.Provider, u.T("Recognised from each request"))
	var d *dialog
	check := func() {
		request := engine.VerifyRequest{ID: r.ID, Provider: sender.name, Secret: capture.Secret{Label: "the secret tried", Value: secret.Text}}
		attempt(d, bind(u.session.Verify, request), func(v engine.Verified) { w.Replace(working, u.explanation(v.Explanation)...) })
	}
	d = u.open(medium+140, u.F("Verdict of %s", number(r.ID)), primary(u.T("Check again"), check), working, w.Rule(),
		w.Columns(12, w.Grow(w.Field(u.T("Try a secret without saving it"), secret)), w.Sized(220, 0, w.Field(u.T("Provider"), sender.button)))).focus(secret)
	d.cancel.SetText(u.T("Close"))
	d.extras.Add(link(u.T("Add a secret…"), func() {
		d.close()
		u.secretDialog(u.endpoint(r.Endpoint).Endpoint)
	}))
	check()
}

func (u *ui) explanation(e provider.Explanation) []fyne.CanvasObject {
	verdict := u.verdict(e.Verdict)
	verdict.Text = u.sentence(verdict.Text) + ": " + u.Phrase(e.Reason)
	sender, signed := "", capture.Shorten(strings.ReplaceAll(e.Signed, "\n", `\n`), 220)
	if e.Provider != "" {
		sender = joined(u.title(e.Provider), u.grade(e.Evidence).Text)
	}
	size := ""
	if e.SignedSize > 0 {
		size = u.N(e.SignedSize, "%d byte", "%d bytes")
	}
	return views(w.Notice(verdict, u.sentence(e.Finding)), w.Facts(
		w.Fact{Name: u.T("Provider"), Value: sender},
		w.Fact{Name: u.T("Proof"), Value: u.Phrase(e.Scheme)},
		w.Fact{Name: u.T("Signed string"), Value: signed, Mono: true},
		w.Fact{Name: u.T("Size"), Value: size},
		w.Fact{Name: u.T("Received signature"), Value: strings.Join(e.Received, "\n"), Mono: true},
		w.Fact{Name: u.T("Computed signature"), Value: e.Computed, Mono: true},
		w.Fact{Name: u.T("Secret"), Value: u.Phrase(e.Secret)},
		w.Fact{Name: u.T("Not covered by it"), Value: u.Phrase(strings.Join(e.Uncovered, "; "))}))
}
