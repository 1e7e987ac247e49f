package widgets

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	fynetheme "fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

// A Sheet is a modal dialog, to be added to a canvas's overlays. It is as tall
// as its body, which scrolls if the window is too small.
type Sheet struct {
	widget.BaseWidget
	width       float32
	body        fyne.CanvasObject
	scroll      *container.Scroll
	card, shade fyne.CanvasObject
}

// NewSheet returns a dialog of a width with a title, a body and a footer.
func NewSheet(width float32, title string, body, footer fyne.CanvasObject) *Sheet {
	s := &Sheet{width: width, body: Pad(20, 4, body)}
	s.scroll = Scroll(s.body)
	back := NewDrawing(0, 0, func(p *Painter, b Box) {
		p.Shape(b, theme.Color(fynetheme.ColorNameOverlayBackground), theme.Border, 8)
	})
	s.card = container.NewStack(back, Column(0, Pad(20, 13, Heading(title)), Grow(s.scroll), Pad(20, 14, footer)))
	s.shade = NewDrawing(0, 0, func(p *Painter, b Box) { p.Fill(b, fynetheme.ColorNameShadow) })
	s.ExtendBaseWidget(s)
	return s
}

// CreateRenderer implements fyne.Widget.
func (s *Sheet) CreateRenderer() fyne.WidgetRenderer { return sheetRenderer{s} }

type sheetRenderer struct{ s *Sheet }

func (r sheetRenderer) Layout(size fyne.Size) {
	s := r.s
	s.shade.Resize(size)
	width := max(s.card.MinSize().Width, min(s.width, size.Width-40))
	s.card.Resize(fyne.NewSize(width, s.card.Size().Height))
	height := min(s.card.MinSize().Height-s.scroll.MinSize().Height+max(s.body.MinSize().Height, s.scroll.MinSize().Height), size.Height-40)
	s.card.Resize(fyne.NewSize(width, height))
	s.card.Move(fyne.NewPos(round((size.Width-width)/2), round((size.Height-height)*0.4)))
}

// MinSize keeps the sheet fitted to its body, whose changes the scroller hides from Fyne.
func (r sheetRenderer) MinSize() fyne.Size {
	if size := r.s.Size(); size.Width > 0 {
		r.Layout(size)
	}
	return fyne.NewSize(1, 1)
}

func (r sheetRenderer) Refresh() {
	r.s.shade.Refresh()
	r.s.card.Refresh()
}

func (r sheetRenderer) Objects() []fyne.CanvasObject { return []fyne.CanvasObject{r.s.shade, r.s.card} }
func (r sheetRenderer) Destroy()                     {}

// Toast returns a passing message with optional buttons, raised above the page.
func Toast(s Status, details string, actions ...fyne.CanvasObject) *fyne.Container {
	back := NewDrawing(0, 0, func(p *Painter, b Box) { p.Shape(b, theme.Color(theme.Control), s.Tone, 6) })
	return container.NewStack(back, Pad(12, 8, Row(8, append([]fyne.CanvasObject{Grow(Finding(s, details))}, actions...)...)))
}
