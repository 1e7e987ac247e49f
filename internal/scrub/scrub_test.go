package scrub_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

func headers(pairs ...string) (h capture.Headers) {
	for pair := range slices.Chunk(pairs, 2) {
		h = append(h, capture.Header{Name: pair[0], Value: pair[1]})
	}
	return h
}

func record(body string, pairs ...string) *capture.Record {
	return &capture.Record{
		Request: capture.Request{Method: "POST", Target: "/hook", Headers: headers(pairs...), Body: []byte(body)}}
}

func withReply(r *capture.Record, body string, pairs ...string) *capture.Record {
	reply := capture.Reply{Status: 500, Body: []byte(body), Headers: headers(pairs...)}
	r.Attempts = append(r.Attempts, capture.Attempt{Reply: reply})
	return r
}

func gzipped(t testing.TB, text string) string {
	packed, err := payload.Encode(headers("Content-Encoding", "gzip"), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(packed)
}

func TestAnOrdinaryWebhookIsLeftExact(t *testing.T) {
	r := record(`{"token":"cart123456789","Token":"b906d28e76c6","client_secret":"pi_1_secret_Abc","secret":"********",
		"amount":1.0,"big":12345678901234567890,"url":"https:\/\/a.example","email":"ivan@mail.example"}`+"\n",
		"Stripe-Signature", "t=1,v1=5257a869e7ecebeda32affa62cdca3fa", "I-Twilio-Idempotency-Token", "a1", "Paypal-Auth-Algo", "SHA256withRSA",
		"Paypal-Cert-Url", "https://api.paypal.com/v1/notifications/certs/CERT-360caa42-fca2a594-1d93a270", "Idempotency-Key", "k")
	r.Request.Target = "/api/v2/payment-notifications-2026/oauth/handleStripeEvent?x=%2F&x=2&flag&code=200"
	r.Target = r.Request.Target
	clean := scrub.New(scrub.Options{Secrets: scrub.Prints("whsec_other")}).Record(r)
	if d := cmp.Diff(r.Request, clean.Request); d != "" || clean.Altered {
		t.Errorf("altered %v: %s", clean.Altered, d)
	}
}

func TestCredentialHeaders(t *testing.T) {
	for name := range strings.FieldsSeq(`Authorization proxy-authorization Cookie Set-Cookie X-Gitlab-Token X-Telegram-Bot-Api-Secret-Token
		X-API-Key apikey cf-webhook-auth X-Webhook-Secret X-Auth-Token Cf-Access-Jwt-Assertion Ocp-Apim-Subscription-Key X-Vercel-Protection-Bypass`) {
		if !scrub.IsCredential(name) {
			t.Errorf("%s is not a credential", name)
		}
	}
	if scrub.IsCredential("X-Odd") || !scrub.IsCredential("X-Odd", "x-odd") || scrub.IsCredential("X-Hub-Signature-256") {
		t.Error("a provider's own list is misread")
	}
}

func TestTokensInURLs(t *testing.T) {
	for target, want := range map[string]string{
		"/bot123456:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw/hook": "/REDACTED/hook",
		"/3f2504e0-4f89-41d3-9a0c-0305e82c3301":              "/REDACTED",
		"/rest/1/k3j9x0q2m7c1z8ab/crm":                       "/rest/1/REDACTED/crm",
		"/hook/token/plainwords":                             "/hook/token/REDACTED",
		"/h?a=1&access_token=x%2Fy&hub.verify_token=v&key=k": "/h?a=1&access_token=REDACTED&hub.verify_token=REDACTED&key=REDACTED",
		"/h?auth%5Bapplication_token%5D=abc&own=1":           "/h?auth%5Bapplication_token%5D=REDACTED&own=REDACTED",
		"/h?k3j9x0q2m7c1z8ab":                                "/h?REDACTED",
		"http://user:pw@host.example/a":                      "http://REDACTED@host.example/a",
	} {
		r := record("")
		r.Request.Target = target
		clean := scrub.New(scrub.Options{Query: []string{"own"}}).Record(r)
		if clean.Request.Target != want || clean.Target != want || !clean.Altered {
			t.Errorf("%s became %s", target, clean.Request.Target)
		}
	}
}

func TestTokensInBodies(t *testing.T) {
	multipart := "--b\r\nContent-Disposition: form-data; name=\"api_key\"\r\n\r\n%s\r\n--b--\r\n"
	for body, contentType := range map[string]string{
		`event=X&auth%%5Bapplication_token%%5D=%s&b=1+2`: "",
		`{"value":[{"clientState":"%s"}], "n": 1.0}`:     "",
		`{"own" : "%s"}`: "",
		`{"Message":"{\"access_token\":\"%s\"}"}`:              "",
		`payload=%%7B%%22password%%22%%3A%%22%s%%22%%7D`:       "",
		`<a><b:Password type="x">%s</b:Password><c>1</c></a>`:  "",
		`<xml><password> <![CDATA[%s]]></password></xml>`:      "",
		`<a><![CDATA[<b><password>%s</password></b>]]></a>`:    "",
		`<a x="1"><c id='2' x:api_key = "%s"/></a>`:            "",
		`DOMAIN=a&AUTH_ID=%s&auth_id=7`:                        "",
		`{"download_token":"%s","cart_token":"cart"}`:          "",
		`{"cut":[{"sharedSecret":"%s`:                          "",
		strings.Repeat("[", 1_000_000) + `{"password":"%s"}]]`: "",
		multipart: "multipart/form-data; boundary=b",
	} {
		r := record(fmt.Sprintf(body, "planted"), "Content-Type", contentType, "Content-Length", "1")
		clean := scrub.New(scrub.Options{Fields: []string{"own"}}).Record(r)
		want := fmt.Sprintf(body, scrub.Placeholder)
		if string(clean.Request.Body) != want || !clean.Altered || clean.Request.Headers.Get("Content-Length") != strconv.Itoa(len(want)) {
			t.Errorf("%.80s became %.80s", body, clean.Request.Body)
		}
	}
}

func TestABodyLosesAHeaderOrAURLsPasswordThatItRepeats(t *testing.T) {
	const kept = `"authorization":"auth_1","cart":"https://a.example:8443/c?token=1"}`
	got := scrub.New(scrub.Options{}).Record(record(`{"h":{"Authorization":"Bearer abc"},"url":"https:\/\/u:planted@a.example",` + kept))
	if want := `{"h":{"Authorization":"REDACTED"},"url":"https:\/\/REDACTED@a.example",` + kept; string(got.Request.Body) != want {
		t.Errorf("got %s", got.Request.Body)
	}
}

func TestALinkInABodyLosesItsTokenButNotTheObjectsID(t *testing.T) {
	const body = `{"file":"https:\/\/a.example\/f?x=1\u0026access_token=%s&y=2","s3":"https://a.example/f?X-Amz-Security-Token=%[1]s",
		"approve":"https://a.example/checkout?token=5O190127TN364715T","comment":"why? set api_token=0123456789abcdef0123"}`
	r := record(fmt.Sprintf(body, "AbC%2Fd0123456789xyz%3D"))
	r.ObjectID = "5O190127TN364715T"
	if got := scrub.New(scrub.Options{}).Record(r); string(got.Request.Body) != fmt.Sprintf(body, scrub.Placeholder) {
		t.Errorf("got %s", got.Request.Body)
	}
}

func TestOnlyABotsBareTokenGoes(t *testing.T) {
	for provider, want := range map[string]string{"slack": "REDACTED", "discord": "REDACTED", "shopify": "aW50ZXJhY3Rpb24"} {
		r := record(`{"token":"aW50ZXJhY3Rpb24"}`)
		r.Provider = provider
		if got := scrub.New(scrub.Options{}).Record(r); string(got.Request.Body) != `{"token":"`+want+`"}` {
			t.Errorf("%s: got %s", provider, got.Request.Body)
		}
	}
}

func TestAPasswordThatIsANumberGoes(t *testing.T) {
	got := scrub.New(scrub.Options{}).Record(record(`{"password":482913,"has_password":1}`))
	if string(got.Request.Body) != `{"password":0,"has_password":1}` {
		t.Errorf("got %s", got.Request.Body)
	}
}

func TestAConfiguredSecretGoesFromUTF16(t *testing.T) {
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") }
	for _, ends := range [][2]string{{"\xff\xfe", "\x00"}, {"\xfe\xff\x00", ""}} {
		r := record(ends[0] + wide("key planted-secret") + ends[1])
		got := string(scrub.New(scrub.Options{Secrets: scrub.Prints("planted-secret")}).Record(r).Request.Body)
		if strings.Contains(got, wide("planted")) || !strings.Contains(got, wide("key")) {
			t.Errorf("got %q", got)
		}
	}
}

func TestSlacksVerificationToken(t *testing.T) {
	r := record("token=planted&team_id=T1")
	r.Provider = "slack"
	if got := scrub.New(scrub.Options{}).Record(r).Request.Body; string(got) != "token=REDACTED&team_id=T1" {
		t.Errorf("got %s", got)
	}
}

func TestAConfiguredSecretGoesInEverySpelling(t *testing.T) {
	const secret = `Zq/9+пароль "x"&%41~planted`
	escaped := strconv.QuoteToASCII(secret)
	var everyByte strings.Builder
	for _, c := range []byte(secret) {
		fmt.Fprintf(&everyByte, "%%%02x", c)
	}
	spellings := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), everyByte.String(), html.EscapeString(secret),
		strconv.Quote(secret), hex.EncodeToString([]byte(secret)),
		strings.Replace(escaped, "%41", `\u002541`, 1), url.QueryEscape(url.QueryEscape(secret)),
	}
	for _, before := range []string{"", "a", "shop:"} {
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(before+secret+"!")), base64.URLEncoding.EncodeToString([]byte(before+secret)))
	}
	for _, spelling := range spellings {
		text := "x " + spelling + " y"
		r := withReply(withReply(record(text, "X-Debug", text), text, "X-Echo", text), gzipped(t, text), "Content-Encoding", "gzip")
		r.Note, r.Reason, r.Tags, r.LastError, r.ObjectID, r.Marks = text, text, []string{text}, text, text, []capture.Mark{{Text: text}}
		a := &r.Attempts[0]
		a.URL, a.Why, a.Error, a.Judgement, a.Changes = "http://a/?q="+spelling, text, text, text, []string{text}
		original := fmt.Sprintf("%v", r)

		clean := scrub.New(scrub.Options{Secrets: scrub.Prints(secret + "\n")}).Record(r)
		unpacked, err := payload.Decode(clean.Attempts[1].Reply.Headers, clean.Attempts[1].Reply.Body)
		all := fmt.Sprintf("%v %s %s %s", clean, clean.Request.Body, clean.Attempts[0].Reply.Body, unpacked)
		if middle := spelling[len(spelling)/2:][:8]; err != nil || strings.Contains(all, middle) || !bytes.HasSuffix(unpacked, []byte(" y")) {
			t.Errorf("%s is left (%v): %s", spelling, err, unpacked)
		}
		if fmt.Sprintf("%v", r) != original {
			t.Fatal("the original was changed")
		}
	}
}

