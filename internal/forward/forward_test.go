package forward_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/forward"
)

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]string{
		"3000": "http://localhost:3000/", ":3000": "http://localhost:3000/", " app.localhost:80/a%2Fb?x ": "http://app.localhost:80/a%2Fb?x",
		"https://[::1]:8443": "https://[::1]:8443/", "ftp://a": "not an http", "": "not an http", "http://a:0": "from 1 to 65535",
		"http://user:hunter2@a/": "user name or password", "http://a/b c": "escape it",
	} {
		target, err := forward.ParseTarget(text)
		if err == nil && target.String() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q gave %s, %v; want %s", text, target, err, want)
		}
	}
}

func FuzzJoinStaysUnderTheTarget(f *testing.F) {
	for _, seed := range []string{"/a", "/../a", "/a/%2e%2e/%2E./b", "/a%2f..%2f..", "//..", "/.%252e/"} {
		f.Add(seed)
	}
	target, _ := forward.ParseTarget("http://localhost/hooks/in")
	f.Fuzz(func(t *testing.T, rest string) {
		joined, err := target.Join("/" + rest)
		if err != nil {
			return
		}
		raw, _, _ := strings.Cut(strings.TrimPrefix(joined, "http://localhost"), "?")
		decoded, _ := url.PathUnescape(raw)
		for _, seen := range []string{raw, decoded} {
			if seen != "" && !strings.HasPrefix(path.Clean(seen)+"/", "/hooks/in/") {
				t.Errorf("%q leads to %s", rest, path.Clean(seen))
			}
		}
	})
}

// oneReply runs an app that reads a request's head and then does as told.
func oneReply(t *testing.T, reply func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		if conn, err := l.Accept(); err == nil {
			defer conn.Close()
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			reply(conn)
		}
	}()
	return "http://" + l.Addr().String() + "/"
}

func send(t *testing.T, url string, size int) capture.Exchange {
	client, _ := forward.NewClient(forward.Options{})
	defer client.Close()
	return client.Send(t.Context(), forward.Call{URL: url, Request: &capture.Request{Method: "POST", Body: make([]byte, size)}, Timeout: apptest.Patience})
}

func TestEndlessReplyIsCut(t *testing.T) {
	endless := func(start, repeated string) func(net.Conn) {
		return func(conn net.Conn) {
			for _, err := io.WriteString(conn, start); err == nil; {
				_, err = io.WriteString(conn, strings.Repeat(repeated, 1000))
			}
		}
	}
	if x := send(t, oneReply(t, endless("HTTP/1.1 200 OK\r\n\r\n", "data")), 0); x.Reply.Status != 200 || !x.Reply.Cut || len(x.Reply.Body) != forward.MaxReply {
		t.Errorf("an endless body: %s, %d bytes", x.Outcome, len(x.Reply.Body))
	}
	for _, reply := range []func(net.Conn){endless("HTTP/1.1 200 OK\r\n", "A: b\r\n"), endless("", "HTTP/1.1 102 Processing\r\n\r\n")} {
		if x := send(t, oneReply(t, reply), 0); x.Outcome != capture.Broken {
			t.Errorf("an endless head: %s", x.Outcome)
		}
	}
}

func TestReplyBeforeTheBodyIsReadIsSeen(t *testing.T) {
	done := make(chan struct{})
	defer close(done)
	x := send(t, oneReply(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "HTTP/1.1 100 Continue\r\n\r\n"+apptest.Reply(413, "too large"))
		<-done
	}), 30<<20)
	if x.Reply.Status != 413 || string(x.Reply.Body) != "too large" {
		t.Errorf("got %+v", x)
	}
}

func TestAppThatRestartsBetweenCallsLosesNothing(t *testing.T) {
	app := apptest.Start(t, nil)
	client, _ := forward.NewClient(forward.Options{})
	defer client.Close()
	for i := range 1000 {
		if i%250 == 249 {
			app.Stop()
			app.Restart()
		}
		if x := client.Send(t.Context(), forward.Call{URL: app.URL(), Request: &capture.Request{Method: "POST"}}); x.Reply.Status != 200 {
			t.Fatalf("call %d: %+v", i, x)
		}
	}
	if n := len(app.Requests()); n != 1000 {
		t.Errorf("the app got %d requests", n)
	}
}

func TestAppThatDiesInsideItsReplyHasNotAcknowledged(t *testing.T) {
	for status, want := range map[string]capture.Outcome{"200 OK": capture.Broken, "500 Oops": capture.Replied} {
		x := send(t, oneReply(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 "+status+"\r\nContent-Length: 100\r\n\r\nhalf")
		}), 0)
		if x.Outcome != want || x.Reply.Status == 200 || x.Reply.Cut != (want == capture.Replied) {
			t.Errorf("half of a %s: %+v", status, x)
		}
	}
}
