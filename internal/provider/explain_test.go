package provider_test

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func mac(h func() hash.Hash, key, text string) []byte {
	m := hmac.New(h, []byte(key))
	m.Write([]byte(text))
	return m.Sum(nil)
}

func hexMAC(key, text string) string { return hex.EncodeToString(mac(sha256.New, key, text)) }

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return b.String()
}

// github is a request whose body is sent, signed over another.
func github(sent, signed, key string) capture.Request {
	return post(sent, "X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256="+hexMAC(key, signed))
}

func stripe(body, key string, at time.Time) capture.Request {
	return post(body, "Stripe-Signature", fmt.Sprintf("t=%d,v1=%s", at.Unix(), hexMAC(key, fmt.Sprint(at.Unix(), ".", body))))
}

func TestExplainNamesTheCause(t *testing.T) {
	const body, key = `{"a":1,"url":"/é"}`, "whsec_c2VjcmV0LWtleQ=="
	standard := func(macKey string) capture.Request {
		ts := fmt.Sprint(arrival.Unix())
		return standardVector("m", ts, body, "v1,"+base64.StdEncoding.EncodeToString(mac(sha256.New, macKey, "m."+ts+"."+body)))
	}
	square := func(url string) capture.Request {
		return post(body, "x-square-hmacsha256-signature", base64.StdEncoding.EncodeToString(mac(sha256.New, key, url+body)))
	}
	hub := func(value string) capture.Request {
		return post(body, "X-GitHub-Event", "push", "X-Hub-Signature-256", value)
	}
	for _, c := range []struct {
		name   string
		req    capture.Request
		secret string
		cause  provider.Cause
		words  string
	}{
		{"swapped secrets", stripe(body, "whsec_connect", arrival), key, provider.CauseOtherSecret, "CONNECT_SECRET"},
		{"trailing space", stripe(body, key, arrival), key + " ", provider.CauseWhitespace, "whitespace"},
		{"trailing newline", standard("secret-key"), "\t" + key + "\n", provider.CauseWhitespace, "whitespace"},
		{"space at the sender", github(body, body, key+" "), key, provider.CauseWhitespace, "sender's copy"},
		{"quotes", stripe(body, key, arrival), `"` + key + `"`, provider.CauseQuotes, "quotes"},
		{"prefix lost", stripe(body, key, arrival), key[6:], provider.CausePrefix, "lacks its prefix whsec_"},
		{"prefix dropped by the sender", stripe(body, key[6:], arrival), key, provider.CausePrefix, "dropped"},
		{"prefix kept by the sender", standard(key), key, provider.CausePrefix, "kept"},
		{"key not decoded", standard(key[6:]), key, provider.CauseKeyEncoding, "as text"},
		{"key decoded", stripe(body, "secret-key", arrival), key, provider.CauseKeyEncoding, "as base64"},
		{"key as hex", github(body, body, "\xab\xcd"), "abcd", provider.CauseKeyEncoding, "as hex"},
		{"base64 for hex", hub("sha256=" + base64.StdEncoding.EncodeToString(mac(sha256.New, key, body))), key, provider.CauseSignatureEncoding, "base64"},
		{"hex for base64", post(body, "X-Shopify-Hmac-Sha256", hexMAC(key, body)), key, provider.CauseSignatureEncoding, "in hex"},
		{"upper case", hub("sha256=" + strings.ToUpper(hexMAC(key, body))), key, provider.CauseSignatureEncoding, "hex-upper"},
		{"no sha256=", hub(hexMAC(key, body)), key, provider.CauseSignatureEncoding, `"sha256="`},
		{"SHA-1", hub("sha256=" + hex.EncodeToString(mac(sha1.New, key, body))), key, provider.CauseAlgorithm, "HMAC-SHA1"},
		{"newline added", github(body+"\r\n", body, key), key, provider.CauseNewline, "added"},
		{"newline lost", github(body, body+"\n", key), key, provider.CauseNewline, "lost"},
		{"CRLF", github("{\r\n}", "{\n}", key), key, provider.CauseNewline, "CRLF"},
		{"BOM", github("\ufeff"+body, body, key), key, provider.CauseBOM, "BOM"},
		{"compacted", github(body, "{\n  \"a\": 1,\n  \"url\": \"/é\"\n}", key), key, provider.CauseReserialised, "two spaces"},
		{"respelled by Python", github(`{"a": 1, "url": "/\u00e9"}`, body, key), key, provider.CauseReserialised, "compact"},
		{"first written by PHP", github(body, `{"a":1,"url":"\/\u00e9"}`, key), key, provider.CauseReserialised, "escaped slashes"},
		{"signed before compression", must(provider.Set(github(gzipped(body), body, key), "header:Content-Encoding", "gzip")), key, provider.CauseCompression, "before compression"},
		{"local URL", square("http://localhost:3000/hooks"), key, provider.CauseURL, "http://localhost:3000/hooks"},
		{"trailing slash", square(publicURL + "/"), key, provider.CauseURL, publicURL + "/,"},
		{"old", stripe(body, key, arrival.Add(-7*time.Minute)), key, provider.CauseClockSkew, "7 min old"},
		{"ahead", stripe(body, key, arrival.Add(time.Hour)), key, provider.CauseClockSkew, "1 h ahead"},
		{"API key", stripe(body, key, arrival), "sk_test_" + strings.Repeat("x", 24), provider.CauseAPIKey, "API key"},
		{"not a key", standard("secret-key"), "whsec_not base64!", provider.CauseSecretForm, "not base64"},
		{"no signature", post(body, "X-GitHub-Event", "push"), key, provider.CauseMissing, "X-Hub-Signature-256"},
		{"no timestamp", post(body, "Stripe-Signature", "v1=00"), key, provider.CauseMalformed, "no timestamp"},
		{"wrong secret", stripe(body, "whsec_else", arrival), key, provider.CauseUnknown, "Stripe dashboard"},
		{"second-hand definition", post(body, "Cko-Signature", hexMAC("else", body)), key, provider.CauseUnknown, "may itself be at fault"},
		{"ambiguous", post(body, "X-Signature", hexMAC(key, body)), key + " ", provider.CauseWhitespace, "whitespace"},
		{"valid", stripe(body, key, arrival), key, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			others := []capture.Secret{{Label: "CONNECT_SECRET", Value: "whsec_connect"}}
			e := catalog().Explain("", input(c.req, c.secret), others, []string{"http://localhost:3000/hooks"})
			if e.Cause != c.cause || !strings.Contains(e.Finding, c.words) {
				t.Errorf("got %s: %s\nwant %s with %q", e.Cause, e.Finding, c.cause, c.words)
			}
			if valid := c.cause == "" || c.cause == provider.CauseCompression; valid != (e.Verdict == capture.Valid) {
				t.Errorf("verdict %s: %s", e.Verdict, e.Reason)
			}
			if text := fmt.Sprintf("%+v", e); strings.Contains(text, c.secret) || strings.Contains(text, others[0].Value) {
				t.Errorf("a secret shows in %s", text)
			}
		})
	}
}

