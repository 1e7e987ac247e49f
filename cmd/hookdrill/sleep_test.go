//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

// A laptop that sleeps is a process that stands still while its connections die.
func TestSleepAndWake(t *testing.T) {
	c, app, edge := newCLI(t), apptest.Start(t, func(apptest.Request) string { return apptest.Hang }), edgetest.Start(t)
	c.Env = append(c.Env, edge.Env()...)
	l := c.Listen("--tunnel", "ngrok", "--secret-env", "SECRET", "--forward", app.URL(), "--mode", "queue", "--timeout", "1s")
	apptest.Eventually(t, "the tunnel is up", func() bool { return strings.Contains(l.Output(), "Public URL") })
	if got := apptest.Send(t, edge.URL(), apptest.StripeEvent(secret, "/", "evt_1")); got.Status != 200 {
		t.Fatalf("got %+v", got)
	}
	app.Await(1)

	l.Signal(syscall.SIGSTOP)
	edge.Cut()
	app.Handle(nil)
	time.Sleep(1500 * time.Millisecond)
	l.Signal(syscall.SIGCONT)

	apptest.Eventually(t, "the tunnel is back", func() bool { return strings.Contains(l.Output(), "The tunnel is back") })
	apptest.Send(t, edge.URL(), apptest.StripeEvent(secret, "/", "evt_2"))
	apptest.Eventually(t, "both are delivered", func() bool { return len(list(t, c, "state:delivered")) == 2 })
	shown, _ := c.Run(0, "show", "1")
	apptest.MustContain(t, shown, "outcome unknown")
}
