package widgets

import (
	"math"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

// A Chart shows values over time as bars, and the one under the pointer as text.
type Chart struct {
	widget.BaseWidget
	title   string
	tone    theme.Tone
	format  func(float64) string
	summary string
	values  []float64
	labels  []string
	plot    Box
	hover   int
}

// NewChart returns an empty chart that writes its values with format.
func NewChart(title string, tone theme.Tone, format func(float64) string) *Chart {
	c := &Chart{title: title, tone: tone, format: format, hover: -1}
	c.ExtendBaseWidget(c)
	return c
}

// Set shows values, each with the label of its time, and a summary of them all.
func (c *Chart) Set(values []float64, labels []string, summary string) {
	c.values, c.labels, c.summary = values, labels, summary
	c.Refresh()
}

// ceiling returns the least of 2, 4, 10, 20, 40, 100 and so on that is not
// below v, so that half of it is a round number too.
func ceiling(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(v, 2))))
	for _, n := range []float64{1, 2, 4} {
		if n*unit >= max(v, 2) {
			return n * unit
		}
	}
	return 10 * unit
}

func (c *Chart) paint(p *Painter, b Box) {
	p.Shape(b, theme.Color(theme.Surface), theme.Line, 6)
	b = b.Inset(14, 10)
	head, summary := b.Top(20), c.summary
	head.Left(p.Text(head, c.title, Style{Bold: true}) + 8)
	if c.hover >= 0 && c.hover < len(c.values) {
		summary = c.labels[c.hover] + "   " + c.format(c.values[c.hover])
	}
	p.Text(head, summary, Style{Tone: theme.Muted, Align: fyne.TextAlignTrailing})
	if len(c.values) == 0 {
		return
	}
	var top float64
	for _, v := range c.values {
		top = max(top, v)
	}
	top = ceiling(top)
	axis := Style{Tone: theme.Faint, Size: theme.Small, Align: fyne.TextAlignTrailing}
	b.Top(12)
	scale := b.Left(max(axis.Width(c.format(top)), axis.Width(c.format(top/2))) + 8)
	times := b.Bottom(20)
	times.Top(4)
	for _, share := range []float32{0, 0.5, 1} {
		y := b.Y + b.H*(1-share)
		p.Fill(Box{b.X, y, b.W, 1}, theme.Line)
		p.Text(Box{scale.X, y - 8, scale.W - 6, 16}, c.format(top*float64(share)), axis)
	}
	for i, align := range []fyne.TextAlign{fyne.TextAlignLeading, fyne.TextAlignCenter, fyne.TextAlignTrailing} {
		axis.Align = align
		p.Text(times, c.labels[i*(len(c.labels)-1)/2], axis)
	}
	c.plot = b
	step := b.W / float32(len(c.values))
	for i, v := range c.values {
		bar := Box{b.X + float32(i)*step, b.Y, max(1, step-2), b.H}
		if i == c.hover {
			p.Fill(bar, theme.Hover)
		}
		if v > 0 {
			p.Fill(bar.Bottom(max(2, b.H*float32(v/top))), c.tone)
		}
	}
}

// MouseIn implements desktop.Hoverable.
func (c *Chart) MouseIn(e *desktop.MouseEvent) { c.MouseMoved(e) }

// MouseMoved implements desktop.Hoverable.
func (c *Chart) MouseMoved(e *desktop.MouseEvent) {
	if c.plot.W > 0 {
		change(c, &c.hover, int(math.Floor(float64((e.Position.X-c.plot.X)/c.plot.W)*float64(len(c.values)))))
	}
}

// MouseOut implements desktop.Hoverable.
func (c *Chart) MouseOut() { change(c, &c.hover, -1) }

// CreateRenderer implements fyne.Widget.
func (c *Chart) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(c, func() fyne.Size { return fyne.NewSize(200, 130) }, c.paint)
}

// Figure returns a card with one large value under its name. It asks for the
// value each time it is refreshed.
func Figure(name string, value func() Status) *Drawing {
	return NewDrawing(120, 68, func(p *Painter, b Box) {
		p.Shape(b, theme.Color(theme.Surface), theme.Line, 6)
		b = b.Inset(14, 9)
		p.Text(b.Top(18), name, Style{Tone: theme.Muted})
		p.Status(b, value(), Style{Size: theme.Figure})
	})
}

// Meter returns a thin bar that is filled to a share between 0 and 1.
func Meter(width float32, share func() float32) *Drawing {
	return NewDrawing(width, 4, func(p *Painter, b Box) {
		b = b.Centre(b.W, 4)
		p.Shape(b, theme.Color(theme.Line), "", 2)
		p.Shape(b.Left(max(4, b.W*share())), theme.Color(theme.Accent), "", 2)
	})
}
