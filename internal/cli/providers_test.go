package cli_test

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
)

func hmacOf(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// explains runs verify and checks its status, cause and words.
func (c *colleague) explains(status int, cause, words string, args ...string) gjson.Result {
	c.t.Helper()
	out, _ := c.want(status, append([]string{"verify", "--json"}, args...)...)
	if gjson.Get(out, "cause").Str != cause || !strings.Contains(out, words) {
		c.t.Errorf("verify %v: want cause %q and %q, got %s", args, cause, words, out)
	}
	return gjson.Parse(out)
}

type delivery struct {
	header http.Header
	body   string
}

// recordingApp answers 200 and hands over what it receives.
func recordingApp(t *testing.T) (string, <-chan delivery) {
	received := make(chan delivery, 8)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- delivery{r.Header, string(body)}
	}))
	t.Cleanup(server.Close)
	return server.URL, received
}

func TestProvidersListsAndShowsContracts(t *testing.T) {
	me := newColleague(t)
	grades := strings.Fields(me.column("evidence", "providers"))
	if names := me.column("name", "providers"); len(grades) < 150 || !strings.Contains(names, " tbank ") {
		t.Errorf("%d grades for %s", len(grades), names)
	}
	if out, _ := me.want(0, "providers", "yookassa"); !strings.Contains(out, "status 200\n") || !strings.Contains(out, "(approximate)") {
		t.Error(out)
	}
	if got := me.column("timeout_ms", "providers", "show", "slack"); got != "3000" {
		t.Errorf("Slack's timeout is %s", got)
	}
	if _, messages := me.want(2, "providers", "strpe"); !strings.Contains(messages, "stripe") {
		t.Error(messages)
	}
}

func TestAnAddedProviderAppliesAtOnceAndToEarlierCaptures(t *testing.T) {
	t.Setenv("ACME_SECRET", "k")
	me := newColleague(t)
	url, stop := me.listen(func(ep *config.Endpoint) { ep.SecretEnv = "ACME_SECRET" })
	post := func() { me.post(url, "{}", "Acme-Signature", hex.EncodeToString(hmacOf("k", "{}"))) }
	post()
	definition, _ := me.want(0, "providers", "definition", "cal-com")
	file := filepath.Join(t.TempDir(), "acme.toml")
	if err := os.WriteFile(file, []byte(strings.NewReplacer("cal-com", "acme", "x-cal-signature-256", "Acme-Signature").Replace(definition)), 0o600); err != nil {
		t.Fatal(err)
	}
	me.want(0, "providers", "add", file)
	post()
	if got := me.column("[provider,verdict]", "list"); got != `["acme","valid"] ["acme","valid"]` {
		t.Errorf("got %s", got)
	}

	stop()
	me.listen(func(ep *config.Endpoint) { ep.Provider = "acme" })
	me.want(2, "providers", "remove", "acme") // an endpoint names it
	if got := me.column("origin", "providers", "acme"); got != "user" {
		t.Errorf("acme is %s", got)
	}
}

func TestProvidersEditsAddresses(t *testing.T) {
	me := newColleague(t)
	me.want(2, "providers", "addresses", "robokassa", "--add", "nonsense")
	me.want(2, "providers", "addresses", "robokassa", "--remove", "192.0.2.1")
	me.want(0, "providers", "addresses", "robokassa", "--add", "192.0.2.0/24", "--remove", "185.59.216.65")
	if got := me.column("address", "providers", "addresses", "robokassa"); got != "185.59.217.65 192.0.2.0/24" {
		t.Errorf("got %s", got)
	}
	me.want(0, "providers", "remove", "robokassa")
	me.want(2, "providers", "remove", "robokassa")
	if got := me.column("address", "providers", "addresses", "robokassa"); got != "185.59.216.65 185.59.217.65" {
		t.Errorf("got %s", got)
	}
}

func TestTheExportedTestKeyVerifiesWhatIsSent(t *testing.T) {
	me := newColleague(t)
	app, received := recordingApp(t)
	key, _ := hex.DecodeString(me.column("public_key", "providers", "key", "discord"))
	me.want(0, "send", "discord", "APPLICATION_COMMAND", "--to", app)
	d := <-received
	signature, _ := hex.DecodeString(d.header.Get("X-Signature-Ed25519"))
	if !ed25519.Verify(key, []byte(d.header.Get("X-Signature-Timestamp")+d.body), signature) {
		t.Error("the key does not verify the request")
	}
}

