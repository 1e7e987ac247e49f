package provider_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A vector is a request with a signature that Hookdrill did not make. All its secrets are public test values.
type vector struct {
	provider, about string
	secret          string
	signWith        string // a private key, where secret is the public one
	url             string
	unix            int64
	req             capture.Request
	signature       string // must reappear when the request is signed again; empty if it cannot
}

func standardVector(id, ts, body, signature string) capture.Request {
	return post(body, "webhook-id", id, "webhook-timestamp", ts, "webhook-signature", signature)
}

func publishedVectors() []vector {
	const (
		githubHex   = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
		githubKey   = "It's a Secret to Everybody"
		slack       = "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
		twilioURL   = "https://mycompany.com/myapp.php?foo=1&bar=2"
		twilioHash  = "bodySHA256=0a1ff7634d9ab3b95db5c9a2dfe9416e41502b283a80c7cf19632632f96e6620"
		messageID   = "msg_p5jXN8AQM9LWM0D4loKWxJek"
		v1          = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
		v1a         = "v1a,hnO3f9T8Ytu9HwrXslvumlUpqtNVqkhqw/enGzPCXe5BdqzCInXqYXFymVJaA7AZdpXwVLPo3mNl8EM+m7TBAg=="
		ping        = "v1,rAvfW3dJ/X/qxhsaXPOyyCGmRKsaKWcsNccKXlIktD0="
		paddle      = "ts=1710929255;h1=6c05ef8fa83c44d751be6d259ec955ce5638e2c54095bf128e408e2fce1589c8"
		square      = "W3FlCNk5IA3ZQ2LHTWoajvzfaDu/OwY2tNHIHC3IUOA="
		adyen       = "ipnxGCaUZ4l8TUW75a71/ghd2Fe5ffvX0pV4TLTntIc="
		hubspot3    = "gbj1XPRvUt0noT7i7fXfTzOD4sLzQmf0VT28ZYq0EYg="
		hubspot2    = "9569219f8ba981ffa6f6f16aa0f48637d35d728c7e4d93d0d52efaa512af7900"
		circleci    = "v1=734cc62f32841568f45715aeb9f4d7891324e6d948e4c6c60c0621cdac48623a"
		tbank1      = "b906d28e76c6428e37b25fcf86c0adc52c63d503013fdd632e300593d165766b"
		tbank2      = "1c0964277d0213349243065a0d5b838b8e90d2d25f740d0f2767836e710e80c8"
		tbank3      = "0024a00af7c350a3a67ca168ce06502aa72772456662e38696d48b56ee9c97d9"
		yoomoney    = "a452af731650e2c5b39abcdc7c28dd27db7b3b654c2230ad2c386e64afb98605"
		walletKey   = "01234567890ABCDEF01234567890"
		wallet      = "notification_type=p2p-incoming&operation_id=1234567&amount=300.00&currency=643&datetime=2011-07-01T09%3A00%3A00.000%2B04%3A00&sender=41001XXXXXXXX&codepro=false"
		walletLabel = "a2ee4a9195f4a90e893cff4f62eeba0b662321f9"
		walletBare  = "090a8e7ebb6982a7ad76f4c0f0fa5665d741aafa"
		spatie      = "345611a3626cf5e080a7a412184001882ab231b8bdb465dc76dbf709f01f210a"
	)
	twilioJSON := post(`{"property": "value", "boolean": true}`, "X-Twilio-Signature", "a9nBmqA0ju/hNViExpshrM61xv4=")
	twilioJSON.Target += "?foo=1&bar=2&" + twilioHash
	return []vector{
		{provider: "github", secret: githubKey, req: post("Hello, World!", "X-Hub-Signature-256", "sha256="+githubHex), signature: githubHex},
		{provider: "meta", secret: githubKey, req: post("Hello, World!", "X-Hub-Signature-256", "sha256="+githubHex), signature: githubHex},
		{provider: "linear", secret: githubKey, req: post("Hello, World!", "Linear-Signature", githubHex), signature: githubHex},
		{provider: "razorpay", secret: githubKey, req: post("Hello, World!", "X-Razorpay-Signature", githubHex), signature: githubHex},
		{provider: "slack", secret: "8f742231b10e8888abcd99yyyzzz85a5", unix: 1531420618, signature: slack, req: form(
			"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
			"X-Slack-Request-Timestamp", "1531420618", "X-Slack-Signature", slack)},
		{provider: "twilio", about: "form", secret: "12345", url: twilioURL, signature: "NBdBDr/T/lgjI+tlgpXjKZQZs/k=",
			req: form("property=value&boolean=true", "X-Twilio-Signature", "NBdBDr/T/lgjI+tlgpXjKZQZs/k=")},
		{provider: "twilio", about: "sorted by name", secret: "12345", url: twilioURL, signature: "vOEb5UThFn24KEfnOFLQY2AE5FY=", req: form(
			"To=%2B18005551212&ReasonConferenceEnded=test&Reason=Participant&From=%2B14158675309&Digits=1234&Caller=%2B14158675309&CallSid=CA1234567890ABCDE",
			"X-Twilio-Signature", "vOEb5UThFn24KEfnOFLQY2AE5FY=")},
		{provider: "twilio", about: "JSON", secret: "12345", url: twilioURL + "&" + twilioHash, req: twilioJSON, signature: "a9nBmqA0ju/hNViExpshrM61xv4="},
		{provider: "standard-webhooks", about: "v1", secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", unix: 1614265330, signature: v1,
			req: standardVector(messageID, "1614265330", `{"test": 2432232314}`, "v1,b2xk v2,eA== "+v1)},
		{provider: "gitlab", secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", unix: 1614265330, signature: v1,
			req: standardVector(messageID, "1614265330", `{"test": 2432232314}`, v1)},
		{provider: "standard-webhooks", about: "v1a", secret: "whpk_1SiA4o9hyqTCpIqC5V9HUakiiaeACeqfZTInDBbOir4=", unix: 1614265330, signature: v1a,
			signWith: "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbfVKIDij2HKpMKkioLlX0dRqSKJp4AJ6p9lMicMFs6Kvg==",
			req:      standardVector(messageID, "1614265330", `{"test": 2432232314}`, v1a)},
		{provider: "svix", secret: "whsec_plJ3nmyCDGBKInavdOK15jsl", unix: 1731705121, signature: ping,
			req: post(`{"event_type":"ping","data":{"success":true}}`, "svix-id", "msg_loFOjxBNrRLzqYUf", "svix-timestamp", "1731705121", "svix-signature", ping)},
		{provider: "paddle", secret: "pdl_ntfset_01hsdn8d43dt7mezr1ef2jtbaw_hKkRiCGyyRhbFwIUuqiTBgI7gnWoV0Gr", unix: 1710929255, signature: paddle, req: post(
			`{"data":{"id":"pri_01hsdn96k2hxjzsq5yerecdj9j","name":null,"status":"active","quantity":{"maximum":999999,"minimum":1},"tax_mode":"account_setting","product_id":"pro_01hsdn8qp7yydry3x1yeg6a9rv","unit_price":{"amount":"1000","currency_code":"USD"},"custom_data":null,"description":"testing","import_meta":null,"trial_period":null,"billing_cycle":{"interval":"month","frequency":1},"unit_price_overrides":[]},"event_id":"evt_01hsdn97563968dy0szkmgjwh3","event_type":"price.created","occurred_at":"2024-03-20T10:07:35.590857Z","notification_id":"ntf_01hsdn977e920kbgzt6r6c9rqc"}`,
			"Paddle-Signature", paddle)},
		{provider: "square", secret: "signature-key", url: "https://webhook.site/webhooks", signature: square,
			req: post(`{"data":{"type":"webhooks","id":"fake_id"}}`, "x-square-hmacsha256-signature", square)},
		{provider: "adyen", secret: "DFB1EB5485895CFA84146406857104ABB4CBCABDC8AAF103A624C8F6A3EAAB00", signature: adyen, req: post(
			`{"notificationItems":[{"NotificationRequestItem":{"additionalData":{"hmacSignature":"` + adyen + `"},"pspReference":"pspReference","originalReference":"originalReference","merchantAccountCode":"merchantAccount","merchantReference":"reference","amount":{"value":1000,"currency":"EUR"},"eventCode":"EVENT","success":"true"}}]}`)},
		{provider: "sendgrid", unix: 1600112502,
			secret: "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE83T4O/n84iotIvIW4mdBgQ/7dAfSmpqIM8kF9mN1flpVKS3GRqe62gw+2fNNRaINXvVpiglSI8eNEc6wEA3F+g==", req: post(
				`[{"email":"hello@world.com","event":"dropped","reason":"Bounced Address","sg_event_id":"ZHJvcC0xMDk5NDkxOS1MUnpYbF9OSFN0T0doUTRrb2ZTbV9BLTA","sg_message_id":"LRzXl_NHStOGhQ4kofSm_A.filterdrecv-p3mdw1-756b745b58-kmzbl-18-5F5FC76C-9.0","smtp-id":"<LRzXl_NHStOGhQ4kofSm_A@ismtpd0039p1iad1.sendgrid.net>","timestamp":1600112492}]`+"\r\n",
				"X-Twilio-Email-Event-Webhook-Timestamp", "1600112502",
				"X-Twilio-Email-Event-Webhook-Signature", "MEUCIGHQVtGj+Y3LkG9fLcxf3qfI10QysgDWmMOVmxG0u6ZUAiEAyBiXDWzM+uOe5W0JuG+luQAbPIqHh89M15TluLtEZtM=")},
		{provider: "hubspot", about: "v3", secret: "cfc68c0b-4b4e-4ef8-b764-95350e4ea479", url: "https://webhook.site/335453f5-94b3-49d9-b684-a55354d4b8df", unix: 1752613922, req: post(
			`[{"eventId":531833541,"subscriptionId":3923621,"portalId":48807704,"appId":16111050,"occurredAt":1752613920733,"subscriptionType":"contact.creation","attemptNumber":0,"objectId":138017612137,"changeFlag":"CREATED","changeSource":"CRM_UI","sourceId":"userId:76023669"}]`,
			"X-HubSpot-Request-Timestamp", "1752613922216", "X-HubSpot-Signature-v3", hubspot3), signature: hubspot3},
		{provider: "hubspot", about: "v2", secret: "yyyyyyyy-yyyy-yyyy-yyyy-yyyyyyyyyyyy", url: "https://www.example.com/webhook_uri", signature: hubspot2,
			req: post(`{"example_field":"example_value"}`, "X-HubSpot-Signature-Version", "v2", "X-HubSpot-Signature", hubspot2)},
		{provider: "circleci", secret: "secret", req: post("hello world", "circleci-signature", "v2=00,"+circleci), signature: circleci},
		{provider: "tbank", about: "numbers", secret: "Dfsfh56dgKl", signature: tbank1, req: post(
			`{"TerminalKey":"1321054611234DEMO","OrderId":"201709","Success":true,"Status":"AUTHORIZED","PaymentId":8742591,"ErrorCode":"0","Amount":9855,"CardId":322264,"Pan":"430000******0777","ExpDate":"1122","RebillId":101709,"Message":null,"Token":"` + tbank1 + `"}`)},
		{provider: "tbank", about: "strings", secret: "11111111111", signature: tbank2, req: post(
			`{"TerminalKey":"1234567890DEMO","OrderId":"000000","Success":"true","Status":"AUTHORIZED","PaymentId":"0000000","ErrorCode":"0","Amount":1111,"CardId":"000000","Pan":"200000******0000","ExpDate":"1111","RebillId":"000000","Token":"` + tbank2 + `"}`)},
		{provider: "tbank", about: "Cyrillic and nesting", secret: "usaf8fw8fsw21g", signature: tbank3, req: post(
			`{"TerminalKey":"MerchantTerminalKey","Amount":19200,"OrderId":"21090","Description":"\u041fодарочная карта на 1000 рублей","DATA":{"Phone":"1"},"Receipt":{"Items":[{"Price":1}]},"Token":"` + tbank3 + `"}`)},
		// Its sha1_hash was made with another secret, so signing again changes both fields.
		{provider: "yoomoney", about: "sign", secret: "secret123", req: form(
			"withdraw_amount=100.00&amount=98.00&codepro=false&currency=643&datetime=2013-12-26T08:28:34Z&label=ML23045&notification_type=p2p-incoming&operation_id=441361714955017004&sender=41000000000&sha1_hash=ac13833bd6ba9eff1fa9e4bed76f3d6ebb57f6c0&unaccepted=false&sign=" + yoomoney)},
		{provider: "yoomoney", about: "sha1_hash", secret: walletKey, req: form(wallet + "&label=YM.label.12345&sha1_hash=" + walletLabel), signature: walletLabel},
		{provider: "yoomoney", about: "empty label", secret: walletKey, req: form(wallet + "&label=&sha1_hash=" + walletBare), signature: walletBare},
		{provider: "spatie", secret: "abc", req: post(`{"a":"1"}`, "Signature", spatie), signature: spatie},
	}
}

