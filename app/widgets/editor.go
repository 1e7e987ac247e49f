package widgets

import (
	"math"
	"sort"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/lang"
	fynetheme "fyne.io/fyne/v2/theme"

	"github.com/hookdrill/hookdrill/app/theme"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const editorMarginX, editorMarginY = 8, 5

// An Editor is a monospace field of several lines that paints only those in
// view. Fyne's own field measures the rest of a line again for every row that
// it wraps, which takes minutes on 16 KiB of minified JSON.
type Editor struct {
	List
	draft       draft
	document    *payload.Document
	laidOut     string // the text that document shows
	placeholder string
	rows        int // that it asks room for
}

// NewEditor returns an editor that is at least some rows high.
func NewEditor(text, placeholder string, rows int) *Editor {
	e := &Editor{draft: draft{text: text}, placeholder: placeholder, rows: rows}
	e.rowHeight, e.margin, e.grip = codeRowHeight, editorMarginY, -1
	e.length, e.OnResized = func() int { return e.document.Len() }, e.layOut
	e.ExtendBaseWidget(e)
	e.document = payload.NewDocument([]byte(" "), payload.Text, 0)
	return e
}

// Text returns what the editor holds.
func (e *Editor) Text() string { return e.draft.text }

// SetText replaces all the text, as a step that can be undone.
func (e *Editor) SetText(text string) {
	e.draft.selectAll()
	e.draft.replace(text)
	e.draft.moveTo(0, false)
	e.changed()
}

// layOut adds a space, so that the end of the text has a row and a column too.
func (e *Editor) layOut() {
	columns := int((e.Size().Width - editorMarginX - scrollBarWidth) / codeAdvance())
	e.document, e.laidOut = payload.NewDocument([]byte(e.draft.text+" "), payload.Text, columns), e.draft.text
	e.Refresh()
}

// changed follows the draft, and keeps the caret in view.
func (e *Editor) changed() {
	if e.draft.text != e.laidOut {
		e.layOut()
	}
	e.bringIntoView(e.document.RowAt(e.draft.caret))
}

// columnOf returns where in its row an offset is shown.
func (e *Editor) columnOf(row, offset int) (column int) {
	for _, s := range e.document.Row(row, []payload.Range{{Start: 0, End: offset}}).Spans {
		if s.Match {
			column = s.Column + s.Width
		}
	}
	return column
}

// offsetAt returns the first offset in a row at or after a column, or else the row's last.
func (e *Editor) offsetAt(row, column int) int {
	if row < 0 {
		return 0
	} else if row >= e.length() {
		return len(e.draft.text)
	}
	r := e.document.Row(row, nil)
	stops := []int{r.Start}
	for at := r.Start; at < min(r.End, len(e.draft.text)); {
		if at = e.draft.beside(at, true); at < r.End || e.document.RowAt(at) == row {
			stops = append(stops, at)
		}
	}
	return stops[sort.Search(len(stops)-1, func(i int) bool { return e.columnOf(row, stops[i]) >= column })]
}

func (e *Editor) pointAt(p fyne.Position, extend bool) {
	at := e.offsetAt(int(e.Top()+float64((p.Y-e.margin)/e.rowHeight)), int(round((p.X-editorMarginX)/codeAdvance())))
	e.draft.moveTo(at, extend)
	e.changed()
}

// Cursor implements desktop.Cursorable.
func (e *Editor) Cursor() desktop.Cursor { return desktop.TextCursor }

// MouseDown implements desktop.Mouseable.
func (e *Editor) MouseDown(m *desktop.MouseEvent) {
	if Focus(e); e.grab(m.Position) || m.Button != desktop.MouseButtonPrimary {
		return
	}
	before := e.draft.caret
	if e.pointAt(m.Position, m.Modifier&fyne.KeyModifierShift != 0); e.draft.caret == before && time.Since(e.clicked) < doubleClick {
		e.draft.selectWord()
		e.Refresh()
	}
	e.clicked = time.Now()
}

// Dragged implements fyne.Draggable: it moves the thumb or extends the selection.
func (e *Editor) Dragged(m *fyne.DragEvent) {
	if e.grip >= 0 {
		e.dragThumb(m.Position.Y)
	} else {
		e.pointAt(m.Position, true)
	}
}

// TappedSecondary implements fyne.SecondaryTappable.
func (e *Editor) TappedSecondary(m *fyne.PointEvent) {
	item := func(label string, s fyne.Shortcut) *fyne.MenuItem {
		return fyne.NewMenuItem(lang.L(label), func() { e.TypedShortcut(s) })
	}
	showMenu(e, fyne.NewMenu("", item("Cut", &fyne.ShortcutCut{}), item("Copy", &fyne.ShortcutCopy{}),
		item("Paste", &fyne.ShortcutPaste{}), item("Select all", &fyne.ShortcutSelectAll{})), m.Position)
}

// TypedRune implements fyne.Focusable.
func (e *Editor) TypedRune(r rune) {
	e.draft.replace(string(r))
	e.changed()
}

// TypedKey implements fyne.Focusable.
func (e *Editor) TypedKey(key *fyne.KeyEvent) {
	d := &e.draft
	row, page := e.document.RowAt(d.caret), int(e.page())
	rows, vertical := map[fyne.KeyName]int{fyne.KeyUp: -1, fyne.KeyDown: 1, fyne.KeyPageUp: -page, fyne.KeyPageDown: page}[key.Name]
	switch name := key.Name; {
	case vertical:
		d.moveTo(e.offsetAt(row+rows, e.columnOf(row, d.caret)), e.shift)
	case name == fyne.KeyHome:
		d.moveTo(e.offsetAt(row, 0), e.shift)
	case name == fyne.KeyEnd:
		d.moveTo(e.offsetAt(row, math.MaxInt), e.shift)
	case name == fyne.KeyLeft, name == fyne.KeyRight:
		d.step(name == fyne.KeyRight, e.shift)
	case name == fyne.KeyBackspace, name == fyne.KeyDelete:
		d.erase(d.beside(d.caret, name == fyne.KeyDelete))
	case isEnter(name):
		d.replace("\n")
	default:
		passOn(e, key)
		return
	}
	e.changed()
}

// TypedShortcut implements fyne.Shortcutable.
func (e *Editor) TypedShortcut(s fyne.Shortcut) {
	d, clipboard := &e.draft, fyne.CurrentApp().Clipboard()
	switch s := s.(type) {
	case *fyne.ShortcutCopy, *fyne.ShortcutCut:
		if text := d.selected(); text != "" {
			clipboard.SetContent(text)
		}
		if _, cut := s.(*fyne.ShortcutCut); cut {
			d.replace("")
		}
	case *fyne.ShortcutPaste:
		d.replace(clipboard.Content())
	case *fyne.ShortcutSelectAll:
		d.selectAll()
	case *fyne.ShortcutUndo:
		d.undo()
	case *fyne.ShortcutRedo:
		d.redo()
	case *desktop.CustomShortcut:
		leap(d, s.KeyName, s.Modifier&fyne.KeyModifierShift != 0)
	}
	e.changed()
}

// leap is what a key does with Ctrl, Alt or Cmd held.
func leap(d *draft, key fyne.KeyName, shift bool) {
	forward := key == fyne.KeyRight || key == fyne.KeyDelete
	switch key {
	case fyne.KeyLeft, fyne.KeyRight:
		d.moveTo(d.pastWord(forward), shift)
	case fyne.KeyBackspace, fyne.KeyDelete:
		d.erase(d.pastWord(forward))
	case fyne.KeyHome:
		d.moveTo(0, shift)
	case fyne.KeyEnd:
		d.moveTo(len(d.text), shift)
	case fyne.KeyZ:
		if shift {
			d.redo()
		}
	}
}

func (e *Editor) paint(p *Painter, box Box) {
	var edge theme.Tone
	if e.focused {
		edge = theme.Accent
	} else if theme.Color(fynetheme.ColorNameInputBorder).A > 0 {
		edge = fynetheme.ColorNameInputBorder
	}
	p.Shape(box.Inset(1, 1), theme.Color(fynetheme.ColorNameInputBackground), edge, fynetheme.Size(fynetheme.SizeNameInputRadius))
	from, to := e.draft.selection()
	selection, caretRow := []payload.Range{{Start: from, End: to}}, e.document.RowAt(e.draft.caret)
	first, last := e.InView()
	for row := first; row < last; row++ {
		b := Box{editorMarginX, e.margin + round(float32(float64(row)-e.Top())*e.rowHeight), box.W - 2*editorMarginX, e.rowHeight}
		if b.Y < 0 || b.Y+b.H > box.H {
			continue // it would cross the outline
		}
		if e.draft.text == "" {
			p.Text(b, e.placeholder, Style{Tone: theme.Faint, Mono: true})
		} else {
			paintSpans(p, b, e.document.Row(row, selection).Spans, theme.Selected)
		}
		if row == caretRow && e.focused {
			p.Fill(Box{b.X + float32(e.columnOf(row, e.draft.caret))*codeAdvance() - 1, b.Y + 1, 2, b.H - 2}, theme.Accent)
		}
	}
	e.paintThumb(p)
}

// CreateRenderer implements fyne.Widget.
func (e *Editor) CreateRenderer() fyne.WidgetRenderer {
	return newRenderer(e, func() fyne.Size { return fyne.NewSize(200, float32(e.rows)*e.rowHeight+2*e.margin) }, e.paint)
}