func TestVerifyNamesTheRightSecret(t *testing.T) {
	t.Setenv("SHOP_SECRET", "whsec_shop")
	t.Setenv("CONNECT_SECRET", "whsec_connect")
	t.Setenv("SPACED", "whsec_connect ")
	t.Setenv("API_KEY", "sk_test_123")
	me := newColleague(t)
	url, stop := me.listen(nil)
	session := control.Open(datadir.Dir(me.data))
	defer session.Close()
	for name, variable := range map[string]string{"shop": "SHOP_SECRET", "connect": "CONNECT_SECRET"} {
		if err := session.SaveEndpoint(t.Context(), config.Endpoint{Name: name, Path: "/" + name, Provider: "stripe", SecretEnv: variable}); err != nil {
			t.Fatal(err)
		}
	}
	me.want(1, "send", "stripe", "--to", url+"/shop", "--secret-env", "CONNECT_SECRET")
	computed := me.explains(1, "other-secret", "CONNECT_SECRET of endpoint connect", "1").Get("computed").Str
	if shown, _ := me.want(0, "show", "1"); len(computed) != 64 || strings.Contains(shown, computed) {
		t.Errorf("computed %q; show prints %s", computed, shown)
	}

	stop() // the last run's endpoints still apply
	me.explains(1, "other-secret", "CONNECT_SECRET", "1")
	t.Setenv("CONNECT_SECRET", "")
	t.Setenv("SHOP_SECRET", "")
	me.explains(1, "", "does not match", "1")
	me.explains(1, "whitespace", "whitespace", "1", "--secret-env", "SPACED")
	me.explains(1, "api-key", "API key", "1", "--secret-env", "API_KEY")
	t.Setenv("RIGHT", "whsec_connect")
	if out, _ := me.want(0, "verify", "1", "--secret-env", "RIGHT"); strings.Contains(out, "whsec_") || me.column("verdict", "list") != "valid" {
		t.Errorf("want a stored valid verdict and no secret shown: %s", out)
	}
	me.want(2, "verify", "2")
}

func TestCompressedRequestsAreForwardedUntouched(t *testing.T) {
	t.Setenv("HUB_SECRET", "k")
	const plain = `{"after":"abc"}`
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	me := newColleague(t)
	app, received := recordingApp(t)
	url, _ := me.listen(func(ep *config.Endpoint) { ep.SecretEnv, ep.Forward = "HUB_SECRET", app })
	for _, signed := range []string{plain, packed.String()} {
		me.post(url, packed.String(), "Content-Encoding", "gzip", "X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256="+hex.EncodeToString(hmacOf("k", signed)))
		if len(received) != 1 || (<-received).body != packed.String() {
			t.Fatal("the app did not get the bytes as they came")
		}
	}
	me.explains(0, "compression", "before compression", "1")
	me.explains(0, "", "after compression", "2")
}

func TestASignedURLIsCheckedAsAddressedAndChosenOnReplay(t *testing.T) {
	t.Setenv("SQUARE_KEY", "k")
	const header, public = "X-Square-Hmacsha256-Signature", "https://shop.example/hooks"
	signature := func(url string) string { return base64.StdEncoding.EncodeToString(hmacOf("k", url+"{}")) }
	me := newColleague(t)
	app, received := recordingApp(t)
	url, _ := me.listen(func(ep *config.Endpoint) { ep.SecretEnv, ep.Forward = "SQUARE_KEY", app+"/square" })
	me.post(url+"/hooks", "{}", header, signature(url+"/hooks"))
	me.post(url+"/hooks", "{}", header, signature(app+"/square"))
	me.explains(0, "", "matches", "1")
	me.explains(1, "url", "made for "+app+"/square", "2")
	<-received

	me.want(0, "replay", "1", "--to", app, "--secret-env", "SQUARE_KEY")
	me.want(0, "replay", "1", "--to", app, "--secret-env", "SQUARE_KEY", "--sign-url", public)
	for _, want := range []string{app + "/hooks", public} {
		if got := (<-received).header.Get(header); got != signature(want) {
			t.Errorf("the replay is not signed for %s", want)
		}
	}
}
