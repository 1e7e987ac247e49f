package widgets

import (
	"maps"
	"math"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"

	"github.com/hookdrill/hookdrill/app/theme"
)

const (
	scrollBarWidth = 10
	doubleClick    = 400 * time.Millisecond
)

// A List shows rows of one height and paints only those in view, so it takes
// millions. Arrows select; with Multiple, Shift extends the selection and Ctrl
// or Cmd adds to it.
type List struct {
	widget.BaseWidget
	Multiple bool

	OnSelect  func()
	OnOpen    func(row int)                 // Enter or a double click
	OnClick   func(row int, x float32) bool // true if it has dealt with the click
	OnKey     func(fyne.KeyName) bool       // true if it has dealt with the key
	OnCopy    func()
	OnScroll  func()
	OnResized func()
	Menu      func() *fyne.Menu // for the selection, on a right click or the menu key

	rowHeight float32
	margin    float32 // above and below the rows of an Editor
	length    func() int
	paintRow  func(p *Painter, row int, b Box)

	top            float64      // in rows, since float32 pixels run out in a long list
	anchor, cursor int          // -1 when nothing is selected
	picked         map[int]bool // nil when the selection is all from anchor to cursor
	hover          int
	focused, shift bool
	grip           float32 // where the scroll bar's thumb is held, or -1
	clicked        time.Time
}

// NewList returns a list that asks for its length and has each visible row painted.
func NewList(rowHeight float32, length func() int, paintRow func(p *Painter, row int, b Box)) *List {
	l := &List{rowHeight: rowHeight, length: length, paintRow: paintRow, anchor: -1, cursor: -1, hover: -1, grip: -1}
	l.ExtendBaseWidget(l)
	return l
}

// Current returns the row that was selected last, or -1.
func (l *List) Current() int {
	if l.cursor >= l.length() {
		return -1
	}
	return l.cursor
}

// Span returns the first selected row and the one after the last.
func (l *List) Span() (from, to int) {
	if l.Current() < 0 {
		return 0, 0
	}
	return min(l.anchor, l.cursor), min(l.length(), max(l.anchor, l.cursor)+1)
}

// Selection returns the selected rows in order.
func (l *List) Selection() []int {
	if l.picked != nil {
		return slices.Sorted(maps.Keys(l.picked))
	}
	var rows []int
	for from, to := l.Span(); from < to; from++ {
		rows = append(rows, from)
	}
	return rows
}

func (l *List) selected(row int) bool {
	if l.picked != nil {
		return l.picked[row]
	}
	from, to := l.Span()
	return from <= row && row < to
}

// Mark sets the selection without scrolling or reporting it, as when the rows
// have moved. A current row of -1 means none.
func (l *List) Mark(current int, others ...int) {
	l.anchor, l.cursor, l.picked = current, current, nil
	if len(others) > 0 {
		l.picked = map[int]bool{}
		for _, row := range others {
			l.picked[row] = true
		}
		if l.anchor = slices.Min(others); l.anchor == current {
			l.anchor = slices.Max(others)
		}
	}
	l.Refresh()
}

// Select selects one row, brings it into view and reports it.
func (l *List) Select(row int) { l.moveTo(row, false) }

func (l *List) moveTo(row int, extend bool) {
	if l.length() == 0 {
		return
	}
	l.cursor, l.picked = max(0, min(row, l.length()-1)), nil
	if !extend || !l.Multiple || l.anchor < 0 {
		l.anchor = l.cursor
	}
	l.bringIntoView(l.cursor)
	call(l.OnSelect)
}

func (l *List) bringIntoView(row int) {
	l.ScrollTo(max(min(l.top, float64(row)), float64(row+1)-l.page()))
}

func call(f func()) {
	if f != nil {
		f()
	}
}

func (l *List) page() float64 { return max(1, float64((l.Size().Height-2*l.margin)/l.rowHeight)) }

// Top returns how many rows lie above the view.
func (l *List) Top() float64 { return max(0, min(l.top, float64(l.length())-l.page())) }