func TestASecretIsFoundAnywhereInALongBody(t *testing.T) {
	long := func(secret string) string { return strings.Repeat(strings.Repeat("x", 1<<20-7)+secret, 2) }
	clean := scrub.New(scrub.Options{Secrets: scrub.Prints("planted/secret")}).Record(record(long(`planted\u002fsecret`)))
	if string(clean.Request.Body) != long(scrub.Placeholder) {
		t.Errorf("got %q", strings.ReplaceAll(string(clean.Request.Body), "x", ""))
	}
}

func TestADroppedCredentialGoesFromTheReplyToo(t *testing.T) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("shop:planted-password"))
	r := record(`{"order":"sess-planted-1"}`, "Authorization", basic, "Cookie", "a=1; sid=sess-planted-1", "X-Gitlab-Token", "planted-gitlab",
		"X-Original-Uri", "/planted0a1b2c3d4e5f?token=planted-query")
	r.Request.Target = "/planted0a1b2c3d4e5f?token=planted-query"
	withReply(r, "<pre>"+basic+" planted-password sess-planted-1 planted-gitlab "+r.Request.Target+
		"\nDB_PASSWORD='planted-env' postgres://app:planted-db@db/x Bearer planted-bearer-1 sk_live_planted1234567890abc</pre>", "Set-Cookie", "x=planted")
	clean := scrub.New(scrub.Options{}).Record(r)
	rest := fmt.Sprint(clean.Request.Headers, clean.Target, clean.Attempts[0].Reply.Headers, string(clean.Attempts[0].Reply.Body))
	if strings.Contains(rest, "planted") || strings.Contains(rest, basic) {
		t.Errorf("left: %s", rest)
	}
	if !bytes.Equal(clean.Request.Body, r.Request.Body) {
		t.Errorf("a cookie's value changed the body: %s", clean.Request.Body)
	}
}

