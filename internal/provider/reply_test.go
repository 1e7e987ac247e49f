package provider_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

const handshakeSecret = "test_secret"

func answer(name string, in provider.Input) provider.Answer {
	p := get(name)
	return p.Answer(in, p.Examine(in).Verdict)
}

func TestAcknowledgementsAndHandshakes(t *testing.T) {
	const (
		plain = iota
		signed
		unsigned
	)
	const tokenMAC = "cacececb6088e5d0c304643a43593c802c3e795119b7599da461bafe5fbe347c"
	for _, c := range []struct {
		name string
		req  capture.Request
		kind int
		want string // the status, then the body or a header
	}{
		{"stripe", sample("stripe", ""), plain, "200 "},
		{"tbank", sample("tbank", ""), plain, "200 OK"},
		{"robokassa", form("OutSum=1&InvId=5"), plain, "200 OK5"},
		{"cloudpayments", sample("cloudpayments", "Pay"), plain, `200 {"code":0}`},
		{"discord", sample("discord", ""), plain, "204 "},
		{"twilio", sample("twilio", "call.completed"), plain, "200 "},
		{"slack", post(`{"type":"url_verification","challenge":"c1"}`), signed, "200 c1"},
		{"zoom", post(`{"event":"endpoint.url_validation","payload":{"plainToken":"abc123"}}`), signed, `200 {"plainToken":"abc123","encryptedToken":"` + tokenMAC + `"}`},
		{"smartcar", post(`{"eventType":"VERIFY","data":{"challenge":"abc123"}}`), signed, `200 {"challenge":"` + tokenMAC + `"}`},
		{"discord", post(`{"type":1}`), signed, `200 {"type":1}`},
		{"discord", post(`{"type":0}`), signed, "204 Content-Type: application/json"},
		{"front", post(`{}`, "X-Front-Challenge", "c1"), signed, `200 {"challenge":"c1"}`},
		{"tebex", post(`{"id":"c1","type":"validation.webhook"}`), signed, `200 {"id":"c1"}`},
		{"twitch", post(`{"challenge":"c1"}`, "Twitch-Eventsub-Message-Type", "webhook_callback_verification"), signed, "200 c1"},
		{"meta", query("GET", "hub.mode=subscribe&hub.verify_token=t&hub.challenge=c1"), unsigned, "200 c1"},
		{"strava", query("GET", "hub.verify_token=t&hub.challenge=c%221"), unsigned, `200 {"hub.challenge":"c\"1"}`},
		{"dropbox", query("GET", "challenge=c1"), unsigned, "200 X-Content-Type-Options: nosniff"},
		{"nylas", query("GET", "challenge=c1"), unsigned, "200 c1"},
		{"oura", query("GET", "verification_token=t&challenge=c1"), unsigned, `200 {"challenge":"c1"}`},
		{"okta", query("GET", "", "X-Okta-Verification-Challenge", "c1"), unsigned, `200 {"verification":"c1"}`},
		{"linkedin", query("GET", "challengeCode=abc123"), unsigned, `200 {"challengeCode":"abc123","challengeResponse":"` + tokenMAC + `"}`},
		{"twitter", query("GET", "crc_token=abc123"), unsigned, `200 {"response_token":"sha256=` + base64.StdEncoding.EncodeToString(must(hex.DecodeString(tokenMAC))) + `"}`},
		{"microsoft-graph", query("POST", "validationToken=c%3a+1"), unsigned, "200 c: 1"},
		{"microsoft-sharepoint", query("POST", "validationtoken=c1"), unsigned, "200 c1"},
		{"asana", post("", "X-Hook-Secret", "c1"), unsigned, "200 X-Hook-Secret: c1"},
		{"clio", post(`{"data":{"webhook_id":1}}`, "X-Hook-Secret", "c1"), unsigned, "200 X-Hook-Secret: c1"},
		{"ringcentral", post("", "Validation-Token", "c1"), unsigned, "200 Validation-Token: c1"},
		{"notion", post(`{"verification_token":"c1"}`), unsigned, "200 "},
		{"trello", query("HEAD", ""), unsigned, "200 "},
		{"circle", query("HEAD", ""), unsigned, "200 "},
		{"azure-event-grid", query("OPTIONS", "", "WebHook-Request-Origin", "c1"), unsigned, "200 WebHook-Allowed-Origin: c1"},
		{"azure-event-grid", post(`[{"eventType":"Microsoft.EventGrid.SubscriptionValidationEvent","data":{"validationCode":"c1"}}]`, "aeg-event-type", "SubscriptionValidation"),
			unsigned, `200 {"validationResponse":"c1"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := input(c.req, handshakeSecret)
			in.TestKeys = provider.LoadTestKeys(t.TempDir())
			if c.kind != unsigned {
				if a := answer(c.name, in); a.Reply.Status != 401 || a.Handshake {
					t.Errorf("without a signature: %+v", a)
				}
				*in.Request = must(get(c.name).Sign(c.req, provider.Signing{Secret: handshakeSecret, URL: in.URL, At: arrival, TestKeys: in.TestKeys})).Request
			}
			a := answer(c.name, in)
			found := fmt.Sprintf("%d %s", a.Reply.Status, a.Reply.Body) == c.want
			for _, h := range a.Reply.Headers {
				found = found || fmt.Sprintf("%d %s: %s", a.Reply.Status, h.Name, h.Value) == c.want
			}
			if !found || a.Handshake != (c.kind != plain) || a.Unsigned != (c.kind == unsigned) {
				t.Errorf("got %+v with body %s, want %s", a, a.Reply.Body, c.want)
			}
			if j := get(c.name).Judge(in.Request, a.Reply, 0); !j.Acknowledged {
				t.Errorf("our own reply is judged: %s", j.Note)
			}
		})
	}
}

func TestEveryProviderAcceptsItsOwnAcknowledgement(t *testing.T) {
	for _, p := range append(catalog().All(), nil) {
		req := post("{}")
		if p != nil {
			req = sample(p.Name(), "")
		}
		a := p.Answer(input(req), capture.Unchecked)
		if j := p.Judge(&req, a.Reply, 0); j.Acknowledged == a.AppOnly {
			t.Errorf("%s: %+v is judged %+v", p.Name(), a, j)
		}
	}
}

func TestRepliesThatDecideAreNeverMadeUp(t *testing.T) {
	for _, c := range [][2]string{
		{"cloudpayments", "Check"}, {"slack", "slash_command"}, {"twilio", "message.received"}, {"twilio", "call.ringing"}, {"discord", "APPLICATION_COMMAND"},
	} {
		req := sample(c[0], c[1])
		req.Target = "/one-url-for-all"
		if a := get(c[0]).Answer(input(req), capture.Valid); !a.AppOnly || a.Reply.Status < 500 {
			t.Errorf("%v: %+v", c, a)
		}
	}
}

func TestAHandshakeIsNoSigningOracle(t *testing.T) {
	const forged = `{"event":"paid"}`
	digest := sha256.Sum256([]byte(forged))
	for _, challenge := range []string{
		forged, "amount=1", "v0:1777896000:" + forged, "1777896000." + forged, "hmacsha256=x", publicURL,
		hex.EncodeToString(digest[:]), // what Tebex signs
		"1777896000abc",               // what Mailgun signs
	} {
		zoom := must(provider.Set(post(`{"event":"endpoint.url_validation","payload":{"plainToken":""}}`), "payload.plainToken", fmt.Sprintf("%q", challenge)))
		for name, req := range map[string]capture.Request{
			"twitter":  query("GET", "crc_token="+url.QueryEscape(challenge)),
			"linkedin": query("GET", "challengeCode="+url.QueryEscape(challenge)),
			"zoom":     sign("zoom", zoom, handshakeSecret),
		} {
			if a := answer(name, input(req, handshakeSecret)); a.Reply.Status != 400 || a.Handshake {
				t.Errorf("%s answered %q with %d %s", name, challenge, a.Reply.Status, a.Reply.Body)
			}
		}
	}

	// With no provider named, the caller would choose which handshake uses the secret.
	for _, req := range []capture.Request{query("GET", "crc_token=abc"), query("GET", "challengeCode=abc", "X-LI-Signature", "00")} {
		in := input(req, handshakeSecret)
		got := catalog().Examine(in)
		if a := got.Provider.Answer(in, got.Verdict); a.Reply.Status != 401 || a.Unsigned {
			t.Errorf("%s got %+v", req.Target, a)
		}
	}

	// What a handshake does sign is no event.
	wantVerdict(t, get("twitter").Examine(input(sign("twitter", post("abc"), handshakeSecret), handshakeSecret)), capture.Invalid, "bare token")
	mailgun := post(`{"signature":{"timestamp":"1","token":"abc","signature":"` + hexMAC(handshakeSecret, "1abc") + `"},"event-data":` + forged + `}`)
	wantVerdict(t, get("mailgun").Examine(input(mailgun, handshakeSecret)), capture.Invalid, "")

	// Zoom's is answered only with the secret that signed it, whatever verdict the caller passes.
	in := input(sign("zoom", sample("zoom", "endpoint.url_validation"), "else"), handshakeSecret)
	if a := get("zoom").Answer(in, capture.Valid); a.Reply.Status == 200 {
		t.Errorf("got %s", a.Reply.Body)
	}
}

func TestAnEventCannotPassAsAnUnsignedHandshake(t *testing.T) {
	meta := query("GET", "hub.mode=subscribe&hub.verify_token=t&hub.challenge=c1")
	in := input(meta, handshakeSecret)
	in.Params = map[string]string{"verify_token": "else"}
	wantVerdict(t, get("meta").Examine(in), capture.Invalid, "verify_token")

	meta.Body = sample("meta", "").Body
	for name, req := range map[string]capture.Request{
		"meta":   meta,
		"asana":  post(`{"events":[{"action":"added"}]}`, "X-Hook-Secret", "s"),
		"notion": post(`{"verification_token":"t","type":"page.created"}`),
	} {
		if a := answer(name, input(req, handshakeSecret)); a.Reply.Status != 401 {
			t.Errorf("%s: %+v", name, a)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		name, event string
		reply       capture.Reply
		took        time.Duration
		want        provider.Judgement // Note is a part of the note
	}{
		{"stripe", "", capture.Reply{Status: 204}, time.Minute, provider.Judgement{Acknowledged: true, Note: "204 is fine for Stripe"}},
		{"yookassa", "", capture.Reply{Status: 204}, 0, provider.Judgement{Note: "204 is a failure for YooKassa, which accepts only 200"}},
		{"slack", "", capture.Reply{Status: 200}, 4100 * time.Millisecond, provider.Judgement{Note: "took 4.1 s, Slack gives up at 3 s"}},
		{"slack", "", capture.Reply{Status: 500, Headers: post("", "x-slack-no-retry", "1").Headers}, 0, provider.Judgement{Permanent: true, Note: "500"}},
		{"slack", "url_verification", capture.Reply{Status: 200}, 0, provider.Judgement{Permanent: true, Note: "the body to contain"}},
		{"stripe", "", capture.Reply{Status: 302, Headers: post("", "Location", "/login").Headers}, 0, provider.Judgement{Note: "/login"}},
		{"tbank", "", capture.Reply{Status: 200, Body: []byte("OK\n")}, 0, provider.Judgement{Note: `needs the body to be "OK", and got "OK\n"`}},
		{"cloudpayments", "Pay", capture.Reply{Status: 200, Body: []byte(`{ "code": 13 }`)}, 0, provider.Judgement{Note: "code"}},
		{"cloudpayments", "Check", capture.Reply{Status: 200, Body: []byte(`{ "code": 13 }`)}, 0, provider.Judgement{Acknowledged: true}},
		{"mailgun", "", capture.Reply{Status: 406}, 0, provider.Judgement{Permanent: true, Note: "not be retried"}},
		{"aws-sns", "", capture.Reply{Status: 404}, 0, provider.Judgement{Permanent: true}},
		{"aws-sns", "", capture.Reply{Status: 429}, 0, provider.Judgement{}},
	} {
		req := sample(c.name, c.event)
		got := get(c.name).Judge(&req, c.reply, c.took)
		if strings.Contains(got.Note, c.want.Note) {
			got.Note = c.want.Note
		}
		if got != c.want {
			t.Errorf("%s, %d: got %+v, want %+v", c.name, c.reply.Status, got, c.want)
		}
	}
}

func failure(status int, headers ...string) capture.Exchange {
	return capture.Exchange{Outcome: capture.Replied, Reply: capture.Reply{Status: status, Headers: post("", headers...).Headers}}
}

func TestRetrySchedules(t *testing.T) {
	for _, c := range []struct {
		name, event string
		last        capture.Exchange
		want        string
	}{
		{"github", "", failure(500), "[]"},
		{"vercel", "", failure(500), "[]"},
		{"slack", "", failure(500), "[0s 1m0s 5m0s]"},
		{"spatie", "", capture.Exchange{Outcome: capture.TimedOut}, "[10s 1m40s]"},
		{"zoom", "", failure(404), "[]"},
		{"twilio", "", failure(500), "[]"},
		{"twilio", "", capture.Exchange{Outcome: capture.Unreachable}, "[0s]"},
		{"amocrm", "", failure(404), "[5m0s 15m0s]"},
		{"amocrm", "", failure(502), "[5m0s 15m0s 15m0s 1h0m0s]"},
		{"telegram", "inline_query", failure(500), "[0s 2s 4s 8s 16s]"},
		{"svix", "", failure(500, "webhook-delivery", "abort-message"), "[]"},
		{"cloudpayments", "Check", failure(500), "[]"},
	} {
		waits := []time.Duration{}
		for req, attempt := sample(c.name, c.event), 1; ; attempt++ {
			_, wait, ok := get(c.name).Retry(req, attempt, c.last)
			if !ok {
				break
			}
			waits = append(waits, wait)
		}
		if fmt.Sprint(waits) != c.want {
			t.Errorf("%s after %d: got %v, want %s", c.name, c.last.Reply.Status, waits, c.want)
		}
	}
	for name, count := range map[string]int{"shopify": 8, "paddle": 60, "paypal": 25, "square": 11, "hubspot": 10, "tbank": 54, "cloudpayments": 99} {
		if gaps := get(name).Info().RetryGaps; len(gaps) != count {
			t.Errorf("%s retries %d times, want %d", name, len(gaps), count)
		}
	}
	if info := get("yookassa").Info(); !info.Approximate || !strings.Contains(info.Retries, "24 h (approximate)") {
		t.Errorf("YooKassa's retries: %s", info.Retries)
	}
}

func TestRetryChangesWhatTheProviderWould(t *testing.T) {
	next, _, _ := get("slack").Retry(sample("slack", ""), 2, capture.Exchange{Outcome: capture.TimedOut})
	if next.Headers.Get("X-Slack-Retry-Num") != "2" || next.Headers.Get("X-Slack-Retry-Reason") != "http_timeout" {
		t.Errorf("headers %v", next.Headers)
	}
	next, _, _ = get("hubspot").Retry(post(`[{"attemptNumber":0}, {"attemptNumber":0}]`), 3, failure(500))
	if string(next.Body) != `[{"attemptNumber":3}, {"attemptNumber":3}]` {
		t.Errorf("body %s", next.Body)
	}
	if _, wait, _ := get("telegram").Retry(sample("telegram", ""), 1, failure(429, "Retry-After", "9999")); wait != time.Hour {
		t.Errorf("waits %v", wait)
	}
}
