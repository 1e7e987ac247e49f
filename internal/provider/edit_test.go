package provider_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func TestSetChangesOnlyTheChosenBytes(t *testing.T) {
	const body = " {\n  \"n\": 1.0, \"s\": \"a\\/b\",\n  \"o\": { \"big\": 12345678901234567890 }, \"l\": [1, {}], \"z\": null\n}\n"
	for _, c := range []struct{ path, value, old, new string }{
		{"n", "2", "1.0", "2"},
		{"n", "two", "1.0", `"two"`},
		{"n", `"2"`, "1.0", `"2"`},
		{"s", "2.00", `"a\/b"`, `"2.00"`},
		{"s", "null", `"a\/b"`, "null"},
		{"s", `<я "x">`, `"a\/b"`, `"<я \"x\">"`},
		{"o.big", "98765432109876543210", "12345678901234567890", "98765432109876543210"},
		{"o.more.deep", "true", "890 }", `890,"more":{"deep":true} }`},
		{`o.a\.b*`, "1", "890 }", `890,"a.b*":1 }`},
		{"l[1].id", "7", "{}", `{"id":7}`},
		{"l.2", "3", "{}]", "{},3]"},
		{"z.a", "1", "null", `{"a":1}`},
		{"added", "", "null", `null,"added":""`},
	} {
		got, err := provider.Set(post(body), c.path, c.value)
		if want := strings.Replace(body, c.old, c.new, 1); err != nil || string(got.Body) != want {
			t.Errorf("%s=%s: %v\n%s", c.path, c.value, err, got.Body)
		}
	}
	for _, path := range []string{"", "n.a", "l.5", "l.x", "header:bad name"} {
		if _, err := provider.Set(post(body), path, "1"); err == nil {
			t.Errorf("%q was set", path)
		}
	}
	if _, err := provider.Set(post("<a/>", "Content-Type", "text/xml"), "a", "1"); err == nil {
		t.Error("a field was set in XML")
	}
}

func TestSetInFormsAndQueries(t *testing.T) {
	req := form("b=1+2&a=%2f&flag&d%5Bid%5D=1", "Content-Length", "28")
	for _, edit := range [][2]string{{"b", "x y"}, {"flag", "1"}, {"d[id]", "&"}, {"new", "я"}} {
		req = must(provider.Set(req, edit[0], edit[1]))
	}
	if string(req.Body) != "b=x+y&a=%2f&flag=1&d%5Bid%5D=%26&new=%D1%8F" || req.Headers.Get("Content-Length") != "43" {
		t.Errorf("got %s, %v", req.Body, req.Headers)
	}
	if got := must(provider.Set(query("GET", "a=%2f&InvId=1"), "InvId", "2")).Target; got != "/hooks?a=%2f&InvId=2" {
		t.Errorf("got %s", got)
	}
}

func FuzzSet(f *testing.F) {
	f.Add(`{"a":{"b":[1,{"c":null}]}}`, "a.b.1.c.d", "x")
	f.Add(`[]`, `0.a\.b`, `{"x":1}`)
	f.Fuzz(func(t *testing.T, body, path, value string) {
		req := post(body)
		got, err := provider.Set(req, path, value)
		if structured := strings.ContainsAny(body[:min(1, len(body))], "{["); err == nil && structured && json.Valid(req.Body) && !json.Valid(got.Body) {
			t.Errorf("the JSON is broken: %s", got.Body)
		}
	})
}

func TestSignInAMultipartForm(t *testing.T) {
	const file = "--b\r\nContent-Disposition: form-data; name=\"attachment-1\"\r\n\r\n\x00\xff\r\n"
	req := sign("mailgun", post(file+"--b--\r\n", "Content-Type", "multipart/form-data; boundary=b"), "k")
	wantVerdict(t, catalog().Examine(input(req, "k")), capture.Valid, "")
	stripped, _ := get("mailgun").Strip(req)
	wantVerdict(t, get("mailgun").Examine(input(stripped, "k")), capture.Invalid, "no signature field")
	again := sign("mailgun", stripped, "k")
	wantVerdict(t, catalog().Examine(input(again, "k")), capture.Valid, "")
	if !strings.HasPrefix(string(again.Body), file) || slices.Equal(req.Body, again.Body) {
		t.Errorf("want the file kept and a new token: %q", again.Body)
	}
}

func TestSignLeavesNoStaleSignature(t *testing.T) {
	for name, headers := range map[string][]string{
		"stripe":            {"Stripe-Signature", "t=1,v1=stale,v0=stale", "stripe-signature", "stale"},
		"github":            {"X-Hub-Signature", "sha1=stale", "X-Hub-Signature-256", "sha256=stale"},
		"gitea":             {"X-Gitea-Signature", "stale", "X-Gogs-Signature", "stale", "X-Hub-Signature", "sha1=stale", "X-Hub-Signature-256", "sha256=stale"},
		"gitlab":            {"X-Gitlab-Token", "stale", "webhook-signature", "v1,stale"},
		"standard-webhooks": {"webhook-signature", "v1a,stale v1,stale", "svix-signature", "v1,stale"},
		"docusign":          {"X-DocuSign-Signature-1", "stale", "X-DocuSign-Signature-12", "stale"},
		"square":            {"x-square-signature", "stale"},
		"hubspot":           {"X-HubSpot-Signature", "stale", "X-HubSpot-Signature-Version", "v2"},
		"cloudpayments":     {"X-Content-HMAC", "stale"},
		"linear":            {"Linear-Timestamp", "stale"},
	} {
		req := sign(name, post("{}", headers...), "abcd")
		wantVerdict(t, get(name).Examine(input(req, "abcd")), capture.Valid, "")
		if slices.ContainsFunc(req.Headers, func(h capture.Header) bool { return strings.Contains(h.Value, "stale") }) {
			t.Errorf("%s: %v", name, req.Headers)
		}
	}
}

