//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// events makes distinct signed events of several providers and types, of about 2 KiB each.
type events struct {
	b         *testing.B
	rng       *rand.Rand
	providers []*provider.Provider
}

func newEvents(b *testing.B) *events {
	catalog, err := provider.Load("")
	check(b, err)
	e := &events{b: b, rng: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	for _, name := range []string{"stripe", "stripe", "github", "shopify", "razorpay"} {
		p, err := catalog.Get(name)
		check(b, err)
		e.providers = append(e.providers, p)
	}
	return e
}

var words = strings.Fields("order invoice shipped express Berlin Москва заказ оплата customer requested quickly gift wrap size XL blue 42 7f3a coupon SUMMER delivery")

func (e *events) next(size int) (*provider.Provider, capture.Request) {
	p := e.providers[e.rng.IntN(len(e.providers))]
	req, err := p.Sample(p.Events()[e.rng.IntN(len(p.Events()))], e.rng, time.Now())
	check(e.b, err)
	var memo strings.Builder
	for want := size*3/4 + e.rng.IntN(size/2) - len(req.Body); memo.Len() < want; {
		memo.WriteString(words[e.rng.IntN(len(words))] + " ")
	}
	req.Body = append([]byte(`{"memo":"`+memo.String()+`",`), req.Body[1:]...)
	signed, err := p.Sign(req, provider.Signing{Secret: secret, At: time.Now()})
	check(e.b, err)
	return p, signed.Request
}

func raw(req capture.Request) string {
	var b strings.Builder
	b.WriteString("POST / HTTP/1.1\r\nHost: hooks.example\r\n")
	for _, h := range req.Headers.With("Content-Length", strconv.Itoa(len(req.Body))) {
		b.WriteString(h.Name + ": " + h.Value + "\r\n")
	}
	return b.String() + "\r\n" + string(req.Body)
}

// A load is a file of requests, each after its length, that wrk sends in order.
type load struct {
	b        *testing.B
	requests string
}

// newLoad makes enough that a run sees no event twice. Its signatures are good for five minutes.
func newLoad(b *testing.B, perSecond int) load {
	l := load{b, filepath.Join(b.TempDir(), "requests")}
	file, err := os.Create(l.requests)
	check(b, err)
	w, e := bufio.NewWriter(file), newEvents(b)
	for range perSecond * *seconds {
		_, req := e.next(2 << 10)
		text := raw(req)
		fmt.Fprintf(w, "%08d%s", len(text), text)
	}
	check(b, w.Flush())
	check(b, file.Sync()) // or the kernel would write it during a measurement
	check(b, file.Close())
	return l
}

var (
	wrkRate   = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)
	wrkErrors = regexp.MustCompile(`Non-2xx.*|Socket errors.*`)
)

// rate returns the requests answered per second. Any failure ends the benchmark, except a peer's.
func (l load) rate(url string, connections int) float64 {
	output, err := exec.Command("wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%ds", *seconds), "--timeout", "10s", "-s", "requests.lua", url, "--", l.requests).CombinedOutput()
	found := wrkRate.FindSubmatch(output)
	if failures := wrkErrors.Find(output); failures != nil && url == *peer {
		fmt.Printf("the peer: %s\n", failures)
	} else if err != nil || found == nil || failures != nil {
		l.b.Fatalf("wrk: %v\n%s", err, output)
	}
	rate, err := strconv.ParseFloat(string(found[1]), 64)
	check(l.b, err)
	return rate
}
