package widgets

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

// A Look is how a Button is drawn.
type Look int

// The looks.
const (
	Plain   Look = iota
	Primary      // the main action of its place
	Danger       // destroys something
	Quiet        // only text, until the pointer is over it
	Action       // Quiet, in the accent colour
	Chip         // a filter that is on or off
	Tab          // one of several views
	Toggle       // a switch with a label
)

// A Button runs an action when it is tapped, or on Space or Enter.
type Button struct {
	widget.BaseWidget
	OnTap func()

	look                           Look
	icon                           theme.Icon
	label                          Status
	count                          string
	menu                           bool
	on, disabled, hovered, focused bool
}

// NewButton returns a button. The icon may be "".
func NewButton(look Look, icon theme.Icon, text string, onTap func()) *Button {
	b := &Button{OnTap: onTap, look: look, icon: icon, label: Status{Text: text}}
	b.ExtendBaseWidget(b)
	return b
}

// NewSwitch returns a switch that flips itself and reports its new state.
func NewSwitch(text string, on bool, onChanged func(on bool)) *Button {
	b := NewButton(Toggle, "", text, nil)
	b.on, b.OnTap = on, func() {
		if b.SetOn(!b.on); onChanged != nil {
			onChanged(b.on)
		}
	}
	return b
}

// NewMenuButton returns a button that opens a menu below itself.
func NewMenuButton(look Look, text string, menu func() *fyne.Menu) *Button {
	b := NewButton(look, "", text, nil)
	b.menu, b.OnTap = true, func() { showMenu(b, menu(), fyne.NewPos(0, b.Size().Height+2)) }
	return b
}

// NewPickButton returns a button that looks like a drop-down and runs an action.
func NewPickButton(onTap func()) *Button {
	b := NewButton(Plain, "", "", onTap)
	b.menu = true
	return b
}

// canvasOf falls back on the only window's canvas, since Fyne knows an object's
// only once it has been painted, and a quick key can come before that.
func canvasOf(o fyne.CanvasObject) fyne.Canvas {
	driver := fyne.CurrentApp().Driver()
	if c := driver.CanvasForObject(o); c != nil {
		return c
	}
	return driver.AllWindows()[0].Canvas()
}

func showMenu(o fyne.CanvasObject, menu *fyne.Menu, at fyne.Position) {
	if menu != nil && len(menu.Items) > 0 {
		widget.ShowPopUpMenuAtRelativePosition(menu, canvasOf(o), at, o)
	}
}

// change sets a field and redraws its widget if that made a difference.
func change[T comparable](w fyne.Widget, field *T, value T) {
	if *field != value {
		*field = value
		w.Refresh()
	}
}

// On reports whether a switch, chip or tab is on.
func (b *Button) On() bool { return b.on }

// SetOn turns a switch, chip or tab on or off without running its action.
func (b *Button) SetOn(on bool) { change(b, &b.on, on) }

// SetEnabled allows or forbids the action.
func (b *Button) SetEnabled(enabled bool) { change(b, &b.disabled, !enabled) }

// SetText changes the label.
func (b *Button) SetText(text string) { change(b, &b.label.Text, text) }

// SetStatus gives the label a glyph and a tone.
func (b *Button) SetStatus(s Status) { change(b, &b.label, s) }

// SetCount shows a small number after the label; "" shows none.
func (b *Button) SetCount(count string) { change(b, &b.count, count) }

// Disabled implements fyne.Disableable, so that Tab skips the button.
func (b *Button) Disabled() bool { return b.disabled }

// Enable implements fyne.Disableable.
func (b *Button) Enable() { b.SetEnabled(true) }

// Disable implements fyne.Disableable.
func (b *Button) Disable() { b.SetEnabled(false) }

// Tapped implements fyne.Tappable.
func (b *Button) Tapped(*fyne.PointEvent) {
	if !b.disabled && b.OnTap != nil {
		b.OnTap()
	}
}

// MouseIn implements desktop.Hoverable.
func (b *Button) MouseIn(*desktop.MouseEvent) { change(b, &b.hovered, true) }

// MouseMoved implements desktop.Hoverable.
func (b *Button) MouseMoved(*desktop.MouseEvent) {}

// MouseOut implements desktop.Hoverable.
func (b *Button) MouseOut() { change(b, &b.hovered, false) }

// FocusGained implements fyne.Focusable.
func (b *Button) FocusGained() { change(b, &b.focused, true) }

// FocusLost implements fyne.Focusable.
func (b *Button) FocusLost() { change(b, &b.focused, false) }

// TypedRune implements fyne.Focusable.
func (b *Button) TypedRune(rune) {}

// TypedKey implements fyne.Focusable.
func (b *Button) TypedKey(e *fyne.KeyEvent) {
	if e.Name == fyne.KeySpace || isEnter(e.Name) {
		b.Tapped(nil)
	} else {
		passOn(b, e)
	}
}