// InView returns the first visible row and the one after the last.
func (l *List) InView() (from, to int) {
	return int(l.Top()), min(l.length(), int(math.Ceil(l.Top()+l.page())))
}

// ScrollTo puts a row at the top of the view.
func (l *List) ScrollTo(top float64) {
	before := l.top
	l.top = top
	l.top = l.Top()
	if l.Refresh(); l.top != before {
		call(l.OnScroll)
	}
}

// Focus gives the list the keyboard, if it is on the screen.
func (l *List) Focus() { Focus(l) }

// Resize implements fyne.CanvasObject.
func (l *List) Resize(size fyne.Size) {
	if size != l.Size() {
		l.BaseWidget.Resize(size)
		call(l.OnResized)
	}
}

func (l *List) rowAt(y float32) int {
	if row := int(l.Top() + float64(y/l.rowHeight)); row < l.length() {
		return row
	}
	return -1
}

// thumb returns the scroll bar's thumb, which is empty when all rows show.
func (l *List) thumb() Box {
	size, rows := l.Size(), float64(l.length())
	if rows <= l.page() {
		return Box{}
	}
	height := max(24, size.Height*float32(l.page()/rows))
	return Box{size.Width - scrollBarWidth, (size.Height - height) * float32(l.Top()/(rows-l.page())), scrollBarWidth, height}
}

func (l *List) dragThumb(y float32) {
	l.ScrollTo(float64((y-l.grip)/(l.Size().Height-l.thumb().H)) * (float64(l.length()) - l.page()))
}

// grab takes hold of the thumb if a point is on the scroll bar.
func (l *List) grab(at fyne.Position) bool {
	l.grip = -1
	if thumb := l.thumb(); thumb.H > 0 && at.X >= thumb.X {
		if l.grip = at.Y - thumb.Y; l.grip < 0 || l.grip > thumb.H {
			l.grip = thumb.H / 2
			l.dragThumb(at.Y)
		}
	}
	return l.grip >= 0
}

// MouseDown implements desktop.Mouseable.
func (l *List) MouseDown(e *desktop.MouseEvent) {
	if l.Focus(); l.grab(e.Position) {
		return
	}
	row := l.rowAt(e.Position.Y)
	switch {
	case row < 0:
	case e.Button == desktop.MouseButtonSecondary:
		if !l.selected(row) {
			l.Select(row)
		}
	case l.OnClick != nil && l.OnClick(row, e.Position.X):
	case l.Multiple && e.Modifier&fyne.KeyModifierShortcutDefault != 0:
		l.toggle(row)
	case e.Modifier == 0 && row == l.cursor && time.Since(l.clicked) < doubleClick && l.OnOpen != nil:
		l.OnOpen(row)
	default:
		l.clicked = time.Now()
		l.moveTo(row, e.Modifier&fyne.KeyModifierShift != 0)
	}
}

func (l *List) toggle(row int) {
	rows := l.Selection()
	if i, found := slices.BinarySearch(rows, row); !found {
		rows = append(rows, row)
	} else if rows, row = slices.Delete(rows, i, i+1), -1; len(rows) > 0 {
		row = rows[0]
	}
	l.Mark(row, rows...)
	call(l.OnSelect)
}

// MouseUp implements desktop.Mouseable.
func (l *List) MouseUp(*desktop.MouseEvent) {}

// TappedSecondary implements fyne.SecondaryTappable.
func (l *List) TappedSecondary(e *fyne.PointEvent) {
	if l.Menu != nil && l.Current() >= 0 {
		showMenu(l, l.Menu(), e.Position)
	}
}

// Dragged implements fyne.Draggable: it moves the thumb or extends the selection.
func (l *List) Dragged(e *fyne.DragEvent) {
	if l.grip >= 0 {
		l.dragThumb(e.Position.Y)
	} else if row := l.rowAt(e.Position.Y); l.Multiple && row >= 0 && row != l.cursor {
		l.moveTo(row, true)
	}
}

// DragEnd implements fyne.Draggable.
func (l *List) DragEnd() { l.grip = -1 }

