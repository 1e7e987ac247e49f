package provider_test

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

var update = flag.Bool("update", false, "rewrite the provider table in docs")

func TestDocsTableIsCurrent(t *testing.T) {
	const file = "../../docs/provider-table.md"
	all := catalog().All()
	var b strings.Builder
	fmt.Fprintf(&b, "# The %d built-in providers\n\n", len(all))
	b.WriteString("`hookdrill providers NAME` prints a whole contract, and [Providers](providers.md) explains the evidence grades.\n")
	b.WriteString("A dash means not known. `go test ./internal/provider -run DocsTable -update` writes this page.\n\n")
	b.WriteString("| Name | Provider | Evidence | Proof | Timeout | Retries | Handshake | Samples |\n|---|---|---|---|---|---|---|---|\n")
	for _, p := range all {
		info, timeout, retries, handshake, samples := p.Info(), "–", "–", "", "generic"
		if info.Timeout > 0 {
			timeout = fmt.Sprintf("%g s", info.Timeout.Seconds())
		}
		if info.RetryKnown {
			retries = info.Retries
		}
		if len(info.Handshakes) > 0 {
			handshake = "yes"
		}
		if events := p.Events(); events[0] != "test.event" {
			samples = fmt.Sprint(len(events))
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s | %s | %s | %s |\n", info.Name, info.Title, info.Evidence, info.Method, timeout, retries, handshake, samples)
	}
	if *update {
		must(0, os.WriteFile(file, []byte(b.String()), 0o644))
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(must(os.ReadFile(file))), "\r\n", "\n"), b.String()); diff != "" || len(all) < 150 {
		t.Errorf("run this test with -update:\n%s", diff)
	}
}

func TestGet(t *testing.T) {
	if get("Tinkoff").Name() != "tbank" {
		t.Error("an alias is not followed")
	}
	for typed, want := range map[string]string{"strpe": "stripe", "yookasa": "yookassa", "teams": "microsoft-teams", "zzz": "hookdrill providers"} {
		if _, err := catalog().Get(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", typed, err)
		}
	}
}

func TestCredentialsAndAccounts(t *testing.T) {
	c := catalog().Credentials()
	if !slices.Contains(c.Headers, "X-Gitlab-Token") || !slices.Contains(c.Query, "hub.verify_token") || slices.Contains(c.Headers, "Stripe-Signature") ||
		!slices.Contains(c.Fields, "auth[refresh_token]") || !slices.Contains(c.Fields, "clientState") {
		t.Errorf("got %+v", c)
	}
	if account, mode := get("yookassa").Account(new(sample("yookassa", ""))); account != "100500" || mode != "test" {
		t.Errorf("got %q, %q", account, mode)
	}
}

