// Package widgets holds the window's building blocks. A widget takes data in,
// draws it, and reports what the user wants through callbacks. All of them
// belong to the UI thread.
package widgets

import (
	"image/color"
	"math"
	"strings"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"

	"github.com/hookdrill/hookdrill/app/theme"
	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Box is a rectangle within a widget.
type Box struct{ X, Y, W, H float32 }

// Left cuts a strip off the left of the box and returns it.
func (b *Box) Left(w float32) Box {
	w = max(0, min(w, b.W))
	b.X, b.W = b.X+w, b.W-w
	return Box{b.X - w, b.Y, w, b.H}
}

// Right cuts a strip off the right of the box and returns it.
func (b *Box) Right(w float32) Box {
	w = max(0, min(w, b.W))
	b.W -= w
	return Box{b.X + b.W, b.Y, w, b.H}
}

// Top cuts a strip off the top of the box and returns it.
func (b *Box) Top(h float32) Box {
	b.Y, b.H = b.Y+h, b.H-h
	return Box{b.X, b.Y - h, b.W, h}
}

// Bottom cuts a strip off the bottom of the box and returns it.
func (b *Box) Bottom(h float32) Box {
	b.H -= h
	return Box{b.X, b.Y + b.H, b.W, h}
}

// Inset returns the box with a margin taken off each side.
func (b Box) Inset(x, y float32) Box { return Box{b.X + x, b.Y + y, b.W - 2*x, b.H - 2*y} }

// Centre returns a box of the given size in the middle of this one.
func (b Box) Centre(w, h float32) Box { return b.Inset((b.W-w)/2, (b.H-h)/2) }

// A Style says how text is drawn. The zero Style is ordinary text.
type Style struct {
	Tone       theme.Tone
	Size       float32
	Bold, Mono bool
	Align      fyne.TextAlign
}

func (s Style) size() float32 {
	switch {
	case s.Size != 0:
		return s.Size
	case s.Mono:
		return theme.Code
	}
	return theme.Normal
}

func (s Style) font() fyne.TextStyle { return fyne.TextStyle{Bold: s.Bold, Monospace: s.Mono} }

// Width measures text in this style.
func (s Style) Width(text string) float32 { return fyne.MeasureText(text, s.size(), s.font()).Width }

func (s Style) lineHeight() float32 { return round(s.size() * 1.48) }

// fit makes text safe to draw and cuts it, with an ellipsis, to a width.
func (s Style) fit(text string, width float32) (string, float32) {
	text = capture.Shorten(text, int(width/3)+1)
	text = capture.Printable(text)
	for {
		w, n := s.Width(text), utf8.RuneCountInString(text)
		if w <= width+0.5 {
			return text, w
		}
		if n <= 2 {
			return "", 0
		}
		text = capture.Shorten(text, max(2, min(n-1, int(float32(n)*width/w))))
	}
}

// wrap breaks text into lines of at most a width.
func (s Style) wrap(text string, width float32) []string {
	var lines []string
	space := s.Width("n n") - s.Width("nn")
	for paragraph := range strings.SplitSeq(text, "\n") {
		start, at, used := 0, 0, float32(0)
		for word := range strings.SplitSeq(paragraph, " ") {
			w := s.Width(word)
			if used > 0 && used+w > width {
				lines = append(lines, paragraph[start:at-1])
				start, used = at, 0
			}
			for w > width && utf8.RuneCountInString(word) > 2 {
				head, _ := s.fit(word, width)
				if head = strings.TrimSuffix(head, "…"); head == "" || head == word {
					break
				}
				lines = append(lines, head)
				word, at = word[len(head):], at+len(head)
				start, w = at, s.Width(word)
			}
			at, used = at+len(word)+1, used+w+space
		}
		lines = append(lines, paragraph[start:])
	}
	return lines
}

func round(v float32) float32 { return float32(math.Round(float64(v))) }

// A Painter draws a widget afresh on each refresh, reusing the canvas objects
// of the one before. Later calls draw over earlier ones.
type Painter struct {
	objects []fyne.CanvasObject
	rects   pool[canvas.Rectangle]
	texts   pool[canvas.Text]
	icons   pool[canvas.Image]
}

type pool[T any] struct {
	items []*T
	used  int
}

func (p *pool[T]) take() *T {
	if p.used++; p.used > len(p.items) {
		p.items = append(p.items, new(T))
	}
	return p.items[p.used-1]
}

func (p *Painter) place(o fyne.CanvasObject, b Box) {
	o.Move(fyne.NewPos(round(b.X), round(b.Y)))
	o.Resize(fyne.NewSize(round(b.X+b.W)-round(b.X), round(b.Y+b.H)-round(b.Y)))
	p.objects = append(p.objects, o)
}

// Fill paints a box in a tone.
func (p *Painter) Fill(b Box, tone theme.Tone) { p.Shape(b, theme.Color(tone), "", 0) }

// Shape paints a box with rounded corners and, unless edge is "", a hairline.
func (p *Painter) Shape(b Box, fill color.Color, edge theme.Tone, radius float32) {
	r := p.rects.take()
	r.FillColor, r.CornerRadius, r.StrokeColor, r.StrokeWidth = fill, radius, nil, 0
	if edge != "" {
		r.StrokeColor, r.StrokeWidth = theme.Color(edge), 1
	}
	p.place(r, b)
}

// Text draws one line in the middle of a box's height, shortened to fit, and
// returns its width. The text may be untrusted.
func (p *Painter) Text(b Box, text string, s Style) float32 {
	if text == "" {
		return 0
	}
	text, width := s.fit(text, b.W)
	switch s.Align {
	case fyne.TextAlignCenter:
		b.X += (b.W - width) / 2
	case fyne.TextAlignTrailing:
		b.X += b.W - width
	}
	b.W = width
	p.run(b, text, s)
	return width
}

// run draws text that is known to be safe and to fit.
func (p *Painter) run(b Box, text string, s Style) {
	t := p.texts.take()
	t.Text, t.Color, t.TextSize, t.TextStyle = text, theme.Color(s.Tone), s.size(), s.font()
	p.place(t, b.Centre(b.W, fyne.MeasureText("M", t.TextSize, t.TextStyle).Height))
}

// Icon draws an icon of a size in the middle of a box.
func (p *Painter) Icon(b Box, icon theme.Icon, tone theme.Tone, size float32) {
	img, resource := p.icons.take(), icon.Resource(tone)
	p.place(img, b.Centre(size, size))
	if img.Resource == nil || img.Resource.Name() != resource.Name() {
		img.Resource = resource
		img.Refresh()
	}
}

// A Status is a state told three ways: by glyph, word and tone.
type Status struct {
	Glyph, Text string
	Tone        theme.Tone
}

const glyphWidth = 14

func (s Status) width(style Style) float32 {
	if s.Glyph == "" {
		return style.Width(s.Text)
	}
	return glyphWidth + style.Width(s.Text)
}

// Status draws a status from the left of a box and returns its width.
func (p *Painter) Status(b Box, s Status, style Style) float32 {
	var used float32
	if s.Glyph != "" && b.W >= glyphWidth {
		used = glyphWidth
		p.run(b.Left(glyphWidth), s.Glyph, Style{Tone: s.Tone, Mono: true, Size: 13})
	}
	if style.Tone == "" {
		style.Tone = s.Tone
	}
	return used + p.Text(b, s.Text, style)
}

// Badge draws a status on a tinted pill from the left of a box and returns its width.
func (p *Painter) Badge(b Box, s Status) float32 {
	style := Style{Size: theme.Small}
	pill := b.Left(s.width(style) + 14)
	p.Shape(pill.Centre(pill.W, 18), theme.Tint(s.Tone), "", 9)
	p.Status(pill.Inset(7, 0), s, style)
	return pill.W
}

// renderer is the fyne.WidgetRenderer of every painted widget.
type renderer struct {
	Painter
	widget  fyne.Widget
	minSize func() fyne.Size
	paint   func(*Painter, Box)
}

func newRenderer(w fyne.Widget, minSize func() fyne.Size, paint func(*Painter, Box)) *renderer {
	r := &renderer{widget: w, minSize: minSize, paint: paint}
	r.Layout(w.Size())
	return r
}

func (r *renderer) Layout(size fyne.Size) {
	r.objects, r.rects.used, r.texts.used, r.icons.used = r.objects[:0], 0, 0, 0
	if size.Width > 0 && size.Height > 0 {
		r.paint(&r.Painter, Box{W: size.Width, H: size.Height})
	}
}

func (r *renderer) Refresh() {
	r.Layout(r.widget.Size())
	canvas.Refresh(r.widget)
}

func (r *renderer) MinSize() fyne.Size           { return r.minSize() }
func (r *renderer) Objects() []fyne.CanvasObject { return r.objects }
func (r *renderer) Destroy()                     {}
