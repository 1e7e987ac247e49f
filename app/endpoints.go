package app

import (
	"context"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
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
		if w.Show(p.catalogue.view, i == 1); i == 1 { // the command line may have changed it
			fetch(u.shell, func(context.Context) (*provider.Catalog, error) { return u.archive.Catalog() }, p.catalogue.adopt)
		}
	}
	p.tabs.Choose(0)
	p.view = w.Column(0, w.Pad(14, 7, p.tabs.Row), w.Rule(), w.Grow(own, p.catalogue.view))
	return p
}

func (p *endpointsPage) content() fyne.CanvasObject { return p.view }

func (p *endpointsPage) mainList() *w.List { return ifShown(p.catalogue.table.List, p.catalogue.view) }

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