func TestTheDocumentedExampleWorks(t *testing.T) {
	_, text, _ := strings.Cut(string(must(os.ReadFile("../../docs/providers.md"))), "```toml")
	text, _, _ = strings.Cut(text, "```")
	dir := t.TempDir()
	// As an editor on Windows might save it.
	must(0, os.WriteFile(filepath.Join(dir, "Mine.TOML"), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	c := must(provider.Load(dir))
	const body = `{"id":"e1","type":"order.paid","order":{"id":7}}`
	req := post(body, "Acme-Signature", fmt.Sprintf("t=%d,s=%s", arrival.Unix(), hexMAC("k", fmt.Sprint(arrival.Unix(), ".", body))))
	got := c.Examine(input(req, "k"))
	if want := (capture.Event{Provider: "acme", EventType: "order.paid", EventID: "e1", ObjectID: "7"}); got.Event != want || got.Verdict != capture.Valid {
		t.Errorf("got %+v", got)
	}
	must(c.Save(dir, "name = 'acme'\n"))
	if files := must(os.ReadDir(dir)); len(files) != 1 || must(must(provider.Load(dir)).Get("acme")).Signs() {
		t.Errorf("saving did not replace the user's file: %v", files)
	}
}

func TestSimpleHMACWinsOverBuiltInsThatShareItsHeader(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	text := must(provider.SimpleHMAC{Name: "Mine", Title: `"Mine"`, Header: "X-Signature", EventType: "kind", EventID: "header:X-Id"}.Definition())
	must(must(provider.Load(dir)).Save(dir, text))
	got := must(provider.Load(dir)).Examine(input(post(`{"kind":"a"}`, "X-Signature", hexMAC("k", `{"kind":"a"}`), "X-Id", "1"), "k"))
	if got.Event != (capture.Event{Provider: "mine", EventType: "a", EventID: "1"}) || got.Verdict != capture.Valid || got.Provider.Info().Origin != provider.OriginUser {
		t.Errorf("got %+v", got)
	}
	timed := must(provider.SimpleHMAC{Name: "t", Header: "S", Prefix: "v1=", Algorithm: "sha512", Encoding: "base64", TimestampHeader: "T"}.Definition())
	if got := must(provider.Validate(timed)).Scheme; got != "HMAC-SHA512 of {ts}.{body}, base64, in the S header as v1={sig}; good for 5 min" {
		t.Errorf("got %s", got)
	}
	if _, err := (provider.SimpleHMAC{Name: "../x", Header: "S"}).Definition(); err == nil {
		t.Error("a path passed as a name")
	}
}

func TestAddressListsCanBeEditedAndRestored(t *testing.T) {
	dir := t.TempDir()
	must(catalog().Save(dir, must(get("yookassa").WithSources([]string{"192.0.2.7/24, 2001:db8::1", ""}))))
	must(catalog().Save(dir, must(get("stripe").WithSources([]string{"192.0.2.1"}))))
	c := must(provider.Load(dir))
	in := input(sample("yookassa", ""))
	in.Source = netip.MustParseAddr("192.0.2.200")
	wantVerdict(t, c.Examine(in), capture.Valid, "")

	want, got := get("yookassa").Info(), must(c.Get("yookassa")).Info()
	want.Sources, want.Origin, want.File = []string{"192.0.2.0/24", "2001:db8::1"}, provider.OriginOverride, got.File
	if diff := cmp.Diff(want, got); diff != "" || len(must(c.Get("stripe")).Sources()) != 1 {
		t.Errorf("only the addresses should change:\n%s", diff)
	}
	must(0, c.Remove("yookassa"))
	wantVerdict(t, must(provider.Load(dir)).Examine(in), capture.Invalid, "")
	for _, bad := range [][]string{{"192.0.2"}, nil} {
		if _, err := get("yookassa").WithSources(bad); err == nil {
			t.Errorf("%q passed", bad)
		}
	}
}

func TestABadDefinitionNamesTheCause(t *testing.T) {
	const signature = "name = 'a'\n[[signature]]\nin = 'header:S'\n"
	for text, want := range map[string]string{
		"":                                        "name",
		"name = 'a'\ntitel = 'A'":                 `line 2: unknown key "titel"`,
		"name = 'a'\nsources = ['x']":             "line 2",
		"name = 'a'\n[[signature]]":               "where the signature is",
		signature + "signed = '{bdy}'":            "line 4",
		signature + "signed = '{body'":            "without its }",
		signature + "signed = '{ts}.{body}'":      "need a timestamp",
		signature + "algorithm = 'hmac-sha3'":     "hmac-sha3",
		signature + "algorithm = 'sha256'":        "{secret}",
		signature + "signed = 'constant'":         "nothing of the request",
		signature + "format = 't={ts},{sig}'":     "separators",
		signature + "tolerance = 'x'":             "line 4",
		signature + "[reply]\nbody='{secret}'":    "may not hold the secret",
		signature + "[reply]\nbody='{body|hmac}'": "only a handshake",
	} {
		if _, err := provider.Validate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "bad.toml"), []byte("name = "), 0o600))
	if _, err := provider.Load(dir); err == nil || !strings.Contains(err.Error(), "bad.toml: line 1") {
		t.Errorf("got %v", err)
	}
}

func FuzzDefinition(f *testing.F) {
	for _, name := range []string{"stripe", "adyen", "zoom", "cloudpayments", "paypal", "yookassa"} {
		f.Add(get(name).Definition())
	}
	f.Fuzz(func(t *testing.T, text string) {
		if info, err := provider.Validate(text); err == nil && len(info.Facts()) == 0 {
			t.Error("a valid definition has no facts")
		}
	})
}

func TestADefinitionMayBeSavedAsUTF16(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.toml")
	must(0, os.WriteFile(file, []byte("\xff\xfen\x00a\x00m\x00e\x00=\x00'\x00a\x00'\x00"), 0o600))
	if text := must(provider.ReadDefinition(file)); text != "name='a'" {
		t.Errorf("read %q", text)
	}
}
