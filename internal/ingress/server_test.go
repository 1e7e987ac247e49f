package ingress_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/ingress"
)

// serve answers with the size of the body, or with the refusal.
func serve(t *testing.T, limits ingress.Limits, during func(*ingress.Arrival)) (url, spool string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	spool = t.TempDir()
	s := ingress.NewGate(spool, limits).Serve(l, func(a *ingress.Arrival) capture.Reply {
		if a.Refusal != nil {
			return capture.Reply{Status: a.Refusal.Status, Body: []byte(a.Refusal.Reason)}
		}
		if during != nil {
			during(a)
		}
		return capture.Reply{Status: 200, Body: fmt.Append(nil, len(a.Request.Body))}
	})
	t.Cleanup(func() { s.Close(0) })
	return "http://" + l.Addr().String(), spool
}

func open(t *testing.T, url, start string) *net.TCPConn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, start)
	return conn.(*net.TCPConn)
}

const promiseOf32MiB = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 33554432\r\n\r\n"

func TestThousandsOfStalledSendersDoNotLockOthersOut(t *testing.T) {
	limits := ingress.DefaultLimits()
	limits.Connections, limits.Stall = 100, time.Hour
	url, _ := serve(t, limits, nil)
	var first net.Conn
	for i := range 2000 {
		if conn := open(t, url, []string{"", "POST / HT", promiseOf32MiB + "x"}[i%3]); i == 0 {
			first = conn
		}
	}
	for _, size := range []int{10, 5 << 20} {
		if got := apptest.Send(t, url, apptest.Post("/", strings.Repeat("x", size))); got.Body != fmt.Sprint(size) {
			t.Errorf("beside stalled senders, %d bytes got %+v", size, got)
		}
	}
	if got := apptest.Exchange(first, apptest.Post("/", "")); got.Status != 0 {
		t.Errorf("the longest-waiting connection is still served: %+v", got)
	}
}

func TestStalledOrBrokenBodyIsReported(t *testing.T) {
	limits := ingress.DefaultLimits()
	limits.Stall = 2 * time.Second
	url, spool := serve(t, limits, nil)
	start := promiseOf32MiB + strings.Repeat("x", 200<<10)
	stalled, broken := open(t, url, start), open(t, url, start)
	_ = broken.CloseWrite()
	if got := apptest.Exchange(broken, ""); got.Status != 400 || got.Body != "the body broke off after 200.0 KiB" {
		t.Errorf("broken: %+v", got)
	}
	if got := apptest.Exchange(stalled, ""); got.Status != 408 {
		t.Errorf("stalled: %+v", got)
	}
	if left, _ := os.ReadDir(spool); len(left) > 0 {
		t.Errorf("%d files are left in the spool", len(left))
	}
}

func TestManyLargeBodiesShareABoundedMemory(t *testing.T) {
	limits := ingress.DefaultLimits()
	limits.Memory = 3 << 20
	var held atomic.Int64
	url, _ := serve(t, limits, func(a *ingress.Arrival) {
		if now := held.Add(a.Size); now > limits.Memory {
			t.Errorf("%d bytes are in memory", now)
		}
		time.Sleep(5 * time.Millisecond)
		held.Add(-a.Size)
	})
	raw := apptest.Post("/", strings.Repeat("x", 1<<20))
	var senders sync.WaitGroup
	for range 24 {
		senders.Go(func() {
			if got := apptest.Send(t, url, raw); got.Body != "1048576" {
				t.Errorf("got %+v", got)
			}
		})
	}
	senders.Wait()
}

func TestFullSpoolRefusesOnlyLargeBodies(t *testing.T) {
	limits := ingress.DefaultLimits()
	limits.Spool = 100 << 10
	url, _ := serve(t, limits, nil)
	for size, want := range map[int]int{150 << 10: 503, 90 << 10: 200, 100: 200} {
		if got := apptest.Send(t, url, apptest.Post("/", strings.Repeat("x", size))); got.Status != want {
			t.Errorf("%d bytes got %+v, want %d", size, got, want)
		}
	}
}
