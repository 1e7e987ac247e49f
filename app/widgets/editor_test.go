package widgets

import (
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"
)

func editor(t *testing.T, text string) *Editor {
	test.NewTempApp(t)
	e := NewEditor(text, "empty", 3)
	display(t, e, 300, 100)
	return e
}

func holds(t *testing.T, e *Editor, want string) {
	t.Helper()
	if e.Text() != want {
		t.Fatalf("it holds %q, want %q", e.Text(), want)
	}
}

func TestEditorKeepsTheBytesThatAreNotTouched(t *testing.T) {
	e := editor(t, "a\xff\tж\r\n日本語\r\n")
	press(e, fyne.KeyEnd)
	test.Type(e, "1")
	press(e, fyne.KeyRight, fyne.KeyRight)
	test.Type(e, "2")
	press(e, fyne.KeyDown)
	test.Type(e, "3")
	holds(t, e, "a\xff\tж1\r\n日2本語\r\n3")
	press(e, fyne.KeyHome, fyne.KeyBackspace, fyne.KeyReturn, fyne.KeyUp, fyne.KeyDelete)
	holds(t, e, "a\xff\tж1\r\n2本語\n3")
}

func TestEditorSelectsCutsPastesAndUndoes(t *testing.T) {
	e := editor(t, "")
	if !slices.Contains(drawn(e), "empty") {
		t.Errorf("it draws %q", drawn(e))
	}
	test.Type(e, "one two")
	e.TypedShortcut(&desktop.CustomShortcut{KeyName: fyne.KeyLeft, Modifier: fyne.KeyModifierControl | fyne.KeyModifierShift})
	e.TypedShortcut(&fyne.ShortcutCut{})
	press(e, fyne.KeyHome)
	e.TypedShortcut(&fyne.ShortcutPaste{})
	holds(t, e, "twoone ")
	for _, want := range []string{"one ", "one two", "one ", "one", "", ""} {
		e.TypedShortcut(&fyne.ShortcutUndo{})
		holds(t, e, want)
	}
	e.TypedShortcut(&fyne.ShortcutRedo{})
	e.KeyDown(&fyne.KeyEvent{Name: desktop.KeyShiftLeft})
	press(e, fyne.KeyLeft, fyne.KeyLeft)
	test.Type(e, "K")
	e.TypedShortcut(&fyne.ShortcutRedo{})
	holds(t, e, "oK")
}

func TestEditorFollowsThePointer(t *testing.T) {
	e := editor(t, "first\nsum=100 paid")
	at := func(row, column float32) fyne.PointEvent {
		return fyne.PointEvent{Position: fyne.NewPos(editorMarginX+column*codeAdvance(), editorMarginY+(row+0.5)*codeRowHeight)}
	}
	e.MouseDown(&desktop.MouseEvent{PointEvent: at(0, 2), Button: desktop.MouseButtonPrimary})
	e.Dragged(&fyne.DragEvent{PointEvent: at(0, 30)})
	test.Type(e, "n")
	e.MouseDown(&desktop.MouseEvent{PointEvent: at(1, 5), Button: desktop.MouseButtonPrimary})
	e.draft.selectWord()
	test.Type(e, "7")
	holds(t, e, "fin\nsum=7 paid")
}

func TestEditorWrapsALongLineAndDrawsOnlyWhatShows(t *testing.T) {
	line := strings.Repeat(`{"id":1},`, 30_000)
	e := editor(t, line)
	press(e, fyne.KeyDown)
	if e.draft.caret != len(drawn(e)[0]) {
		t.Errorf("the second row starts at %d, after %q", e.draft.caret, drawn(e)[0])
	}
	e.TypedShortcut(&desktop.CustomShortcut{KeyName: fyne.KeyEnd, Modifier: fyne.KeyModifierControl})
	test.Type(e, "end")
	holds(t, e, line+"end")
	if rows := drawn(e); len(rows) > 6 || !strings.HasSuffix(strings.Join(rows, ""), "end ") {
		t.Errorf("it draws %q", rows)
	}
}
