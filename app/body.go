package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// The ways to look at a body, in the order of their chips.
const (
	viewPretty = iota
	viewRaw
	viewHex
)

// maxFields is the most pairs of a form that its table lists.
const maxFields = 10000

// A content is a body opened for display.
type content struct {
	exact, plain []byte
	note         string // what was done to open it, or why that failed
	format       payload.Format
	fields       []payload.Field
	parts        []payload.Part
}

func (s *shell) openContent(headers capture.Headers, body []byte) *content {
	c := &content{exact: body, plain: body}
	plain, err := payload.Decode(headers, body)
	if codings := payload.Codings(headers); err == nil && len(codings) > 0 {
		c.plain, c.note = plain, s.F("%s, opened for display", strings.Join(codings, ", "))
	}
	c.format = payload.FormatOf(c.plain)
	switch {
	case err != nil:
	case payload.IsMultipart(headers):
		c.parts, err = payload.Multipart(headers, c.plain)
	case payload.IsForm(headers) && c.format == payload.Text:
		for field := range payload.Form(c.plain) {
			if len(c.fields) == maxFields {
				c.fields = nil
				break
			}
			c.fields = append(c.fields, field)
		}
	}
	if err != nil {
		c.note = s.sentence(err.Error())
	}
	return c
}

// bodyView shows one body: pretty, raw or in hex, with find and copy.
type bodyView struct {
	*shell
	view   fyne.CanvasObject
	modes  *w.Choice
	find   *w.Entry
	tally  *w.Text
	footer *w.Text
	code   *w.Code
	table  *w.Table // a form's fields or the parts
	empty  fyne.CanvasObject

	content *content
	columns int
	matches []payload.Range
	match   int

	opening, layout, finding, locating loader
}

func newBodyView(s *shell) *bodyView {
	v := &bodyView{
		shell: s, content: &content{}, code: w.NewCode(),
		modes:  w.NewChoice(w.Chip, s.T("Pretty"), s.T("Raw"), s.T("Hex")),
		find:   w.NewEntry("", s.T("Find in body")),
		tally:  w.Label("", w.Style{Tone: theme.Muted, Size: theme.Small}),
		footer: w.Line("", w.Style{Tone: theme.Muted, Size: theme.Small}),
		empty:  w.Pad(14, 10, w.Help(s.T("There is no body."))),
	}
	v.table = w.NewTable([]w.TableColumn{
		{Title: s.T("Name"), Width: 190, Style: w.Style{Mono: true, Tone: theme.CodeKey}},
		{Title: s.T("Value"), Style: w.Style{Mono: true}},
	}, func() int { return len(v.content.fields) + len(v.content.parts) }, v.cells)
	v.table.OnOpen, v.table.OnCopy, v.table.Menu = v.openEntry, v.copyValue, v.menu
	v.code.OnCopy, v.code.Menu, v.code.OnSelect = v.copyLines, v.menu, v.locate
	v.code.OnResized = func() {
		if v.code.Columns() != v.columns {
			v.layOut(v.code.Offset())
		}
	}
	v.modes.OnChosen = func(int) { v.layOut(0) }
	v.find.OnChanged = func(string) { v.search() }
	v.find.OnSubmitted = func(string) { v.step(1) }
	v.find.OnKey = func(key fyne.KeyName) bool {
		step, moves := map[fyne.KeyName]int{fyne.KeyUp: -1, fyne.KeyDown: 1}[key]
		if moves {
			v.step(step)
		}
		return moves
	}
	v.table.View.Hide()
	v.empty.Hide()
	v.view = w.Column(0,
		w.Pad(10, 4, w.Row(6, v.modes.Row, w.Grow(), v.tally, w.Sized(150, 0, v.find), w.NewMenuButton(w.Quiet, s.T("Copy"), v.menu))),
		w.Grow(v.code.List, v.table.View, v.empty),
		w.Rule(), w.Pad(14, 3, v.footer))
	return v
}

func (v *bodyView) show(headers capture.Headers, body []byte) {
	v.layout.stop()
	v.finding.stop()
	load(v.shell, &v.opening, func(context.Context) (*content, error) { return v.openContent(headers, body), nil },
		func(c *content, _ error) {
			v.content, v.matches = c, nil
			v.code.SetMatches(nil)
			v.table.Mark(-1)
			v.table.ScrollTo(0)
			v.layOut(0)
		})
}

// tabular reports whether the table shows in place of the text.
func (v *bodyView) tabular() bool {
	return v.modes.Index() == viewPretty && len(v.content.fields)+len(v.content.parts) > 0 && len(v.matches) == 0
}

func (v *bodyView) arrange() {
	w.Show(v.empty, len(v.content.exact) == 0)
	w.Show(v.table.View, v.tabular())
	w.Show(v.code.List, !v.tabular() && len(v.content.exact) > 0)
}

func (v *bodyView) layOut(offset int) {
	body, format := v.content.plain, v.content.format
	switch v.modes.Index() {
	case viewRaw:
		format = payload.Text
	case viewHex:
		body, format = v.content.exact, payload.Hex
	}
	v.columns = v.code.Columns()
	columns := v.columns
	load(v.shell, &v.layout, func(context.Context) (*payload.Document, error) {
		return payload.NewDocument(body, format, columns), nil
	}, func(d *payload.Document, _ error) {
		v.code.SetDocument(d, offset)
		v.locate()
		v.search()
	})
}