// derivedVectors were worked out from the documented rule. They catch regressions but prove nothing about the provider.
func derivedVectors() []vector {
	const (
		stripe    = "t=1700000000,v1=8042376f6ca064adbe037642a718227dfd59047137eb49497a54c49eb0cfb724"
		shopify   = "AsdkItclzjG20ZJ6IZQVt1E9shG3lPvXw9/GqURv0T4="
		zoom      = "v0=54907d1cfa4b8fdb355572308f7af73d7f49b37e5e659e6309f18a85aac2c7be"
		cloud     = "wjpSS17yCoeVPS+cNwJm5QDjIJ/GBwQp99sDZLq+Yjg="
		cloudBody = "TransactionId=1&Amount=10.00&DateTime=2024-01-02+03%3A04%3A05"
		robokassa = "3CC22BFD8D2EAF5FDDA3469DC4F81A23"
		invoice   = "Shp_oplata=1&OutSum=100.000000&InvId=450009&Fee=1&Shp_login=Vasya&SignatureValue="
	)
	return []vector{
		{provider: "stripe", secret: "whsec_test_secret", unix: 1700000000, signature: stripe,
			req: post(`{"id":"evt_test","object":"event"}`, "stripe-signature", stripe+",v1=00,v0=11")},
		{provider: "shopify", secret: "test_secret", req: post(`{"id":1}`, "X-Shopify-Hmac-Sha256", shopify), signature: shopify},
		{provider: "mailgun", secret: "test_secret", req: post(
			`{"signature":{"timestamp":"1700000000","token":"abc123","signature":"d308a3ac8a13d4e0bac56ece242586c6fbe3d3d68043ad1db7793d60aa8fce7d"},"event-data":{}}`)},
		{provider: "zoom", secret: "test_secret", unix: 1700000000, signature: zoom,
			req: post(`{"event":"meeting.started"}`, "x-zm-request-timestamp", "1700000000", "x-zm-signature", zoom)},
		{provider: "cloudpayments", about: "POST", secret: "secret", req: form(cloudBody, "Content-HMAC", cloud), signature: cloud},
		{provider: "cloudpayments", about: "GET", secret: "secret", req: query("GET", cloudBody, "Content-HMAC", cloud), signature: cloud},
		{provider: "robokassa", about: "POST", secret: "pass2", req: form(invoice + robokassa), signature: robokassa},
		{provider: "robokassa", about: "GET, lower case", secret: "pass2", req: query("GET", invoice+strings.ToLower(robokassa)), signature: robokassa},
	}
}

