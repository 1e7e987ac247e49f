package query_test

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/query"
)

var now = time.Date(2026, 5, 31, 15, 0, 0, 0, time.FixedZone("", 3*3600))

func invoice() *capture.Capture {
	return &capture.Capture{
		ID: 12, ReceivedAt: now.Add(-time.Hour), Method: "POST", Target: "/hooks/a%20b?shop=7&x=%2F",
		Size: 2048, Source: netip.MustParseAddr("185.71.76.3"), Via: "ngrok", Endpoint: "Payments",
		Provider: "stripe", EventType: "invoice.paid", EventID: "evt_A", ObjectID: "pi_1",
		Verdict: capture.Invalid, Reason: "The signature differs",
		State: capture.Dead, LastStatus: 503, AttemptCount: 3,
		Note: "Двойное списание", Tags: []string{"Bug", "two words"}, Pinned: true,
		Request: capture.Request{
			Host:    "hooks.example",
			Headers: capture.Headers{{Name: "User-Agent", Value: "Stripe/1.0"}, {Name: "X-A", Value: "1"}, {Name: "X-A", Value: "2"}},
			Body: []byte(`{"data":{"object":{"id":"pi_1","amount":1500,"paid":true,"a.b":null,"url":"https:\/\/a.example"}},
				"long":820982911946154508,"items":[{"sku":"a"},{"sku":"b"}],"inner":"{\"k\":\"v\"}"}`),
		},
	}
}

func parse(t testing.TB, text string) *query.Query {
	t.Helper()
	q, err := query.Parse(text, now)
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return q
}

func TestConditions(t *testing.T) {
	hits := []string{
		"provider:Stripe", "type:invoice.*", "type:*.PAID", "type:x,invoice.paid", "verdict:invalid", "state:dead",
		"status:5xx", "status:503", "status:>=500", "status:>4xx", "answered:none", "since:2h", "until:30m", "since:today",
		"until:2026-05-31", "since:13:59", "until:14:00", "since:2026-05-31T11:00Z", `since:"2026-05-30 10:00:00"`, "since:1w2d3h",
		"tag:bug", `tag:"two words"`, "tag:*", "id:12", "id:#12", "id:10..12", "id:>11", "size:2kb", "size:<1mb", "attempts:>2",
		"event:evt_A", "object:pi_*", "endpoint:payments", "method:post", "via:ngrok", "path:/hooks/*", `path:"/hooks/a b"`,
		"source:185.71.76.0/27", "source:185.71.76.3", "source:185.*", "note:СПИСАНИЕ", "reason:signature", "is:pinned", "is:refused,failed",
		"header.user-agent=Stripe*", "header.x-a=2", "header.X-A", "header.x-a!=3", "query.shop=7", "query.x=/",
		"body.data.object.id=pi_1", "body.data.object.id:pi_1", "body.data.object.amount=1500", "body.data.object.amount>1499.5",
		"body.data.object.paid=true", `body.data.object.a\.b=null`, "body.items.1.sku=b", "body.items[0].sku=a", "body.items.*.sku=b",
		"header.host=hooks.*", "body.long>820982911946154507", "body.long<=820982911946154508",
		"body.inner.k=v", "body.data", "PI_1", "https://a.example", "двойное", "stripe/1.0", `"a b"`, `"\"sku\":\"b\""`,
	}
	misses := []string{
		"provider:strip", `provider:""`, `type:"invoice.*"`, "verdict:valid", "status:2xx", "status:none", "answered:<500", "since:30m", "until:2h",
		"until:yesterday", "tag:b", "id:13", "id:<12", "event:evt_a", "path:/hooks", "source:10.0.0.0/8", "note:x", `note:""`, "is:duplicate",
		"header.x-b", "header.user-agent=stripe*", "query.shop=8", "body.data.id=pi_1", "body.items.0.sku=b", "body.data.object.amount<1500",
		"body.long>=820982911946154509", "body.nothing", "body.data.object.id.x=*", "absent", "pi_*", "pi_1,x", `"provider:stripe"`,
	}
	for want, texts := range map[bool][]string{true: hits, false: misses} {
		for _, text := range texts {
			if got := parse(t, text).Match(invoice()); got != want {
				t.Errorf("%s: got %v", text, got)
			}
			if got := parse(t, "-"+text).Match(invoice()); got == want {
				t.Errorf("-%s: got %v", text, got)
			}
		}
	}
	all := strings.Join(hits, " \t")
	if !parse(t, all).Match(invoice()) || parse(t, all+" absent").Match(invoice()) || !parse(t, " ").Match(invoice()) {
		t.Error("conditions do not combine")
	}
}