func TestCompressedBodies(t *testing.T) {
	s := scrub.New(scrub.Options{Secrets: scrub.Prints("planted-secret")})
	harmless, harmful := gzipped(t, `{"a":1}`), gzipped(t, strings.Repeat("planted-secret ", 9))
	if clean := s.Record(record(harmless, "Content-Encoding", "gzip")); string(clean.Request.Body) != harmless || clean.Altered {
		t.Error("a harmless body was compressed again")
	}
	inPart := record("--b\r\nContent-Disposition: form-data; name=f; filename=x.gz\r\n\r\n"+harmful+"\r\n--b--\r\n", "Content-Type", "multipart/form-data; boundary=b")
	parts, _ := payload.Multipart(inPart.Request.Headers, s.Record(inPart).Request.Body)
	for _, body := range [][]byte{s.Record(record(harmful)).Request.Body, parts[0].Body} {
		if text, err := payload.Decode(headers("Content-Encoding", "gzip"), body); string(text) != strings.Repeat("REDACTED ", 9) {
			t.Errorf("undeclared gzip became %q, %v", text, err)
		}
	}
	for coding, body := range map[string]string{"br": "\x1b\xff\x00", "gzip": harmful[:len(harmful)-4]} {
		clean := s.Record(withReply(record(body, "Content-Encoding", coding), body, "Content-Encoding", coding))
		if reply := clean.Attempts[0].Reply; len(clean.Request.Body)+len(reply.Body) > 0 || !clean.Incomplete || !reply.Cut {
			t.Errorf("%s that cannot be opened was let through", coding)
		}
	}
}

