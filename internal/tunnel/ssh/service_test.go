package ssh

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/ssh/sshtest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

// A visit is one client's connection to a stand-in for a tunnel service.
type visit struct {
	*ssh.ServerConn
	forward forwardRequest
	command string
	console ssh.Channel
	mute    atomic.Bool
}

// standIn returns a tunnel whose server, whatever the options name, is a
// loopback stand-in that prints the next of the greetings to each visit.
func standIn(t *testing.T, o Options, greetings ...string) (*Tunnel, <-chan *visit) {
	hostKey, _ := sshtest.NewKey(t)
	config := &ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, nil }}
	config.AddHostKey(hostKey)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	visits := make(chan *visit, len(greetings))
	go func() {
		defer listener.Close()
		for _, greeting := range greetings {
			if tcp, err := listener.Accept(); err == nil {
				if v := receive(tcp, config, !strings.HasPrefix(o.URL, "http:")); v != nil {
					greet(v, greeting)
					visits <- v
				}
			}
		}
	}()
	t.Setenv("HOME", t.TempDir())
	o.KnownHosts = filepath.Join(t.TempDir(), "known_hosts")
	tun := must(New(o))
	tun.addr = listener.Addr().String()
	return tun, visits
}

func receive(tcp net.Conn, config *ssh.ServerConfig, session bool) *visit {
	if !session {
		config.NoClientAuth = true
	}
	conn, channels, requests, err := ssh.NewServerConn(tcp, config)
	if err != nil {
		return nil
	}
	v := &visit{ServerConn: conn}
	forward := <-requests
	_ = ssh.Unmarshal(forward.Payload, &v.forward)
	_ = forward.Reply(true, nil)
	go func() {
		for r := range requests {
			if !v.mute.Load() {
				_ = r.Reply(false, nil)
			}
		}
	}()
	if session {
		var requests <-chan *ssh.Request
		v.console, requests, _ = (<-channels).Accept()
		start := <-requests
		v.command = string(start.Payload[min(4, len(start.Payload)):])
		_ = start.Reply(true, nil)
	}
	return v
}

// greet prints text, and ends the session if that ends with a full stop.
func greet(v *visit, text string) {
	if v.console != nil {
		_, _ = io.WriteString(v.console, text)
	}
	if strings.HasSuffix(text, ".") {
		v.console.Close()
	}
}

// call sends a forged request after the preamble, with one more header, and returns the source.
func (v *visit) call(t *testing.T, origin, preamble string, header ...string) string {
	t.Helper()
	channel, requests, err := v.OpenChannel("forwarded-tcpip", append(ssh.Marshal(v.forward), ssh.Marshal(forwardRequest{origin, 4000})...))
	if err != nil {
		t.Fatal(err)
	}
	go ssh.DiscardRequests(requests)
	defer channel.Close()
	request := must(http.NewRequest(http.MethodGet, "http://public.test/", nil))
	tunneltest.Forge(request)
	if len(header) > 0 {
		request.Header.Add(header[0], header[1])
	}
	_, _ = io.WriteString(channel, preamble)
	_ = request.Write(channel)
	reply, err := http.ReadResponse(bufio.NewReader(channel), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return string(must(io.ReadAll(reply.Body)))
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %q, want %q", what, got, want)
	}
}

func TestLocalhostRun(t *testing.T) {
	tun, visits := standIn(t, Options{}, "To manage domains go to https://admin.localhost.run/\r\n\r\n"+
		"a1.lhr.life tunneled with tls termination, https://a1.lhr.life\r\n\x1b[47m  \x1b[0m\r\n")
	opened, up := tunneltest.Up(t, tun)
	v := <-visits
	equal(t, "URL", up.URL, "https://a1.lhr.life")
	equal(t, "login", v.User()+" "+v.command, "nokey --inject-proxy-protocol-header")
	equal(t, "source", v.call(t, "192.0.2.200", "PROXY TCP4 198.51.100.4 192.0.2.1 5000 443\r\n"), "198.51.100.4")
	equal(t, "source without the header", v.call(t, "192.0.2.200", ""), tunneltest.Unknown)

	greet(v, "b2.lhr.life tunneled with tls termination, https://b2.lhr.life\n")
	renamed := opened.Await(tunnel.Up, "The URL has changed")
	equal(t, "renamed", renamed.FormerURL+" "+renamed.URL, "https://a1.lhr.life https://b2.lhr.life")
}

func TestPinggy(t *testing.T) {
	tun, visits := standIn(t, Options{Server: Pinggy, PinggyToken: "s3cret"},
		"https://dashboard.pinggy.io\nhttp://a1.a.free.pinggy.link\nhttps://a1.a.free.pinggy.link\n",
		"https://b2.run.pinggy-free.link\n")
	opened, up := tunneltest.Up(t, tun)
	v := <-visits
	equal(t, "URL", up.URL, "https://a1.a.free.pinggy.link")
	equal(t, "user", v.User(), "s3cret")
	equal(t, "source", v.call(t, "", "", strings.TrimPrefix(v.command, "x:xff:"), "198.51.100.4:5000"), "198.51.100.4")
	equal(t, "source without the header", v.call(t, "", ""), tunneltest.Unknown)

	greet(v, "The tunnel of s3cret has expired.")
	opened.Await(tunnel.Down, "The tunnel of [token] has expired.")
	equal(t, "new URL", opened.Await(tunnel.Up, "The URL has changed").URL, "https://b2.run.pinggy-free.link")
}

