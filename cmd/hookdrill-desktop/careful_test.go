//go:build linux

package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// listenBeside plays a `hookdrill listen` on the window's data folder.
func listenBeside(t *testing.T, home string) *control.Session {
	t.Helper()
	t.Setenv("HOOKDRILL_KEYRING", "off")
	session := control.Open(dataIn(home))
	t.Cleanup(func() { session.Close() })
	owner, err := session.Own(t.Context(), nil)
	must(t, err)
	must(t, owner.Listen(engine.ListenRequest{Addr: "127.0.0.1:0"}))
	return session
}

func TestAJoinedWindowTakesItsTunnelAndFaultsWithIt(t *testing.T) {
	home := t.TempDir()
	listener := listenBeside(t, home)
	_, err := listener.ArmFaults(t.Context(), []string{"delay=1s"})
	must(t, err)
	u := launch(t, home, nil)
	u.see("Joined to hookdrill listen")
	u.press("ctrl+shift+d", "ctrl+u")
	u.click("Own proxy")
	u.fill("Public URL", apptest.Start(t, nil).URL())
	u.press("Return")
	u.see("Go local", "2 faults armed")
	u.quit()
	status, err := listener.Status(t.Context(), engine.StatusRequest{})
	if err != nil || status.Tunnel.State != tunnel.Off || len(status.Faults) != 1 || status.Faults[0].Spec != "delay=1s" {
		t.Errorf("it left %+v and %+v: %v", status.Tunnel, status.Faults, err)
	}
}

func TestTheWindowActsOnlyOnWhatItShows(t *testing.T) {
	const token = "AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw"
	home, app := t.TempDir(), startHandler(t, "")
	u := launch(t, home, nil)
	u.fill("Who sends it?", "my own shop")
	u.click("Start")
	u.see("✗ No provider has that name")
	u.setUp("stripe", stripeSecret, app.url)
	u.click("Start")
	u.see("Waiting for the first webhook")
	address := u.copyURL()
	for _, target := range []string{"/bot1:" + token + "/x?token=a" + token, "/orders?token=b" + token} {
		deliver(t, http.DefaultClient, address+target, capture.Request{Method: http.MethodPost})
	}
	hidden := func(texts ...string) {
		t.Helper()
		if s := u.see(texts...).text(); strings.Contains(s, token[:12]) {
			t.Errorf("the token shows: %s", s)
		}
	}
	u.click("Headers")
	u.click("POST /••••••••••••/x")
	hidden("Show secrets", "?token")
	u.press("ctrl+a", "ctrl+d")
	hidden("query.token", "(hidden)")
	u.press("Escape")

	u.see("Replay 2")
	u.press("ctrl+k")
	u.enter("path:/orders")
	u.seeNo("Replay 2")
	u.clickNth("POST /orders", 0, "1")
	u.see("#2 ")
	u.press("ctrl+shift+c")
	u.copied(app.url + "/orders?token=REDACTED")

	u.press("ctrl+k", "Escape")
	u.see("/x")
	other := control.Open(dataIn(home))
	defer other.Close()
	_, err := other.Delete(t.Context(), engine.DeleteRequest{IDs: []int64{2}})
	must(t, err)
	u.seeNo("POST /orders")
	u.see("No capture is selected")
}

func TestAReplayKeepsItsEditsUntilSentAndSaysWhatWasSent(t *testing.T) {
	app := apptest.Start(t, nil)
	u := launch(t, t.TempDir(), nil)
	u.setUp("stripe", stripeSecret, app.URL())
	u.click("Start")
	u.see("Waiting for the first webhook")
	address := u.copyURL()
	deliver(t, http.DefaultClient, address, event(t, "stripe", "invoice.paid", stripeSecret))
	u.see("Valid: ")

	app.Stop()
	u.press("ctrl+e")
	u.see("Set fields")
	u.write("data.object.amount_paid=31337")
	u.click("More options")
	u.fill("Faults", "bad-signature")
	u.clickLast("Replay")
	u.see("Cannot reach the app", "amount_paid=31337")
	app.Restart()
	u.clickLast("Replay")
	u.see("The app acknowledged a request whose signature was spoiled.")
	if got := app.Requests(); len(got) != 2 || !strings.Contains(string(got[1].Body), "31337") {
		t.Errorf("the app got %+v", got)
	}

	deliver(t, http.DefaultClient, address, event(t, "stripe", "charge.refunded", "whsec_forged"))
	u.click("charge.refunded")
	u.press("shift+Down")
	u.click("Replay 2")
	if text := u.see("Left out: 1 (it failed verification)").text(); strings.Contains(text, "Not sent") {
		t.Errorf("the screen says: %s", text)
	}
}

func TestTheDrillFormKeepsTheEndpointsSecret(t *testing.T) {
	app := startHandler(t, stripeSecret)
	u := launch(t, t.TempDir(), nil)
	u.setUp("stripe", stripeSecret, app.url)
	u.click("Start")
	u.see("Waiting for the first webhook")
	address := u.copyURL()
	u.press("ctrl+4")
	u.click("Write a new hookdrill.toml…")
	u.click("Write and check")
	u.see("The set-up")
	u.press("Escape")
	u.see("~/hookdrill.toml")
	if reply := apptest.Send(t, address, apptest.StripeEvent(stripeSecret, "/", "evt_1")); reply.Status != http.StatusOK {
		t.Errorf("a signed event got %d", reply.Status)
	}
}
