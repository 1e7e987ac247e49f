package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/cli"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
)

// A project is a folder in which a user runs commands against the shop.
type project struct {
	t                     *testing.T
	dir, file, data, addr string
}

func newProject(t *testing.T) *project {
	dir := t.TempDir()
	return &project{t, dir, filepath.Join(dir, "hookdrill.toml"), filepath.Join(dir, "data"), freeAddr(t)}
}

// run checks a command's exit status and that it printed some text, and returns its standard output.
func (p *project) run(status int, text string, args ...string) string {
	p.t.Helper()
	var out, messages strings.Builder
	got := cli.Run(p.t.Context(), append(args, "--data", p.data), strings.NewReader(""), &out, &messages)
	if got != status || !strings.Contains(out.String()+messages.String(), text) {
		p.t.Fatalf("%v: want status %d and %q, got %d:\n%s%s", args, status, text, got, &out, &messages)
	}
	return out.String()
}

func (p *project) init(bug shop.Bug) {
	p.t.Helper()
	program, err := os.Executable()
	if err != nil {
		p.t.Fatal(err)
	}
	run := fmt.Sprintf("SHOP_BUGS=%s GORACE=atexit_sleep_ms=0 '%s' demo-shop ", bug, program)
	p.run(0, "ready: deliver, storage-down", "init", "--force", "-f", p.file, "--forward", "http://"+p.addr+"/webhooks/stripe",
		"--handler", run+"handler -addr "+p.addr, "--worker", run+"worker", "--sqlite", "shop.db",
		"--stored", "select count(*) from events where event_id = :event_id")
	text, err := os.ReadFile(p.file)
	if err == nil {

		err = os.WriteFile(p.file, []byte(strings.Replace(string(text), "[drill]\n", "[drill]\nwatch = '200ms'\n", 1)), 0o600)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

func TestFromInitToAGreenRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.run(2, "hookdrill init", "drill", "-f", p.file)
	p.init(shop.NoDedupe)
	p.run(2, "already exists", "init", "-f", p.file)
	p.run(1, "shop.db", "init", "--check", "-f", p.file)

	junit, page := filepath.Join(p.dir, "reports", "drills.xml"), filepath.Join(p.dir, "drills.html")
	p.run(1, "A lost reply ships this order twice", "drill", "lost-reply", "-f", p.file, "--junit", junit, "--html", page)
	for path, want := range map[string]string{junit: "<failure", page: `class="fail"`} {
		if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s: %v", path, want, err)
		}
	}
	p.run(0, "Ready", "init", "--check", "-f", p.file)

	p.init("")
	out := p.run(0, "--seed 5", "drill", "forged", "lost-reply", "-f", p.file, "--json", "--seed", "5")
	var results []string
	for line := range strings.Lines(out) {
		var r struct{ Drill, Result string }
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		results = append(results, r.Drill+" "+r.Result)
	}
	if got := strings.Join(results, ", "); got != "lost-reply pass, forged pass" {
		t.Errorf("got %s", got)
	}
	p.run(2, "[drill.state]", "drill", "out-of-order", "-f", p.file)

	// Forgeries are stored as refused, so that no replay of many signs them afresh.
	if refused := p.run(0, "", "list", "--json", "via:drill tag:forged is:refused"); strings.Count(refused, "\n") != 6 {
		t.Errorf("refused captures:\n%s", refused)
	}
}

// listen plays `hookdrill listen -f --no-start` on the project's data folder.
func (p *project) listen(t *testing.T) *control.Session {
	t.Helper()
	t.Setenv("STRIPE_WEBHOOK_SECRET", "whsec_of_the_listener")
	t.Setenv("HOOKDRILL_KEYRING", "off")
	owner := control.Open(datadir.Dir(p.data))
	t.Cleanup(func() { owner.Close() })
	e, err := owner.Own(t.Context(), nil)
	if err == nil {
		err = e.Listen(engine.ListenRequest{Addr: "127.0.0.1:0", File: p.file})
	}
	if err != nil {
		t.Fatal(err)
	}
	return owner
}

func TestAListenerShowsTheProcessesThatDrillsHaveStarted(t *testing.T) {
	p := newProject(t)
	p.init("")
	owner, state := p.listen(t), process.Stopped
	var refusal error
	_, err := owner.Drill(t.Context(), engine.DrillRequest{File: p.file, Names: []string{"deliver"}}, func(news drill.Progress) {
		if news.Result != nil {
			var all []process.Status
			all, refusal = owner.Process(t.Context(), engine.ProcessRequest{Action: engine.Stop})
			state = all[0].State
		}
	})
	if err != nil || state != process.Running || !strings.Contains(fmt.Sprint(refusal), "drills are running") {
		t.Errorf("during the run it was %s, and stopping it gave %v: %v", state, refusal, err)
	}
	if status, err := owner.Status(t.Context(), engine.StatusRequest{}); err != nil || status.Processes[0].State != process.Stopped {
		t.Errorf("afterwards: %+v, %v", status.Processes, err)
	}
}

func TestDrillsBorrowAListenersProcesses(t *testing.T) {
	p := newProject(t)
	p.init("")
	owner := p.listen(t)
	if _, err := owner.Process(t.Context(), engine.ProcessRequest{Action: engine.Start}); err != nil {
		t.Fatal(err)
	}

	p.run(0, "1 passed", "drill", "kill-after-ack", "-f", p.file)
	status, err := owner.Status(t.Context(), engine.StatusRequest{})
	if app := status.Processes[0]; err != nil || app.State != process.Running || app.Starts < 2 {
		t.Errorf("afterwards: %+v, %v", status.Processes, err)
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.run(2, "stripe or yookassa", "demo", "--provider", "github")
	if out := p.run(0, "13 passed", "demo"); !strings.Contains(out, "2 passed, 4 failed") {
		t.Errorf("got:\n%s", out)
	}
}