func TestReport(t *testing.T) {
	s := scrub.New(scrub.Options{Paths: []string{"meta", "typo"}})
	for range 2 {
		s.Record(record(`{"items":[{"email":"a@b.example"},{"email":"c@d.example"}],"meta":{"k":"v"}}`, "Cookie", "a=b"))
	}
	want := []scrub.Finding{
		{Kind: scrub.Email, Where: "body items.*.email", Captures: 2},
		{Kind: scrub.Requested, Where: "body meta.k", Captures: 2, Removed: true},
		{Kind: scrub.Credential, Where: "header Cookie", Captures: 2, Removed: true},
	}
	got := s.Report()
	if d := cmp.Diff(want, got.Findings); d != "" || got.Captures != 2 || got.Altered != 2 || !slices.Equal(got.UnusedPaths, []string{"typo"}) {
		t.Errorf("%+v: %s", got, d)
	}
}

func BenchmarkRecord(b *testing.B) {
	r := withReply(record("["+strings.Repeat(order+",", 2)+"1]", "Content-Type", "application/json", "Stripe-Signature", "t=1,v1=5257a869e7ece"), "ok")
	for _, redact := range []bool{false, true} {
		b.Run(fmt.Sprint("redact=", redact), func(b *testing.B) {
			s := scrub.New(scrub.Options{Redact: redact, Secrets: scrub.Prints("whsec_0123456789abcdefghij")})
			b.SetBytes(int64(len(r.Request.Body)))
			for b.Loop() {
				s.Record(r)
			}
		})
	}
}