func TestVectors(t *testing.T) {
	for _, v := range append(publishedVectors(), derivedVectors()...) {
		t.Run(strings.TrimSpace(v.provider+" "+v.about), func(t *testing.T) {
			p, in := get(v.provider), input(v.req, v.secret)
			in.URL, in.At = v.url, time.Unix(v.unix, 216e6)
			wantVerdict(t, p.Examine(in), capture.Valid, "matches A")

			wrong, _ := p.Corrupt(v.req)
			in.Request = &wrong
			wantVerdict(t, p.Examine(in), capture.Invalid, "")
			if v.signature == "" {
				return
			}
			if v.signWith != "" {
				v.secret = v.signWith
			}
			again := must(p.Sign(wrong, provider.Signing{Secret: v.secret, URL: v.url, At: in.At})).Request
			if text := fmt.Sprint(again.Target, again.Headers, string(again.Body)); !strings.Contains(text, v.signature) {
				t.Errorf("signing gave %s, want %s in it", text, v.signature)
			}
		})
	}
}

func TestVectorEvidenceIsClaimedOnlyWithAPublishedVector(t *testing.T) {
	published := map[string]bool{}
	for _, v := range publishedVectors() {
		published[v.provider] = true
	}
	for _, p := range catalog().All() {
		if p.Evidence() == provider.Vector && !published[p.Name()] {
			t.Errorf("%s claims a vector and has none", p.Name())
		}
	}
}

func TestRecordedRequestsAreRecognised(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/samples/*.json")
	if len(files) == 0 {
		t.Skip("no recorded requests are at hand")
	}
	for _, file := range files {
		var recorded struct {
			Headers map[string]string
			Body    json.RawMessage
			Topic   string
		}
		if err := json.Unmarshal(must(os.ReadFile(file)), &recorded); err != nil {
			t.Fatal(err)
		}
		req := post(string(recorded.Body))
		for name, value := range recorded.Headers {
			req.Headers = req.Headers.With(name, value)
		}
		got := catalog().Examine(input(req))
		if got.Provider.Name()+".json" != filepath.Base(file) || got.EventType != recorded.Topic || got.EventID == "" || got.ObjectID == "" || got.Verdict == capture.Invalid {
			t.Errorf("%s: got %+v, %+v", file, got.Event, got.Check)
		}
	}
}
