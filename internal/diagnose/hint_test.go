package diagnose_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func payment() *capture.Record {
	return &capture.Record{
		ID: 7, ReceivedAt: time.Now(), Method: http.MethodPost, Size: 2, Via: "ngrok",
		Provider: "stripe", EventType: "payment_intent.succeeded", EventID: "evt_1", ObjectID: "pi_1",
		Verdict: capture.Valid, Reason: "the signature matches",
		Request: capture.Request{Method: http.MethodPost, Target: "/hook", Headers: capture.Headers{{Name: "Content-Type", Value: "application/json"}}, Body: []byte("{}")}}
}

// deliver sends the record for real and adds the attempt to it.
func deliver(t *testing.T, r *capture.Record, call forward.Call) *capture.Attempt {
	t.Helper()
	client, err := forward.NewClient(forward.Options{NoReuse: true})
	must(t, err)
	defer client.Close()
	call.Request = &r.Request
	x := client.Send(t.Context(), call)
	r.Attempts = append(r.Attempts, capture.Attempt{
		Number: len(r.Attempts) + 1, Kind: capture.KindRelay, URL: call.URL, Exchange: x, Acknowledged: x.Reply.Status == http.StatusOK,
	})
	return &r.Attempts[len(r.Attempts)-1]
}

// answering returns a handler with a fixed reply. headers are "Name: value".
func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, h := range headers {
			name, value, _ := strings.Cut(h, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func serve(t *testing.T, h http.Handler) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func hanging(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func wantHint(t *testing.T, r *capture.Record, a *capture.Attempt, code string, parts ...string) {
	t.Helper()
	h := diagnose.Explain(&r.Capture, a)
	if h == nil {
		h = &diagnose.Hint{}
	}
	if h.Code != code {
		t.Errorf("%s: %d %q%s: hint %q, want %q", a.URL, a.Reply.Status, diagnose.Excerpt(a.Reply), a.Error, h.Code, code)
	}
	contains(t, h.Cause+" "+h.Advice+" "+diagnose.AnsweredBy(a.Reply).String()+" "+diagnose.Excerpt(a.Reply), parts...)
}

func TestHintsFromReplies(t *testing.T) {
	const html = "Content-Type: text/html"
	nginx := func(title string) string {
		return "<html><head><title>" + title + "</title></head><body><center><h1>" + title + "</h1></center><hr><center>nginx/1.22.1</center></body></html>"
	}
	for _, c := range []struct {
		path  string
		reply http.HandlerFunc
		code  string
		parts []string
	}{
		{"/hook", answering(200, "invalid signature"), "", nil},
		{"/hook", answering(422, "amount is missing"), "", nil},
		{"/hook", answering(308, "", "Location: /hook/"), "trailing-slash", []string{"Use /hook/ in the target"}},
		{"/hook/", answering(301, "", "Location: https://a.example/hook"), "trailing-slash", []string{"Use /hook in"}},
		{"/hook", answering(302, "", "Location: /users/sign_in?token=x"), "login-redirect", []string{"/users/sign_in."}},
		{"/hook", answering(302, "", "Location: /authors"), "redirect", []string{"/authors"}},
		{"/auth/hook", answering(301, "", "Location: https://a.example/auth/hook"), "https-redirect", nil},
		{"/hook", answering(304, ""), "redirect", []string{"no usable Location"}},
		{"/hook", answering(403, "<h1>CSRF verification failed</h1>", html), "csrf", []string{"/hook is the webhook's own route", "exempt", "CSRF verification failed"}},
		{"/hook", answering(419, "<style>a{}</style><title>Page Expired</title>", html), "csrf", []string{" Page Expired"}},
		{"/hook", answering(422, "ActionController::InvalidAuthenticityToken", "X-Runtime: 0.1"), "csrf", []string{"the app (Rails)"}},
		{"/hook", answering(403, "<title>Error</title><pre>Forbidden</pre>", html, "Set-Cookie: _csrf=x"), "csrf", nil},
		{"/hook", answering(403, `<meta name="csrf-token" content="x"><script>csrf()</script>No entry`, html), "access-denied", []string{"It arrived valid"}},
		{"/hook", answering(403, `Blocked request. This host ("a.example") is not allowed.`), "host-rejected", nil},
		{"/hook", answering(403, "Blocked hosts: a.example"), "host-rejected", nil},
		{"/api/hook/api/hook", answering(404, ""), "doubled-path", []string{"probably /api/hook."}},
		{"//hook", answering(404, ""), "doubled-path", []string{"probably /hook."}},
		{"/hok", http.NotFound, "wrong-path", []string{"no route for POST /hok"}},
		{"/hook", answering(404, `{"error":"no such order"}`), "wrong-path", []string{"did not find the event's object"}},
		{"/hook", answering(405, "", "Allow: GET, HEAD"), "method-not-allowed", []string{"allows GET, HEAD"}},
		{"/hook", answering(413, nginx("413 Request Entity Too Large"), html), "too-large", []string{"more than the gateway (nginx) accepts"}},
		{"/hook", answering(415, ""), "unsupported-media-type", []string{"application/json"}},
		{"/hook", answering(429, ""), "rate-limited", nil},
		{"/hook", answering(502, nginx("502 Bad Gateway"), html), "gateway-page", []string{"the gateway (nginx), not from the app"}},
		{"/hook", answering(404, nginx("404 Not Found"), html), "gateway-page", []string{"route for this path"}},
		{"/hook", answering(504, ""), "gateway-page", []string{"usually"}},
		{"/hook", answering(500, "oops", "Server: nginx"), "app-error", []string{"the target"}},
		{"/hook", answering(404, "", "Ngrok-Error-Code: ERR_NGROK_3200"), "tunnel-page", []string{"the tunnel (ngrok)"}},
		{"/hook", answering(530, "error code: 1033", "Cf-Ray: 1"), "tunnel-page", []string{"Cloudflare"}},
		{"/hook", answering(400, "No signatures found matching the expected signature for payload"), "signature-rejected",
			[]string{"arrived valid, yet your app rejects the signature: check its secret or its body parser"}},
	} {
		r := payment()
		wantHint(t, r, deliver(t, r, forward.Call{URL: serve(t, c.reply) + c.path}), c.code, c.parts...)
	}
}

func TestHintsDependOnWhatWasSent(t *testing.T) {
	url := serve(t, answering(400, "Timestamp outside the tolerance zone"))
	for code, change := range map[string]func(*capture.Record, *capture.Attempt){
		"signature-stale":      func(_ *capture.Record, a *capture.Attempt) { a.Kind = capture.KindReplay },
		"signature-fault":      func(_ *capture.Record, a *capture.Attempt) { a.Faults = []string{"stale-timestamp"} },
		"signature-unverified": func(r *capture.Record, _ *capture.Attempt) { r.Verdict = capture.Unchecked },
		"signature-rejected": func(r *capture.Record, a *capture.Attempt) {
			r.Verdict, a.Kind, a.Changes = capture.Unchecked, capture.KindReplay, []string{"signed afresh"}
		},
		"forgery-acknowledged": func(_ *capture.Record, a *capture.Attempt) {
			a.Acknowledged, a.Changes = true, []string{capture.SignedAfresh, capture.SignatureSpoiled}
		},
		"stale-acknowledged": func(_ *capture.Record, a *capture.Attempt) {
			a.Acknowledged, a.Changes = true, []string{capture.SignedStale}
		},
		"not-acknowledged": func(_ *capture.Record, a *capture.Attempt) {
			a.Reply, a.Judgement = capture.Reply{Status: http.StatusNoContent}, "YooKassa needs exactly 200"
		},
	} {
		r := payment()
		a := deliver(t, r, forward.Call{URL: url})
		change(r, a)
		wantHint(t, r, a, code)
	}
}

func TestHintsWithoutAReply(t *testing.T) {
	secure := httptest.NewTLSServer(answering(200, ""))
	defer secure.Close()
	for _, c := range []struct {
		code string
		call forward.Call
	}{
		{"refused", forward.Call{URL: "http://" + apptest.FreeAddr(t)}},
		{"tls", forward.Call{URL: secure.URL}},
		{"tls", forward.Call{URL: strings.Replace(secure.URL, "https", "http", 1)}},
		{"tls", forward.Call{URL: strings.Replace(serve(t, answering(200, "")), "http", "https", 1)}},
		{"timeout", forward.Call{URL: serve(t, http.HandlerFunc(hanging)), Timeout: 500 * time.Millisecond}},
		{"connection-ended", forward.Call{URL: serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))}},
	} {
		r := payment()
		wantHint(t, r, deliver(t, r, c.call), c.code)
	}
	for code, cause := range map[string]string{"no-such-host": "the name did not resolve", "unreachable": "no route to host"} {
		wantHint(t, payment(), &capture.Attempt{Outcome: capture.Unreachable, Error: cause}, code)
	}
}

func TestHintsFromRealFrameworks(t *testing.T) {
	type row struct{ path, host, code string }
	shared := []row{{"/hook/", "", ""}, {"/private/", "", "login-redirect"}, {"/crash/", "", "app-error"}, {"/nope", "", "wrong-path"}, {"/hook/hook/", "", "doubled-path"}}
	django := append([]row{{"/hook", "", "trailing-slash"}, {"/protected/", "", "csrf"}, {"/page/", "", "method-not-allowed"}, {"/hook/", "a.example", "host-rejected"}}, shared...)
	hasDjango := []string{"/usr/bin/python3", "-c", "import django"}
	for _, c := range []struct {
		name, run, tooLarge string
		installed           []string
		rows                []row
	}{
		{"Django", "/usr/bin/python3 -B testdata/django_app.py $ADDR debug", "too-large", hasDjango, django},
		{"Django", "/usr/bin/python3 -B testdata/django_app.py $ADDR", "host-rejected", hasDjango, django},
		{"Express", "node testdata/express/app.js $ADDR", "too-large", []string{"node", "-e", "require('./testdata/express/node_modules/express')"}, append([]row{{"/hook", "", "wrong-path"}}, shared...)},
	} {
		t.Run(c.name, func(t *testing.T) {
			if exec.Command(c.installed[0], c.installed[1:]...).Run() != nil {
				t.Skip("it is not installed")
			}
			addr := apptest.FreeAddr(t)
			servertest.Run(t, process.Spec{Name: "app", Run: c.run, Ready: "tcp://" + addr, Env: map[string]string{"ADDR": addr}})
			r := payment()
			for _, row := range c.rows {
				wantHint(t, r, deliver(t, r, forward.Call{URL: "http://" + addr + row.path, Host: row.host}), row.code, "the app ("+c.name+")")
			}
			r.Request.Body = []byte(`["` + strings.Repeat("x", 2000) + `"]`)
			wantHint(t, r, deliver(t, r, forward.Call{URL: "http://" + addr + "/hook/"}), c.tooLarge, "DATA_UPLOAD_MAX_MEMORY_SIZE")
		})
	}
}

func FuzzExplain(f *testing.F) {
	f.Add(302, "/a/a", "//x/%1b[2J", "<script>\x1b</script>&#27;csrf")
	f.Add(404, "/\x07/b//", "", "Cannot POST /")
	f.Fuzz(func(t *testing.T, status int, path, location, body string) {
		r := payment()
		r.Attempts = []capture.Attempt{{URL: "http://app" + path, Outcome: capture.Replied, Reply: capture.Reply{
			Status: status, Body: []byte(body),
			Headers: capture.Headers{{Name: "Content-Type", Value: "text/html"}, {Name: "Location", Value: location}, {Name: "Allow", Value: location}},
		}}}
		chain := diagnose.Trace(diagnose.Evidence{Record: r})
		text := chain.Links[2].Evidence
		for _, found := range chain.Findings {
			text += found.Cause + found.Advice + found.Excerpt
		}
		if text != capture.Printable(text) {
			t.Errorf("not safe to print: %q", text)
		}
	})
}
