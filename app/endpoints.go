package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/providerapi"
)

// pageWidth is the widest that a page of cards grows.
const pageWidth = 1400

// endpointsPage shows how requests come in, and on a second tab the provider catalogue.
type endpointsPage struct {
	*ui
	view                         fyne.CanvasObject
	tabs                         *w.Choice
	catalogue                    *catalogue
	cards, tunnel, file, standIn *section
}

func newEndpointsPage(u *ui) *endpointsPage {
	p := &endpointsPage{
		ui: u, tabs: w.NewChoice(w.Chip, u.T("Your endpoints"), u.T("Provider catalogue")), catalogue: newCatalogue(u),
		cards: newSection(12), tunnel: newSection(0), file: newSection(0), standIn: newSection(0),
	}
	own := w.Scroll(w.Centred(pageWidth, w.Pad(16, 14, w.Columns(14,
		w.Grow(p.cards.view), w.Sized(400, 0, w.Column(12, p.tunnel.view, p.file.view, p.standIn.view))))))
	p.tabs.OnChosen = func(i int) {
		w.Show(own, i == 0)
		w.Show(p.catalogue.view, i == 1)
	}
	p.tabs.Choose(0)
	p.view = w.Column(0, w.Pad(14, 7, p.tabs.Row), w.Rule(), w.Grow(own, p.catalogue.view))
	return p
}

func (p *endpointsPage) content() fyne.CanvasObject { return p.view }

func (p *endpointsPage) refresh(bool) {
	s := &p.status
	p.cards.show(p.endpointCards, s.Endpoints, s.FromFile, p.origin())
	p.tunnel.show(p.tunnelCard, s.Tunnel, s.Listening)
	p.file.show(p.fileCard, s.File, s.FileAgreed)
	p.standIn.show(p.standInCard, s.StandIn)
}

func (p *endpointsPage) endpointCards() []fyne.CanvasObject {
	var cards []fyne.CanvasObject
	for _, e := range p.status.Endpoints {
		cards = append(cards, p.endpointCard(e))
	}
	if p.status.FromFile {
		return append(cards, w.Help(p.T("These endpoints come from the open hookdrill.toml. To change them, edit the file and reload it.")))
	}
	add := w.NewButton(w.Plain, theme.IconAdd, p.T("Add an endpoint…"), func() { p.endpointDialog(config.Endpoint{}) })
	return append(cards, w.Row(12, add, w.Grow(w.Help(p.T("Each has its own path, provider, secrets and target.")))))
}

func (p *endpointsPage) endpointCard(e engine.EndpointStatus) fyne.CanvasObject {
	head := w.Row(8, w.Label(e.Name, w.Style{Size: theme.Heading, Bold: true}), w.Badge(p.health(e)), w.Grow(),
		w.NewButton(w.Plain, theme.IconSend, p.T("Send a sample…"), func() { p.sendDialog(e.Name) }))
	if !p.status.FromFile {
		head.Add(w.NewButton(w.Plain, theme.IconEdit, p.T("Edit…"), func() { p.endpointDialog(e.Endpoint) }))
	}
	url, sender, target := p.endpointURL(e), p.T("Recognised from each request"), p.T("None: requests are only captured and acknowledged")
	if known := p.provider(e.Provider); known != nil {
		sender = joined(known.Title(), p.F("acknowledged by %s", p.Phrase(known.Info().Acknowledgement)))
	}
	mode := ""
	if e.Forward != "" {
		target, mode = joined(e.Forward, p.Phrase(e.HealthDetail)), p.modeLabel(e.Mode)
	}
	card := views(head,
		w.Row(4, w.Grow(w.Line(url, w.Style{Mono: true, Tone: theme.Accent})), p.copyButton(func() string { return url })),
		w.Facts(w.Fact{Name: p.T("Provider"), Value: sender}, w.Fact{Name: p.T("Target"), Value: target}, w.Fact{Name: p.T("Mode"), Value: mode}))
	if e.Problem != "" {
		card = append(card, w.Notice(bad(p.sentence(e.Problem)), ""))
	}
	card = append(card, w.Rule(), w.Row(6, w.Grow(subheading(p.T("Secrets"))),
		w.NewButton(w.Quiet, theme.IconAdd, p.T("Add a secret…"), func() { p.secretDialog(e.Endpoint) })))
	for _, label := range e.Secrets {
		row := w.Row(8, w.Label(masked, w.Style{Tone: theme.Faint}), w.Grow(w.Line(p.Phrase(label), w.Style{})))
		if !slices.ContainsFunc(e.SecretVariables(), func(name string) bool { return strings.TrimPrefix(label, "$") == name }) {
			row.Add(link(p.T("Remove"), func() {
				p.ask(p.T("Remove the secret?"), p.F("Requests signed with %s will no longer be valid here.", label), p.T("Remove"), func() {
					p.do(given(p.session.DeleteSecret, engine.SecretRequest{Endpoint: e.Name, Label: label}), nil)
				})
			}))
		}
		card = append(card, row)
	}
	if len(e.Secrets) == 0 {
		card = append(card, w.Help(p.F("None yet. %s", p.secretHelp(e.Provider))))
	}
	return w.Card(card...)
}

