package drill_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// receiver follows a provider's contract to the letter, and acts once on each event.
func receiver(p *provider.Provider, secret string, keys *provider.TestKeys, params map[string]string) http.Handler {
	var done sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/effects" {
			_, acted := done.Load(r.URL.Query().Get("id"))
			fmt.Fprint(w, acted)
			return
		}
		body, _ := io.ReadAll(r.Body)
		source, _ := netip.ParseAddr(r.Header.Get("X-Real-IP"))
		in := provider.Input{
			Request: &capture.Request{Method: r.Method, Target: r.RequestURI, Host: r.Host, Headers: capture.HeadersFrom(r.Header), Body: body},
			URL:     "http://" + r.Host + r.RequestURI, Source: source, At: time.Now(),
			Secrets: []capture.Secret{{Label: "test", Value: secret}}, TestKeys: keys, Params: params,
		}
		result := p.Examine(in)
		signedAt, timed := p.SignedAt(in.Request)
		if result.Verdict == capture.Invalid || p.Signs() && result.Verdict != capture.Valid || timed && time.Since(signedAt) > time.Hour {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if bytes.HasPrefix(body, []byte("{")) && !json.Valid(body) || bytes.Contains(body, []byte("unprocessable")) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		done.Store(r.Header.Get("Drill-Id"), true)
		reply := p.Answer(in, result.Verdict).Reply
		for _, h := range reply.Headers {
			w.Header().Add(h.Name, h.Value)
		}
		w.WriteHeader(max(reply.Status, http.StatusOK))
		_, _ = w.Write(reply.Body)
	})
}

func TestACorrectReceiverPassesWithEveryProvider(t *testing.T) {
	t.Parallel()
	providers, err := catalog()
	if err != nil {
		t.Fatal(err)
	}
	const key = "00112233445566778899aabbccddeeff"
	const file = `watch = '1ms'
		set = { "header:Drill-Id" = "{event_id}" }
		[drill.effects]
		http = 'APP/effects?id=:event_id'`
	keys := provider.LoadTestKeys(t.TempDir())
	var runs errgroup.Group
	runs.SetLimit(16)
	for _, p := range providers.All() {
		sample, err := p.Sample("", rand.New(rand.NewPCG(1, 1)), time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if p.Answer(provider.Input{Request: &sample}, capture.Valid).AppOnly {
			continue // the contract alone does not give its reply
		}
		names := []string{"deliver", "lost-reply", "forged", "stale"}
		if bytes.HasPrefix(sample.Body, []byte("{")) {
			names = append(names, "poison")
		}
		params := map[string]string{"app_key": "key"}
		server := httptest.NewServer(receiver(p, key, keys, params))
		a := &app{t: t, url: server.URL, dir: t.TempDir()}
		setup := a.setup(p.Name(), file, names...)
		setup.Secret, setup.TestKeys, setup.File.Endpoints[0].Params = key, keys, params
		runs.Go(func() error {
			defer server.Close()
			report, err := drill.Run(t.Context(), setup, nil)
			if err != nil {
				t.Errorf("%s: %v", p.Name(), err)
			} else if report.Count(drill.Fail)+report.Count(drill.Inconclusive) > 0 {
				t.Errorf("%s:\n%s", p.Name(), strings.Split(table(&report), "\n\n")[1])
			}
			return nil
		})
	}
	_ = runs.Wait()
}
