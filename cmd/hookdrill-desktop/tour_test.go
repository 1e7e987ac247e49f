//go:build linux

package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/app/words"
	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

var (
	images   = flag.String("images", "", "write the manual's screenshots to this folder")
	allViews = flag.String("views", "", "write a screenshot of every view, in each language, theme and size, to this folder")
)

// A tour visits every page and dialog of one window.
type tour struct {
	*user
	*words.Words
	session *control.Session
	variant string // such as en-light-1280
}

// TestScreenshots looks for clipped and overlapping text in every view.
func TestScreenshots(t *testing.T) {
	for _, locale := range []string{"en_US", "ru_RU"} {
		if *images != "" && locale != "en_US" {
			continue
		}
		t.Run(locale, func(t *testing.T) {
			home, edge := t.TempDir(), edgetest.Start(t)
			project := filepath.Join(home, "shop")
			must(t, os.Mkdir(project, 0o700))
			file, env := writeShop(t, project, shop.NoDedupe)
			text, err := words.For(locale)
			must(t, err)
			env = append(append(env, edge.Env()...), "LANG="+locale+".UTF-8", "FYNE_THEME=light", "GITHUB_WEBHOOK_SECRET="+stripeSecret)
			v := &tour{user: launch(t, home, env), Words: text, session: control.Open(dataIn(home))}
			defer v.session.Close()
			v.inEachVariant(locale, func() { v.view("welcome", v.T("Who sends it?")) })
			v.click(v.T("Skip"))
			v.inEachVariant(locale, func() {
				if v.thorough() {
					v.emptyPages()
				}
			})
			v.populate(file, edge)
			v.inEachVariant(locale, func() {
				if v.pages(); v.thorough() {
					v.dialogs()
				}
			})
		})
	}
}

// inEachVariant covers both sizes and both themes, and every pair of them if pictures are wanted.
func (v *tour) inEachVariant(locale string, visit func()) {
	for i, variant := range []struct {
		theme         string
		width, height float32
	}{{"light", 1280, 720}, {"dark", 1280, 720}, {"dark", 1920, 1080}, {"light", 1920, 1080}} {
		v.variant = fmt.Sprintf("%s-%s-%.0f", locale[:2], variant.theme, variant.width)
		if v.resize(variant.width, variant.height); i%2 == 1 {
			v.press("ctrl+shift+t")
		}
		if *allViews != "" || *images != "" && i < 2 || *images == "" && i%2 == 0 {
			visit()
		}
	}
}

// thorough reports whether this variant visits what looks the same at any larger size.
func (v *tour) thorough() bool { return *allViews != "" || strings.HasSuffix(v.variant, "1280") }

// view waits for some text, checks the screen once it has settled, and takes any pictures that are wanted.
func (v *tour) view(name string, texts ...string) {
	v.t.Helper()
	v.see(texts...)
	s := v.until("a screen without clipped or overlapping text", func(s screen) bool { return len(s.flaws()) == 0 })
	var paths []string
	if *allViews != "" {
		paths = append(paths, filepath.Join(*allViews, name+"-"+v.variant+".png"))
	}
	inManual := map[string]string{
		"captures": "light", "welcome": "light", "attempts": "dark", "drills": "dark", "faults": "light", "verdict": "light",
	}
	if *images != "" && v.variant == "en-"+inManual[name]+"-1280" {
		paths = append(paths, filepath.Join(*images, name+".png"))
	}
	for _, path := range paths {
		must(v.t, os.MkdirAll(filepath.Dir(path), 0o750))
		v.run("xdotool", "mousemove", "600", "4")
		time.Sleep(500 * time.Millisecond) // for the frame to be painted; only the picture depends on it
		v.run("import", "-window", "root", "-crop", fmt.Sprintf("%.0fx%.0f+0+0", s.Size.Width, s.Size.Height), "+repage", "-depth", "8", "-strip", path)
	}
}

// populate gives the window a morning's traffic: three providers, a forgery, a repeat, a dead letter and a drill.
func (v *tour) populate(file string, edge *edgetest.Edge) {
	t, ctx := v.t, v.t.Context()
	picky, broken := startHandler(t, ""), startHandler(t, "")
	broken.status.Store(http.StatusInternalServerError)
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, fmt.Appendf(text, `
[[endpoint]]
name = "kassa"
path = "/kassa"
provider = "yookassa"
forward = %q

[[endpoint]]
name = "deploys"
path = "/github"
provider = "github"
secret_env = "GITHUB_WEBHOOK_SECRET"
forward = %q
mode = "queue"
max_attempts = 1
`, picky.url, broken.url), 0o600))
	info, err := engine.InspectFile(file)
	must(t, err)
	must(t, v.session.OpenFile(ctx, engine.OpenFileRequest{Path: file, Agreed: info.Digest}))
	_, err = v.session.Process(ctx, engine.ProcessRequest{Action: engine.Start})
	must(t, err)
	_, err = v.session.OpenTunnel(ctx, engine.TunnelRequest{Kind: kinds.Ngrok, URL: "https://shop.ngrok-free.app"})
	must(t, err)

	v.see(v.F("Processes %d/%d", 2, 2), "shop.ngrok-free.app")
	v.press("ctrl+4")
	if *images != "" {
		v.click(v.T("Run all"))
	} else { // three are quicker
		v.click("deliver")
		v.press("shift+Down", "shift+Down")
		v.click(v.T("Run selected"))
	}
	v.see(v.T("Command to repeat"))

	send := func(path string, r capture.Request) { deliver(t, edge.Client(yookassaAddress), edge.URL()+path, r) }
	for _, kind := range []string{"customer.created", "checkout.session.completed", "invoice.paid", "charge.refunded"} {
		send("/", event(t, "stripe", kind, stripeSecret))
	}
	send("/github", event(t, "github", "push", stripeSecret))
	send("/kassa", event(t, "yookassa", "payment.waiting_for_capture", ""))
	send("/", event(t, "stripe", "invoice.payment_failed", stripeSecret+"\n"))
	paid := event(t, "stripe", "payment_intent.succeeded", stripeSecret)
	_, err = v.session.ArmFaults(ctx, []string{"drop-response,next=1", "delay=2s,query=type:customer.*"})
	must(t, err)
	send("/", paid)
	send("/", paid)
	send("/kassa", event(t, "yookassa", "refund.succeeded", ""))
	picky.status.Store(http.StatusNoContent)
	send("/kassa", event(t, "yookassa", "payment.succeeded", ""))
	_, err = v.session.Label(ctx, engine.LabelRequest{Query: "type:charge.refunded", AddTags: []string{"bug-412"}, Pin: true})
	must(t, err)
}

