package engine_test

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// BenchmarkCatalogueCapture captures signed events on an endpoint that names its
// provider and on one that searches the whole catalogue. They take short turns,
// so that a busy machine slows both alike.
func BenchmarkCatalogueCapture(b *testing.B) {
	const senders, perTurn, secret = 32, 20, "whsec_benchmark"
	b.Setenv("HOOKDRILL_KEYRING", "off")
	b.Setenv("BENCHMARK_SECRET", secret)
	e := must(engine.Open(datadir.Dir(b.TempDir())))(b)
	defer e.Close()
	must(e.SaveEndpoint(b.Context(), config.Endpoint{Name: "one", Path: "/one", Provider: "stripe", SecretEnv: "BENCHMARK_SECRET"}))(b)
	must(e.SaveEndpoint(b.Context(), config.Endpoint{Name: "all", Path: "/all", SecretEnv: "BENCHMARK_SECRET"}))(b)
	must(0, e.Listen(engine.ListenRequest{Addr: "127.0.0.1:0"}))(b)
	url := must(e.Status(b.Context(), engine.StatusRequest{}))(b).LocalURL

	stripe := must(must(provider.Load(""))(b).Get("stripe"))(b)
	sample := must(stripe.Sample("", rand.New(rand.NewPCG(1, 1)), time.Now()))(b)
	signed := must(stripe.Sign(sample, provider.Signing{Secret: secret}))(b).Request
	transport := &http.Transport{MaxIdleConnsPerHost: senders}
	defer transport.CloseIdleConnections()
	send := func(path string) error {
		req, _ := http.NewRequest(http.MethodPost, url+path, bytes.NewReader(signed.Body))
		for _, h := range signed.Headers {
			req.Header.Set(h.Name, h.Value)
		}
		reply, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		if reply.StatusCode != http.StatusOK {
			b.Errorf("status %d", reply.StatusCode)
		}
		return reply.Body.Close()
	}

	took, turns := map[string]time.Duration{}, []string{"/one", "/all", "/all", "/one"}
	for b.Loop() {
		for _, path := range turns {
			var group errgroup.Group
			group.SetLimit(senders)
			start := time.Now()
			for range senders * perTurn {
				group.Go(func() error { return send(path) })
			}
			must(0, group.Wait())(b)
			took[path] += time.Since(start)
		}
	}
	b.ReportMetric(float64(2*b.N*senders*perTurn)/took["/all"].Seconds(), "captures/s")
	b.ReportMetric(took["/one"].Seconds()/took["/all"].Seconds(), "catalogue/one-provider")
}
