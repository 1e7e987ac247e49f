package widgets

import (
	"math"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

// An Entry is a text field that leaves Escape, and Enter if it has no use for
// it, to the window, so that they close and confirm a dialog.
type Entry struct {
	widget.Entry
	OnKey func(fyne.KeyName) bool // true if it has dealt with the key
}

// NewEntry returns a field for one line.
func NewEntry(text, placeholder string) *Entry {
	e := &Entry{}
	e.Text, e.PlaceHolder = text, placeholder
	e.Wrapping, e.Scroll = fyne.TextWrap(fyne.TextTruncateClip), fyne.ScrollHorizontalOnly
	e.CursorColumn = len([]rune(text))
	e.ExtendBaseWidget(e)
	return e
}

// NewSecretEntry returns a field that masks what is typed.
func NewSecretEntry(placeholder string) *Entry {
	e := NewEntry("", placeholder)
	e.Password = true
	return e
}

// Value returns the text without surrounding blanks.
func (e *Entry) Value() string { return strings.TrimSpace(e.Text) }

// MinSize implements fyne.CanvasObject, in whole pixels so that edges stay sharp.
func (e *Entry) MinSize() fyne.Size {
	size := e.Entry.MinSize()
	return fyne.NewSize(size.Width, float32(math.Ceil(float64(size.Height))))
}

// TypedKey implements fyne.Focusable.
func (e *Entry) TypedKey(key *fyne.KeyEvent) {
	switch {
	case e.OnKey != nil && e.OnKey(key.Name):
	case key.Name == fyne.KeyEscape, isEnter(key.Name) && e.OnSubmitted == nil:
		passOn(e, key)
	default:
		e.Entry.TypedKey(key)
	}
}

// Focus gives a widget the keyboard, if it is on the screen.
func Focus(w interface {
	fyne.Focusable
	fyne.CanvasObject
},
) {
	if w.Visible() {
		canvasOf(w).Focus(w)
	}
}

// Field returns an input with its name above it and optional help below.
func Field(name string, input fyne.CanvasObject, help ...string) *fyne.Container {
	c := Column(3, Line(name, Style{Tone: theme.Muted}), input)
	for _, text := range help {
		c.Add(Paragraph(text, Style{Size: theme.Small, Tone: theme.Faint}))
	}
	return c
}

// Fields sets fields side by side at equal widths.
func Fields(fields ...fyne.CanvasObject) *fyne.Container {
	c := Columns(12)
	for _, f := range fields {
		c.Add(Grow(f))
	}
	return c
}

// An Option is one thing that a Select offers.
type Option struct{ Value, Label string }

// Options makes options that are labelled by their values.
func Options(values ...string) []Option {
	options := make([]Option, len(values))
	for i, v := range values {
		options[i] = Option{v, v}
	}
	return options
}

// A Select is a drop-down choice among a few options.
type Select struct {
	Button    *Button
	OnChanged func(value string)
	options   []Option
	value     string
}

// NewSelect returns a choice set to a value, or to the first option if it is not among them.
func NewSelect(look Look, options []Option, value string) *Select {
	s := &Select{}
	s.Button = NewMenuButton(look, "", func() *fyne.Menu {
		menu := fyne.NewMenu("")
		for _, o := range s.options {
			menu.Items = append(menu.Items, &fyne.MenuItem{Label: o.Label, Checked: o.Value == s.value, Action: func() {
				if s.Set(s.options, o.Value); s.OnChanged != nil {
					s.OnChanged(o.Value)
				}
			}})
		}
		return menu
	})
	s.Set(options, value)
	return s
}

// Set changes the options and the value without reporting it.
func (s *Select) Set(options []Option, value string) {
	var chosen Option
	if len(options) > 0 {
		chosen = options[max(0, slices.IndexFunc(options, func(o Option) bool { return o.Value == value }))]
	}
	s.options, s.value = options, chosen.Value
	s.Button.SetText(chosen.Label)
	s.Button.SetEnabled(len(options) > 0)
}

// SetValue changes the value without reporting it.
func (s *Select) SetValue(value string) { s.Set(s.options, value) }

// Value returns the chosen option's value.
func (s *Select) Value() string { return s.value }

// A Picker is a choice among many options, narrowed by typing.
type Picker struct {
	View      fyne.CanvasObject
	Search    *Entry
	OnChanged func(value string)
	OnOpened  func() // Enter or a double click in the list
	list      *List
	none      *Text
	all       []Option
	shown     []Option
	value     string
}

// NewPicker returns a search field over a list that is some rows high. It says none while nothing matches.
func NewPicker(options []Option, value, placeholder, none string, rows int) *Picker {
	k := &Picker{Search: NewEntry("", placeholder), none: Help(none), all: options, shown: options, value: value}
	k.list = NewList(RowHeight, func() int { return len(k.shown) }, func(p *Painter, row int, b Box) {
		b.Left(10)
		b.Left(p.Text(b, k.shown[row].Label, Style{}) + 10)
		p.Text(b, k.shown[row].Value, Style{Tone: theme.Faint, Size: theme.Small, Align: fyne.TextAlignTrailing})
	})
	k.list.OnSelect = func() {
		if k.value = k.shown[k.list.Current()].Value; k.OnChanged != nil {
			k.OnChanged(k.value)
		}
	}
	k.list.OnOpen = func(int) { call(k.OnOpened) }
	k.list.OnResized = func() { k.list.ScrollTo(float64(k.list.Current() - rows/2)) }
	k.list.Mark(slices.IndexFunc(options, func(o Option) bool { return o.Value == value }))
	k.Search.OnChanged = k.narrow
	k.Search.OnKey = func(key fyne.KeyName) bool {
		moves := key == fyne.KeyUp || key == fyne.KeyDown
		if moves {
			k.list.TypedKey(&fyne.KeyEvent{Name: key})
		}
		return moves
	}
	k.none.Hide()
	k.View = Column(6, k.Search, Grow(Outlined(Sized(0, float32(rows)*RowHeight, Grow(k.list, Pad(10, 8, Column(0, k.none)))))))
	return k
}

func (k *Picker) narrow(text string) {
	text = strings.ToLower(strings.TrimSpace(text))
	k.shown = slices.DeleteFunc(slices.Clone(k.all), func(o Option) bool {
		return !strings.Contains(strings.ToLower(o.Label+" "+o.Value), text)
	})
	Show(k.none, k.Empty())
	k.list.Mark(-1)
	k.list.Select(slices.IndexFunc(k.shown, func(o Option) bool { return o.Value == text || text == "" && o.Value == k.value }))
}

// Empty reports whether the search has left nothing to choose.
func (k *Picker) Empty() bool { return len(k.shown) == 0 }

// Value returns the chosen option's value.
func (k *Picker) Value() string { return k.value }