func TestSignKeepsTheRequestsOwnVariant(t *testing.T) {
	if req := sign("standard-webhooks", post("{}", "svix-id", "m", "svix-timestamp", "1"), "abcd"); !req.Headers.Has("svix-signature") || req.Headers.Has("webhook-signature") {
		t.Errorf("headers %v", req.Headers)
	}
	if req := sign("robokassa", form("OutSum=1&InvId=2&SignatureValue="+strings.Repeat("0", 64)), "k"); !regexp.MustCompile(`=[0-9A-F]{64}$`).Match(req.Body) {
		t.Errorf("body %s", req.Body)
	}
	const notification = "{ \"TerminalKey\": \"t\",\n \"Token\": \"%\", \"Amount\": 1.0 }"
	req := sign("tbank", post(notification), "k")
	if got := regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllString(string(req.Body), "%"); got != notification {
		t.Errorf("body %s", req.Body)
	}
	if _, err := get("stripe").Sign(req, provider.Signing{}); !errors.Is(err, provider.ErrNoSecret) {
		t.Errorf("with no secret: %v", err)
	}
	if _, err := get("adyen").Sign(sample("adyen", ""), provider.Signing{Secret: "not hex"}); err == nil || !strings.Contains(err.Error(), "it is not hex") {
		t.Errorf("with a bad secret: %v", err)
	}
}

func TestTamperKeepsTheIDs(t *testing.T) {
	for _, name := range []string{"stripe", "github", "tbank", "robokassa", "adyen", "twilio"} {
		p, req := get(name), sign(name, sample(name, ""), "abcd")
		tampered, ok := p.Tamper(req)
		if !ok || p.Identify(&tampered) != p.Identify(&req) || len(tampered.Body) != len(req.Body) {
			t.Errorf("%s: %s", name, tampered.Body)
		}
	}
}

func TestRenewGivesNewIDsOfTheSameShape(t *testing.T) {
	shape := func(id string) string { return regexp.MustCompile(`[0-9a-zA-Z]`).ReplaceAllString(id, "x") }
	for _, p := range catalog().All() {
		for _, event := range p.Events() {
			req := sample(p.Name(), event)
			renewed := must(p.Renew(req, provider.NewRenewal(seeded(2))))
			was, now := p.Identify(&req), p.Identify(&renewed)
			for _, ids := range [][2]string{{was.EventID, now.EventID}, {was.ObjectID, now.ObjectID}} {
				if ids[0] != "" && ids[0] == ids[1] || len(was.ObjectID) >= 8 && shape(ids[0]) != shape(ids[1]) || was.EventType != now.EventType {
					t.Errorf("%s %s: %+v became %+v", p.Name(), event, was, now)
				}
			}
			if json.Valid(req.Body) != json.Valid(renewed.Body) {
				t.Errorf("%s %s: %s", p.Name(), event, renewed.Body)
			}
		}
	}
}

func TestOneRenewalKeepsAnObjectsEventsTogether(t *testing.T) {
	p, ids := get("yookassa"), provider.NewRenewal(seeded(3))
	payment := must(p.Renew(sample("yookassa", "payment.succeeded"), ids))
	id := p.Identify(&payment).ObjectID
	for _, event := range []string{"payment.waiting_for_capture", "refund.succeeded"} {
		if req := must(p.Renew(sample("yookassa", event), ids)); !strings.Contains(string(req.Body), id) {
			t.Errorf("%s does not mention %s: %s", event, id, req.Body)
		}
	}
	short := must(get("telegram").Renew(post(`{"update_id":1,"message":{"date":1}}`), ids))
	if !regexp.MustCompile(`^{"update_id":\d{8},"message":{"date":1}}$`).Match(short.Body) {
		t.Errorf("got %s", short.Body)
	}
}

func TestAStoryIsAboutOneObject(t *testing.T) {
	for _, p := range catalog().All() {
		for _, event := range p.Events() {
			names := p.Lifecycle(event)
			story := must(p.Story(event, seeded(4), arrival))
			seen := map[string]bool{}
			for i := range story {
				e := p.Identify(&story[i])
				if e.EventType != names[i] || e.ObjectID == "" || e.ObjectID != p.Identify(&story[0]).ObjectID || seen[e.EventID] {
					t.Errorf("%s %v: step %d is %+v", p.Name(), names, i, e)
				}
				seen[e.EventID] = e.EventID != ""
			}
		}
	}
	if _, err := get("stripe").Sample("nonsense", seeded(1), arrival); err == nil || !strings.Contains(err.Error(), "charge.refunded") {
		t.Errorf("an unknown event: %v", err)
	}
	if req := sample("clerk", "user.created"); get("clerk").Identify(&req).EventType != "user.created" {
		t.Errorf("a generic sample: %s", req.Body)
	}
}