// Scrolled implements fyne.Scrollable.
func (l *List) Scrolled(e *fyne.ScrollEvent) {
	l.ScrollTo(l.Top() - float64(2*e.Scrolled.DY/l.rowHeight))
}

// MouseIn implements desktop.Hoverable.
func (l *List) MouseIn(e *desktop.MouseEvent) { l.MouseMoved(e) }

// MouseMoved implements desktop.Hoverable.
func (l *List) MouseMoved(e *desktop.MouseEvent) { change(l, &l.hover, l.rowAt(e.Position.Y)) }

// MouseOut implements desktop.Hoverable.
func (l *List) MouseOut() { change(l, &l.hover, -1) }

// FocusGained implements fyne.Focusable.
func (l *List) FocusGained() { change(l, &l.focused, true) }

// FocusLost implements fyne.Focusable.
func (l *List) FocusLost() {
	l.shift = false
	change(l, &l.focused, false)
}

func isShift(key fyne.KeyName) bool {
	return key == desktop.KeyShiftLeft || key == desktop.KeyShiftRight
}

// KeyDown implements desktop.Keyable.
func (l *List) KeyDown(e *fyne.KeyEvent) { l.shift = l.shift || isShift(e.Name) }

// KeyUp implements desktop.Keyable.
func (l *List) KeyUp(e *fyne.KeyEvent) { l.shift = l.shift && !isShift(e.Name) }

// TypedRune implements fyne.Focusable.
func (l *List) TypedRune(rune) {}

// TypedKey implements fyne.Focusable.
func (l *List) TypedKey(e *fyne.KeyEvent) {
	if l.OnKey != nil && l.OnKey(e.Name) {
		return
	}
	page := int(l.page())
	steps := map[fyne.KeyName]int{
		fyne.KeyUp: -1, fyne.KeyDown: 1, fyne.KeyPageUp: -page, fyne.KeyPageDown: page,
		fyne.KeyHome: -l.length(), fyne.KeyEnd: l.length(),
	}
	switch step, moves := steps[e.Name]; {
	case moves:
		l.moveTo(l.Current()+step, l.shift)
	case isEnter(e.Name) && l.OnOpen != nil && l.Current() >= 0:
		l.OnOpen(l.cursor)
	case e.Name == desktop.KeyMenu || e.Name == fyne.KeyF10 && l.shift:
		l.TappedSecondary(&fyne.PointEvent{Position: fyne.NewPos(40, float32(float64(l.cursor+1)-l.Top())*l.rowHeight)})
	default:
		passOn(l, e)
	}
}

// TypedShortcut implements fyne.Shortcutable.
func (l *List) TypedShortcut(s fyne.Shortcut) {
	switch s.(type) {
	case *fyne.ShortcutCopy:
		call(l.OnCopy)
	case *fyne.ShortcutSelectAll:
		if l.Multiple && l.length() > 0 {
			l.anchor, l.cursor, l.picked = l.length()-1, 0, nil
			l.Refresh()
			call(l.OnSelect)
		}
	}
}

func (l *List) paint(p *Painter, box Box) {
	from, to := l.InView()
	for row := from; row < to; row++ {
		b := Box{0, round(float32(float64(row)-l.Top()) * l.rowHeight), box.W, l.rowHeight}
		if l.selected(row) {
			p.Fill(b, theme.Selected)
		} else if row == l.hover {
			p.Fill(b, theme.Hover)
		}
		if row == l.cursor && l.focused {
			p.Fill(Box{0, b.Y, 2, b.H}, theme.Accent)
		}
		b.Right(scrollBarWidth)
		l.paintRow(p, row, b)
	}
	l.paintThumb(p)
}

func (l *List) paintThumb(p *Painter) {
	if thumb := l.thumb(); thumb.H > 0 {
		p.Shape(thumb.Inset(2.5, 2), theme.Color(theme.Border), "", 2.5)
	}
}

// CreateRenderer implements fyne.Widget.
func (l *List) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(l, func() fyne.Size { return fyne.NewSize(120, 2*l.rowHeight) }, l.paint)
}
