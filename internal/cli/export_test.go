package cli_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/cli"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// A colleague is one person's data folder, used through the command line.
type colleague struct {
	t     *testing.T
	data  string
	stdin string
}

func newColleague(t *testing.T) *colleague {
	t.Setenv("HOOKDRILL_KEYRING", "off")
	return &colleague{t: t, data: t.TempDir()}
}

// want runs a command, checks its exit status, and returns its output and its messages.
func (c *colleague) want(status int, args ...string) (stdout, stderr string) {
	c.t.Helper()
	var out, messages bytes.Buffer
	if got := cli.Run(c.t.Context(), append([]string{"--data", c.data}, args...), strings.NewReader(c.stdin), &out, &messages); got != status {
		c.t.Fatalf("%v: status %d, want %d\n%s%s", args, got, status, &out, &messages)
	}
	return out.String(), messages.String()
}

// column returns one member of each line of a command's JSON, with spaces between.
func (c *colleague) column(path string, args ...string) string {
	c.t.Helper()
	out, _ := c.want(0, append(args, "--json")...)
	var values []string
	for line := range strings.Lines(out) {
		values = append(values, gjson.Get(line, path).String())
	}
	return strings.Join(values, " ")
}

func (c *colleague) paste(text string) {
	c.t.Helper()
	c.stdin = text
	c.want(0, "import", "-")
}

// listen owns the folder until stop is called or the test ends.
func (c *colleague) listen(set func(*config.Endpoint)) (url string, stop func()) {
	c.t.Helper()
	session := control.Open(datadir.Dir(c.data))
	stop = func() { _ = session.Close() }
	c.t.Cleanup(stop)
	e, err := session.Own(c.t.Context(), nil)
	if err == nil {
		err = e.Listen(engine.ListenRequest{Addr: "127.0.0.1:0", Override: set})
	}
	if err != nil {
		c.t.Fatal(err)
	}
	status, _ := session.Status(c.t.Context(), engine.StatusRequest{})
	return status.LocalURL, stop
}

func (c *colleague) post(url, body string, headers ...string) {
	c.t.Helper()
	req, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	_ = reply.Body.Close()
}

// opened returns a file with every body in it decoded and decompressed.
func opened(t *testing.T, path string) string {
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := string(file)
	for r, err := range capturefile.Read(bytes.NewReader(file)) {
		if err != nil {
			t.Fatal(err)
		}
		body, _ := payload.Decode(r.Request.Headers, r.Request.Body)
		text += string(body)
		for _, a := range r.Attempts {
			body, _ := payload.Decode(a.Reply.Headers, a.Reply.Body)
			text += string(body)
		}
	}
	return text
}

