package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diff"
	"github.com/hookdrill/hookdrill/internal/payload"
)

func lines(r diff.Result) string {
	var b strings.Builder
	for _, c := range r.Changes {
		fmt.Fprintf(&b, "%s %s [%s] [%s]\n", c.Kind, c.Path, c.Old, c.New)
	}
	return strings.TrimSpace(b.String())
}

func request(contentType, body string) *capture.Request {
	return &capture.Request{Headers: capture.Headers{{Name: "Content-Type", Value: contentType}}, Body: []byte(body)}
}

func TestBodies(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	part := func(content string) string {
		return "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n" + content + "\r\n--b--\r\n"
	}
	for _, tt := range []struct{ name, contentType, a, b, want string }{
		{"order, spacing and escapes", "", `{"a":"\u0418\/","b":[1]}`, "{ \"b\": [ 1 ],\n\"a\": \"И/\" }\n", ""},
		{"fields", "", `{"a":{"b":1,"c":2},"d.e":"1"}`, `{"a":{"b":1,"n":{"x": "\u0418"}},"d.e":1}`,
			"removed body.a.c [2] []\nadded body.a.n [] [{\"x\":\"И\"}]\nchanged body.d\\.e [\"1\"] [1]"},
		{"numbers as written", "", `[12345678901234567890,1]`, `[12345678901234567891,1.0]`,
			"changed body.0 [12345678901234567890] [12345678901234567891]\nchanged body.1 [1] [1.0]"},
		{"an insertion", "", `[{"i":1},{"i":2},{"i":3}]`, `[{"i":0},{"i":1},{"i":2},{"i":4}]`, "added body.0 [] [{\"i\":0}]\nchanged body.3.i [3] [4]"},
		{"JSON in a string", "", `{"m":"{\"a\":1}"}`, `{"m":"{\"a\":2}"}`, "changed body.m.a [1] [2]"},
		{"a repeated key", "", `{"a":1,"a":2}`, `{"a":1}`, "removed body.a [2] []"},
		{"form", form, `a=1+2&b=1&p=%7B%22x%22:1%7D`, `p={"x":2}&a=1%202&b=1&b=2`, "added body.b [] [2]\nchanged body.p.x [1] [2]"},
		{"multipart", "multipart/form-data; boundary=b", part("1"), part("2"), "changed body.a [1] [2]"},
		{"text", "", "a\nb\nc\nd", "a\nc\nx", "removed body line 2 [b] []\nchanged body line 3 [d] [x]"},
		{"binary", "", "", "\x00\xff", "added body [] [binary, 2 B, SHA-256 06eb7d6a69ee19e5…]"},
	} {
		got := diff.Requests(request(tt.contentType, tt.a), request(tt.contentType, tt.b))
		if d := cmp.Diff(tt.want, lines(got)); d != "" || got.Same() {
			t.Errorf("%s: %s", tt.name, d)
		}
	}
}

func TestHeads(t *testing.T) {
	a := &capture.Request{Method: "POST", Target: "/a?x=1&y=2", Headers: capture.Headers{{Name: "X-A", Value: "1"}, {Name: "X-B", Value: "1"}}}
	b := &capture.Request{Method: "PUT", Target: "/a?y=3&x=1", Headers: capture.Headers{{Name: "x-a", Value: "1"}}}
	if got := lines(diff.Requests(a, b)); got != "changed method [POST] [PUT]\nchanged query.y [2] [3]\nremoved header.x-b [1] []" {
		t.Error(got)
	}
	if !diff.Requests(a, a).Same() {
		t.Error("a request differs from itself")
	}
}

func TestRepliesAreOpened(t *testing.T) {
	reply := func(status int, date, body string) capture.Reply {
		h := capture.Headers{{Name: "Content-Encoding", Value: "gzip"}, {Name: "Date", Value: date}}
		packed, _ := payload.Encode(h, []byte(body))
		return capture.Reply{Status: status, Headers: h, Body: packed}
	}
	got := lines(diff.Replies(reply(500, "a", `{"ok":false}`), reply(200, "b", `{"ok":true}`)))
	if got != "changed status [500] [200]\nchanged body.ok [false] [true]" {
		t.Error(got)
	}
}

func TestLimits(t *testing.T) {
	for _, depth := range []int{5000, 2_000_000} {
		nested := func(leaf string) *capture.Request {
			return request("", strings.Repeat("[", depth)+leaf+strings.Repeat("]", depth))
		}
		got := diff.Requests(nested("1"), nested("2"))
		if len(got.Changes) != 1 || !strings.Contains(got.Changes[0].New, "[2]") {
			t.Errorf("depth %d: %.200s", depth, lines(got))
		}
	}
	long := strings.Repeat("a", 4<<20)
	for contentType, body := range map[string]string{"": `["%s %d"]`, "application/x-www-form-urlencoded": "a=%s %d"} {
		got := diff.Requests(request(contentType, fmt.Sprintf(body, long, 1)), request(contentType, fmt.Sprintf(body, long, 2)))
		if len(got.Changes) != 1 || !strings.Contains(got.Changes[0].New, "a 2") {
			t.Errorf("%s: %.200s", body, lines(got))
		}
	}
	got := diff.Requests(request("", strings.Repeat("a\n", 1500)), request("", strings.Repeat("b\n", 1500)))
	if len(got.Changes) != diff.MaxChanges || got.More != 500 {
		t.Errorf("%d changes and %d more", len(got.Changes), got.More)
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"a":[1,{"b":"[1]"}]}`, `{"a":[{"b":"[2]"}]}`)
	f.Add("a\nb", "b\nc\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		forward, back := diff.Requests(request("", a), request("", b)), diff.Requests(request("", b), request("", a))
		if forward.Same() != (a == b) || (len(forward.Changes) == 0) != (len(back.Changes) == 0) {
			t.Errorf("%s\nbut back:\n%s", lines(forward), lines(back))
		}
	})
}
