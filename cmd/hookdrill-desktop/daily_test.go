//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/providerapi/apitest"
)

// runOnce runs the program to its end.
func runOnce(t *testing.T, home, display string, args ...string) (status int, output string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, append([]string{"--data", string(dataIn(home)), "--addr", "127.0.0.1:0"}, args...)...)
	cmd.Env = []string{asWindow + "=alone", "HOME=" + home, "LANG=en_US.UTF-8", "DISPLAY=" + display}
	var out bytes.Buffer
	cmd.Stderr = &out
	must(t, cmd.Start())
	defer time.AfterFunc(*patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), out.String()
}

func TestWithoutADisplayOrOpenGLItPointsToTheCLI(t *testing.T) {
	for name, display := range map[string]string{"unset": "", "stale": "gone", "no OpenGL": startDisplay(t, "-extension", "GLX")} {
		if status, out := runOnce(t, t.TempDir(), display); status != 2 || !strings.Contains(out, "Run `hookdrill listen` instead") || strings.Contains(out, "goroutine") {
			t.Errorf("%s: status %d:\n%s", name, status, out)
		}
	}
}

func post(t testing.TB, address, contentType string, body []byte, headers ...capture.Header) {
	t.Helper()
	headers = append(headers, capture.Header{Name: "Content-Type", Value: contentType})
	deliver(t, http.DefaultClient, address, capture.Request{Method: http.MethodPost, Headers: headers, Body: body})
}

// copied waits until the clipboard holds a text.
func (u *user) copied(want string) {
	u.t.Helper()
	u.until(fmt.Sprintf("%q on the clipboard", want), func(screen) bool { return strings.Contains(u.clipboard(), want) })
}

func TestReadSearchLabelAndDeleteByKeyboard(t *testing.T) {
	home := t.TempDir()
	u := launch(t, home, nil)
	u.click("Skip")
	u.see("Waiting for the first webhook")
	address, gzip := u.copyURL(), capture.Header{Name: "Content-Encoding", Value: "gzip"}
	packed, err := payload.Encode(capture.Headers{gzip}, []byte(`{"order":{"name":"\u0418\u0432\u0430\u043d","ref":"needle-42"}}`))
	must(t, err)
	post(t, address+"/packed", "application/json", packed, gzip)
	u.see("#1 ", "gzip, opened for display", "Иван")
	post(t, address+"/form", "application/x-www-form-urlencoded", []byte("sum=10.50&who=a%40b"))
	post(t, address+"/parts", "multipart/form-data; boundary=b",
		[]byte("--b\r\nContent-Disposition: form-data; name=\"scan\"; filename=\"act.xml\"\r\n\r\n<act><no>7</no></act>\r\n--b--\r\n"))
	u.see("POST /parts")

	u.press("ctrl+f")
	u.write("NEEDLE")
	u.see("1/1", "order.ref")
	u.clickLast("Copy")
	u.click("Copy value")
	u.copied("needle-42")
	u.press("Escape", "Up")
	u.see("#2 ", "a@b")
	u.press("ctrl+shift+c")
	u.copied("sum=10.50&who=a%40b")
	u.press("Up")
	u.see("act.xml")
	u.press("Return", "Down", "Return")
	u.see("<no")
	u.press("Escape")
	u.see("POST /parts")

	u.press("ctrl+t")
	u.see("Tags")
	u.enter("keep")
	u.see("POST /parts keep")
	u.press("ctrl+p")
	u.see("★")
	u.press("ctrl+k")
	u.write("verdict:nonsense")
	u.see("nonsense", "unchecked", "column")
	u.press("ctrl+a")
	u.write("needle")
	u.seeNo("POST /form")
	u.see("POST /packed")
	u.press("Escape")
	u.see("POST /form")

	u.press("Down", "shift+Down")
	u.see("Replay 2")
	u.press("ctrl+d")
	u.see("#2 compared with #3")
	u.press("Escape")
	u.rightClick("POST /form")
	u.click("Delete…")
	u.see("1 capture will go", "pinned or undelivered: 1")
	u.press("Return")
	u.see("Deleted 1 capture", "2 captures")
	u.seeNo("POST /form")

	u.click("POST /packed")
	u.click("Headers")
	u.see("Content-Encoding")
	u.resize(1100, 650)
	u.press("ctrl+q")
	u.wait()
	if size := launch(t, home, nil).see("#1 ", "Content-Encoding").Size; size.Width != 1100 {
		t.Errorf("the window came back as %v", size)
	}
}

