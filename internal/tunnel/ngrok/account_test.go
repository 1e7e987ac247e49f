package ngrok

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

func TestTokenOrder(t *testing.T) {
	edge := edgetest.Start(t)
	edge.Setenv(t)
	for _, c := range [][3]string{{"", "", edgetest.Token}, {"", " env\n", "env"}, {"given", "env", "given"}} {
		t.Setenv(TokenEnv, c[1])
		got, err := Lookup(Account{Token: c[0]})
		if err != nil || got.Token != c[2] || got.ConnectURL != edge.Addr() {
			t.Errorf("%q: token %q at %s, %v", c, got.Token, got.ConnectURL, err)
		}
	}
}

func TestConfigFile(t *testing.T) {
	read := func(text string) (Account, error) {
		file := filepath.Join(t.TempDir(), "ngrok.yml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return readConfig([]string{file + ".absent", file})
	}
	want := Account{Token: "t0ken", ConnectURL: "edge.test:443", ConnectCAs: "host"}
	for _, text := range []string{
		"version: 2\nauthtoken: t0ken\napi_key: other\nserver_addr: edge.test:443\nroot_cas: host\n",
		"\ufeffversion: \"3\"\r\n\r\nagent:\r\n  authtoken: 't0ken' # mine\r\n  connect_url: edge.test:443\r\n  connect_cas: host\r\n",
	} {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%q: %#v, %v", text, got, err)
		}
	}
	if _, err := read("version: 3\nagent: t0ken\n"); err == nil || strings.Contains(err.Error(), "t0ken") || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("error %v", err)
	}
}

func TestBadAccounts(t *testing.T) {
	if _, err := New(Account{}, ""); !errors.Is(err, ErrNoToken) {
		t.Errorf("no token: %v", err)
	}
	for words, account := range map[string]Account{
		"connect_cas": {Token: "t", ConnectCAs: filepath.Join(t.TempDir(), "absent.pem")},
		"proxy_url":   {Token: "t", ProxyURL: "socks5://me:s3cret@%"},
	} {
		if _, err := New(account, ""); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", words, err)
		}
	}
}

func TestAccountHidesItsSecrets(t *testing.T) {
	account := Account{Token: "s3cret", ProxyURL: "socks5://me:s3cret@proxy.test"}
	data, _ := json.Marshal(account)
	if text := fmt.Sprintf("%+v %s", account, data); strings.Contains(text, "s3cret") {
		t.Error(text)
	}
}
