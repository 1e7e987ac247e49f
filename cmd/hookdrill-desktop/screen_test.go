//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/go-gl/glfw/v3.3/glfw"

	"github.com/hookdrill/hookdrill/internal/demo"
)

// asWindow, when set, makes the test binary the desktop program. Set to "watched", it also
// answers questions about what is on its screen, on file descriptors 3 and 4.
const asWindow = "HOOKDRILL_TEST_WINDOW"

func TestMain(m *testing.M) {
	if status, ok := demo.Child(os.Args[1:]); ok {
		os.Exit(status)
	}
	switch os.Getenv(asWindow) {
	case "":
		os.Exit(m.Run())
	case "alone":
		main()
	}
	os.Exit(run(os.Args[1:], os.Stderr, func(window fyne.Window) func(func()) {
		timer, spotter := &taskTimer{}, &spotter{canvas: window.Canvas()}
		if pattern := os.Getenv(expectAtStart); pattern != "" {
			spotter.expect(pattern)
		}
		go answer(window, timer, spotter, os.NewFile(3, "questions"), os.NewFile(4, "answers"))
		return timer.post
	}))
}

func answer(window fyne.Window, timer *taskTimer, spotter *spotter, questions, answers *os.File) {
	for lines := bufio.NewScanner(questions); lines.Scan(); {
		question, about, _ := strings.Cut(lines.Text(), " ")
		if question != "seen" { // which must not hurry the window
			fyne.DoAndWait(glfw.PollEvents) // a question must not overtake the clicks and keys before it
		}
		var reply any
		switch question {
		case "resize":
			var size fyne.Size
			_, _ = fmt.Sscan(about, &size.Width, &size.Height)
			fyne.DoAndWait(func() { window.Resize(size) })
		case "timings":
			reply = timer.take()
		case "expect":
			fyne.DoAndWait(func() { spotter.expect(about) })
		case "seen":
			reply = spotter.seen.Load()
		default:
			fyne.DoAndWait(func() { reply = look(window.Canvas()) })
		}
		if json.NewEncoder(answers).Encode(reply) != nil {
			break
		}
	}
	fyne.Do(fyne.CurrentApp().Quit) // the test has gone
}

type box struct{ Left, Top, Right, Bottom float32 }

func (b box) within(c box) box {
	return box{max(b.Left, c.Left), max(b.Top, c.Top), min(b.Right, c.Right), min(b.Bottom, c.Bottom)}
}

func (b box) width() float32  { return b.Right - b.Left }
func (b box) height() float32 { return b.Bottom - b.Top }

// A piece is a run of text on the screen.
type piece struct {
	Text       string
	Whole      box
	Seen       box  // what is left of it after clipping
	Scrollable bool // it lies in a text field, which scrolls sideways
}

// A screen is what the user can read: the top dialog or menu if one is open, or else the page.
type screen struct {
	Size   fyne.Size
	Pieces []piece
}

func look(c fyne.Canvas) screen {
	s := screen{Size: c.Size()}
	root := c.Overlays().Top()
	if root == nil {
		root = c.Content()
	}
	s.walk(root, fyne.Position{}, box{Right: s.Size.Width, Bottom: s.Size.Height}, false)
	return s
}

func (s *screen) walk(o fyne.CanvasObject, at fyne.Position, clip box, inField bool) {
	if !o.Visible() {
		return
	}
	at, size := at.Add(o.Position()), o.Size()
	var children []fyne.CanvasObject
	switch o := o.(type) {
	case *canvas.Text:
		natural := o.MinSize()
		left := at.X + (size.Width-natural.Width)*map[fyne.TextAlign]float32{fyne.TextAlignCenter: 0.5, fyne.TextAlignTrailing: 1}[o.Alignment]
		top := at.Y + max(0, size.Height-natural.Height)/2
		whole := box{left, top, left + natural.Width, top + natural.Height}
		if seen := whole.within(clip); o.Text != "" && seen.height() > natural.Height/2 {
			s.Pieces = append(s.Pieces, piece{o.Text, whole, seen, inField})
		}
	case *fyne.Container:
		children = o.Objects
	case fyne.Widget:
		children = test.WidgetRenderer(o).Objects()
	}
	if _, clips := o.(fyne.Scrollable); clips {
		clip = clip.within(box{at.X, at.Y, at.X + size.Width, at.Y + size.Height})
	}
	_, field := o.(*widget.RichText)
	for _, child := range children {
		s.walk(child, at, clip, inField || field)
	}
}

// flaws lists text that is cut off at a side or that runs into other text.
func (s screen) flaws() []string {
	var flaws []string
	for i, p := range s.Pieces {
		if !p.Scrollable && p.Seen.width() < p.Whole.width()-2 {
			flaws = append(flaws, fmt.Sprintf("%q is clipped", p.Text))
		}
		for _, other := range s.Pieces[:i] {
			if both := p.Seen.within(other.Seen); both.width() > 3 && both.height() > 5 {
				flaws = append(flaws, fmt.Sprintf("%q overlaps %q", p.Text, other.Text))
			}
		}
	}
	return flaws
}
