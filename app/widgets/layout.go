package widgets

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

// Row sets objects side by side at their own widths, centred vertically.
func Row(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(&flex{gap: gap, across: true, centre: true}, objects...)
}

// Columns sets objects side by side, each at the full height.
func Columns(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(&flex{gap: gap, across: true}, objects...)
}

// Column stacks objects from the top, each at the full width.
func Column(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(&flex{gap: gap}, objects...)
}

// Grow marks objects, laid one over another, as taking an equal share of the
// room that a Row or Column has left. With no objects it is a spring.
func Grow(objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(growing{layout.NewStackLayout()}, objects...)
}

type growing struct{ stack }

type stack = fyne.Layout

func grows(o fyne.CanvasObject) bool {
	c, ok := o.(*fyne.Container)
	if ok {
		_, ok = c.Layout.(growing)
	}
	return ok
}

// flex lays objects out along one axis. Widths are settled before heights are
// asked for, so wrapped text gets the height that it needs.
type flex struct {
	gap            float32
	across, centre bool
	size           fyne.Size
	wanted         []fyne.Size // by each object at the last layout
}

func wanted(objects []fyne.CanvasObject) []fyne.Size {
	sizes := make([]fyne.Size, len(objects))
	for i, o := range objects {
		if sizes[i].Width = -1; o.Visible() {
			sizes[i] = o.MinSize()
		}
	}
	return sizes
}

func (f *flex) along(s fyne.Size) float32 {
	if f.across {
		return s.Width
	}
	return s.Height
}

// MinSize also lays out again when an object has appeared, gone or changed its
// size: Fyne asks for it before every frame, but does not always follow up.
func (f *flex) MinSize(objects []fyne.CanvasObject) fyne.Size {
	if !slices.Equal(wanted(objects), f.wanted) {
		f.Layout(objects, f.size)
	}
	var most fyne.Size
	length := -f.gap
	for _, s := range f.wanted {
		if s.Width >= 0 {
			most, length = most.Max(s), length+f.along(s)+f.gap
		}
	}
	if f.across {
		return fyne.NewSize(max(0, length), most.Height)
	}
	return fyne.NewSize(most.Width, max(0, length))
}

func (f *flex) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if f.size = size; !f.across && size.Width > 0 {
		for _, o := range objects {
			if o.Visible() && !grows(o) {
				o.Resize(fyne.NewSize(size.Width, o.Size().Height))
			}
		}
	}
	if f.wanted = wanted(objects); size.Width <= 0 {
		return
	}
	spare, springs := f.along(size)+f.gap, float32(0)
	for i, o := range objects {
		switch {
		case !o.Visible():
		case grows(o):
			spare, springs = spare-f.gap, springs+1
		default:
			spare -= f.along(f.wanted[i]) + f.gap
		}
	}
	var at float32
	for i, o := range objects {
		if !o.Visible() {
			continue
		}
		length := f.along(f.wanted[i])
		if grows(o) {
			length = max(length, spare/springs)
			spare, springs = spare-length, springs-1
		}
		switch {
		case !f.across:
			o.Resize(fyne.NewSize(size.Width, length))
			o.Move(fyne.NewPos(0, round(at)))
		case f.centre:
			o.Resize(fyne.NewSize(length, f.wanted[i].Height))
			f.wanted[i] = o.MinSize()
			o.Resize(fyne.NewSize(length, f.wanted[i].Height))
			o.Move(fyne.NewPos(round(at), round((size.Height-f.wanted[i].Height)/2)))
		default:
			o.Resize(fyne.NewSize(length, size.Height))
			o.Move(fyne.NewPos(round(at), 0))
		}
		at += length + f.gap
	}
}

// Pad puts a margin around an object.
func Pad(x, y float32, o fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(y, y, x, x), o)
}

// Sized gives an object a least width and height.
func Sized(width, height float32, o fyne.CanvasObject) *fyne.Container {
	return container.NewStack(NewDrawing(width, height, func(*Painter, Box) {}), o)
}

// Scroll lets an object be taller than its place.
func Scroll(o fyne.CanvasObject) *container.Scroll { return container.NewVScroll(o) }

// Show makes an object visible or hidden, and its neighbours close up.
func Show(o fyne.CanvasObject, visible bool) {
	if o.Visible() == visible {
		return
	}
	if visible {
		o.Show()
	} else {
		o.Hide()
	}
	redraw(o)
}

// Replace gives a container new contents.
func Replace(c *fyne.Container, objects ...fyne.CanvasObject) {
	if slices.Equal(c.Objects, objects) {
		return
	}
	c.Objects = objects
	c.Layout.Layout(objects, c.Size())
	redraw(c)
}

