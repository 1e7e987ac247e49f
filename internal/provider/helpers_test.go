package provider_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

const publicURL = "https://shop.example/hooks"

var (
	arrival     = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)
	loadBuiltIn = sync.OnceValues(func() (*provider.Catalog, error) { return provider.Load("") })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func catalog() *provider.Catalog         { return must(loadBuiltIn()) }
func get(name string) *provider.Provider { return must(catalog().Get(name)) }
func seeded(seed uint64) *rand.Rand      { return rand.New(rand.NewPCG(seed, 1)) }

// post makes a request from a body and header names and values in turn.
func post(body string, headers ...string) capture.Request {
	req := capture.Request{Method: "POST", Target: "/hooks", Body: []byte(body)}
	for i := 0; i < len(headers); i += 2 {
		req.Headers = append(req.Headers, capture.Header{Name: headers[i], Value: headers[i+1]})
	}
	return req
}

func form(body string, headers ...string) capture.Request {
	return post(body, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func query(method, rawQuery string, headers ...string) capture.Request {
	req := post("", headers...)
	req.Method, req.Target = method, "/hooks?"+rawQuery
	return req
}

// input is a request arriving at publicURL. Its secrets are labelled A, B and so on.
func input(req capture.Request, secrets ...string) provider.Input {
	in := provider.Input{Request: &req, URL: publicURL, At: arrival}
	if q := req.RawQuery(); q != "" {
		in.URL += "?" + q
	}
	for i, value := range secrets {
		in.Secrets = append(in.Secrets, capture.Secret{Label: string(rune('A' + i)), Value: value})
	}
	return in
}

// secretFor makes a secret that the provider's scheme can use.
func secretFor(p *provider.Provider, rng *rand.Rand) string {
	text := make([]byte, 48)
	for i := range text {
		text[i] = "0123456789abcdef"[rng.IntN(16)]
	}
	if strings.Contains(p.Definition(), `"whsec_"`) {
		return "whsec_" + base64.StdEncoding.EncodeToString(text[:24])
	}
	return string(text)
}

func sample(name, event string) capture.Request {
	return must(get(name).Sample(event, seeded(1), arrival))
}

func sign(name string, req capture.Request, secret string) capture.Request {
	return must(get(name).Sign(req, provider.Signing{Secret: secret, URL: input(req).URL, At: arrival})).Request
}

func wantVerdict(t *testing.T, got provider.Result, want capture.Verdict, inReason string) {
	t.Helper()
	if got.Verdict != want || !strings.Contains(got.Reason, inReason) {
		t.Errorf("got %s (%s), want %s with %q in the reason", got.Verdict, got.Reason, want, inReason)
	}
}
