package kinds

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/tunnel/cloudflare/cloudflaretest"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

func TestResolvedSpecOpensInAnotherEnvironment(t *testing.T) {
	edge, fake := edgetest.Start(t), cloudflaretest.Start(t)
	for _, kind := range []string{Ngrok, Cloudflare} {
		var spec Spec
		t.Run("resolve "+kind, func(t *testing.T) {
			edge.Setenv(t)
			t.Setenv("PATH", filepath.Dir(fake.Program))
			var err error
			if spec, err = (Spec{Kind: kind}).Resolve(); err != nil {
				t.Fatal(err)
			}
		})
		if spec.ConnectURL != edge.Addr() && spec.Program != fake.Program {
			t.Fatalf("%s was not resolved to its stand-in", kind)
		}
		t.Setenv("XDG_CONFIG_HOME", t.TempDir())
		t.Setenv("HOME", t.TempDir())
		tun, err := New(spec, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if _, up := tunneltest.Up(t, tun); up.Kind != kind {
			t.Errorf("status %+v", up)
		}
	}
}

func TestBadSpecs(t *testing.T) {
	for words, spec := range map[string]Spec{
		"choose from ngrok, cloudflare, ssh, proxy": {Kind: "serveo"},
		"needs its public URL":                      {Kind: Proxy},
		"is not like https://":                      {URL: "ftp://shop.test"},
		"trusted hops":                              {URL: "shop.test", Hops: -1},
		"chooses its own URL":                       {Kind: Cloudflare, URL: "shop.test"},
		"only for the ssh tunnel":                   {URL: "shop.test", Server: "pinggy"},
		"only for the cloudflare":                   {Kind: SSH, Program: "cloudflared"},
		"hops and proxies are only":                 {Kind: Ngrok, Hops: 1},
		"must not have a query":                     {Kind: Ngrok, URL: "shop.test/?a"},
		"which port":                                {Kind: SSH, Server: "own.test", URL: "shop.test"},
	} {
		if err := spec.Check(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want %q", err, words)
		}
	}
}

func TestSpecHidesItsSecrets(t *testing.T) {
	spec := Spec{Kind: Ngrok, Token: "s3cret", ProxyURL: "s3cret", PinggyToken: "s3cret"}
	data, _ := json.Marshal(spec)
	if text := fmt.Sprintf("%+v %s", struct{ Spec Spec }{spec}, data); strings.Contains(text, "s3cret") {
		t.Error(text)
	}
}
