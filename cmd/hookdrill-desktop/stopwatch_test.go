//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"fyne.io/fyne/v2"
)

// expectAtStart, when set, is a pattern that a watched window expects from its first frame on.
const expectAtStart = "HOOKDRILL_TEST_EXPECT"

// A sighting is the first painted frame whose text matched a pattern.
type sighting struct {
	At      time.Time
	Longest time.Duration // between two frames until then
}

// A spotter reads the window after each frame, inside the window's process.
type spotter struct {
	canvas fyne.Canvas
	seen   atomic.Pointer[sighting]
}

// expect starts looking for a pattern. It belongs to the UI thread.
func (s *spotter) expect(pattern string) {
	s.seen.Store(nil)
	wanted, last, longest := regexp.MustCompile(pattern), time.Now(), time.Duration(0)
	frames := &fyne.Animation{Duration: time.Hour}
	// An animation ticks just before a frame is painted, so what it posts runs just after.
	frames.Tick = func(float32) {
		fyne.Do(func() {
			now := time.Now()
			if longest, last = max(longest, now.Sub(last)), now; wanted.MatchString(look(s.canvas).text()) {
				s.seen.CompareAndSwap(nil, &sighting{now, longest})
				frames.Stop()
			}
		})
	}
	frames.Start()
}

func (u *user) sighting(pattern string) (seen *sighting) {
	u.t.Helper()
	for deadline := time.Now().Add(*patience); seen == nil; time.Sleep(20 * time.Millisecond) {
		if u.ask("seen", &seen); time.Now().After(deadline) {
			u.giveUp(pattern)
		}
	}
	return seen
}

// A stopwatch times actions in the window, with a row for each action and a column for each size.
type stopwatch struct {
	*user
	rows, columns []string
	samples       map[[2]string][]time.Duration
	longest       map[string]time.Duration
}

func newStopwatch() *stopwatch {
	return &stopwatch{samples: map[[2]string][]time.Duration{}, longest: map[string]time.Duration{}}
}

func (w *stopwatch) record(action string, took, longest time.Duration) {
	if !slices.Contains(w.rows, action) {
		w.rows = append(w.rows, action)
	}
	cell := [2]string{action, w.columns[len(w.columns)-1]}
	w.samples[cell], w.longest[action] = append(w.samples[cell], took), max(w.longest[action], longest)
}

// time gives the X server one xdotool command, and waits for a painted frame whose text matches a pattern.
func (w *stopwatch) time(action, input, pattern string) {
	w.t.Helper()
	hand := w.command("xdotool", "-")
	script, err := hand.StdinPipe()
	must(w.t, err)
	must(w.t, hand.Start())
	time.Sleep(150 * time.Millisecond) // for xdotool to start, and the last action's frames to end
	if before := w.see().text(); regexp.MustCompile(pattern).MatchString(before) {
		w.t.Fatalf("%s: %q is there already: %s", action, pattern, before)
	}
	w.ask("expect "+pattern, new(any))
	start := time.Now()
	_, err = io.WriteString(script, input+"\n")
	must(w.t, err)
	must(w.t, script.Close())
	must(w.t, hand.Wait())
	seen := w.sighting(pattern)
	w.record(action, seen.At.Sub(start), seen.Longest)
}

func key(name string) string    { return "key --delay 0 " + name }
func typing(text string) string { return "type --delay 0 " + text }

// on rests the pointer on a text, and returns the input that clicks it.
func (w *stopwatch) on(text string) string {
	w.t.Helper()
	b := w.find(text, 0)
	w.run("xdotool", "mousemove", fmt.Sprint(int(b.Left+b.width()/2)), fmt.Sprint(int(b.Top+b.height()/2)))
	return "click --delay 0 1"
}

// print writes each cell's median in milliseconds.
func (w *stopwatch) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMilliseconds\t%s\tlongest frame\n", strings.Join(w.columns, "\t"))
	for _, action := range w.rows {
		fmt.Fprint(table, action)
		for _, column := range w.columns {
			samples := slices.Sorted(slices.Values(w.samples[[2]string{action, column}]))
			fmt.Fprintf(table, "\t%d", samples[len(samples)/2].Milliseconds())
		}
		fmt.Fprintf(table, "\t%d\n", w.longest[action].Milliseconds())
	}
	must(w.t, table.Flush())
}