func isEnter(key fyne.KeyName) bool { return key == fyne.KeyReturn || key == fyne.KeyEnter }

// passOn gives a key that a focused widget has no use for to the window.
func passOn(o fyne.CanvasObject, e *fyne.KeyEvent) {
	if c := canvasOf(o); c.OnTypedKey() != nil {
		c.OnTypedKey()(e)
	}
}

func (b *Button) metrics() (pad, height float32) {
	switch b.look {
	case Chip:
		return 9, 22
	case Quiet, Action:
		return 7, 24
	case Toggle:
		return 3, 26
	case Tab:
		return 10, 32
	}
	return 11, 28
}

func (b *Button) minSize() fyne.Size {
	pad, height := b.metrics()
	width := 2*pad + b.label.width(Style{})
	if b.icon != "" {
		width += 21
	}
	if b.menu {
		width += 14
	}
	if b.look == Toggle {
		width += 33
	}
	if b.count != "" {
		width += Style{Size: theme.Small}.Width(b.count) + 19
	}
	return fyne.NewSize(round(width+0.5), height)
}

// paintBack draws what lies behind the label and returns the label's tone.
func (b *Button) paintBack(p *Painter, box Box, radius float32) theme.Tone {
	switch {
	case b.disabled:
		if b.look <= Danger {
			p.Shape(box, theme.Color(theme.Surface), theme.Line, radius)
		}
		return theme.Faint
	case b.look == Primary:
		p.Shape(box, theme.Color(theme.Accent), "", radius)
		return theme.OnAccent
	case b.look == Danger:
		p.Shape(box, theme.Color(theme.Bad), "", radius)
		return theme.OnAccent
	case b.look == Plain:
		p.Shape(box, theme.Color(theme.Control), theme.Border, radius)
	case b.look == Tab && b.on:
		p.Fill(box.Bottom(2).Inset(6, 0), theme.Accent)
	case b.look == Chip && b.on:
		p.Shape(box, theme.Color(theme.Selected), "", radius)
		return theme.Accent
	case b.look == Action:
		return theme.Accent
	case b.look != Toggle:
		return theme.Muted
	}
	return theme.Text
}

func (b *Button) paint(p *Painter, box Box) {
	pad, _ := b.metrics()
	radius := float32(5)
	if b.look == Chip {
		radius = 11
	}
	label := b.label
	if tone := b.paintBack(p, box, radius); label.Tone == "" || b.disabled {
		label.Tone = tone
	}
	if b.hovered && !b.disabled && b.OnTap != nil && b.look != Toggle {
		p.Shape(box, theme.Color(theme.Hover), "", radius)
	}
	if b.focused {
		p.Shape(box, color.Transparent, theme.Text, radius)
	}
	box = box.Inset(pad, 0)
	if b.look == Toggle {
		track, tone := box.Left(26).Centre(26, 14), theme.Border
		knob := track
		if b.on {
			tone, knob.X = theme.Accent, knob.X+12
		}
		p.Shape(track, theme.Color(tone), "", 7)
		p.Shape(knob.Left(14).Inset(2, 2), theme.Color(theme.Surface), "", 5)
		box.Left(7)
	}
	if b.icon != "" {
		p.Icon(box.Left(15), b.icon, label.Tone, 15)
		box.Left(6)
	}
	if b.menu {
		p.Icon(box.Right(10), theme.IconDown, label.Tone, 15)
	}
	box.Left(p.Status(box, label, Style{}) + 5)
	if b.count != "" {
		box.W += 2
		p.Badge(box, Status{Text: b.count, Tone: theme.Muted})
	}
}

// CreateRenderer implements fyne.Widget.
func (b *Button) CreateRenderer() fyne.WidgetRenderer { return newRenderer(b, b.minSize, b.paint) }

// A Choice is a row of tabs or chips of which one is on.
type Choice struct {
	Row      *fyne.Container
	Buttons  []*Button
	OnChosen func(index int)
	index    int
}

// NewChoice returns a choice with the first label on.
func NewChoice(look Look, labels ...string) *Choice {
	c := &Choice{Row: Columns(2)}
	for _, label := range labels {
		c.Add(look, "", label)
	}
	return c
}

// Add appends an option.
func (c *Choice) Add(look Look, icon theme.Icon, label string) {
	i := len(c.Buttons)
	b := NewButton(look, icon, label, func() { c.Choose(i) })
	b.on = i == c.index
	c.Buttons = append(c.Buttons, b)
	c.Row.Add(b)
}

// Index returns which option is on.
func (c *Choice) Index() int { return c.index }

// Set turns an option on without reporting it.
func (c *Choice) Set(index int) {
	c.index = max(0, min(index, len(c.Buttons)-1))
	for i, b := range c.Buttons {
		b.SetOn(i == c.index)
	}
}

// Choose turns an option on as if the user had.
func (c *Choice) Choose(index int) {
	if c.Set(index); c.OnChosen != nil {
		c.OnChosen(c.index)
	}
}
