//go:build linux

package bench

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

// hookdrill measures `listen` with verification on and its usual output, on a new data folder.
func hookdrill(b *testing.B, l load, connections int, peak *float64, args ...string) func() float64 {
	return func() float64 {
		c := newCLI(b)
		defer os.RemoveAll(c.Data)
		listener := c.Listen(append(args, "--secret-env", "SECRET")...)
		defer listener.Stop()
		rate := l.rate(listener.URL, connections)
		*peak = max(*peak, memory(b, listener.PID(), "VmHWM"))
		return rate
	}
}

func BenchmarkCapture(b *testing.B) {
	l, bareURL, appendURL := newLoad(b, 40_000), startLimit(b, bare), startLimit(b, appending)
	var peak float64
	r := medians(func() float64 { return l.rate(bareURL, 32) }, hookdrill(b, l, 32, &peak), hookdrill(b, l, 32, &peak, "--forward", bareURL))
	report("Capture, 32 connections / bare", r[1]/r[0], target{least: 0.16}, "%.0f/s against %.0f/s", r[1], r[0])
	report("Capture and forward, 32 connections / bare", r[2]/r[0], target{least: 0.06}, "%.0f/s against %.0f/s", r[2], r[0])
	r = medians(func() float64 { return l.rate(appendURL, 1) }, hookdrill(b, l, 1, &peak))
	report("Capture, 1 connection / append and fsync", r[1]/r[0], target{least: 0.8}, "%.0f/s against %.0f/s", r[1], r[0])
	report("Memory under load, MiB", peak, target{most: 64}, "the peak of all those runs")
}

func BenchmarkPeer(b *testing.B) {
	if *peer == "" {
		b.Skip("name a running peer with PEER=URL")
	}
	if t, err := forward.ParseTarget(*peer); err != nil || !t.Local() {
		b.Fatalf("the peer must be on this machine: %s", *peer)
	}
	l, bareURL := newLoad(b, 20_000), startLimit(b, bare)
	var peak float64
	for name, connections := range map[string]int{"1 connection": 1, "32 connections": 32} {
		r := medians(func() float64 { return l.rate(*peer, connections) }, hookdrill(b, l, connections, &peak, "--forward", bareURL))
		report("Capture and forward, "+name+" / the peer", r[1]/r[0], target{least: 2}, "%.0f/s against %.0f/s", r[1], r[0])
	}
}

func BenchmarkReplay(b *testing.B) {
	const count = 30_000
	c, url, e := newCLI(b), startLimit(b, bare), newEvents(b)
	fill(b, c.Data, count)
	_, req := e.next(2 << 10)
	r := medians(
		func() float64 {
			return count * 1000 / milliseconds(func() {
				for range count {
					response, err := http.Post(url, "application/json", bytes.NewReader(req.Body))
					check(b, err)
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
				}
			})
		},
		func() float64 {
			return (count - count/20) * 1000 / timed(b, c, "replay", "--query", "verdict:valid", "--to", url, "--secret-env", "SECRET").milliseconds
		},
	)
	report("Replay, one after another / a plain Go client", r[1]/r[0], target{least: 0.25}, "%.0f/s against %.0f/s", r[1], r[0])
}

// BenchmarkBodies times one request of each size, directly and through the ngrok SDK and a stand-in edge.
func BenchmarkBodies(b *testing.B) {
	url, e := startLimit(b, bare), newEvents(b)
	for _, size := range []struct {
		name  string
		bytes int
	}{{"1 KiB", 1 << 10}, {"1 MiB", 1 << 20}, {"25 MiB", 25 << 20}} {
		c, edge := newCLI(b), edgetest.Start(b)
		c.Env = append(c.Env, edge.Env()...)
		l := c.Listen("--secret-env", "SECRET", "--forward", url, "--tunnel", "ngrok")
		apptest.Eventually(b, "the tunnel is up", func() bool { return strings.Contains(l.Output(), "Public URL") })
		body := `{"id":"evt_1","object":"event","type":"invoice.paid","lines":[`
		var lines strings.Builder
		for lines.Len() < size.bytes-1<<10 {
			_, req := e.next(1 << 10)
			lines.Write(append(bytes.Join(bytes.Fields(req.Body), nil), ','))
		}
		body += lines.String() + `"` + strings.Repeat("x", max(0, size.bytes-lines.Len()-len(body))) + `"]}`
		request := apptest.Post("/", body, "Content-Type: application/json", apptest.StripeSignature(secret, body, time.Now()))
		send := func(to string) func() float64 {
			return func() float64 {
				return milliseconds(func() {
					if got := apptest.Send(b, to, request); got.Status != http.StatusOK {
						b.Fatalf("got %+v", got)
					}
				})
			}
		}
		send(l.URL)()
		if peak := memory(b, l.PID(), "VmHWM"); size.bytes > 10<<20 {
			report("Memory with one 25 MiB body / the body", peak/25, target{most: 4}, "%.0f MiB in all", peak)
		}
		r := medians(send(l.URL), send(edge.URL()))
		report("Capture and forward "+size.name+", ms", r[0], target{}, "%.3g ms through the tunnel", r[1])
		for _, line := range []string{"show 1", "show 1 --body", "verify 1", "diff 1 2", "report 1", "replay 1 --sign", "export id:1 -o one.hookdrill", "export id:1 --redact -o one.har"} {
			run := timed(b, c, strings.Fields(line)...)
			report("  "+line+", ms", run.milliseconds, target{}, "%.0f MiB", run.peak)
		}
		l.Stop()
	}
}
