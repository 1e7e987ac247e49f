package diagnose_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	rendered "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/forward"
)

// view returns the elements and the text that a reader of the document gets.
func view(t *testing.T, d diagnose.Document, format diagnose.Format) (elements, text string) {
	t.Helper()
	written, err := d.Write(format, func(s string) string { return strings.ReplaceAll(s, "hunter2", "(removed)") })
	must(t, err)
	page := bytes.NewBufferString(written)
	if format == diagnose.Markdown {
		page.Reset()
		tree := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse([]byte(written))
		must(t, rendered.New(rendered.WithExtensions(extension.NewGFMHTMLRenderer())).Render(page, []byte(written), tree))
	}
	root, err := html.Parse(page)
	must(t, err)
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			text += n.Data
		} else if n.Data != "code" {
			elements += n.Data + " "
		}
	}
	return elements, strings.Join(strings.Fields(text), " ")
}

var formats = []diagnose.Format{diagnose.Markdown, diagnose.HTML}

func TestIncident(t *testing.T) {
	r := payment()
	r.ReceivedAt = time.Date(2026, 3, 1, 9, 0, 0, 0, time.FixedZone("", 3*3600))
	r.Origin, r.Request.Target = "https://shop.example", "/hook?token=in-the-query"
	r.Request.Body = []byte(`{"livemode":false,"account":"acct_9","customer":"in-the-body"}`)
	url := serve(t, answering(403, "CSRF token hunter2 is wrong")) + r.Request.Target
	deliver(t, r, forward.Call{URL: url})
	replay := deliver(t, r, forward.Call{URL: url})
	replay.Kind, replay.Who, replay.Why = capture.KindReplay, "on-call", "order 12 is unpaid"
	outage := diagnose.Period{From: r.ReceivedAt.Add(-time.Hour), To: r.ReceivedAt.Add(-time.Minute), Reason: "connection lost"}
	d := diagnose.Incident(diagnose.Evidence{Record: r}, named(t, "stripe"), []diagnose.Period{outage}, time.Now())
	for _, format := range formats {
		_, text := view(t, d, format)
		contains(t, text, "stripe", "test", "acct_9", "evt_1", "pi_1", "2026-03-01 09:00:00.000 +03:00", "https://shop.example/hook",
			"It reached the handler: no.", "CSRF token (removed)", "on-call", "order 12 is unpaid", "connection lost", "Whether it was durably stored")
		if strings.Contains(text, "in-the-") || strings.Contains(text, "hunter2") {
			t.Errorf("the report gives something away:\n%s", text)
		}
	}
}

func TestRunbook(t *testing.T) {
	d := diagnose.Runbook([]diagnose.Integration{{
		Endpoint: "payments", Provider: named(t, "yookassa"), PublicURL: "https://shop.example/pay", Target: "http://127.0.0.1:8000/hook",
		Events: map[string]int{"payment.succeeded": 2}, Reconciles: true,
	}, {Endpoint: "other"}}, time.Now())
	for _, format := range formats {
		_, text := view(t, d, format)
		contains(t, text, "payment.succeeded: 2 captures", "https://shop.example/pay", "185.71.76.0/27", "status 200", "24 h", "hookdrill reconcile", "None has been captured")
	}
}

func FuzzCapturedTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"<script>alert(1)</script>", "![x](http://a.example/x.png)", "a | b \\| c\n# d", "www.a.example me@a.example", "`a` *b* __c__ ~~d~~ é_f_é",
		"- item", "1. item", "---", "+", "    code", "> quote", "&lt; &#27; \x1b[2J", "[x]: http://a.example", "http://a|b`<i>\\", "[ ] task",
	} {
		f.Add(seed)
	}
	document := func(s string) diagnose.Document {
		return diagnose.Document{Title: s, Sections: []diagnose.Section{{Heading: s, Text: s, Columns: []string{"a", "b"}, Rows: [][]string{{s, s}}, Items: []string{s}}}}
	}
	f.Fuzz(func(t *testing.T, s string) {
		shown := strings.Join(strings.Fields(capture.Printable(s)), " ")
		if shown == "" || strings.Contains(s, "hunter2") {
			t.Skip()
		}
		for _, format := range formats {
			want, _ := view(t, document("plain"), format)
			elements, text := view(t, document(s), format)
			if elements != want {
				t.Errorf("%s: %q made the elements %s", format, s, elements)
			}
			if strings.Count(text, shown) < 6 && !strings.Contains(text, "%") { // an address may be escaped
				t.Errorf("%s: %q reads %q", format, s, text)
			}
		}
	})
}