func TestMendAWrongSecretEditAReplayAndRetryADeadLetter(t *testing.T) {
	app := startHandler(t, stripeSecret)
	u := launch(t, t.TempDir(), nil)
	u.setUp("stripe", `"`+stripeSecret+`"`, app.url)
	u.click("Start")
	u.see("Waiting for the first webhook")
	address := u.copyURL()
	deliver(t, http.DefaultClient, address, event(t, "stripe", "invoice.paid", stripeSecret))
	u.see("Invalid: ")
	u.click("Why?")
	u.see("quote", "Computed signature")
	u.click("Add a secret…")
	u.see("Label")
	u.enter(stripeSecret)
	u.see("now valid: 1 of 1", "Valid: ")

	u.press("ctrl+e")
	u.see("Set fields")
	u.write("data.object.amount_paid=31337")
	u.clickLast("Replay")
	if body := app.next(t); !bytes.Contains(body, []byte("31337")) {
		t.Errorf("the app got %s", body)
	}

	u.see("200 OK")
	u.click("Endpoints")
	u.click("Edit…")
	u.choose("Mode", "queue: acknowledge at once, and Hookdrill retries")
	u.click("More options")
	u.fill("Attempts before a dead letter", "1")
	u.press("Return")
	u.see("Your endpoints", "queue: acknowledge")
	app.status.Store(http.StatusInternalServerError)
	deliver(t, http.DefaultClient, address, event(t, "stripe", "charge.refunded", stripeSecret))
	app.next(t)
	u.click("Backlog 0, 1 dead letter")
	u.see("charge.refunded")
	app.status.Store(http.StatusOK)
	u.click("Retry all")
	app.next(t)
	u.see("None. A capture lands here")
}

func TestEditALargeMinifiedBodyAsText(t *testing.T) {
	app, body := startHandler(t, ""), oneLine(200<<10)
	u := launch(t, t.TempDir(), nil)
	u.click("Skip")
	post(t, u.copyURL(), "application/json", body)
	u.see(`"rows"`)
	u.press("ctrl+e")
	u.fill("Send to", app.url)
	label := u.find("Body", 0)
	u.clickAt(label.Left+20, label.Bottom+17, "1")
	u.press("ctrl+End", "Left", "Left", "ctrl+shift+Left")
	u.write("start")
	u.clickLast("Replay")
	if got := app.next(t); !bytes.Equal(got, bytes.Replace(body, []byte("the end"), []byte("the start"), 1)) {
		t.Errorf("the app got %d bytes, ending in %q", len(got), got[max(0, len(got)-40):])
	}
}

func TestAddAProviderAndAnEndpointForIt(t *testing.T) {
	u := launch(t, t.TempDir(), nil)
	u.click("Endpoints")
	u.click("Provider catalogue")
	u.click("Add a provider…")
	u.fill("Name", "acme-pay")
	u.press("Return")
	u.see("the header that holds the signature")
	u.fill("Signature header", "X-Acme-Signature")
	u.fill("Name", "stripe")
	u.press("Return")
	u.see("stripe already names Stripe")
	u.press("Escape")
	u.seeNo("already names")
	u.fill("Name", "acme-pay")
	u.press("Return")
	u.see("Remove…", "X-Acme-Signature")
	u.click("Addresses…")
	u.see("one on a line")
	u.write("198.51.100.0/24")
	u.click("Save")
	u.see("Remove…", "198.51.100.0/24")

	u.click("Your endpoints")
	u.click("Add an endpoint…")
	u.see("Mode")
	u.click("Recognised from each request")
	u.see("Choose")
	u.enter("acme-pay")
	u.fill("Secret", "a secret of acme")
	u.press("Return")
	u.see("/acme-pay", "secret 1")
	u.clickNth("Send a sample…", -1, "1")
	u.see("Send to", "acme-pay")
	u.press("Return")
	u.see("Valid: ", "acme-pay")
}

