package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
)

// providers send numbered events until told to stop or limit is reached, and remember which were acknowledged.
type providers struct {
	next, limit  atomic.Int64
	acknowledged sync.Map
	count        atomic.Int64
	work         sync.WaitGroup
}

func startProviders(t *testing.T, addr string, limit int64) *providers {
	p := new(providers)
	p.limit.Store(limit)
	for range 16 {
		p.work.Go(func() {
			for n := p.next.Add(1); n <= p.limit.Load(); n = p.next.Add(1) {
				p.deliver(t, addr, fmt.Sprint("evt_", n))
			}
		})
	}
	return p
}

// deliver retries until the event is acknowledged, as a provider does.
func (p *providers) deliver(t *testing.T, addr, id string) {
	for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			continue
		}
		status := apptest.Exchange(conn, apptest.StripeEvent(secret, "/", id)).Status
		_ = conn.(*net.TCPConn).SetLinger(0) // or thousands of ports would linger
		_ = conn.Close()
		if status == 200 {
			p.acknowledged.Store(id, true)
			p.count.Add(1)
			return
		}
	}
}

func (p *providers) await(t *testing.T, n int64) {
	apptest.Eventually(t, fmt.Sprint(n, " events are acknowledged"), func() bool { return p.count.Load() >= n })
}

func TestKillUnderLoadLosesNoAcknowledgedCapture(t *testing.T) {
	c, addr, rng := newCLI(t), apptest.FreeAddr(t), rand.New(rand.NewPCG(1, 9))
	listen := func() *apptest.Listener { return c.Listen("--addr", addr, "--secret-env", "SECRET", "--quiet") }
	p := startProviders(t, addr, 1<<40)
	for range 20 {
		l := listen()
		p.await(t, p.count.Load()+50+rng.Int64N(300))
		l.Kill()
	}
	l := listen()
	p.limit.Store(0)
	p.work.Wait()
	l.Kill()

	kept := map[string]bool{}
	for _, stored := range list(t, c, "verdict:valid") {
		kept[stored.EventID] = true
	}
	for id := range p.acknowledged.Range {
		if !kept[id.(string)] {
			t.Errorf("%s was acknowledged and is lost", id)
		}
	}
	t.Logf("%d acknowledged and %d kept over 21 kills", p.count.Load(), len(kept))
}

var eventID = regexp.MustCompile(`evt_\d+`)

func TestEveryAcknowledgedEventEndsDeliveredOrDeadWhateverIsKilled(t *testing.T) {
	for mode, events := range map[string]int64{"queue": 10_000, "relay": 2_000} {
		t.Run(mode, func(t *testing.T) {
			c, addr, rng := newCLI(t), apptest.FreeAddr(t), rand.New(rand.NewPCG(4, 2))
			app := apptest.Start(t, func(r apptest.Request) string {
				if id := eventID.Find(r.Body); mode == "queue" && string(id[len(id)-2:]) == "13" {
					return apptest.Reply(422, "")
				}
				return apptest.Reply(200, "")
			})
			listen := func() *apptest.Listener {
				return c.Listen("--addr", addr, "--secret-env", "SECRET", "--forward", app.URL(), "--mode", mode, "--quiet")
			}
			l, p := listen(), startProviders(t, addr, events)
			kills := map[string]int{}
			for at := int64(1); at < events; at += 1 + rng.Int64N(events/15) {
				app.Await(int(at)) // so that the kills fall among deliveries
				if rng.IntN(2) == 0 {
					kills["Hookdrill"]++
					l.Kill()
					l = listen()
				} else {
					kills["app"]++
					app.Stop()
					time.Sleep(time.Duration(rng.IntN(50)) * time.Millisecond)
					app.Restart()
				}
			}
			p.work.Wait()
			apptest.Eventually(t, "the queue is empty", func() bool { return len(list(t, c, "state:ready,delivering,retrying")) == 0 })

			// What the app got, less what is recorded, must never be positive.
			got, unrecorded, ended := map[string]bool{}, map[string]int{}, map[string]string{}
			for _, r := range app.Requests() {
				if id := string(eventID.Find(r.Body)); !r.Cut {
					got[id] = true
					unrecorded[id]++
				}
			}
			dead := 0
			for _, stored := range list(t, c, "") {
				unrecorded[stored.EventID] -= stored.AttemptCount
				if stored.State == "delivered" || stored.State == "dead" && stored.LastError != "" {
					ended[stored.EventID] = stored.State
				}
			}
			for key := range p.acknowledged.Range {
				id := key.(string)
				if ended[id] == "" || !got[id] || unrecorded[id] > 0 {
					t.Fatalf("%s ended as %q; the app got it: %v; %d deliveries are not recorded", id, ended[id], got[id], unrecorded[id])
				}
				if ended[id] == "dead" {
					dead++
				}
			}
			if want := map[string]int{"queue": 100}[mode]; p.count.Load() != events || dead != want {
				t.Errorf("%d acknowledged and %d dead, want %d and %d", p.count.Load(), dead, events, want)
			}
			t.Logf("%d events, %d deliveries, %d dead; kills: %v", events, len(app.Requests()), dead, kills)
		})
	}
}