func (v *bodyView) search() {
	body, text := v.code.Document().Body(), v.find.Text
	v.arrange()
	load(v.shell, &v.finding, func(context.Context) ([]payload.Range, error) { return payload.Find(body, text), nil },
		func(matches []payload.Range, _ error) {
			v.matches, v.match = matches, 0
			v.code.SetMatches(matches)
			v.arrange()
			v.step(0)
		})
}

func (v *bodyView) step(by int) {
	switch n := len(v.matches); {
	case v.find.Text == "":
		v.tally.SetText("")
	case n == 0:
		v.tally.SetText(v.T("no match"))
	default:
		v.match = (v.match + by + n) % n
		tally := fmt.Sprintf("%d/%d", v.match+1, n)
		if n == payload.MaxMatches {
			tally += "+"
		}
		v.tally.SetText(tally)
		v.code.Reveal(v.matches[v.match].Start)
	}
}

// locate writes the body's size in the footer, and the selected value's path.
func (v *bodyView) locate() {
	about := joined(capture.ByteSize(int64(len(v.content.exact))), v.content.note)
	v.footer.SetText(about)
	v.locating.stop()
	if document, rows := v.code.Document(), v.code.Rows(); rows.End > 0 {
		load(v.shell, &v.locating, func(context.Context) (string, error) {
			member, _ := document.Member(rows.Start)
			return member.Path, nil
		}, func(path string, _ error) { v.footer.SetText(joined(about, path)) })
	}
}

// entry returns a row of the table: a field, or a part with its own headers.
func (v *bodyView) entry(row int) payload.Part {
	if len(v.content.parts) > 0 {
		return v.content.parts[row]
	}
	return payload.Part{Name: v.content.fields[row].Name, Body: []byte(v.content.fields[row].Value)}
}

func (v *bodyView) cells(row int) []w.Status {
	if len(v.content.fields) > 0 {
		return []w.Status{plain(v.content.fields[row].Name), plain(v.content.fields[row].Value)}
	}
	part := v.content.parts[row]
	value := plain(string(part.Body[:min(len(part.Body), 1000)]))
	if part.Filename != "" {
		value = w.Status{Text: joined(part.Filename, payload.MediaType(part.Headers), capture.ByteSize(int64(len(part.Body)))), Tone: theme.Muted}
	}
	return []w.Status{plain(part.Name), value}
}

func (v *bodyView) openEntry(row int) {
	part := v.entry(row)
	v.showBody(part.Name, part.Headers, part.Body)
}

// showBody opens a body in a dialog of its own.
func (s *shell) showBody(title string, headers capture.Headers, body []byte, above ...fyne.CanvasObject) {
	v := newBodyView(s)
	v.show(headers, body)
	s.open(wide, title, nil, append(above, w.Outlined(w.Sized(0, 380, v.view)))...)
}

func (v *bodyView) menu() *fyne.Menu {
	menu := fyne.NewMenu("")
	add := func(label string, enabled bool, action func()) {
		menu.Items = append(menu.Items, &fyne.MenuItem{Label: label, Disabled: !enabled, Action: action})
	}
	selected := v.code.Current() >= 0
	member := selected && v.code.Document().Format() == payload.JSON
	if v.tabular() {
		selected, member = false, v.table.Current() >= 0
		add(v.T("Open value"), member, func() { v.openEntry(v.table.Current()) })
	}
	add(v.T("Copy value"), member, v.copyValue)
	add(v.T("Copy path"), member, func() { v.copyMember(func(m payload.Member) string { return m.Path }) })
	add(v.T("Copy selected lines"), selected, v.copyLines)
	menu.Items = append(menu.Items, fyne.NewMenuItemSeparator())
	add(v.T("Copy exact bytes"), true, v.copyExact)
	add(v.T("Save exact bytes…"), true, v.save)
	return menu
}

func (v *bodyView) copyValue() { v.copyMember(payload.Member.Value) }

func (v *bodyView) copyMember(pick func(payload.Member) string) {
	if row := v.table.Current(); v.tabular() && row >= 0 {
		part := v.entry(row)
		v.copy(pick(payload.Member{Path: part.Name, Raw: part.Body}))
		return
	}
	document, row := v.code.Document(), v.code.Rows().Start
	fetch(v.shell, func(context.Context) (string, error) {
		member, _ := document.Member(row)
		return pick(member), nil
	}, v.copy)
}

func (v *bodyView) copyLines() {
	if document, rows := v.code.Document(), v.code.Rows(); rows.End > 0 {
		fetch(v.shell, func(context.Context) (string, error) { return document.Text(rows), nil }, v.copy)
	}
}

func (v *bodyView) copyExact() {
	body := v.content.exact
	if !v.fitsClipboard(len(body)) {
		return
	}
	fetch(v.shell, func(context.Context) (string, error) {
		text := string(body)
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return "", errors.New(v.T("A clipboard would damage these bytes. Save them to a file instead."))
		}
		return text, nil
	}, v.copy)
}

func (v *bodyView) save() {
	body := v.content.exact
	v.saveAs(v.T("Save the body"), "body.bin", v.T("The bytes exactly as they arrived."),
		func(_ context.Context, path string) error { return datadir.WriteFile(path, body) })
}