func TestJoinARunningListenerAndTakeOverWhenItEnds(t *testing.T) {
	home := t.TempDir()
	other := listenBeside(t, home)
	u := launch(t, home, nil)
	u.see("Who sends it?")
	_, err := other.Send(t.Context(), engine.SendRequest{Provider: "github", Event: "push"}, func(engine.Replayed) {})
	must(t, err)
	u.see("#1 ", "GitHub")

	must(t, other.Close())
	u.see("The window listens now", "Local only")
	u.until("the window's own address", func(screen) bool {
		return deliver(t, http.DefaultClient, u.copyURL()+"/after", capture.Request{Method: http.MethodPost}) == http.StatusOK
	})
	u.see("POST /after")
}

func TestDemoDoctorAndReconcile(t *testing.T) {
	u := launch(t, t.TempDir(), nil)
	u.click("Run the demo")
	u.see("The shop with bugs", "Expected", "Timeline")
	u.see("The mended shop  ·  pass")
	u.click("Save the report…")
	u.see("self-contained")
	u.press("Return")
	u.see("Saved ")
	if page, err := os.ReadFile(filepath.Join(u.home, "drills.html")); err != nil || !bytes.Contains(page, []byte("lost-reply")) {
		t.Errorf("the report has %d bytes: %v", len(page), err)
	}

	u.press("ctrl+shift+l")
	u.see("harmless marked request")
	u.enter(startHandler(t, "").url)
	u.see("The route ")
	u.press("Escape")

	api := apitest.Start(t)
	api.AddStripe("evt_missed", "payment_intent.succeeded", "pi_missed", time.Now().Add(-time.Hour))
	u.press("ctrl+shift+g")
	u.choose("Provider", "Stripe")
	u.click("More options")
	u.fill("Provider's API URL", api.URL)
	u.fill("API key, or SHOP_ID:SECRET_KEY", apitest.StripeKey)
	u.press("Return")
	u.see("1 missing", "never captured")
	u.click("Recover all missing")
	u.see("recovered as #1")
	u.click("pi_missed")
	u.see("evt_missed")
	u.click("Show those to replay")
	u.see("#1 ", "is:undelivered")
}

func TestVerifyASampleWithNothingAtHandThenSetUpDrills(t *testing.T) {
	u := launch(t, t.TempDir(), nil)
	u.click("Make one up")
	u.click("Start and send a sample")
	u.see("Valid: the signature matches a made-up secret")

	u.press("ctrl+comma")
	u.fill("Keep captures for", "a week")
	u.press("Return")
	u.see("must be a length of time")
	u.fill("Keep captures for", "7d")
	u.press("Return")
	u.see("Delete older captures?")
	u.press("Return")
	u.see("Follow live")

	u.press("ctrl+2")
	u.click(engine.DefaultStandInAddr)
	u.write("127.0.0.1:0")
	u.click("Start")
	u.see("Answers normally")

	u.press("ctrl+4")
	u.click("Write a new hookdrill.toml…")
	u.fill("Command that runs the handler", "./serve")
	u.click("Write and check")
	u.see("Allow this file's commands?", "./serve")
	u.click("Allow")
	u.see("The set-up")
	u.press("Escape")
	u.see("~/hookdrill.toml", "Processes 0/1")
}

func TestAFileNamedAtLaunchIsDrilledWithoutAQuestion(t *testing.T) {
	home := t.TempDir()
	file, env := writeShop(t, home)
	u := launch(t, home, env, "-f", file)
	u.press("ctrl+4")
	u.click("deliver")
	u.click("Run selected")
	u.see("pass 1", "Timeline")
	u.press("ctrl+2")
	u.clickLast("Close")
	u.press("ctrl+4")
	u.see("No hookdrill.toml is open")
	u.seeNo("pass")
}

func TestFilesGivenAtLaunchAreImportedIntoOneWindow(t *testing.T) {
	home := t.TempDir()
	file := func(name string) string {
		path := filepath.Join(home, name+".http")
		must(t, os.WriteFile(path, []byte("GET /"+name+" HTTP/1.1\r\nHost: a.example\r\n\r\n"), 0o600))
		return path
	}
	u := launch(t, home, nil, file("first"))
	u.see("GET /first", "There is no body.")
	if status, out := runOnce(t, home, u.display, file("second")); status != 0 {
		t.Errorf("a second launch ended with %d: %s", status, out)
	}
	u.see("GET /second", "2 captures")
}