func TestFormFields(t *testing.T) {
	c := &capture.Capture{Request: capture.Request{
		Body: []byte(`bad=%zz&Name=%D0%98%D0%B2%D0%B0%D0%BD+P&data%5BFIELDS%5D%5BID%5D=7&payload=%7B%22action%22%3A%22opened%22%7D`),
	}}
	for text, want := range map[string]bool{
		`body.Name="Иван P"`: true, "body.data.FIELDS.ID=7": true, "body.data[FIELDS][ID]=7": true,
		"body.payload.action=opened": true, "body.bad=%zz": true, "body.data.FIELDS.ID=8": false, "body.ID=7": false,
	} {
		if got := parse(t, text).Match(c); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestCompressedAndMultipartBodies(t *testing.T) {
	headers := capture.Headers{{Name: "Content-Encoding", Value: "gzip"}, {Name: "Content-Type", Value: "multipart/form-data; boundary=b"}}
	body, err := payload.Encode(headers, []byte("--b\r\nContent-Disposition: form-data; name=to\r\n\r\nИван\r\n--b--\r\n"))
	c := &capture.Capture{Request: capture.Request{Headers: headers, Body: body}}
	if err != nil || !parse(t, "иван body.to=Иван -body.from").Match(c) {
		t.Errorf("no match: %v", err)
	}
}

func TestDeepNestingIsSafe(t *testing.T) {
	c := &capture.Capture{Request: capture.Request{Body: []byte(strings.Repeat("[", 3_000_000))}}
	if parse(t, "body.0.*.0=1").Match(c) {
		t.Error("matched")
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for _, tt := range []struct {
		text    string
		column  int
		problem string
	}{
		{"Иван provder:stripe", 6, `no field "provder"`},
		{`a "b c`, 3, "never closed"},
		{"verdict:good", 1, "valid, invalid"},
		{"tag:a status:6", 7, "not a status"},
		{"provider: stripe", 1, "no space"},
		{"since:soon", 1, "age such as"},
		{"a OR b", 3, "alternatives"},
		{"id:evt_1", 1, "event:"},
		{"id:5..2", 1, "ends before"},
		{"body.=1", 1, "name must follow"},
		{"body.a>x", 1, "number"},
		{"type:>a", 1, "works only"},
		{"type:,a", 1, "comma"},
		{"is:odd", 1, "pinned"},
		{"source:home", 1, "address"},
		{`""`, 1, "nothing"},
		{strings.Repeat("a ", query.MaxLength), 1, "at most"},
	} {
		_, err := query.Parse(tt.text, now)
		var e *query.Error
		if !errors.As(err, &e) || e.Column != tt.column || !strings.Contains(e.Error(), tt.problem) {
			t.Errorf("%.30s: got %v", tt.text, err)
		}
	}
}

func TestWhatAnIndexIsTold(t *testing.T) {
	q := parse(t, `provider:stripe,github -type:a type:invoice.* object:"" id:>3 id:4 since:3h since:2h -since:1h status:200`)
	want := []query.Term{
		{Field: "provider", Values: []string{"stripe", "github"}},
		{Field: "type", Values: []string{"invoice.*"}},
		{Field: "id", Values: []string{"4"}},
		{Field: "status", Values: []string{"200"}},
	}
	if d := cmp.Diff(want, q.Required()); d != "" {
		t.Error(d)
	}
	if since, until := q.Period(); !since.Equal(now.Add(-2*time.Hour)) || !until.Equal(now.Add(-time.Hour)) {
		t.Errorf("period %v to %v", since, until)
	}
	if q.NeedsRequest() || !parse(t, "word").NeedsRequest() {
		t.Error("NeedsRequest is wrong")
	}
	if !query.Glob("a*b*b", "abb") || query.Glob("ab*b", "ab") {
		t.Error("Glob is wrong")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`provider:stripe -type:a.*,"b c" body.a[0]>=1 since:2h`, `Иван \" %5c`, "-x", "OR", "body.a", "a\u00a0\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := query.Parse(text, now); err == nil {
			q.Match(invoice())
		}
		if text == "" || len(text) > 200 {
			return
		}
		c := &capture.Capture{EventID: text}
		if quoted := query.Quote(text); !parse(t, quoted+" event:"+quoted).Match(c) {
			t.Errorf("%s does not find itself", quoted)
		}
	})
}
