package engine_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/secret"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
	"github.com/hookdrill/hookdrill/internal/tunnel/ngrok/edgetest"
)

const (
	signingSecret   = "whsec_rig_Zk3v9Qw1"
	signingVariable = "RIG_SECRET" // holds signingSecret
)

// A rig is a listening engine on a data folder of its own.
type rig struct {
	*engine.Engine
	t    *testing.T
	dir  datadir.Dir
	url  string
	stop func()
}

// openRig returns an engine that is not listening yet.
func openRig(t *testing.T, dir datadir.Dir) *rig {
	t.Helper()
	t.Setenv(secret.KeyringVariable, "off")
	t.Setenv(signingVariable, signingSecret)
	e, err := engine.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Engine: e, t: t, dir: dir, stop: sync.OnceFunc(func() {
		if err := e.Close(); err != nil {
			t.Errorf("close the engine: %v", err)
		}
	})}
	t.Cleanup(r.stop)
	return r
}

// startRig listens with these endpoints, saved as the window would save them.
func startRig(t *testing.T, endpoints ...config.Endpoint) *rig {
	t.Helper()
	r := openRig(t, datadir.Dir(t.TempDir()))
	for _, ep := range endpoints {
		if ep.Name == "" {
			ep.Name = "hooks"
		}
		must(r.SaveEndpoint(t.Context(), ep))(t)
	}
	return r.listen(engine.ListenRequest{})
}

func (r *rig) listen(req engine.ListenRequest) *rig {
	r.t.Helper()
	req.Addr = "127.0.0.1:0"
	if err := r.Listen(req); err != nil {
		r.t.Fatal(err)
	}
	r.url = r.status().LocalURL
	return r
}

// restart closes the engine and listens again on the same folder.
func (r *rig) restart() *rig {
	r.stop()
	return openRig(r.t, r.dir).listen(engine.ListenRequest{})
}

// must is used as must(call())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) status() engine.Status {
	r.t.Helper()
	return must(r.Status(r.t.Context(), engine.StatusRequest{}))(r.t)
}

// expect sends a raw request and checks the status; 0 is a cut connection.
func (r *rig) expect(status int, raw string) apptest.Response {
	r.t.Helper()
	response := apptest.Send(r.t, r.url, raw)
	if response.Status != status {
		r.t.Fatalf("the sender got %d %q, want %d", response.Status, response.Body, status)
	}
	return response
}

// signedEvent is a Stripe event for the root path, signed with signingSecret.
func signedEvent(id string) string { return apptest.StripeEvent(signingSecret, "/", id) }

func (r *rig) record(id int64) *capture.Record {
	r.t.Helper()
	return must(r.Archive().Record(id))(r.t)
}

func (r *rig) find(query string) []capture.Summary {
	r.t.Helper()
	return must(r.Archive().List(r.t.Context(), query, engine.Page{}))(r.t)
}

func (r *rig) awaitState(id int64, state capture.State) *capture.Record {
	r.t.Helper()
	apptest.Eventually(r.t, fmt.Sprintf("capture %d is %s", id, state), func() bool { return r.record(id).State == state })
	return r.record(id)
}

func (r *rig) awaitMark(id int64, text string) {
	r.t.Helper()
	apptest.Eventually(r.t, fmt.Sprintf("the timeline of capture %d says %q", id, text), func() bool {
		return slices.ContainsFunc(r.record(id).Marks, func(m capture.Mark) bool { return strings.Contains(m.Text, text) })
	})
}

// notices returns this run's notices, one a line.
func (r *rig) notices() string {
	ctx, cancel := context.WithCancel(r.t.Context())
	cancel()
	var b strings.Builder
	must(r.Watch(ctx, engine.WatchRequest{}, func(c engine.Change) {
		for _, n := range c.Notices {
			fmt.Fprintln(&b, n.Text)
		}
	}))(r.t)
	return b.String()
}

func (r *rig) arm(specs ...string) {
	r.t.Helper()
	must(r.ArmFaults(r.t.Context(), specs))(r.t)
}

func (r *rig) replay(req engine.ReplayRequest) (results []engine.Replayed, summary engine.ReplaySummary) {
	r.t.Helper()
	summary = must(r.Replay(r.t.Context(), req, func(p engine.Replayed) { results = append(results, p) }))(r.t)
	return results, summary
}

// replayOf is a request to send captures, or with no id all of them, to a URL.
func replayOf(to string, ids ...int64) engine.ReplayRequest {
	return engine.ReplayRequest{IDs: ids, All: len(ids) == 0, To: to}
}

// goPublic opens the real ngrok SDK's tunnel to a stand-in edge.
func (r *rig) goPublic() *edgetest.Edge {
	r.t.Helper()
	edge := edgetest.Start(r.t)
	edge.Setenv(r.t)
	must(r.OpenTunnel(r.t.Context(), engine.TunnelRequest{Kind: kinds.Ngrok}))(r.t)
	return edge
}

var mustContain = apptest.MustContain

func answering(status int) func(apptest.Request) string {
	return func(apptest.Request) string { return apptest.Reply(status, "") }
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	return string(must(os.ReadFile(path))(t))
}

// fetch makes a GET request, with a bearer token that the stand-in accepts.
func fetch(t *testing.T, client *http.Client, url string) (status int, body string) {
	t.Helper()
	req := must(http.NewRequest(http.MethodGet, url, nil))(t)
	req.Header.Set("Authorization", "Bearer sk_test_1")
	response, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}