const sishHTTP = "Press Ctrl-C to close the session.\r\n\r\n\x1b[42mStarting SSH Forwarding service for http:80. Forwarded connections can be accessed via the following methods:\x1b[0m\r\n" +
	"\x1b[44mHTTP\x1b[0m: http://shop.sish.test\r\n"

func TestSish(t *testing.T) {
	tun, visits := standIn(t, Options{Server: "me@sish.test:2222", Remote: "shop:80"}, sishHTTP+"\x1b[44mHTTPS\x1b[0m: https://shop.sish.test\r\n")
	opened, up := tunneltest.Up(t, tun)
	v := <-visits
	equal(t, "URL", up.URL, "https://shop.sish.test")
	equal(t, "request", v.User()+" "+v.forward.Host, "me shop")
	equal(t, "source", v.call(t, "shop", "", "X-Forwarded-For", "198.51.100.4"), "198.51.100.4")

	greet(v, "GET /\nHTTPS: https://chosen-by-a-caller.test\nBye.")
	equal(t, "URL after a request's log", opened.Await(tunnel.Down, "Bye.").URL, up.URL)
}

func TestSishWithoutHTTPS(t *testing.T) {
	tun, _ := standIn(t, Options{Server: "sish.test"}, sishHTTP)
	_, up := tunneltest.Up(t, tun)
	equal(t, "URL", up.URL, "http://shop.sish.test")
}

func TestOtherServiceHasNoSourceUnlessHopsAreStated(t *testing.T) {
	for hops, want := range []string{tunneltest.Unknown, "198.51.100.4"} {
		tun, visits := standIn(t, Options{Server: "other.test", Trust: must(tunnel.NewTrust(hops, nil))}, "\x1b[32mForwarding HTTP traffic from https://a1.other.test\x1b[0m\n")
		_, up := tunneltest.Up(t, tun)
		equal(t, "source", (<-visits).call(t, "192.0.2.200", "", "X-Forwarded-For", "198.51.100.4"), want)
		if strings.Contains(up.Message, tunnel.NoSource) != (hops == 0) {
			t.Errorf("%d hops: note %q", hops, up.Message)
		}
	}
}

func TestOpenPortTellsItsCallers(t *testing.T) {
	for hops, want := range [][2]string{{"198.51.100.4", tunneltest.Unknown}, {tunneltest.Unknown, "192.0.2.5"}} {
		tun, visits := standIn(t, Options{Server: "own.test", URL: "http://own.test:8080", Remote: "0.0.0.0:8080", Trust: must(tunnel.NewTrust(hops, nil))}, "")
		tunneltest.Up(t, tun)
		v := <-visits
		equal(t, "straight from outside", v.call(t, "198.51.100.4", ""), want[0])
		equal(t, "through a proxy on the server", v.call(t, "127.0.0.1", "", "X-Forwarded-For", "192.0.2.5"), want[1])
	}
}

func TestSilentServerIsNoticed(t *testing.T) {
	tun, visits := standIn(t, Options{Server: Pinggy}, "https://a1.free.pinggy.net\n", "https://a1.free.pinggy.net\n")
	tun.keepAlive = 700 * time.Millisecond
	opened, _ := tunneltest.Up(t, tun)
	(<-visits).mute.Store(true)
	opened.Await(tunnel.Down, "stopped answering")
	opened.Await(tunnel.Up, "")
}

func TestFreeServicesAreNotShownTheUsersKeys(t *testing.T) {
	mine, _ := sshtest.NewKey(t)
	for server, shown := range map[string]bool{LocalhostRun: false, Pinggy: false, "own.test": true} {
		t.Setenv("HOME", t.TempDir())
		if keys := must(must(New(Options{Server: server})).keys([]ssh.Signer{mine})); sameKey(keys[0].PublicKey(), mine.PublicKey()) != shown {
			t.Errorf("%s: shown is not %t", server, shown)
		}
	}
}

func TestOptions(t *testing.T) {
	for want, o := range map[string]Options{
		"nokey localhost.run:22 localhost":     {},
		"hookdrill localhost.run:22 shop.test": {KeyFile: "id", URL: "shop.test"},
		"hookdrill a.pinggy.io:443 localhost":  {Server: "pinggy"},
		"t0ken pro.pinggy.io:443 localhost":    {Server: "pro.pinggy.io", PinggyToken: "t0ken"},
		"me [2001:db8::1]:2222 ::":             {Server: "ssh://me@[2001:db8::1]:2222", URL: "http://own.test", Remote: "[::]:80", PinggyToken: "t0ken"},
	} {
		tun := must(New(o))
		equal(t, "login", tun.user+" "+tun.addr+" "+tun.forward.Host, want)
	}
	for words, o := range map[string]Options{
		"which port":        {Server: "own.test", URL: "https://own.test"},
		"not like 8080":     {Server: "own.test", URL: "https://own.test", Remote: "0"},
		"log in with a key": {Server: "me:s3cret@own.test"},
		"must be":           {Server: "own.test:ssh"},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("error %v, want %q", err, words)
		}
	}
}

func FuzzAnnouncements(f *testing.F) {
	f.Add(sishHTTP)
	f.Add("a tunneled with tls termination, https://a.lhr.life\nhttps://a.pinggy.link\n")
	f.Fuzz(func(t *testing.T, output string) {
		tunnel.EachLine(strings.NewReader(output), func(line string) {
			for _, s := range []service{{announcement: sishURL}, {announcement: pinggyURL}, {announcement: localhostRunURL}} {
				if url := s.urlIn(line); url != "" && (!strings.HasPrefix(url, "http") || strings.ContainsAny(url, " \x1b\r\n")) {
					t.Errorf("%q announces %q", line, url)
				}
			}
		})
	})
}
