package capturefile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
)

var formats = []capturefile.Format{capturefile.Hookdrill, capturefile.HAR, capturefile.Curl, capturefile.HTTP}

func write(t testing.TB, f capturefile.Format, records ...*capture.Record) string {
	t.Helper()
	var file strings.Builder
	w, err := capturefile.NewWriter(&file, f)
	for _, r := range records {
		if err == nil {
			err = w.Write(r)
		}
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatalf("write %s: %v", f, err)
	}
	return file.String()
}

func tryRead(file string) (records []*capture.Record, err error) {
	for r, err := range capturefile.Read(strings.NewReader(file)) {
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

func read(t testing.TB, file string) []*capture.Record {
	t.Helper()
	records, err := tryRead(file)
	if err != nil {
		t.Fatalf("%v in:\n%.2000s", err, file)
	}
	return records
}

func differences(a, b any, more ...cmp.Option) string {
	bodies := cmp.Transformer("text", func(b []byte) string { return string(b) })
	lists := cmp.FilterValues(func(a, _ any) bool { _, isBody := a.([]byte); return !isBody }, cmpopts.EquateEmpty())
	return cmp.Diff(a, b, append(more, bodies, lists, cmpopts.EquateComparable(netip.Addr{}))...)
}

// A generator makes records out of the bytes that formats get wrong.
type generator struct{ *rand.Rand }

func (g generator) text(most int, without string) string {
	pieces := []string{
		"a", "Z9", " ", "\t", "\n", "\r\n", "\r", "\x00", "\xa4\xff", "\x1b[2J", `"`, "'", `\`, `\\`, `\u0041`, `\udc80`, "Иван", "😀",
		"\u2028", "\ufeff", "\ufffd", "#", "|", "+", "%2f", "$(x)", "`x`", "@", "end\n", "\n###\n", "\nPOST / HTTP/1.1\r\n", "1.0", "{x}", "!",
	}
	var b strings.Builder
	for range g.IntN(most + 1) {
		if piece := pieces[g.IntN(len(pieces))]; !strings.ContainsAny(piece, without) {
			b.WriteString(piece)
		}
	}
	return b.String()
}

func (g generator) headers() (h capture.Headers) {
	names := []string{"x-lower", "X-UPPER", "X-Twice", "X-Twice", "Content-Type", "User-Agent"}
	for range g.IntN(5) {
		h = append(h, capture.Header{Name: names[g.IntN(len(names))], Value: strings.Trim(g.text(5, "\r\n\x00\x1b"), " \t")})
	}
	return h
}

func (g generator) body() []byte {
	switch g.IntN(40) {
	case 0:
		return bytes.Repeat([]byte("я😀 "), 20000)
	case 1, 2, 3, 4, 5, 6, 7, 8, 9, 10:
		return []byte(g.text(20, ""))
	}
	return []byte(g.text(20, "\x00\xff"))
}

func (g generator) flip() bool { return g.IntN(2) == 0 }

func (g generator) record() *capture.Record {
	at := time.Unix(1.7e9, g.Int64N(1e15)).UTC()
	text := func() string { return g.text(4, "") }
	req := capture.Request{
		Method: []string{"POST", "PUT", "GET", "M-SEARCH"}[g.IntN(4)], Target: "/" + g.text(5, " \t\r\n\x00\x1b\xff#"),
		Host: "a.example:8443", Proto: "HTTP/1.1", Headers: g.headers(), Body: g.body(), Chunked: g.IntN(5) == 0,
	}
	r := &capture.Record{Request: req, Origin: "https://a.example:8443", Peer: "127.0.0.1:5"}
	r.Summary = capture.Summary{
		UID: fmt.Sprint(g.Uint64()), ReceivedAt: at, Method: req.Method, Target: req.Target, Size: int64(len(req.Body)),
		Source: netip.MustParseAddr("2a02:5180::1"), Via: "ngrok", Endpoint: text(),
		Provider: text(), EventType: text(), EventID: text(), ObjectID: text(),
		Verdict: []capture.Verdict{capture.Valid, capture.Invalid, capture.Pending}[g.IntN(3)], Reason: text(),
		Refused: g.flip(), Rebuilt: g.flip(), Altered: g.flip(), Foreign: true, Answered: g.IntN(600),
		State: capture.Dead, AttemptCount: g.IntN(3), LastStatus: 500, LastTook: 1500, LastError: text(),
		Note: text(), Tags: []string{text(), "bug"}, Pinned: g.flip(),
	}
	for i := range r.AttemptCount {
		r.Attempts = append(r.Attempts, capture.Attempt{
			Number: i + 1, Kind: capture.KindReplay, URL: text(), Who: text(), Why: text(), Changes: []string{text()}, Faults: []string{text()},
			Acknowledged: g.flip(), Judgement: text(), Dropped: g.flip(),
			StartedAt: at, Connect: 7, Took: time.Second, Outcome: capture.Replied, Error: text(),
			Reply: capture.Reply{Status: 500, Headers: g.headers(), Body: g.body(), Cut: g.flip()},
		})
		r.Marks = append(r.Marks, capture.Mark{At: at, Kind: capture.MarkLog, Text: text()})
	}
	return r
}

func records(seed uint64, n int) []*capture.Record {
	g := generator{rand.New(rand.NewPCG(seed, 6))}
	list := make([]*capture.Record, n)
	for i := range list {
		list[i] = g.record()
	}
	return list
}

func TestOwnFormatKeepsEverything(t *testing.T) {
	want := records(1, 200)
	want[0].Incomplete, want[0].Size = true, 1<<30
	want[1].Request.Trailers = capture.Headers{{Name: "X-Sum", Value: " padded "}}
	want[2].Request.Target, want[2].Target = "/\xff#", "/\xff#"
	file := write(t, capturefile.Hookdrill, want...)
	if d := differences(want, read(t, file)); d != "" {
		t.Fatal(d)
	}
	if again := write(t, capturefile.Hookdrill, read(t, file)...); again != file {
		t.Error("a second export differs from the first")
	}
}

func TestEveryFormatKeepsTheRequestAndItsRefusal(t *testing.T) {
	want := records(2, 200)
	for _, f := range formats {
		got := read(t, write(t, f, want...))
		if len(got) != len(want) {
			t.Fatalf("%s: %d records", f, len(got))
		}
		for i, r := range got {
			r.Request.Headers, r.Request.Proto = r.Request.Headers.Without("Content-Length"), "HTTP/1.1"
			if d := differences(want[i].Request, r.Request); d != "" || r.Refused != want[i].Refused {
				t.Fatalf("%s, record %d, refused %v: %s", f, i, r.Refused, d)
			}
		}
	}
}

func TestHARKeepsTheVerdictAndFlags(t *testing.T) {
	want := records(3, 1)[0]
	want.Incomplete, want.Size, want.Refused, want.Verdict, want.Tags = true, 99999, true, capture.Invalid, []string{"a", "b"}
	got := read(t, write(t, capturefile.HAR, want))[0]
	if got.UID != want.UID || !got.Incomplete || got.Size != 99999 || !got.Refused || got.Verdict != capture.Invalid ||
		!got.Foreign || got.Source != want.Source || len(got.Tags) != 2 || !got.ReceivedAt.Equal(want.ReceivedAt) {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestNothingReadIsWaitingForDelivery(t *testing.T) {
	r := records(4, 1)[0]
	r.State, r.NextAt, r.Secret = capture.Retrying, time.Now(), "STRIPE_SECRET"
	got := read(t, write(t, capturefile.Hookdrill, r))[0]
	if got.State != capture.Received || !got.NextAt.IsZero() || got.Secret != "" {
		t.Errorf("got %+v", got.Summary)
	}
}
