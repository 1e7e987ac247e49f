package provider_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A rig signs and verifies for one provider, with everything that any scheme needs.
type rig struct {
	p      *provider.Provider
	secret string
	keys   *provider.TestKeys
}

func (r rig) input(req capture.Request) provider.Input {
	in := input(req)
	if r.p.NeedsSecret() {
		in = input(req, "an older secret", r.secret)
	} else if key, err := r.keys.PublicKey(r.p); err == nil {
		in = input(req, "an older key", key)
	}
	in.Params = map[string]string{"app_key": "k1", "webhook_id": "8PT597110X687430L"}
	return in
}

func (r rig) sign(t *testing.T, req capture.Request, at time.Time) capture.Request {
	t.Helper()
	in := r.input(req)
	signed, err := r.p.Sign(req, provider.Signing{Secret: in.Secrets[1].Value, URL: in.URL, At: at, Params: in.Params, TestKeys: r.keys})
	if err != nil {
		t.Fatal(err)
	}
	if testKey := strings.Contains(signed.Note, "test key"); testKey == r.p.NeedsSecret() {
		t.Errorf("note %q, though NeedsSecret is %v", signed.Note, r.p.NeedsSecret())
	}
	return signed.Request
}

func (r rig) want(t *testing.T, what string, req capture.Request, want capture.Verdict) {
	t.Helper()
	got := r.p.Examine(r.input(req))
	if got.Verdict != want || (got.Secret == "B") != (want == capture.Valid) {
		t.Errorf("%s: %s by %q (%s), want %s\n%v\n%s", what, got.Verdict, got.Secret, got.Reason, want, req.Headers, req.Body)
	}
}

func TestEverySignableProviderVerifiesItsOwnSignatureAndNoOther(t *testing.T) {
	keys := provider.LoadTestKeys(t.TempDir())
	for i, p := range catalog().All() {
		if !p.Signs() {
			continue
		}
		t.Run(p.Name(), func(t *testing.T) {
			rng := seeded(uint64(i))
			events := p.Events()
			for round := range max(3, len(events)) {
				r := rig{p, secretFor(p, rng), keys}
				req := must(p.Sample(events[round%len(events)], rng, arrival))
				if p.Answer(r.input(req), capture.Unchecked).Unsigned {
					continue
				}
				r.check(t, req, rng)
			}
		})
	}
}

func (r rig) check(t *testing.T, unsigned capture.Request, rng *rand.Rand) {
	p, body := r.p, slices.Clone(unsigned.Body)
	signed := r.sign(t, unsigned, arrival)
	r.want(t, "signed", signed, capture.Valid)
	if !bytes.Equal(body, unsigned.Body) {
		t.Error("Sign changed its argument's body")
	}

	corrupted, ok := p.Corrupt(signed)
	if r.want(t, "corrupted", corrupted, capture.Invalid); !ok {
		t.Error("Corrupt found no signature")
	}
	blank, ok := p.Blank(signed)
	if r.want(t, "blank", blank, capture.Invalid); !ok {
		t.Error("Blank found no signature")
	}
	if omitted, ok := p.Omit(signed); ok {
		r.want(t, "omitted", omitted, capture.Invalid)
	}
	stripped, ok := p.Strip(signed)
	if r.want(t, "stripped", stripped, capture.Invalid); !ok {
		t.Error("Strip found no signature")
	}
	r.want(t, "stripped and signed again", r.sign(t, stripped, arrival), capture.Valid)
	r.want(t, "renewed and signed again", r.sign(t, must(p.Renew(signed, provider.NewRenewal(rng))), arrival), capture.Valid)

	info := p.Info()
	if tampered, ok := p.Tamper(signed); ok {
		r.want(t, "tampered", tampered, capture.Invalid)
	} else if info.Method != "static token" {
		t.Error("Tamper found no signed byte")
	}
	if strings.Contains(info.Scheme, "{body") {
		changed := signed
		changed.Body = slices.Clone(signed.Body)
		changed.Body[rng.IntN(len(changed.Body))] ^= 1 << rng.IntN(8)
		r.want(t, "one bit of the body changed", changed, capture.Invalid)
	}
	if p.Tolerance() > 0 {
		stale := r.sign(t, signed, arrival.Add(-p.Tolerance()-2*time.Second))
		r.want(t, "stale", stale, capture.Invalid)
		r.want(t, "stale and signed again", r.sign(t, stale, arrival), capture.Valid)
	}
	if p.NeedsSecret() {
		other := rig{p, secretFor(p, rng), r.keys}
		other.want(t, "another secret", signed, capture.Invalid)
		again := other.sign(t, signed, arrival)
		other.want(t, "signed again with another secret", again, capture.Valid)
		r.want(t, "the old secret after signing again", again, capture.Invalid)
	}
}

func TestEverySampleIsRecognisedAndIdentified(t *testing.T) {
	keys := provider.LoadTestKeys(t.TempDir())
	for i, p := range catalog().All() {
		t.Run(p.Name(), func(t *testing.T) {
			rng := seeded(uint64(i))
			r := rig{p, secretFor(p, rng), keys}
			for _, event := range p.Events() {
				req := must(p.Sample(event, rng, arrival))
				if p.Signs() {
					req = r.sign(t, req, arrival)
				}
				got := catalog().Examine(r.input(req))
				if !strings.Contains(p.Definition(), "by_name_only") && got.Provider != p && !slices.Contains(got.Candidates, p.Name()) {
					t.Errorf("%s: recognised as %q %v: %s", event, got.Provider.Name(), got.Candidates, got.Reason)
				}
				if typed := p.Identify(&req).EventType; event != "test.event" && typed != event {
					t.Errorf("%s: identified as %q", event, typed)
				}
			}
		})
	}
}
