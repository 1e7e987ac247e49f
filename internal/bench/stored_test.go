//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/store"
)

// fill stores captures from the last 30 days, one in 20 invalid, and writes
// their bodies, one a line, to bodies.txt. It returns an early event's id.
func fill(b *testing.B, data string, count int) (eventID string) {
	check(b, os.MkdirAll(data, 0o700))
	w, err := store.OpenWriter(datadir.Dir(data).Database())
	check(b, err)
	file, err := os.Create(filepath.Join(data, "bodies.txt"))
	check(b, err)
	bodies, e, start := bufio.NewWriter(file), newEvents(b), time.Now().Add(-30*24*time.Hour)
	for from := 0; from < count; from += 10_000 {
		_, err = w.Import(b.Context(), func(yield func(*capture.Record, error) bool) {
			for i := from; i < min(from+10_000, count); i++ {
				p, req := e.next(2 << 10)
				r := new(capture.Record)
				r.Request, r.Event, r.Verdict, r.Reason = req, p.Identify(&req), capture.Valid, "the signature matches SECRET"
				r.ReceivedAt, r.Via, r.Endpoint = start.Add(time.Duration(i)*(30*24*time.Hour/time.Duration(count))), "ngrok", "default"
				if i%20 == 7 {
					r.Verdict = capture.Invalid
				}
				if i == count/10 {
					eventID = r.EventID
				}
				fmt.Fprintln(bodies, strings.ReplaceAll(string(req.Body), "\n", " "))
				if !yield(r, nil) {
					return
				}
			}
		}, 0)
		check(b, err)
	}
	check(b, bodies.Flush())
	check(b, file.Sync())
	check(b, file.Close())
	check(b, w.Close())
	return eventID
}

type run struct{ milliseconds, peak float64 }

// timed runs a command line to its end, with its output thrown away. Exit status 1 is a result too.
func timed(b *testing.B, c *apptest.CLI, args ...string) (r run) {
	cmd := c.Command(args...)
	var messages strings.Builder
	cmd.Stderr = &messages
	done := make(chan struct{})
	r.milliseconds = milliseconds(func() {
		check(b, cmd.Start())
		// The kernel's own figure for a child includes this process's peak, so it is sampled instead.
		go func() {
			defer close(done)
			for status, err := []byte(nil), error(nil); err == nil; time.Sleep(5 * time.Millisecond) {
				status, err = os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
				r.peak = max(r.peak, statusMiB(status, "VmHWM"))
			}
		}()
		_ = cmd.Wait()
	})
	if <-done; cmd.ProcessState.ExitCode() > 1 {
		b.Fatalf("%v: %s", args, &messages)
	}
	return r
}

func BenchmarkStored(b *testing.B) {
	sizes := []int{1000, *stored / 10, *stored}
	var stores []*apptest.CLI
	var eventIDs []string
	for _, size := range sizes {
		c := newCLI(b)
		stores, eventIDs = append(stores, c), append(eventIDs, fill(b, c.Data, size))
	}
	large, url := stores[2], startLimit(b, bare)
	each := func(name string, t target, measure func(i int) float64) {
		r := medians(func() float64 { return measure(0) }, func() float64 { return measure(1) }, func() float64 { return measure(2) })
		report(fmt.Sprintf("%s, %d / %d stored", name, sizes[2], sizes[0]), r[2]/r[0], t, "%.3g, %.3g and %.3g ms", r[0], r[1], r[2])
	}
	each("start", target{most: 2}, func(i int) float64 {
		var l *apptest.Listener
		defer func() { l.Stop() }()
		return milliseconds(func() { l = stores[i].Listen() })
	})
	instant := target{most: 2}
	for _, c := range []struct {
		line string
		target
	}{
		{"list -n 100", instant}, {"list -n 100 provider:github", instant}, {"list -n 100 type:invoice.*", instant}, {"list -n 100 verdict:invalid", instant},
		{"list -n 100 provider:paypal", instant}, {"list event:EVENT", instant}, {"list verdict:valid event:EVENT", instant},
		{line: "list -n 100 state:dead"}, {line: "list -n 100 status:5xx"}, {line: "list -n 100 is:pinned"}, {line: "list -n 100 tag:bug"}, {line: "list -n 100 since:1d"},
		{line: "list -n 100 path:/none"}, {line: "list body.data.object.id=none"}, {line: "list -n 100 --group object"}, {line: "list --json"},
		{line: "show 500"}, {line: "verify 500 --secret-env SECRET"}, {line: "diff 500 501"}, {line: "report 500"}, {line: "status"}, {line: "queue"},
		{line: "replay 500 --to " + url}, {line: "send stripe --to " + url}, {line: "export event:EVENT -o one.hookdrill"},
	} {
		each(strings.Replace(c.line, url, "URL", 1), c.target, func(i int) float64 {
			return timed(b, stores[i], strings.Fields(strings.Replace(c.line, "EVENT", eventIDs[i], 1))...).milliseconds
		})
	}

	for _, text := range []string{"refund-7f3k9", "возвращение", "nonexistent"} {
		r := medians(
			func() float64 {
				// Into a pipe, because grep stops at the first match when it writes to /dev/null.
				return milliseconds(func() {
					_, _ = exec.Command("grep", "-c", "-F", text, filepath.Join(large.Data, "bodies.txt")).Output()
				})
			},
			func() float64 { return timed(b, large, "list", text).milliseconds },
		)
		report("Text search for "+text+", no hit / grep", r[1]/r[0], target{most: 3}, "%.0f ms against %.0f ms", r[1], r[0])
	}

	var peak float64
	var loads []load
	r := medians(
		func() float64 {
			loads = append(loads, newLoad(b, 30_000)) // new events for each round, since the large store remembers
			return hookdrill(b, loads[len(loads)-1], 32, &peak)()
		},
		func() float64 {
			l := large.Listen("--secret-env", "SECRET")
			defer l.Stop()
			return loads[len(loads)-1].rate(l.URL, 32)
		},
	)
	report(fmt.Sprintf("Capture with %d stored / when empty", *stored), r[1]/r[0], target{least: 0.8}, "%.0f/s against %.0f/s", r[1], r[0])
}

func BenchmarkExportAndImport(b *testing.B) {
	var exports, imports [2]run
	for i, size := range []int{10_000, 100_000} {
		from, to := newCLI(b), newCLI(b)
		fill(b, from.Data, size)
		file := filepath.Join(b.TempDir(), "all.hookdrill")
		measure := func(into *run, c *apptest.CLI, args ...string) func() float64 {
			return func() float64 {
				check(b, os.RemoveAll(to.Data))
				syscall.Sync() // or a large run pays for writing out the one before
				r := timed(b, c, args...)
				into.peak = max(into.peak, r.peak)
				return r.milliseconds
			}
		}
		r := medians(measure(&exports[i], from, "export", "-o", file), measure(&imports[i], to, "import", file))
		exports[i].milliseconds, imports[i].milliseconds = r[0], r[1]
	}
	for name, r := range map[string][2]run{"Export": exports, "Import": imports} {
		report(name+" time, 100,000 / 10,000", r[1].milliseconds/r[0].milliseconds, target{most: 12}, "%.0f ms against %.0f ms", r[1].milliseconds, r[0].milliseconds)
		report(name+" memory, 100,000 / 10,000", r[1].peak/r[0].peak, target{most: 1.25}, "%.0f MiB against %.0f MiB", r[1].peak, r[0].peak)
	}
}
