package proxy

import (
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

func TestBehindNginx(t *testing.T) {
	for name, c := range map[string]struct {
		proxies, hops int
		want          string
	}{
		"hops not stated":     {1, 0, tunneltest.Unknown},
		"one proxy":           {1, 1, tunneltest.Caller},
		"two proxies":         {2, 2, tunneltest.Caller},
		"too few hops stated": {2, 1, "127.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			listen := apptest.FreeAddr(t)
			url := "http://" + listen
			for range c.proxies {
				url = tunneltest.Nginx(t, url)
			}
			trust, err := tunnel.NewTrust(c.hops, nil)
			if err != nil {
				t.Fatal(err)
			}
			tun, err := New(url+"/", listen, trust)
			if err != nil {
				t.Fatal(err)
			}
			_, up := tunneltest.Up(t, tun)
			if up.URL != url || strings.Contains(up.Message, tunnel.NoSource) != (c.hops == 0) {
				t.Errorf("status %+v", up)
			}
			if got := tunneltest.Call(t, tunneltest.From(t), up.URL); got != c.want {
				t.Errorf("source %s, want %s", got, c.want)
			}
		})
	}
}
