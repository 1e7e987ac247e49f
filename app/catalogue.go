package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// catalogue lists the providers beside the chosen one's contract.
type catalogue struct {
	*ui
	view    fyne.CanvasObject
	search  *w.Entry
	table   *w.Table
	detail  *section
	all     []provider.Info
	shown   []provider.Info
	current string
}

func newCatalogue(u *ui) *catalogue {
	c := &catalogue{ui: u, search: w.NewEntry("", u.T("Type a name")), detail: newSection(12), current: cmp.Or(u.endpoint("").Provider, "stripe")}
	muted := w.Style{Tone: theme.Muted}
	c.table = w.NewTable([]w.TableColumn{{Title: u.T("Provider")}, {Title: u.T("Proof"), Style: muted}, {Title: u.T("Evidence"), Width: 120}},
		func() int { return len(c.shown) }, func(i int) []w.Status {
			info := &c.shown[i]
			title := plain(info.Title)
			if info.Origin != provider.OriginBuiltIn {
				title = w.Status{Glyph: theme.GlyphPin, Text: info.Title, Tone: theme.Accent}
			}
			return []w.Status{title, plain(u.Phrase(info.Method)), u.grade(info.Evidence)}
		})
	c.table.OnSelect = func() {
		c.current = c.shown[c.table.Current()].Name
		c.detail.show(c.contract, c.current, u.catalog)
	}
	c.search.OnChanged = func(string) { c.narrow() }
	add := w.NewButton(w.Plain, theme.IconAdd, u.T("Add a provider…"), c.addDialog)
	c.view = u.split(pageEndpoints, 0.42, w.Column(0, w.Pad(12, 7, w.Row(6, w.Grow(c.search), add)), w.Grow(c.table.View)), w.Scroll(w.Pad(16, 12, c.detail.view)))
	c.list()
	return c
}

func (s *shell) grade(e provider.Evidence) w.Status {
	switch e {
	case provider.Vector:
		return good(s.T("vector"))
	case provider.Documented:
		return w.Status{Glyph: theme.GlyphOn, Text: s.T("documented"), Tone: theme.Muted}
	}
	return w.Status{Glyph: theme.GlyphUnknown, Text: s.T("reported"), Tone: theme.Warn}
}

func (c *catalogue) list() {
	c.all = nil
	for _, o := range c.providerOptions() {
		c.all = append(c.all, c.provider(o.Value).Info())
	}
	c.narrow()
}

func (c *catalogue) narrow() {
	text := strings.ToLower(c.search.Value())
	c.shown = slices.DeleteFunc(slices.Clone(c.all), func(info provider.Info) bool {
		return !strings.Contains(strings.ToLower(strings.Join(append([]string{info.Name, info.Title}, info.Aliases...), " ")), text)
	})
	c.table.Mark(-1)
	c.table.Select(slices.IndexFunc(c.shown, func(info provider.Info) bool { return info.Name == c.current }))
	c.table.ScrollTo(float64(c.table.Current() - 8))
}

func (c *catalogue) contract() []fyne.CanvasObject {
	p := c.provider(c.current)
	info := p.Info()
	var facts []w.Fact
	for _, fact := range info.Facts() {
		facts = append(facts, w.Fact{Name: c.Phrase(fact[0]), Value: c.Phrase(fact[1])})
	}
	facts = append(facts, w.Fact{Name: c.T("Sample events"), Value: strings.Join(p.Events(), ", ")})
	actions := w.Row(6, button(c.T("Edit the definition…"), func() { c.definitionDialog(p.Name(), p.Definition()) }), button(c.T("Addresses…"), func() { c.addressDialog(p) }))
	if info.TestKey {
		actions.Add(w.NewButton(w.Plain, theme.IconCopy, c.T("Local test key"), func() { fetch(c.shell, bind(c.session.TestKey, p.Name()), c.copy) }))
	}
	if info.Origin != provider.OriginBuiltIn {
		actions.Add(link(c.T("Remove…"), func() {
			c.ask(c.T("Remove your definition?"), c.F("Your definition of %s is deleted. A built-in one of that name applies again.", p.Name()), c.T("Remove"), func() {
				fetch(c.shell, c.reloading(void(c.session.RemoveProvider, p.Name())), c.adopt)
			})
		}))
	}
	return views(w.Row(10, w.Label(capture.Shorten(info.Title, 40), w.Style{Size: theme.Heading, Bold: true}), w.Badge(c.grade(info.Evidence)),
		w.Grow(w.Line(info.Name, w.Style{Mono: true, Tone: theme.Faint}))), actions, w.Facts(facts...))
}