// redraw asks for a frame even if the object has never been on the screen.
func redraw(o fyne.CanvasObject) {
	for _, w := range fyne.CurrentApp().Driver().AllWindows() {
		w.Canvas().Refresh(o)
	}
}

// A Drawing is a widget that only paints.
type Drawing struct {
	widget.BaseWidget
	least fyne.Size
	paint func(*Painter, Box)
}

// NewDrawing returns a drawing with a least width and height.
func NewDrawing(width, height float32, paint func(*Painter, Box)) *Drawing {
	d := &Drawing{least: fyne.NewSize(width, height), paint: paint}
	d.ExtendBaseWidget(d)
	return d
}

// CreateRenderer implements fyne.Widget.
func (d *Drawing) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(d, func() fyne.Size { return d.least }, d.paint)
}

// Rule returns a hairline, for either direction.
func Rule() fyne.CanvasObject {
	return NewDrawing(1, 1, func(p *Painter, b Box) { p.Fill(b, theme.Line) })
}

// Bar sets an object on the shade of a tool bar.
func Bar(x, y float32, o fyne.CanvasObject) *fyne.Container {
	return container.NewStack(NewDrawing(0, 0, func(p *Painter, b Box) { p.Fill(b, theme.Bar) }), Pad(x, y, o))
}

// Card sets objects in a column inside a rounded outline.
func Card(objects ...fyne.CanvasObject) *fyne.Container {
	return Outlined(Pad(14, 12, Column(8, objects...)))
}

// Outlined draws a rounded hairline around an object.
func Outlined(o fyne.CanvasObject) *fyne.Container {
	outline := NewDrawing(0, 0, func(p *Painter, b Box) { p.Shape(b, theme.Color(theme.Surface), theme.Line, 6) })
	return container.NewStack(outline, Pad(1, 1, o))
}

// Split sets two objects side by side with a hairline between them that can be
// dragged. The first takes the given share of the width.
func Split(first, second fyne.CanvasObject, share float32, onMoved func(share float32)) *fyne.Container {
	d := &divider{share: share, onMoved: onMoved}
	d.paint = func(p *Painter, b Box) { p.Fill(b.Centre(1, b.H), theme.Line) }
	d.ExtendBaseWidget(d)
	d.split = container.New(splitLayout{d}, first, second, d)
	return d.split
}

type splitLayout struct{ *divider }

func (splitLayout) MinSize(objects []fyne.CanvasObject) fyne.Size {
	a, b := objects[0].MinSize(), objects[1].MinSize()
	return fyne.NewSize(a.Width+b.Width+1, max(a.Height, b.Height))
}

func (l splitLayout) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	x := round(max(objects[0].MinSize().Width, min(l.share*size.Width, size.Width-1-objects[1].MinSize().Width)))
	objects[0].Resize(fyne.NewSize(x, size.Height))
	objects[1].Move(fyne.NewPos(x+1, 0))
	objects[1].Resize(fyne.NewSize(size.Width-x-1, size.Height))
	l.Move(fyne.NewPos(x-3, 0))
	l.Resize(fyne.NewSize(7, size.Height))
}

type divider struct {
	Drawing
	split   *fyne.Container
	share   float32
	onMoved func(float32)
}

func (d *divider) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(d, func() fyne.Size { return d.least }, d.paint)
}

func (d *divider) Cursor() desktop.Cursor { return desktop.HResizeCursor }

func (d *divider) Dragged(e *fyne.DragEvent) {
	d.share = (d.Position().X + e.Position.X) / d.split.Size().Width
	d.split.Layout.Layout(d.split.Objects, d.split.Size())
}

func (d *divider) DragEnd() { d.onMoved(d.share) }

// Centred keeps an object in the middle, no wider than a limit.
func Centred(limit float32, o fyne.CanvasObject) *fyne.Container {
	return container.New(limited{limit, 0.5}, o)
}

// Trailing keeps an object at the right, no wider than a limit.
func Trailing(limit float32, o fyne.CanvasObject) *fyne.Container {
	return container.New(limited{limit, 1}, o)
}

// limited puts a share of the spare width before its object.
type limited struct{ width, before float32 }

func (limited) MinSize(objects []fyne.CanvasObject) fyne.Size { return objects[0].MinSize() }

func (l limited) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	width := min(size.Width, l.width)
	objects[0].Resize(fyne.NewSize(width, size.Height))
	objects[0].Move(fyne.NewPos(round((size.Width-width)*l.before), 0))
}
