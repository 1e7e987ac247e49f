//go:build linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

// BenchmarkSoak keeps one listener busy with everything at once, and compares
// its goroutines, descriptors and memory at the end with those after a warm-up.
func BenchmarkSoak(b *testing.B) {
	if *soak == 0 {
		b.Skip("give its length with SOAK=15m")
	}
	c, edge, e := newCLI(b), edgetest.Start(b), newEvents(b)
	c.Env = append(c.Env, edge.Env()...)
	app, metrics := apptest.Start(b, func(r apptest.Request) string {
		return []string{apptest.Reply(200, "ok"), apptest.Reply(500, ""), apptest.HangUp, apptest.Hang}[max(0, r.Number%100-96)]
	}), apptest.FreeAddr(b)
	l := c.Listen("--secret-env", "SECRET", "--forward", app.URL(), "--timeout", "200ms", "--tunnel", "ngrok", "--metrics", metrics,
		"--fault", "drop-response,probability=0.02", "--fault", "duplicate=2,probability=0.02")
	c.Run(0, "retention", "--max-size", "100mb")

	var samples [][3]float64
	requests := 0
	for end := time.Now().Add(*soak); time.Now().Before(end); {
		for i := range 600 {
			switch i {
			case 100:
				app.Stop()
			case 150:
				app.Restart()
			case 300:
				edge.Cut()
				_ = c.Command("replay", "--query", "since:1s", "--sign").Run() // some of its attempts are meant to fail
			}
			_, req := e.next([]int{2 << 10, 1 << 20}[i%200/199])
			if i%50 == 0 {
				req.Body = append(req.Body, ' ') // invalid
			}
			apptest.Send(b, []string{l.URL, edge.URL()}[i%2], raw(req))
			requests++
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Second)
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", l.PID()))
		check(b, err)
		samples = append(samples, [3]float64{goroutines(b, metrics), float64(len(descriptors)), memory(b, l.PID(), "VmRSS")})
	}
	third := max(len(samples)/3, 1)
	for i, name := range []string{"goroutines", "descriptors", "MiB resident"} {
		mean := func(part [][3]float64) (sum float64) {
			for _, s := range part {
				sum += s[i] / float64(len(part))
			}
			return sum
		}
		middle, last := mean(samples[max(len(samples)-2*third, 0):len(samples)-third]), mean(samples[len(samples)-third:])
		report("Soak, "+name+", last third / middle third", last/middle, target{most: 1.1}, "%.1f against %.1f, over %d requests in %s", last, middle, requests, *soak)
	}
}

func goroutines(b *testing.B, addr string) float64 {
	response, err := http.Get("http://" + addr + "/metrics")
	check(b, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(b, err)
	n, err := strconv.ParseFloat(strings.TrimPrefix(regexp.MustCompile(`(?m)^go_goroutines \d+`).FindString(string(text)), "go_goroutines "), 64)
	check(b, err)
	return n
}