func TestExplainShowsItsWorkingButTheVerdictDoesNot(t *testing.T) {
	in := input(stripe(`{"a":1}`, "theirs", arrival), "ours")
	signed := fmt.Sprint(arrival.Unix(), `.{"a":1}`)
	e := catalog().Explain("stripe", in, nil, nil)
	if e.Signed != signed || !slices.Equal(e.Received, []string{hexMAC("theirs", signed)}) || e.Computed != hexMAC("ours", signed) || e.Secret != "A" {
		t.Errorf("got %+v", e)
	}
	if public := fmt.Sprint(e.Reason, string(get("stripe").Answer(in, e.Verdict).Reply.Body)); strings.Contains(public, e.Computed[:8]) {
		t.Errorf("the computed signature shows in %q", public)
	}
}

func TestExplainMasksSecretsAndListsUncoveredFields(t *testing.T) {
	const secret = "0badc0de0badc0de"
	for name, want := range map[string]struct{ uncovered, covered string }{
		"tbank":     {"field Data", "field Amount"},
		"robokassa": {"field Fee", "field Shp_user"},
		"adyen":     {"field additionalData.cardSummary", "field amount.value"},
		"mailgun":   {"field event-data", "field signature.token"},
		"github":    {"the X-GitHub-Event header", "field ref"},
		"telegram":  {"everything: a static token says nothing about the content", ""},
	} {
		e := catalog().Explain(name, input(sign(name, sample(name, ""), secret), secret), nil, nil)
		if !slices.Contains(e.Uncovered, want.uncovered) || slices.Contains(e.Uncovered, want.covered) {
			t.Errorf("%s: uncovered %q", name, e.Uncovered)
		}
		if text := fmt.Sprintf("%+v", e); strings.Contains(text, secret) {
			t.Errorf("%s: the secret shows in %s", name, text)
		}
	}
}

func TestPayPalSignsTheBodysCRC(t *testing.T) {
	in := input(post(`{"id":1}`, "PayPal-Transmission-Id", "i", "PayPal-Transmission-Time", "t", "PayPal-Transmission-Sig", "AA=="))
	in.Params = map[string]string{"webhook_id": "W"}
	if got := catalog().Explain("paypal", in, nil, nil).Signed; got != "i|t|W|1147009221" {
		t.Errorf("signed string %q", got)
	}
}
