package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

func TestTheMainJobThroughTheProgram(t *testing.T) {
	c, app, edge := newCLI(t), apptest.Start(t, nil), edgetest.Start(t)
	c.Env = append(c.Env, edge.Env()...)
	l := c.Listen("--tunnel", "ngrok", "--provider", "stripe", "--secret-env", "SECRET", "--forward", app.URL()+"/hook", "--fault", "drop-response,attempt=1")
	apptest.Eventually(t, "the public URL is shown", func() bool { return strings.Contains(l.Output(), "Public URL: "+edge.URL()) })

	c.Run(1, "send", "stripe", "invoice.paid", "--to", edge.URL(), "--secret-env", "SECRET", "--set", "id=evt_1")
	c.Run(0, "send", "stripe", "invoice.paid", "--to", edge.URL(), "--secret-env", "SECRET", "--set", "id=evt_1")
	c.Run(1, "send", "stripe", "--to", edge.URL())
	output, _ := c.Run(0, "list", "--json")
	captures := jsonLines[map[string]any](t, output)
	for field := range strings.FieldsSeq("id received_at method target size provider event_type event_id verdict reason duplicate_of") {
		if _, ok := captures[0][field]; !ok {
			t.Errorf("list --json has no %s", field)
		}
	}
	if len(captures) != 3 || captures[0]["duplicate_of"] != nil || captures[1]["duplicate_of"] != 1.0 || captures[1]["verdict"] != "valid" || captures[2]["verdict"] != "invalid" {
		t.Fatalf("listed %s", output)
	}
	if body, _ := c.Run(0, "show", "1", "--body"); body != string(app.Await(2)[0].Body) {
		t.Errorf("show --body wrote %q", body)
	}

	c.Run(0, "fault", "clear")
	_, messages := c.Run(0, "replay", "--all", "--to", app.URL(), "--secret-env", "SECRET")
	apptest.MustContain(t, messages, "Left out capture 3")
	c.Run(1, "replay", "1", "--to", app.URL(), "--fault", "drop-response")
	shown, _ := c.Run(0, "show", "1")
	apptest.MustContain(t, shown, "valid", "Attempt 3", "signed afresh", "drop-response fired")

	_, messages = c.Run(2, "listen", "--addr", "127.0.0.1:0")
	apptest.MustContain(t, messages, "another Hookdrill", l.URL)
	if status := l.Stop(); status != 0 || strings.Contains(l.Output(), secret) || strings.Contains(l.Output(), edgetest.Token) {
		t.Errorf("it ended with %d after printing %s", status, l.Output())
	}
	apptest.MustContain(t, l.Output(), "invoice.paid", "repeat of 1")
	output, _ = c.Run(0, "replay", "2", "--sign") // with no owner, by the last listener's endpoint
	apptest.MustContain(t, output, app.URL()+"/hook", "signed afresh")
}

func TestWhatCannotRunSaysWhyAndExits2(t *testing.T) {
	c, taken := newCLI(t), apptest.Start(t, nil)
	for line, want := range map[string]string{
		"show 7": "no such capture", "show x": "not a capture's id", "list since:soon": "column 1", "replay --to APP": "name the captures",
		"replay --all --to APP": "Nothing was sent", "send strpe --to APP": "stripe", "send stripe": "--to", "fault arm truncate": "nothing is listening",
		"send stripe --to APP --secret-env UNSET_VARIABLE": "UNSET_VARIABLE is not set", "listen --secret-env " + secret: "not the secret itself",
		"listen --addr 127.0.0.1:0 --mode fast": "relay or queue", "listen --addr 127.0.0.1:0 --fault nope": "unknown name", "listen --tunnel x": "ngrok",
		"listen --addr 127.0.0.1:" + taken.Port(): "--addr", "listen --addr 127.0.0.1:0 -f missing.toml": "missing.toml", "list --jsn": "unknown flag", "lst": "list",
	} {
		if output, messages := c.Run(2, strings.Fields(strings.Replace(line, "APP", taken.URL(), 1))...); output != "" || !strings.Contains(messages, want) || strings.Contains(messages, secret) {
			t.Errorf("%s printed %q and said %q, want %q", line, output, messages, want)
		}
	}
}

