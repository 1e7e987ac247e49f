package provider_test

import (
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// BenchmarkExamine sets the whole catalogue against one named provider, and
// both against the HMAC alone, on a 2 KiB event with a tunnel's usual headers.
func BenchmarkExamine(b *testing.B) {
	c, p, req := catalog(), get("stripe"), sample("stripe", "")
	req = must(provider.Set(req, "data.object.description", strings.Repeat("x", 2048-len(req.Body))))
	for _, name := range []string{"Accept", "Accept-Encoding", "Cache-Control", "Content-Length", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		req.Headers = req.Headers.With(name, "x")
	}
	in := input(sign("stripe", req, "whsec_k"), "whsec_k")
	b.Run("hmac-alone", func(b *testing.B) {
		for text := string(req.Body); b.Loop(); {
			hexMAC("whsec_k", text)
		}
	})
	for _, way := range []struct {
		name    string
		examine func(provider.Input) provider.Result
	}{{"one-provider", p.Examine}, {"catalogue", c.Examine}} {
		b.Run(way.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if way.examine(in).Verdict != capture.Valid {
					b.Fatal("not valid")
				}
			}
		})
	}
	b.Run("unrecognised", func(b *testing.B) {
		for unknown := input(req); b.Loop(); {
			c.Examine(unknown)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		must(provider.Load(""))
	}
}