func TestPlantedCredentialsAreInNoFormat(t *testing.T) {
	const secret = "planted/signing+secret"
	gzip := capture.Headers{{Name: "Content-Encoding", Value: "gzip"}}
	pack := func(text string) []byte {
		packed, _ := payload.Encode(gzip, []byte(text))
		return packed
	}
	debugPage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session=planted-session")
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = w.Write(pack(fmt.Sprint("kept-reply ", secret, " ", base64.StdEncoding.EncodeToString([]byte(secret)), " ", r.RequestURI, " ", r.Header)))
	}))
	defer debugPage.Close()

	me := newColleague(t)
	t.Setenv("SHARED_SECRET", secret)
	url, stop := me.listen(func(d *config.Endpoint) {
		d.SecretEnv, d.Forward = "SHARED_SECRET", debugPage.URL+"/h?key=planted-target"
	})
	me.post(url+"/planted1a2b3c4d5e6f?token=planted-query", `{"object_kind":"push","kept":"kept-body"}`, "X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", secret,
		"Authorization", "Bearer planted-bearer", "Cookie", "id=planted-cookie")
	me.post(url, `{"update_id":1}`, "X-Telegram-Bot-Api-Secret-Token", "planted-telegram")
	me.post(url, "event=ONCRMLEADADD&auth%5Bapplication_token%5D=planted-bitrix", "Content-Type", "application/x-www-form-urlencoded")
	me.post(url, string(pack(`{"config":"planted\/signing\u002bsecret"}`)), "Content-Encoding", "gzip")
	me.want(0, "note", "1", "the key was "+secret)
	stop()
	t.Setenv("SHARED_SECRET", "")

	for _, name := range []string{"a.hookdrill", "a.har", "a.sh", "a.http"} {
		path := filepath.Join(t.TempDir(), name)
		_, preview := me.want(0, "export", "-o", path)
		text := opened(t, path) + preview
		if strings.Contains(text, "planted") || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte("planted/s"))) {
			t.Errorf("%s holds a credential:\n%s", name, text)
		}
		hasReplies := name == "a.hookdrill" || name == "a.har"
		if !strings.Contains(text, "kept-body") || strings.Contains(text, "kept-reply") != hasReplies || !strings.Contains(preview, "header Cookie") {
			t.Errorf("%s lacks what should stay:\n%s", name, text)
		}
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestAnIncidentReachesATeammateWithoutItsForgery(t *testing.T) {
	var deliveries atomic.Int32
	handler := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("forged")) {
			t.Error("the forgery was delivered")
		}
		deliveries.Add(1)
	}))
	defer handler.Close()
	t.Setenv("SHARED_SECRET", "whsec_production")
	t.Setenv("OTHER_SECRET", "whsec_teammate")
	me := newColleague(t)
	url, _ := me.listen(func(d *config.Endpoint) { d.Provider, d.SecretEnv = "stripe", "SHARED_SECRET" })
	me.want(0, "send", "stripe", "--to", url, "--secret-env", "SHARED_SECRET")
	me.post(url, `{"id":"evt_forged","object":"event","type":"invoice.paid"}`, "Stripe-Signature", "t=1,v1=00")
	me.want(0, "tag", "1", "bug")
	body, _ := me.want(0, "show", "1", "--body")

	for _, name := range []string{"a.hookdrill", "a.har", "a.sh", "a.http"} {
		path := filepath.Join(t.TempDir(), name)
		me.want(0, "export", "-o", path)
		mate := newColleague(t)
		mate.listen(func(d *config.Endpoint) { d.Forward, d.Mode = handler.URL, config.Queue })
		if got := mate.column("added", "import", path, path); got != "2 0" {
			t.Errorf("%s: two imports added %s", name, got)
		}
		if got, _ := mate.want(0, "show", "1", "--body"); got != body || mate.column("state", "list", "provider:stripe") != "received received" {
			t.Errorf("%s: the body changed, or a capture was queued", name)
		}
		deliveries.Store(0)
		mate.want(0, "replay", "--file", path, "--to", handler.URL, "--secret-env", "OTHER_SECRET")
		if mate.want(0, "replay", "--all", "--to", handler.URL, "--secret-env", "OTHER_SECRET"); deliveries.Load() != 2 {
			t.Errorf("%s: %d deliveries", name, deliveries.Load())
		}
		if name == "a.hookdrill" || name == "a.har" {
			if got := mate.column("[verdict,verdict_imported,tags]", "list"); got != `["valid",true,["bug"]] ["invalid",true]` {
				t.Errorf("%s: %s", name, got)
			}
			if got := me.column("added", "import", path); got != "0" {
				t.Errorf("%s: the exporter added %s of its own", name, got)
			}
		}
	}
}

func TestABadLineImportsNothing(t *testing.T) {
	me := newColleague(t)
	me.stdin = strings.Repeat("curl a.example -d 1\n", 3000) + "curl a.example -d @file\n"
	if _, messages := me.want(2, "import", "-"); !strings.Contains(messages, "line 3001") || me.column("id", "list") != "" {
		t.Errorf("got %s", messages)
	}
}

func TestPreviewAndRedaction(t *testing.T) {
	me := newColleague(t)
	me.paste(`curl a.example --json '{"email":"ivan@mail.example","ref":"AB-123456"}'`)
	path := filepath.Join(t.TempDir(), "a.hookdrill")
	if _, preview := me.want(0, "export", "-o", path, "--dry-run"); !strings.Contains(preview, "Personal data left in") || !strings.Contains(preview, "body email") {
		t.Errorf("got %s", preview)
	}
	me.want(2, "export", "-o", path, "--redact-path", "reff")
	me.want(2, "export", "tag:none", "-o", path)
	me.want(2, "export", "--format", "har", "-o", filepath.Dir(path))
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Fatalf("an export that did not happen left %s", left[0].Name())
	}
	me.want(0, "export", "1", "-o", path, "--redact", "--redact-path", "ref")
	again, _ := me.want(0, "export", "-o", "-", "--redact", "--redact-path", "ref")
	if file, _ := os.ReadFile(path); string(file) != again || strings.Contains(again, "ivan@") || strings.Contains(again, "AB-123456") || !strings.Contains(again, "altered yes") {
		t.Errorf("first:\n%s\nthen:\n%s", file, again)
	}
	if line, _ := me.want(0, "export", "1", "--format", "curl", "--to", "localhost:8000/in", "-o", "-"); !strings.Contains(line, "'http://localhost:8000/in'") || strings.Contains(line, "Host") {
		t.Errorf("got %s", line)
	}
}