func (v *tour) emptyPages() {
	v.press("ctrl+1")
	v.view("empty-captures", v.T("Waiting for the first webhook"))
	v.click(v.T("Nothing arrived?"))
	v.view("silence", v.T("What to check"))
	v.closeDialog()
	v.press("ctrl+2")
	v.click(v.T("Edit…"))
	v.click(v.T("More options"))
	v.view("endpoint", v.T("CA file"))
	v.closeDialog()
	v.press("ctrl+3")
	v.view("empty-faults", v.T("No processes"))
	v.press("ctrl+4")
	v.view("empty-drills", v.T("Prove that your handler survives"))
	v.press("ctrl+o")
	v.see(v.T("Browse…"))
	v.enter("shop/hookdrill.toml")
	v.view("agree", v.T("Allow this file's commands?"))
	v.closeDialog()
}

func (v *tour) pages() {
	v.press("ctrl+1")
	v.click("payment.succeeded")
	v.click(v.T("Body"))
	v.seeNo(v.Phrase("Public URL") + ":")
	v.view("captures", "204 No Content", `"notification"`)
	v.click(v.T("Hex"))
	v.click(v.T("Not grouped"))
	v.seeNo(v.T("Follow live"))
	v.click(v.T("By object"))
	v.view("grouped", "00000010", v.N(2, "%d capture", "%d captures"))
	v.click(v.T("By object"))
	v.click(v.T("Not grouped"))
	v.click(v.T("Pretty"))
	v.click(v.T("Actions"))
	v.view("menu", v.T("Copy as curl"))
	v.closeDialog()
	v.click(v.T("Headers"))
	v.view("headers", "Content-Type")
	v.click(v.T("Evidence"))
	v.view("evidence", v.F("Attempt %d", 1))
	v.click(v.T("Details"))
	v.view("details", v.T("Source address"))
	v.clickNth("payment_intent.succeeded", 1, "1")
	v.click(v.T("Attempts"))
	v.view("attempts", v.T("The reply was dropped: the sender never heard it."))
	v.press("ctrl+2")
	v.click(v.T("Your endpoints"))
	v.view("endpoints", "kassa")
	v.click(v.T("Provider catalogue"))
	v.view("catalogue", v.T("Sample events"))
	v.press("ctrl+3")
	v.view("faults", "msg=stored")
	v.press("ctrl+4")
	v.click("lost-reply")
	v.view("drills", v.T("Expected"))
	v.press("ctrl+5")
	v.view("overview", "push")
}

func (v *tour) dialogs() {
	v.press("ctrl+1")
	v.click("invoice.payment_failed")
	for _, d := range []struct{ name, key, text string }{
		{"verdict", "ctrl+l", v.T("Computed signature")},
		{"replay", "ctrl+shift+r", v.T("Pace")},
		{"edit", "ctrl+e", v.T("New body from a file")},
		{"send", "ctrl+n", v.T("Secret to sign with")},
		{"export", "ctrl+s", v.T("stays in")},
		{"import", "ctrl+i", v.T("Importing never delivers anything.")},
		{"diff", "ctrl+d", v.T("With capture number")},
		{"labels", "ctrl+t", v.T("Words divided by spaces")},
		{"delete", "ctrl+shift+Delete", v.T("Delete captures?")},
		{"doctor", "ctrl+shift+l", v.T("Empty: a round trip through your own tunnel")},
		{"reconcile", "ctrl+shift+g", v.T("Event types")},
		{"settings", "ctrl+comma", v.T("Data folder")},
	} {
		if v.press(d.key); d.name == "diff" {
			v.see(d.text)
			v.press("Return")
			d.text = "body.id"
		}
		v.view(d.name, d.text)
		v.closeDialog()
	}
	v.press("ctrl+2")
	v.click(v.T("Your endpoints"))
	v.click(v.T("Change…"))
	v.view("tunnel", v.T("Authtoken"))
	v.click("SSH")
	v.click(v.T("More options"))
	v.view("ssh", v.T("Private key"))
	v.closeDialog()
	v.press("ctrl+o")
	v.click(v.T("Write a new one…"))
	v.view("starter", v.T("Write and check"))
	v.closeDialog()
}

func (v *tour) closeDialog() {
	v.press("Escape")
	v.until("the dialog to close", func(s screen) bool { return strings.HasPrefix(s.text(), v.T("Captures")+" "+v.T("Endpoints")) })
}