// reloading reads the catalogue again after a change to it.
func (c *catalogue) reloading(change func(context.Context) error) func(context.Context) (*provider.Catalog, error) {
	return func(ctx context.Context) (*provider.Catalog, error) {
		if err := change(ctx); err != nil {
			return nil, err
		}
		return c.archive.Catalog()
	}
}

func (c *catalogue) adopt(catalog *provider.Catalog) {
	c.catalog = catalog
	c.list()
}

// save stores a definition, unless making it failed. It asks before replacing any but the one being edited.
func (c *catalogue) save(d *dialog, edited, definition string, err error) {
	var info provider.Info
	if err == nil {
		info, err = provider.Validate(definition)
	}
	if err != nil {
		d.fail(err)
		return
	}
	store := func() {
		attempt(d, c.reloading(void(c.session.SaveProvider, definition)), func(catalog *provider.Catalog) {
			d.close()
			c.current = info.Name
			c.search.SetText("")
			c.adopt(catalog)
		})
	}
	if old := c.provider(info.Name); old != nil && info.Name != edited {
		c.ask(c.T("Replace the provider?"), c.F("%s already names %s. Its requests will be checked by this definition instead.", info.Name, old.Title()), c.T("Replace"), store)
	} else {
		store()
	}
}

func (c *catalogue) definitionDialog(edited, definition string) {
	text := w.NewEditor(definition, "", 22)
	var d *dialog
	d = c.open(wide, c.T("Provider definition"), primary(c.T("Save"), func() { c.save(d, edited, text.Text(), nil) }), text,
		w.Help(c.T("With a built-in provider's name it overrides that one; with another name it adds a provider."))).focus(text)
}

func (c *catalogue) addressDialog(p *provider.Provider) {
	text := w.NewEditor(strings.Join(p.Info().Sources, "\n"), "", 10)
	var d *dialog
	d = c.open(narrow, c.F("Addresses of %s", p.Title()), primary(c.T("Save"), func() {
		definition, err := p.WithSources(lines(text.Text()))
		c.save(d, p.Name(), definition, err)
	}), w.Field(c.T("Addresses or ranges that it sends from, one on a line"), text)).focus(text)
}

func (c *catalogue) addDialog() {
	name, title, header, prefix := w.NewEntry("", "acme"), w.NewEntry("", "Acme"), w.NewEntry("", "X-Acme-Signature"), w.NewEntry("", "sha256=")
	algorithm, encoding := w.NewSelect(w.Plain, w.Options("sha256", "sha1", "sha512"), ""), w.NewSelect(w.Plain, w.Options("hex", "base64"), "")
	timestamp, signed := w.NewEntry("", "X-Acme-Timestamp"), w.NewEntry("", "{ts}.{body}")
	eventType, eventID := w.NewEntry("", "type"), w.NewEntry("", "header:X-Acme-Delivery")
	definition := func() (string, error) {
		return provider.SimpleHMAC{
			Name: name.Value(), Title: title.Value(), Header: header.Value(), Prefix: prefix.Value(), Algorithm: algorithm.Value(), Encoding: encoding.Value(),
			TimestampHeader: timestamp.Value(), Signed: signed.Value(), EventType: eventType.Value(), EventID: eventID.Value(),
		}.Definition()
	}
	var d *dialog
	d = c.open(medium+40, c.T("Add a provider"), primary(c.T("Save"), func() {
		text, err := definition()
		c.save(d, "", text, err)
	}), w.Help(c.T("For a provider that signs with an HMAC in a header. Only the name and that header are needed.")),
		w.Fields(w.Field(c.T("Name"), name), w.Field(c.T("Title"), title)),
		w.Fields(w.Field(c.T("Signature header"), header), w.Field(c.T("Text before the signature"), prefix)),
		w.Fields(w.Field(c.T("Algorithm"), algorithm.Button), w.Field(c.T("Encoding"), encoding.Button)),
		w.Fields(w.Field(c.T("Timestamp header, if any"), timestamp), w.Field(c.T("What is signed"), signed)),
		w.Fields(w.Field(c.T("Where the event type is"), eventType), w.Field(c.T("Where the event id is"), eventID))).focus(name)
	d.extras.Add(link(c.T("Edit the definition…"), func() {
		text, err := definition()
		if err != nil {
			d.fail(err)
			return
		}
		d.close()
		c.definitionDialog("", text)
	}))
}
