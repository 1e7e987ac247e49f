package app

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"strconv"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// welcomeForm takes a new user from launch to a verified event.
func (u *ui) welcomeForm() fyne.CanvasObject {
	unknownName := u.T("No provider has that name. Clear the search, or press Skip to capture from any sender.")
	picker := w.NewPicker(u.providerOptions(), "stripe", u.N(len(u.catalog.All()), "Search %d provider", "Search %d providers"), unknownName, 10)
	secret, where := w.NewSecretEntry(u.T("Paste it here, or add it later")), w.Help("")
	madeUp := ""
	makeUp := button(u.T("Make one up"), func() {
		madeUp = randomSecret()
		secret.SetText(madeUp)
	})
	picker.OnChanged = func(name string) {
		p := u.provider(name)
		where.SetText(u.secretHelp(name))
		w.Show(makeUp, p.Signs() && p.NeedsSecret())
		if secret.Text == madeUp && !makeUp.Visible() {
			secret.SetText("")
		}
	}
	picker.OnChanged(picker.Value())
	target, way := w.NewEntry("", exampleTarget), u.newTunnelForm(u.T("Stay local"))

	problem := w.Column(0)
	refuse := func(err error) { w.Replace(problem, w.Notice(bad(u.sentence(err.Error())), "")) }
	var saving loader
	finish := func(sample bool) {
		if picker.Empty() {
			w.Replace(problem, w.Notice(bad(unknownName), ""))
			return
		}
		endpoint := config.Endpoint{Name: picker.Value(), Path: "/", Provider: picker.Value(), Forward: target.Value()}
		key := engine.SecretRequest{Endpoint: endpoint.Name, Value: secret.Text}
		if key.Value == madeUp {
			key.Label = "a made-up secret"
		}
		spec, err := way.read()
		if err != nil {
			refuse(err)
			return
		}
		load(u.shell, &saving, func(ctx context.Context) (bool, error) { return u.saveEndpoint(ctx, endpoint, key) }, func(saved bool, err error) {
			if u.changed(); err != nil {
				if refuse(err); saved { // only the secret failed, and the form is about to go
					u.fail(err)
				}
				return
			}
			if spec.Kind != "" {
				u.openTunnel(spec)
			}
			if sample {
				u.sendSample(nil, engine.SendRequest{Endpoint: endpoint.Name})
			}
		})
	}
	skip := func() {
		u.memory.Welcomed = true
		u.changed()
	}
	step := func(n int, title string, objects ...fyne.CanvasObject) fyne.CanvasObject {
		return w.Column(6, append(views(w.Row(8, w.Badge(w.Status{Text: strconv.Itoa(n), Tone: theme.Accent}), w.Grow(subheading(title)))), objects...)...)
	}
	return w.Scroll(w.Centred(880, w.Pad(20, 22, w.Column(18,
		w.Column(2, w.Line(u.T("Receive your first webhook"), w.Style{Size: theme.Figure, Bold: true}),
			w.Help(u.T("Hookdrill captures each request, verifies it and passes it to your app. All of this can be changed later under Endpoints."))),
		w.Columns(28,
			w.Sized(300, 0, step(1, u.T("Who sends it?"), picker.View)),
			w.Grow(w.Column(16,
				step(2, u.T("Its secret"), w.Row(6, w.Grow(secret), makeUp), where),
				step(3, u.T("Where is your app?"), target, w.Help(u.T("Leave it empty to only capture."))),
				step(4, u.T("How does it reach you?"), way.view)))),
		w.Column(10, problem, w.Rule()),
		w.Row(8, w.NewButton(w.Primary, theme.IconSend, u.T("Start and send a sample"), func() { finish(true) }),
			button(u.T("Start"), func() { finish(false) }), link(u.T("Skip"), skip), w.Grow(),
			link(u.T("Open hookdrill.toml…"), u.chooseFile), link(u.T("Import…"), u.importDialog),
			link(u.T("Run the demo"), func() { u.goTo(pageDrills); u.drills.runDemo() }))))))
}

// randomSecret is valid hex and Base64 too, for the schemes that decode theirs.
func randomSecret() string {
	key := make([]byte, 16)
	rand.Read(key)
	return hex.EncodeToString(key)
}