func (u *ui) modeLabel(mode string) string {
	if mode == config.Queue {
		return u.T("queue: acknowledge at once, and Hookdrill retries")
	}
	return u.T("relay: the provider gets your app's reply")
}

func (u *ui) secretDialog(e config.Endpoint) {
	value, label := w.NewSecretEntry(""), w.NewEntry("", u.T("Optional"))
	var d *dialog
	d = u.open(medium, u.F("Add a secret to %s", e.Name), primary(u.T("Save"), func() {
		request := engine.SecretRequest{Endpoint: e.Name, Label: label.Value(), Value: value.Text}
		attempt(d, bind(u.session.SaveSecret, request), func(saved engine.SavedSecret) {
			d.close()
			kept, rechecked := u.T("Saved in a file that only you can read"), ""
			if saved.InKeyring {
				kept = u.T("Saved in the system's keyring")
			}
			if saved.Checked > 0 {
				rechecked = u.F("Earlier captures that are now valid: %d of %d", saved.NowValid, saved.Checked)
			}
			u.tell(good(kept), rechecked)
		})
	}), w.Field(u.T("Secret"), value, u.secretHelp(e.Provider)),
		w.Field(u.T("Label"), label, u.T("Several secrets work at once, as during a rotation. A verdict names the one that matched."))).focus(value)
}

// saveEndpoint saves an endpoint and, if it has a value, a secret for it.
func (u *ui) saveEndpoint(ctx context.Context, e config.Endpoint, secret engine.SecretRequest) error {
	err := u.session.SaveEndpoint(ctx, e)
	if err == nil && secret.Value != "" {
		_, err = u.session.SaveSecret(ctx, secret)
	}
	return err
}

