package widgets

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"

	"github.com/hookdrill/hookdrill/app/theme"
	"github.com/hookdrill/hookdrill/internal/payload"
)

func display(t *testing.T, o fyne.CanvasObject, width, height float32) {
	t.Helper()
	test.NewTempApp(t).Settings().SetTheme(theme.New(theme.Light))
	window := test.NewTempWindow(t, o)
	window.SetPadded(false)
	window.Resize(fyne.NewSize(width, height))
}

func drawn(w fyne.Widget) (texts []string) {
	for _, o := range test.WidgetRenderer(w).Objects() {
		if text, ok := o.(*canvas.Text); ok {
			texts = append(texts, text.Text)
		}
	}
	return texts
}

func press(w fyne.Focusable, keys ...fyne.KeyName) {
	for _, key := range keys {
		w.TypedKey(&fyne.KeyEvent{Name: key})
	}
}

func click(l *List, y float32, modifier fyne.KeyModifier) {
	l.MouseDown(&desktop.MouseEvent{Position: fyne.NewPos(5, y), Button: desktop.MouseButtonPrimary, Modifier: modifier})
}

func numbers(n int) *List {
	l := NewList(20, func() int { return n }, func(p *Painter, row int, b Box) { p.Text(b, fmt.Sprint(row), Style{}) })
	l.Multiple = true
	return l
}

func TestListReachesItsLastOfMillionsAndDrawsOnlyAPage(t *testing.T) {
	l := numbers(20_000_000)
	display(t, l, 200, 100)
	press(l, fyne.KeyEnd, fyne.KeyUp)
	want := []string{"19999995", "19999996", "19999997", "19999998", "19999999"}
	if got := drawn(l); l.Current() != 19_999_998 || !slices.Equal(got, want) {
		t.Errorf("row %d is current and %v are drawn", l.Current(), got)
	}
}

func TestListSelection(t *testing.T) {
	l, reports := numbers(8), 0
	l.OnSelect = func() { reports++ }
	display(t, l, 200, 200)
	for i, step := range []struct {
		do   func()
		want []int
	}{
		{func() { press(l, fyne.KeyDown) }, []int{0}},
		{func() { click(l, 50, 0) }, []int{2}},
		{func() { l.KeyDown(&fyne.KeyEvent{Name: desktop.KeyShiftLeft}); press(l, fyne.KeyDown) }, []int{2, 3}},
		{func() { click(l, 130, fyne.KeyModifierShortcutDefault) }, []int{2, 3, 6}},
		{func() { click(l, 70, fyne.KeyModifierShortcutDefault) }, []int{2, 6}},
		{func() { l.TypedShortcut(&fyne.ShortcutSelectAll{}) }, []int{0, 1, 2, 3, 4, 5, 6, 7}},
		{func() { l.KeyUp(&fyne.KeyEvent{Name: desktop.KeyShiftLeft}); press(l, fyne.KeyPageDown) }, []int{7}},
	} {
		if step.do(); !slices.Equal(l.Selection(), step.want) || reports != i+1 {
			t.Fatalf("step %d: selected %v after %d reports, want %v", i, l.Selection(), reports, step.want)
		}
	}
}

func TestCodeFoldsByKeyAndByClick(t *testing.T) {
	c := NewCode()
	display(t, c.List, 400, 200)
	c.SetDocument(payload.NewDocument([]byte(`{"a":{"inner":1},"b":2}`), payload.JSON, c.Columns()), 0)
	press(c, fyne.KeyDown, fyne.KeyDown, fyne.KeyLeft)
	if got := drawn(c.List); slices.Contains(got, `"inner"`) || !slices.Contains(got, `"b"`) {
		t.Errorf("folded: %q", got)
	}
	click(c.List, codeRowHeight+5, 0)
	if got := drawn(c.List); !slices.Contains(got, `"inner"`) {
		t.Errorf("unfolded: %q", got)
	}
}

func TestTextStaysInsideItsWidth(t *testing.T) {
	const words = "Подпись не совпала with https://example.com/a/very/long/path/without/any/space/in/it at all"
	paragraph, line, below := Paragraph(words, Style{}), Line("\x1b"+strings.Repeat("x", 100000), Style{}), Rule()
	display(t, Column(0, paragraph, line, below), 150, 300)
	lines := drawn(paragraph)
	for _, text := range slices.Concat(lines, drawn(line)) {
		if width := (Style{}).Width(text); width > 151 {
			t.Errorf("%q is %v wide", text, width)
		}
	}
	if got := strings.Join(lines, ""); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(words, " ", "") {
		t.Errorf("wrapping changed the text to %q", lines)
	}
	if got := drawn(line)[0]; !strings.HasPrefix(got, `\x1bxx`) || !strings.HasSuffix(got, "…") {
		t.Errorf("the line reads %q", got)
	}
	if want := float32(len(lines)+1) * (Style{}).lineHeight(); below.Position().Y != want {
		t.Errorf("what follows %d lines is at %v, want %v", len(lines)+1, below.Position().Y, want)
	}
}

func TestPickerPrefersAnExactName(t *testing.T) {
	k := NewPicker([]Option{{"gitlab", "GitLab"}, {"github-app", "GitHub App"}, {"github", "GitHub"}}, "gitlab", "", "", 3)
	display(t, k.View, 300, 200)
	if test.Type(k.Search, "GitHub"); k.Value() != "github" {
		t.Errorf("picked %q", k.Value())
	}
	if press(k.Search, fyne.KeyUp); k.Value() != "github-app" {
		t.Errorf("after Up: %q", k.Value())
	}
}
