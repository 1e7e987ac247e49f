package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"fyne.io/fyne/v2"
	fynedialog "fyne.io/fyne/v2/dialog"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/app/words"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// shell is what every part of the window shares, apart from the engine: its
// language, background work, messages and dialogs.
type shell struct {
	*words.Words
	app     fyne.App
	window  fyne.Window
	ctx     context.Context // ends when the window closes
	post    func(func())    // runs a function on the UI thread
	changed func()          // asks for a fresh look at the engine
	workers sync.WaitGroup
	mask    *scrub.Mask // for the tokens in paths

	dialogs   []*dialog
	browser   *fynedialog.FileDialog // Fyne's, while it is open
	jobs      []*job
	jobView   *fyne.Container
	toasts    []toast
	toastView *fyne.Container
}

type toast struct {
	view  fyne.CanvasObject
	text  string
	ticks int // left to show; counted and not timed, so that a stall cannot hide it unseen
}

const maxToasts = 3

// tell shows a passing message. Bad news stays longer and can be dismissed.
func (s *shell) tell(status w.Status, details string, actions ...fyne.CanvasObject) {
	t := toast{text: status.Text, ticks: int(4 * time.Second / tickEvery)}
	if status.Tone == theme.Bad || status.Tone == theme.Warn || len(actions) > 0 {
		t.ticks *= 4
		actions = append(actions, w.NewButton(w.Quiet, "", s.T("Dismiss"), func() {
			s.dropToasts(func(other toast) bool { return other.view == t.view })
		}))
	}
	status.Text = capture.Shorten(status.Text, 500)
	t.view = w.Toast(status, capture.Shorten(details, 300), actions...)
	s.toasts = append(s.toasts[max(0, len(s.toasts)-maxToasts+1):], t)
	s.dropToasts(func(other toast) bool { return other.text == t.text && other.view != t.view })
}

func (s *shell) ageToasts() {
	for i := range s.toasts {
		s.toasts[i].ticks--
	}
	s.dropToasts(func(t toast) bool { return t.ticks < 0 })
}

func (s *shell) dropToasts(drop func(toast) bool) {
	s.toasts = slices.DeleteFunc(s.toasts, drop)
	var views []fyne.CanvasObject
	for _, t := range s.toasts {
		views = append(views, t.view)
	}
	w.Replace(s.toastView, views...)
}

// fail shows an error in the open dialog, or else as a message.
func (s *shell) fail(err error) {
	if d := s.topDialog(); d != nil {
		d.fail(err)
	} else {
		s.tell(bad(s.sentence(err.Error())), "")
	}
}

// maxClipboard is the most that is copied; desktops hand a clipboard over on the UI thread.
const maxClipboard = 4 << 20

// fitsClipboard tells the user if so many bytes do not.
func (s *shell) fitsClipboard(size int) bool {
	if size > maxClipboard {
		s.tell(warn(s.T("That is too large for the clipboard. Save it to a file instead.")), "")
	}
	return size <= maxClipboard
}

func (s *shell) copy(text string) {
	if s.fitsClipboard(len(text)) {
		s.app.Clipboard().SetContent(text)
		s.tell(good(s.T("Copied")), "")
	}
}

func (s *shell) copyButton(text func() string) *w.Button {
	return w.NewButton(w.Quiet, theme.IconCopy, s.T("Copy"), func() { s.copy(text()) })
}

func good(text string) w.Status {
	return w.Status{Glyph: theme.GlyphGood, Text: text, Tone: theme.Good}
}
func bad(text string) w.Status { return w.Status{Glyph: theme.GlyphBad, Text: text, Tone: theme.Bad} }
func warn(text string) w.Status {
	return w.Status{Glyph: theme.GlyphWarn, Text: text, Tone: theme.Warn}
}

func waiting(text string) w.Status {
	return w.Status{Glyph: theme.GlyphWaiting, Text: text, Tone: theme.Warn}
}

func unknown(text string) w.Status {
	return w.Status{Glyph: theme.GlyphUnknown, Text: text, Tone: theme.Muted}
}

func neutral(text string) w.Status {
	return w.Status{Glyph: theme.GlyphOff, Text: text, Tone: theme.Muted}
}

func plain(text string) w.Status { return w.Status{Text: text} }

func button(text string, onTap func()) *w.Button { return w.NewButton(w.Plain, "", text, onTap) }
func link(text string, onTap func()) *w.Button   { return w.NewButton(w.Action, "", text, onTap) }

// titled returns a heading with buttons at its right.
func titled(title string, actions ...fyne.CanvasObject) *fyne.Container {
	return w.Row(6, append([]fyne.CanvasObject{w.Grow(w.Heading(title))}, actions...)...)
}

func subheading(text string) *w.Text { return w.Line(text, w.Style{Bold: true}) }