func TestHostileCaptureStaysTextAndSmall(t *testing.T) {
	c := newCLI(t)
	app := apptest.Start(t, func(apptest.Request) string { return apptest.Reply(500, "\x1b]0;owned\a\u009b2J", "X-Reply: \u009b2J") })
	l := c.Listen("--forward", app.URL())
	for _, body := range []string{
		`{"id":"evt_\u001b[2J\nforged line","object":"event","type":"\u001b]52;c;x\u0007\u202e\u009b"}`, "\x1b[2J\r\x9b", strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000),
		strings.Repeat(`{"data":`, 2_000_000),
	} {
		apptest.Send(t, l.URL, apptest.Post("/\u009b2J", body, "X-Name: \u009b2J\u202e", "Content-Type: application/json", apptest.StripeSignature(secret, body, time.Now())))
	}
	apptest.Send(t, l.URL, apptest.Post("/", apptest.Gzip(strings.Repeat("\x00", 200<<20)), "Content-Encoding: gzip", "Content-Type: application/json"))
	printed := ""
	for _, id := range []string{"1", "2", "3", "4", "5"} {
		for _, line := range []string{"show " + id, "show --json " + id, "verify " + id, "report " + id, "diff 1 " + id, "replay --to " + app.URL() + " " + id} {
			output, _ := c.Command(strings.Fields(line)...).CombinedOutput()
			if printed += string(output); len(output) > 200<<10 && !strings.Contains(line, "--json") || strings.Contains(string(output), "goroutine ") {
				t.Errorf("%s printed %d bytes: %.300s", line, len(output), output)
			}
		}
	}
	for _, line := range []string{"list", "list --json", "list needle body.data.x=1", "list --group event", "export -o out.hookdrill --redact"} {
		output, messages := c.Run(0, strings.Fields(line)...)
		printed += output + messages
	}
	l.Stop()
	printed += l.Output()
	if i := strings.IndexFunc(printed, func(r rune) bool { return capture.Unsafe(r) && r != '\n' && r != '\t' }); i >= 0 || strings.Contains(printed, "\nforged line") {
		t.Errorf("captured text reached the terminal: %q", printed[max(i-100, 0):max(i+20, 0)])
	}
}

func TestListenPrintsNoCredential(t *testing.T) {
	c := newCLI(t)
	file := "[[endpoint]]\nsecret_env = 'SECRET'\n[[process]]\nname = 'app'\nrun = 'echo checking with $SECRET; sleep 600'\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "hookdrill.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	l := c.Listen("-f", "hookdrill.toml", "--forward", apptest.Start(t, nil).URL()+"/app?api_key=planted")
	apptest.Send(t, l.URL, apptest.Post("/hook?token=planted", "{}"))
	apptest.Eventually(t, "both lines are printed", func() bool {
		return strings.Contains(l.Output(), "/hook?token=") && strings.Contains(l.Output(), "checking with")
	})
	logs, _ := c.Run(0, "process", "logs", "app")
	apptest.MustContain(t, l.Output(), "/app?api_key=REDACTED", "/hook?token=REDACTED", "checking with REDACTED")
	apptest.MustContain(t, logs, "checking with REDACTED")
}

func TestAProcessLogHidesASecretThatIsSavedWhileItRuns(t *testing.T) {
	c := newCLI(t)
	c.Env = append(c.Env, "PASTED=plain words")
	file := "[[endpoint]]\nname = 'payments'\n[[process]]\nname = 'app'\nrun = 'echo my key is plain words; sleep 600'\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "hookdrill.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	l := c.Listen("-f", "hookdrill.toml", "--no-start")
	c.Run(0, "secret", "add", "--endpoint", "payments", "--secret-env", "PASTED")
	c.Run(0, "process", "start", "app")
	apptest.Eventually(t, "the line is printed", func() bool { return strings.Contains(l.Output(), "my key is") })
	apptest.MustContain(t, l.Output(), "my key is REDACTED")
}

func TestFileRunsItsProcessesAndQueueIsControlledFromOutside(t *testing.T) {
	c, app := newCLI(t), apptest.Start(t, func(apptest.Request) string { return apptest.Reply(400, "") })
	file := "[[endpoint]]\nname = 'payments'\nsecret_env = 'SECRET'\nmode = 'queue'\nforward = '" + app.URL() + "'\n[[process]]\nname = 'worker'\nrun = 'echo started in $PWD; sleep 600'\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "hookdrill.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if l := c.Listen(); l.Stop() != 0 || strings.Contains(l.Output(), "payments") {
		t.Errorf("a file that was not named was used: %s", l.Output())
	}
	l := c.Listen("-f", "hookdrill.toml")
	apptest.Eventually(t, "the worker's output is shown", func() bool { return strings.Contains(l.Output(), "worker | started in") })
	c.Run(0, "send", "stripe")
	apptest.Eventually(t, "it is a dead letter", func() bool { return len(list(t, c, "state:dead")) == 1 })
	app.Handle(nil)
	c.Run(0, "queue", "pause")
	c.Run(0, "queue", "retry", "--all")
	output, _ := c.Run(0, "queue", "--json")
	apptest.MustContain(t, output, `"waiting":1`, `"dead":0`, `"paused":true`)
	c.Run(0, "queue", "resume")
	apptest.Eventually(t, "it is delivered", func() bool { return len(list(t, c, "state:delivered")) == 1 })
}
