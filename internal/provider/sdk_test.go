package provider_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/sendgrid/sendgrid-go/helpers/eventwebhook"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stripe/stripe-go/v87/webhook"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A trial is a request that Hookdrill signed just now, as the SDKs check the real clock.
type trial struct {
	p        *provider.Provider
	secret   string
	now      time.Time
	signed   provider.Signed
	tampered capture.Request
}

// trials signs each of a provider's samples and any further requests.
func trials(name string, keys *provider.TestKeys, more ...capture.Request) []trial {
	p, rng := get(name), seeded(7)
	for _, event := range p.Events() {
		more = append(more, must(p.Sample(event, rng, arrival)))
	}
	var all []trial
	for _, req := range more {
		tr := trial{p: p, secret: secretFor(p, rng), now: time.Now()}
		tr.signed = must(p.Sign(req, provider.Signing{Secret: tr.secret, URL: publicURL + "?shop=1", At: tr.now, TestKeys: keys}))
		tr.tampered, _ = p.Tamper(tr.signed.Request)
		all = append(all, tr)
	}
	return all
}

// wantValid checks a request that an SDK signed.
func (tr trial) wantValid(t *testing.T, req capture.Request) {
	t.Helper()
	in := input(req, tr.secret)
	in.At, in.URL = tr.now, tr.signed.URL
	wantVerdict(t, tr.p.Examine(in), capture.Valid, "matches")
}

func awkward() capture.Request {
	return post("{\n  \"id\": \"Привет 😀 \u2028\\u2028\\/\", \"n\": 1.0, \"big\": 12345678901234567890\n}\n")
}

func TestStripeSDKAgreesBothWays(t *testing.T) {
	for _, tr := range trials("stripe", nil, awkward()) {
		req := tr.signed.Request
		header := req.Headers.Get("Stripe-Signature")
		if err := webhook.ValidatePayload(req.Body, header, tr.secret); err != nil {
			t.Errorf("the SDK refuses our signature: %v", err)
		}
		if webhook.ValidatePayload(tr.tampered.Body, header, tr.secret) == nil {
			t.Error("the SDK accepts a tampered request")
		}
		if _, err := webhook.ConstructEvent(req.Body, header, tr.secret); err != nil && tr.p.Identify(&req).EventType != "" {
			t.Errorf("the SDK cannot read a sample: %v", err)
		}
		theirs := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: tr.tampered.Body, Secret: tr.secret})
		tr.wantValid(t, post(string(theirs.Payload), "Stripe-Signature", theirs.Header))
	}
}

func TestStandardWebhooksLibraryAgreesBothWays(t *testing.T) {
	for _, tr := range trials("standard-webhooks", nil, awkward()) {
		sdk, req, headers := must(standardwebhooks.NewWebhook(tr.secret)), tr.signed.Request, http.Header{}
		for _, h := range req.Headers {
			headers.Add(h.Name, h.Value)
		}
		if err := sdk.Verify(req.Body, headers); err != nil {
			t.Errorf("the library refuses our signature: %v", err)
		}
		if sdk.Verify(tr.tampered.Body, headers) == nil {
			t.Error("the library accepts a tampered request")
		}
		tr.wantValid(t, post(string(tr.tampered.Body), "webhook-id", "msg_1", "webhook-timestamp", strconv.FormatInt(tr.now.Unix(), 10),
			"webhook-signature", must(sdk.Sign("msg_1", tr.now, tr.tampered.Body))))
	}
}

func TestSendGridSDKTrustsTheExportedTestKey(t *testing.T) {
	keys := provider.LoadTestKeys(t.TempDir())
	public := must(eventwebhook.ConvertPublicKeyBase64ToECDSA(must(keys.PublicKey(get("sendgrid")))))
	for _, tr := range trials("sendgrid", keys) {
		req := tr.signed.Request
		signature, ts := req.Headers.Get(eventwebhook.VerificationHTTPHeader), req.Headers.Get(eventwebhook.TimestampHTTPHeader)
		if !must(eventwebhook.VerifySignature(public, req.Body, signature, ts)) || must(eventwebhook.VerifySignature(public, tr.tampered.Body, signature, ts)) {
			t.Error("the SDK should accept the signed request and refuse the tampered one")
		}
	}
}

func TestNodeSDKsAgreeBothWays(t *testing.T) {
	if _, err := os.Stat("testdata/sdks/node_modules"); err != nil {
		t.Skip("the SDKs are not installed: run npm ci in testdata/sdks")
	}
	const adyenSignature = "notificationItems.0.NotificationRequestItem.additionalData.hmacSignature"
	places := map[string]string{
		"github": "X-Hub-Signature-256", "sanity": "sanity-webhook-signature", "twilio": "X-Twilio-Signature", "hubspot": "X-HubSpot-Signature-v3",
	}
	all := trials("adyen", nil)
	for name := range places {
		all = append(all, trials(name, nil, awkward())...)
	}
	all = append(all, trials("twilio", nil, form("b=2&a=z&a=%D1%8F+1&a=z&Reason=x&ReasonConferenceEnded=y&c=5"))...)

	var questions []map[string]any
	for _, tr := range all {
		for _, req := range []capture.Request{tr.signed.Request, tr.tampered} {
			questions = append(questions, map[string]any{
				"provider": tr.p.Name(), "secret": tr.secret, "url": tr.signed.URL, "body": string(req.Body),
				"signature": req.Headers.Get(places[tr.p.Name()]), "now": tr.now.UnixMilli(),
			})
		}
	}
	node := exec.CommandContext(t.Context(), "node", "testdata/sdks/oracle.js")
	node.Stdin, node.Stderr = bytes.NewReader(must(json.Marshal(questions))), t.Output()
	var answers []struct {
		Accepts   bool
		Signature string
	}
	if err := json.Unmarshal(must(node.Output()), &answers); err != nil {
		t.Fatal(err)
	}
	for i, tr := range all {
		t.Run(tr.p.Name(), func(t *testing.T) {
			signed, tampered := answers[2*i], answers[2*i+1]
			if !signed.Accepts || tampered.Accepts {
				t.Errorf("the SDK accepts the signed request: %v; the tampered one: %v", signed.Accepts, tampered.Accepts)
			}
			req, path := tr.tampered, adyenSignature
			if header := places[tr.p.Name()]; header != "" {
				path = "header:" + header
			}
			if req.RawQuery() != "" { // the URL's digest is of the body before tampering
				req = tr.signed.Request
			}
			tr.wantValid(t, must(provider.Set(req, path, tampered.Signature)))
		})
	}
}
