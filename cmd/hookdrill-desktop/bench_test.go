//go:build linux

package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"golang.org/x/sys/unix"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/store"
)

var (
	stored = flag.Int("stored", 1_000_000, "how many captures the window's benchmark starts with")
	flood  = flag.Duration("flood", 90*time.Second, "how long captures arrive; Fyne keeps drawn text for a minute")
)

// timings are what a window's UI thread has been through.
type timings struct {
	Tasks []time.Duration // each function that Hookdrill ran on it
	Busy  []time.Duration // the thread's own CPU time between two looks: tasks, input and frames
	Waits []time.Duration // how long each look waited, which includes software OpenGL and other processes
}

// A taskTimer measures the UI thread from the first take on.
type taskTimer struct {
	started bool
	timings timings // belongs to the UI thread
}

func (t *taskTimer) post(task func()) {
	fyne.Do(func() {
		start := time.Now()
		if task(); t.started {
			t.timings.Tasks = append(t.timings.Tasks, time.Since(start))
		}
	})
}

func (t *taskTimer) take() (taken timings) {
	fyne.DoAndWait(func() {
		if taken, t.timings = t.timings, (timings{}); !t.started {
			t.started = true
			go t.look()
		}
	})
	return taken
}

func (t *taskTimer) look() {
	var used time.Duration
	for range time.Tick(2 * time.Millisecond) {
		asked := time.Now()
		fyne.DoAndWait(func() {
			var clock unix.Timespec
			_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &clock)
			if busy := time.Duration(clock.Nano()) - used; used > 0 && busy > time.Millisecond {
				t.timings.Busy, t.timings.Waits = append(t.timings.Busy, busy), append(t.timings.Waits, time.Since(asked))
			}
			used = time.Duration(clock.Nano())
		})
	}
}

// memory returns a field of the window's /proc status, in MiB.
func (u *user) memory(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", u.program.Process.Pid))
	must(u.t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	must(u.t, err)
	return kib / 1024
}

// What only one early capture of a filled store has.
const rareType, rareWord = "customer.deleted", "needle"

// fill stores n small captures, four for each object and one in 20 invalid. Capture 7 is the event evt_7.
func fill(b *testing.B, dir datadir.Dir, n int) {
	must(b, os.Mkdir(string(dir), 0o700))
	writer, err := store.OpenWriter(dir.Database())
	must(b, err)
	start := time.Now().Add(-time.Duration(n) * time.Second)
	_, err = writer.Import(b.Context(), func(yield func(*capture.Record, error) bool) {
		for i := range n {
			r := new(capture.Record)
			r.UID, r.ReceivedAt, r.Verdict = fmt.Sprintf("%016x", i), start.Add(time.Duration(i)*time.Second), capture.Valid
			r.Event = capture.Event{Provider: "stripe", EventType: "invoice.paid", EventID: fmt.Sprint("evt_", i+1), ObjectID: fmt.Sprint("in_", i/4)}
			memo := "order"
			if r.Endpoint = "default"; i == n/10 {
				r.EventType, memo = rareType, rareWord
			} else if i%20 == 7 {
				r.Verdict = capture.Invalid
			}
			r.Request = capture.Request{Method: http.MethodPost, Target: "/", Body: fmt.Appendf(nil, `{"id":%q,"memo":%q}`, r.EventID, memo)}
			if !yield(r, nil) {
				return
			}
		}
	}, 0)
	must(b, err)
	must(b, writer.Close())
}

func oneLine(size int) []byte {
	body := bytes.NewBufferString(`{"rows":[`)
	for i := 0; body.Len() < size; i++ {
		fmt.Fprintf(body, `{"id":"in_%09d","amount":%d,"paid":true,"lines":["a","b"]},`, i, 37*i)
	}
	return append(body.Bytes(), `0],"last":"the end"}`...)
}

// arrive sends 1,000 signed events a second until ctx ends, and returns how many were acknowledged.
func arrive(ctx context.Context, b *testing.B, address string) int64 {
	var events []capture.Request
	for _, kind := range []string{"invoice.paid", "charge.refunded", "customer.created", "payment_intent.succeeded"} {
		events = append(events, event(b, "stripe", kind, stripeSecret))
	}
	const senders = 50
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	defer client.CloseIdleConnections()
	var acknowledged atomic.Int64
	var group sync.WaitGroup
	for i := range senders {
		group.Go(func() {
			for next := time.Now().Add(time.Duration(i) * time.Millisecond); ctx.Err() == nil; next = next.Add(senders * time.Millisecond) {
				if time.Sleep(time.Until(next)); deliver(b, client, address, events[i%len(events)]) == http.StatusOK {
					acknowledged.Add(1)
				}
			}
		})
	}
	group.Wait()
	return acknowledged.Load()
}

// BenchmarkWindow pages through a 25 MiB one-line body while captures flood a large store.
func BenchmarkWindow(b *testing.B) {
	empty := launch(b, b.TempDir(), nil)
	empty.setUp("stripe", stripeSecret, "")
	empty.click("Start")
	empty.see("Waiting for the first webhook")
	time.Sleep(3 * time.Second)
	baseline := empty.memory("VmRSS")
	empty.quit()

	home := b.TempDir()
	fill(b, dataIn(home), *stored)
	u := launch(b, home, nil)
	u.see("invoice.paid")
	u.click("Endpoints")
	u.click("Add a secret…")
	u.see("Label")
	u.enter(stripeSecret)
	u.see("secret 1")
	u.click("Captures")
	address := u.copyURL()
	deliver(b, http.DefaultClient, address+"/large", capture.Request{Method: http.MethodPost, Body: oneLine(25 << 20)})
	u.find("POST /large", 0)
	var seen timings
	u.ask("timings", &seen)
	u.click("POST /large")
	u.click(`"rows"`)

	ctx, cancel := context.WithTimeout(b.Context(), *flood)
	defer cancel()
	arrived := make(chan int64)
	go func() { arrived <- arrive(ctx, b, address) }()
	var most float64
	for i := 0; ctx.Err() == nil; i++ {
		u.press([]string{"Next", "Next", "Down", "End", "Prior", "Home"}[i%6])
		time.Sleep(time.Second)
		most = max(most, u.memory("VmRSS"))
	}
	b.ReportMetric(float64(<-arrived)/flood.Seconds(), "arrivals/s")
	u.ask("timings", &seen)
	for name, all := range map[string][]time.Duration{"task": seen.Tasks, "thread-cpu": seen.Busy, "wait": seen.Waits} {
		slices.Sort(all)
		b.ReportMetric(all[len(all)-1].Seconds()*1000, name+"-max-ms")
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, name+"-p99-ms")
	}
	b.ReportMetric(baseline, "empty-MiB")
	b.ReportMetric(most-baseline, "above-empty-MiB")
	b.ReportMetric(u.memory("VmHWM")-baseline, "peak-above-empty-MiB")
	b.ReportMetric(0, "ns/op")
}