// endpointDialog edits an endpoint, or adds one if it has no name.
func (u *ui) endpointDialog(e config.Endpoint) {
	name, path := w.NewEntry(e.Name, "payments"), w.NewEntry(e.Path, "/payments")
	sender, target := u.newProviderField(e.Provider, u.T("Recognised from each request")), w.NewEntry(e.Forward, exampleTarget)
	mode := w.NewSelect(w.Plain, []w.Option{{Value: config.Relay, Label: u.modeLabel(config.Relay)}, {Value: config.Queue, Label: u.modeLabel(config.Queue)}}, e.Mode)
	secret, where, settings := w.NewSecretEntry(u.T("Optional; added to any that it has")), w.Help(""), w.Column(12)
	params := map[string]*w.Entry{}
	sender.onChanged = func() {
		where.SetText(u.secretHelp(sender.name))
		clear(params)
		var fields []fyne.CanvasObject
		if p := u.provider(sender.name); p != nil {
			about := p.Info().Settings
			for _, key := range slices.Sorted(maps.Keys(about)) {
				params[key] = w.NewEntry(e.Params[key], "")
				fields = append(fields, w.Field(key, params[key], u.sentence(about[key])))
			}
		}
		w.Replace(settings, fields...)
		w.Show(settings, len(fields) > 0)
	}
	sender.onChanged()
	secretEnv, host := w.NewEntry(strings.Join(e.SecretVariables(), " "), "STRIPE_WEBHOOK_SECRET"), w.NewEntry(e.Host, u.T("The target's; keep sends the provider's"))
	timeout, attempts := w.NewEntry(unlessZero(e.Timeout.Duration), "30s"), w.NewEntry(unlessZero(e.MaxAttempts), "")
	caFile, signURL, apiURL := w.NewEntry(e.CAFile, ""), w.NewEntry(e.SignURL, ""), w.NewEntry(e.APIURL, "")
	insecure, once := w.NewSwitch(u.T("Accept any certificate"), e.Insecure, nil), w.NewSwitch(u.T("Deliver each event id once"), e.Once, nil)

	title, adding := u.F("Endpoint %s", e.Name), e.Name == ""
	identity := w.Fields(w.Field(u.T("Path"), path), w.Field(u.T("Provider"), sender.button))
	if adding {
		title = u.T("Add an endpoint")
		identity.Objects = slices.Insert(identity.Objects, 0, fyne.CanvasObject(w.Grow(w.Field(u.T("Name"), name))))
	}
	var d *dialog
	d = u.open(medium+60, title, primary(u.T("Save"), func() {
		var r reader
		saved := e
		saved.Name, saved.Provider, saved.Forward, saved.Mode = cmp.Or(name.Value(), sender.name), sender.name, target.Value(), mode.Value()
		saved.Path = cmp.Or(path.Value(), map[bool]string{true: "/" + saved.Name, false: "/"}[adding])
		saved.Host, saved.CAFile, saved.SignURL, saved.APIURL = host.Value(), absolute(caFile.Value()), signURL.Value(), apiURL.Value()
		saved.Insecure, saved.Once, saved.SecretEnv, saved.OtherSecretEnv, saved.Params = insecure.On(), once.On(), "", nil, map[string]string{}
		saved.Timeout.Duration, saved.MaxAttempts = r.duration(u.shell, timeout, u.T("Timeout")), r.integer(u.shell, attempts, u.T("Attempts before a dead letter"))
		if variables := list(secretEnv.Text); len(variables) > 0 {
			saved.SecretEnv, saved.OtherSecretEnv = variables[0], variables[1:]
		}
		for key, field := range params {
			if field.Value() != "" {
				saved.Params[key] = field.Value()
			}
		}
		if adding && (saved.Name == "" || u.endpoint(saved.Name).Name == saved.Name) {
			r.err = errors.New(u.T("Give the endpoint a name that no other has."))
		}
		if r.err != nil {
			d.fail(r.err)
			return
		}
		key := engine.SecretRequest{Endpoint: saved.Name, Value: secret.Text}
		d.submit(func(ctx context.Context) error { return u.saveEndpoint(ctx, saved, key) }, nil)
	}), identity, w.Fields(w.Field(u.T("Target"), target), w.Field(u.T("Mode"), mode.Button)), w.Column(3, w.Field(u.T("Secret"), secret), where), settings,
		disclosure(u.T("More options"), false,
			w.Fields(w.Field(u.T("Secrets from environment variables"), secretEnv), w.Field(u.T("Host header"), host)),
			w.Fields(w.Field(u.T("Timeout"), timeout), w.Field(u.T("Attempts before a dead letter"), attempts), w.Field(u.T("CA file"), caFile)),
			w.Fields(w.Field(u.T("URL to sign for"), signURL), w.Field(u.T("Provider's API URL"), apiURL)), w.Row(16, once, insecure)))
	if adding {
		d.focus(name)
		return
	}
	d.focus(target).extras.Add(link(u.T("Remove…"), func() {
		u.ask(u.T("Remove the endpoint?"), u.F("%s and its saved secrets are removed. Its captures stay.", e.Name), u.T("Remove"), func() {
			d.submit(given(u.session.RemoveEndpoint, e.Name), nil)
		})
	}))
}

func (p *endpointsPage) standInCard() []fyne.CanvasObject {
	s := p.status.StandIn
	card := views(titled(p.T("Provider API stand-in")),
		w.Help(p.T("For a handler that reads the object back: it answers YooKassa's and Stripe's calls offline, from what was captured or sent.")))
	change := func(request engine.StandInRequest) { p.do(void(p.session.StandIn, request), nil) }
	if s.URL == "" {
		addr := w.NewEntry("", engine.DefaultStandInAddr)
		return views(w.Card(append(card, w.Row(6, w.Grow(addr), button(p.T("Start"), func() { change(engine.StandInRequest{Addr: addr.Value()}) })))...))
	}
	modes := []w.Option{{Label: p.T("Answers normally")}}
	for _, failure := range providerapi.Failures() {
		modes = append(modes, w.Option{Value: failure, Label: p.F("Fails: %s", failure)})
	}
	failure := w.NewSelect(w.Plain, modes, s.Failure)
	failure.OnChanged = func(mode string) { change(engine.StandInRequest{Failure: mode}) }
	return views(w.Card(append(card,
		w.Row(4, w.Grow(w.Line(s.URL, w.Style{Mono: true, Tone: theme.Accent})), p.copyButton(func() string { return s.URL })),
		w.Help(p.T("YooKassa is under /v3, Stripe under /v1.")),
		w.Row(6, w.Grow(failure.Button), button(p.T("Stop"), func() { change(engine.StandInRequest{Stop: true}) })))...))
}
