package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// history keeps a tunnel for an hour of fake time, with one connector for each
// try and the last for all further ones, and returns its statuses and Open's error.
func history(t *testing.T, tries ...Connector) (statuses []string, err error) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var listener net.Listener
		listener, err = Keep(t.Context(), "test", func(s Status) {
			statuses = append(statuses, strings.Join(strings.Fields(fmt.Sprint(time.Since(start), " ", s.State, " ", s.URL, " ", s.Message)), " "))
		}, func(ctx context.Context, link *Link) error {
			connect := tries[0]
			tries = tries[min(1, len(tries)-1):]
			return connect(ctx, link)
		})
		if err == nil {
			time.Sleep(time.Hour)
			listener.Close()
		}
	})
	return statuses, err
}

func failing(err error) Connector { return func(context.Context, *Link) error { return err } }

func hanging(ctx context.Context, _ *Link) error {
	<-ctx.Done()
	return ctx.Err()
}

func upFor(url string, d time.Duration) Connector {
	return func(ctx context.Context, link *Link) error {
		link.Up(url, "")
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return errors.New("lost")
	}
}

func TestKeep(t *testing.T) {
	const late = "the tunnel did not come up within 45s; a firewall or the network may be blocking it"
	offline := failing(errors.New("offline"))
	for name, c := range map[string]struct {
		tries []Connector
		want  []string
	}{
		"never up":   {[]Connector{offline}, []string{"0s connecting", "0s connecting offline", "750ms failed offline"}},
		"refused":    {[]Connector{failing(Final(errors.New("no\r\n\x1b[2J")))}, []string{"0s connecting", `0s failed no \x1b[2J`}},
		"black hole": {[]Connector{hanging}, []string{"0s connecting", "45s failed " + late}},
		"later a hole": {
			[]Connector{upFor("a", time.Minute), hanging, upFor("a", 2*time.Hour)},
			[]string{"0s connecting", "0s up a", "1m0s down a lost", "1m45.25s down a " + late, "1m45.75s up a", "1h0m0s off a"},
		},
		"long outage, new URL": {
			slices.Concat([]Connector{upFor("a", time.Minute)}, slices.Repeat([]Connector{offline}, 8), []Connector{upFor("b", time.Minute), upFor("b", time.Hour)}),
			[]string{
				"0s connecting", "0s up a", "1m0s down a lost", "1m0.25s down a offline",
				"2m31.75s up b The URL has changed from a: give the provider the new one.", "3m31.75s down b lost", "3m32s up b", "1h0m0s off b",
			},
		},
	} {
		got, err := history(t, c.tries...)
		if diff := cmp.Diff(c.want, got); diff != "" || (err != nil) != strings.Contains(got[len(got)-1], "failed") {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestTrust(t *testing.T) {
	for _, c := range []struct {
		hops        int
		peer        string
		lines       []string
		want, about string
	}{
		{1, "127.0.0.1:1", []string{"185.71.76.1, 192.0.2.9"}, "192.0.2.9", "one line"},
		{1, "[::1]:1", []string{"185.71.76.1", "185.71.76.2,\t[2001:db8::9]:443"}, "2001:db8::9", "two lines and a port"},
		{2, "172.17.0.2:1", []string{"185.71.76.1, ::ffff:192.0.2.9", "10.0.0.1"}, "192.0.2.9", "a listed network"},
		{1, "10.1.1.1:1", []string{"192.0.2.9"}, "192.0.2.9", "a listed address"},
		{1, "192.0.2.9:1", []string{"185.71.76.1"}, "", "a caller that went round the proxy"},
		{1, "127.0.0.1:1", []string{"185.71.76.1, unknown"}, "", "a last value that is no address"},
		{1, "127.0.0.1:1", []string{"185.71.76.1,"}, "", "an empty last value"},
		{2, "127.0.0.1:1", []string{"185.71.76.1"}, "", "too few values"},
		{1, "127.0.0.1:1", nil, "", "no header"},
	} {
		trust, err := NewTrust(c.hops, []string{"172.17.0.0/16", "10.1.1.1"})
		want, _ := netip.ParseAddr(c.want)
		if got := trust.Source(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.lines}}); got != want || err != nil {
			t.Errorf("%s: %s, %v", c.about, got, err)
		}
	}
	for hops, proxies := range map[int][]string{-1: nil, 11: nil, 0: {"10.0.0.1"}, 1: {"proxy.test"}} {
		if _, err := NewTrust(hops, proxies); err == nil {
			t.Errorf("%d hops from %q were accepted", hops, proxies)
		}
	}
}

func FuzzFromEnd(f *testing.F) {
	f.Add("185.71.76.1, ", "[::1]:1,,")
	f.Fuzz(func(t *testing.T, line, prefix string) {
		lines := []string{line, prefix + ", 192.0.2.9"}
		if got := FromEnd(lines, 1); got.String() != "192.0.2.9" || FromEnd(lines, 0).IsValid() {
			t.Errorf("%q gives %s", lines, got)
		}
	})
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		" shop.test\n": "https://shop.test", "HTTP://shop.test:8080/hooks/": "http://shop.test:8080/hooks",
		"": "", "tcp://shop.test": "", "https://shop.test?a": "", "https://me:s3cret@shop.test": "", "https://a b": "",
	} {
		if got, err := ParseURL(text); got != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestEachLine(t *testing.T) {
	var got []string
	EachLine(strings.NewReader("\x1b[1;44ma\x1b[0m\r\n\r\n"+strings.Repeat("x", 10_000)+"\n b"), func(line string) { got = append(got, line) })
	if !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("%.80q", got)
	}
}
