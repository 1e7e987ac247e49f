package app

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// memory is how the user left the window. It is kept in the data folder, since
// Fyne's own preferences are written on the UI thread at every change.
type memory struct {
	Width, Height float32
	Splits        [pageOverview]float32 // each page's share for its left side; 0 is its default
	Theme         theme.Mode
	Page, Part    int
	Period        int
	Grouping      engine.Grouping
	Selected      int64
	Welcomed      bool
	ReplayTo      string
}

func (u *ui) memoryFile() string { return u.archive.Dir().Join("window.json") }

// recall falls back on the defaults for anything that it cannot read.
func (u *ui) recall() {
	u.memory = memory{Width: 1280, Height: 720}
	if text, err := os.ReadFile(u.memoryFile()); err == nil {
		_ = json.Unmarshal(text, &u.memory)
	}
	u.remembered = u.memory
}

func (u *ui) writeMemory(m memory) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return datadir.WriteFile(u.memoryFile(), text)
}

// remember saves what has changed. A failure is left for the last save, at exit, to report.
func (u *ui) remember() {
	size := u.window.Canvas().Size()
	u.memory.Width, u.memory.Height = size.Width, size.Height
	if m := u.memory; m != u.remembered && !u.remembering.busy() {
		load(u.shell, &u.remembering, func(context.Context) (memory, error) { return m, u.writeMemory(m) }, func(m memory, err error) {
			if err == nil {
				u.remembered = m
			}
		})
	}
}

// split returns a page's two sides, whose division is remembered.
func (u *ui) split(page int, share float32, first, second fyne.CanvasObject) fyne.CanvasObject {
	return w.Split(first, second, cmp.Or(u.memory.Splits[page], share), func(share float32) { u.memory.Splits[page] = share })
}
