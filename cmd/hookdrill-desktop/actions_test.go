//go:build linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/control"
)

var rounds = flag.Int("rounds", 3, "how often each action is timed; the median is reported")

// BenchmarkActionsByStore times each action on the list, from the input to the frame that shows its result.
func BenchmarkActionsByStore(b *testing.B) {
	w := newStopwatch()
	for _, n := range []int{1000, *stored / 10, *stored} {
		w.columns = append(w.columns, strconv.Itoa(n))
		home, app := b.TempDir(), startHandler(b, "")
		fill(b, dataIn(home), n)
		session := control.Open(dataIn(home))
		must(b, session.SaveEndpoint(b.Context(), config.Endpoint{Name: "default", Path: "/", Forward: app.url}))
		must(b, session.Close())
		for round := range *rounds {
			w.start(b, home)
			w.pages()
			w.browse(n, round)
			w.search()
			w.wholeStore(n, round)
			w.quit()
			must(b, os.Remove(dataIn(home).Join("window.json")))
		}
		must(b, os.RemoveAll(home))
	}
	w.print()
	b.ReportMetric(0, "ns/op")
}

// anyRow is the end of a filled capture's row: no reply yet, and its event.
const anyRow = "– invoice.paid"

func (w *stopwatch) start(b *testing.B, home string) {
	w.user = launch(b, home, []string{expectAtStart + "=" + anyRow})
	w.record("Start, to the first rows", w.sighting(anyRow).At.Sub(w.started), 0)
}

func (w *stopwatch) pages() {
	w.time("Open Endpoints", key("ctrl+2"), "Add a secret")
	w.time("Open the provider catalogue", w.on("Provider catalogue"), "Add a provider")
	w.time("Open Faults and processes", key("ctrl+3"), "No processes")
	w.time("Open Drills", key("ctrl+4"), "Prove that your handler survives")
	w.time("Open Overview", key("ctrl+5"), "mean; slowest")
	w.time("Open Captures", key("ctrl+1"), anyRow)
}

// browse starts with the newest of n captures selected.
func (w *stopwatch) browse(n, round int) {
	open := func(id int) string { return fmt.Sprintf(`#%d .*"evt_%[1]d"`, id) }
	w.time("Select a capture", key("Down"), open(n-1))
	w.time("Replay it, to its new attempt", key("ctrl+r"), fmt.Sprintf("Attempts %d ", round+1))
	w.time("Page Down", key("Next"), fmt.Sprintf(`"evt_%d[4-8]\d"`, n/100-1))
	w.time("End, of the loaded rows", key("End"), open(n-199))
	w.time("Back to the newest", key("ctrl+j"), open(n))
	for _, by := range []struct{ from, to, title string }{{"Not grouped", "By event", "1 capture"}, {"By event", "By object", "4 captures"}} {
		w.click(by.from)
		w.time("Group "+by.to, w.on(by.to), "stripe  ·  "+by.title)
	}
	w.click("By object")
	w.click("Not grouped")
	w.press("ctrl+j")
	w.time("Select all loaded", key("ctrl+a"), `Replay \d+`)
	w.time("Export preview of those", key("ctrl+s"), "Credentials are always dropped")
	w.press("Escape")
	w.time("Delete's confirmation for those", key("Delete"), `\d+ captures will go`)
	w.press("Escape", "ctrl+j")
}

func (w *stopwatch) search() {
	rare := "– " + rareType
	for _, q := range []struct{ action, text, shown string }{
		{"Type an indexed query", "type:" + rareType, rare},
		{"Type free text, one old hit", rareWord, rare},
		{"Type free text, no hit", "nonexistent", "No capture matches"},
	} {
		w.press("ctrl+k")
		w.time(q.action, typing(q.text), q.shown)
		w.time("Clear the search", key("Escape"), anyRow)
	}
	w.time("Quick filter", w.on("Invalid"), `(✗ invalid [^✓]+){5}`)
	w.click("Invalid")
}

// wholeStore times what reads every capture, the slowest only once.
func (w *stopwatch) wholeStore(n, round int) {
	w.press("ctrl+j", "Delete")
	w.click("1 selected capture")
	w.time("Delete's confirmation for all", w.on("All captures"), fmt.Sprintf("%d captures will go", n))
	if w.press("Escape"); round == 0 {
		w.time("Export preview of all", key("ctrl+s"), "Credentials are always dropped")
	}
}

// BenchmarkActionsByBody times each action on one capture. 256 KiB is the largest body that is edited as text.
func BenchmarkActionsByBody(b *testing.B) {
	w := newStopwatch()
	for _, size := range []int{1 << 10, 256 << 10, 1 << 20, 25 << 20} {
		w.columns = append(w.columns, capture.ByteSize(int64(size)))
		home := b.TempDir()
		w.user = launch(b, home, nil)
		w.click("Skip")
		address, body := w.copyURL(), oneLine(size-100)
		post(b, address+"/changed", "application/json", bytes.Replace(body, []byte("the end"), []byte("THE END"), 1))
		post(b, address+"/body", "application/json", body)
		deliver(b, http.DefaultClient, address+"/empty", capture.Request{Method: http.MethodPost})
		for range *rounds {
			w.click("POST /empty")
			w.see("There is no body.")
			w.readBody()
			w.useBody()
		}
		w.quit()
		must(b, os.RemoveAll(home))
	}
	w.print()
	b.ReportMetric(0, "ns/op")
}

func (w *stopwatch) readBody() {
	const pretty = `▾ .*"rows" : +\[`
	w.time("Open the capture", key("Down"), pretty)
	w.time("Raw", w.on("Raw"), `\{"rows":\[`)
	w.time("Hex", w.on("Hex"), "7b 22 72")
	w.time("Pretty", w.on("Pretty"), pretty)
	w.click(`"rows"`)
	w.time("Fold", key("Left"), `"last"`)
	w.time("Unfold", key("Right"), `"amount"`)
	w.time("End of the body", key("End"), `"last"`)
	w.time("Select a value, to its path", key("Up"), `·  last`)
	w.press("ctrl+f")
	w.time("Find in body", typing("last"), `1/1 `)
	w.press("ctrl+a", "BackSpace", "Escape")
}

func (w *stopwatch) useBody() {
	const copied = "Copied|too large for the clipboard"
	dismiss := func() {
		if strings.Contains(w.see().text(), "Dismiss") {
			w.click("Dismiss")
		}
	}
	w.seeNo("Copied")
	w.clickLast("Copy")
	w.time("Copy the exact bytes", w.on("Copy exact bytes"), copied)
	dismiss()
	w.time("Edit and replay form", key("ctrl+e"), "Set fields")
	if body := w.find("Body", 0); strings.Contains(w.see().text(), "Indent") { // or else the keyboard stays in Set fields
		w.clickAt(body.Left+10, body.Bottom+17, "1")
	}
	w.time("A key in that form", typing("z"), `z\{|"z|line z`)
	w.press("Escape")
	w.click("Actions")
	w.time("Export preview", w.on("Export selected…"), "Credentials are always dropped")
	w.press("Escape", "ctrl+d")
	w.see("With capture number")
	w.time("Compare with another", key("Return"), `body\.last`)
	w.press("Escape")
	w.seeNo("Copied")
	w.time("Copy as curl", key("ctrl+shift+c"), copied)
	dismiss()
}
