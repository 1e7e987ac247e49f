package widgets

import (
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/lang"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
	"github.com/hookdrill/hookdrill/internal/capture"
)

// maxText is the most characters that a Text shows.
const maxText = 2000

type overflow int

const (
	widen overflow = iota
	shorten
	wrap
)

// A Text shows a string, which may be untrusted.
type Text struct {
	widget.BaseWidget
	style    Style
	overflow overflow
	text     string
	lines    []string
	wrapped  float32 // the width that lines were made for
}

func newText(text string, style Style, o overflow) *Text {
	t := &Text{style: style, overflow: o}
	t.ExtendBaseWidget(t)
	t.set(text)
	return t
}

// Label returns text on one line that asks for its full width.
func Label(text string, style Style) *Text { return newText(text, style, widen) }

// Line returns text on one line that is shortened to the width it is given.
func Line(text string, style Style) *Text { return newText(text, style, shorten) }

// Paragraph returns text that wraps at the width it is given.
func Paragraph(text string, style Style) *Text { return newText(text, style, wrap) }

// Help returns a paragraph of quiet explanation.
func Help(text string) *Text { return Paragraph(text, Style{Tone: theme.Muted}) }

// Heading returns the title of a page or card.
func Heading(text string) *Text { return Line(text, Style{Size: theme.Heading, Bold: true}) }

func (t *Text) set(text string) bool {
	text = strings.ReplaceAll(capture.PrintableLines(capture.Shorten(text, maxText)), "\t", "    ")
	if text == t.text {
		return false
	}
	t.text, t.lines = text, nil
	return true
}

// SetText changes the text.
func (t *Text) SetText(text string) {
	if t.set(text) {
		t.Refresh()
	}
}

// TappedSecondary implements fyne.SecondaryTappable. Text cannot be selected, so it offers a copy.
func (t *Text) TappedSecondary(e *fyne.PointEvent) {
	showMenu(t, fyne.NewMenu("", fyne.NewMenuItem(lang.L("Copy"), func() { fyne.CurrentApp().Clipboard().SetContent(t.text) })), e.Position)
}

func (t *Text) layOut() []string {
	width := t.Size().Width
	if t.overflow != wrap || width < 40 {
		return []string{t.text}
	}
	if t.lines == nil || t.wrapped != width {
		t.lines, t.wrapped = t.style.wrap(t.text, width), width
	}
	return t.lines
}

// CreateRenderer implements fyne.Widget.
func (t *Text) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(t, func() fyne.Size {
		size := fyne.NewSize(40, float32(len(t.layOut()))*t.style.lineHeight())
		if t.overflow == widen {
			size.Width = t.style.Width(t.text)
		}
		return size
	}, func(p *Painter, b Box) {
		for _, line := range t.layOut() {
			p.Text(b.Top(t.style.lineHeight()), line, t.style)
		}
	})
}

// Badge returns a status on a tinted pill.
func Badge(s Status) fyne.CanvasObject {
	return NewDrawing(s.width(Style{Size: theme.Small})+14, 18, func(p *Painter, b Box) { p.Badge(b, s) })
}

// Notice returns a tinted strip with a status as its headline, optional
// details below it and actions at its right.
func Notice(s Status, details string, actions ...fyne.CanvasObject) *fyne.Container {
	back := NewDrawing(0, 0, func(p *Painter, b Box) { p.Shape(b, theme.Tint(s.Tone), "", 6) })
	return container.NewStack(back, Pad(10, 6, Row(8, append([]fyne.CanvasObject{Grow(Finding(s, details))}, actions...)...)))
}

// Finding returns a status that wraps, with optional details below it.
func Finding(s Status, details string) *fyne.Container {
	glyph := NewDrawing(glyphWidth+2, 18, func(p *Painter, b Box) {
		p.Status(b.Top(18), Status{Glyph: s.Glyph, Tone: s.Tone}, Style{})
	})
	words := Column(1, Paragraph(s.Text, Style{Tone: s.Tone, Bold: details != ""}))
	if details != "" {
		words.Add(Paragraph(details, Style{}))
	}
	return Columns(0, glyph, Grow(words))
}

// A Fact is a named value.
type Fact struct {
	Name, Value string
	Mono        bool
}

// Facts returns a table of names and wrapped values, leaving out empty ones.
func Facts(facts ...Fact) *fyne.Container {
	name := Style{Tone: theme.Muted}
	var width float32
	for _, f := range facts {
		width = max(width, name.Width(f.Name))
	}
	table := Column(4)
	for _, f := range facts {
		if f.Value != "" {
			table.Add(Columns(14, Sized(width, 0, Label(f.Name, name)), Grow(Paragraph(f.Value, Style{Mono: f.Mono}))))
		}
	}
	return table
}

// Empty returns what stands in for missing content: what is missing, what to
// do about it, and buttons that do it.
func Empty(icon theme.Icon, title, advice string, actions ...fyne.CanvasObject) *fyne.Container {
	return Pad(24, 12, Column(8,
		Grow(),
		NewDrawing(0, 44, func(p *Painter, b Box) { p.Icon(b, icon, theme.Faint, 36) }),
		Paragraph(title, Style{Size: theme.Heading, Bold: true, Align: fyne.TextAlignCenter}),
		Centred(460, Paragraph(advice, Style{Tone: theme.Muted, Align: fyne.TextAlignCenter})),
		Pad(0, 6, container.NewCenter(Row(8, actions...))),
		Grow(),
	))
}
