package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
)

// eachWayIn runs a test on the local listener and through the tunnel stand-in.
func eachWayIn(t *testing.T, name string, start func(*testing.T) *rig, test func(t *testing.T, r *rig, send func(raw string) int)) {
	for _, way := range []string{"local", "tunnel"} {
		t.Run(name+"/"+way, func(t *testing.T) {
			r := start(t)
			url := r.url
			if way == "tunnel" {
				url = r.goPublic().URL()
			}
			test(t, r, func(raw string) int {
				got := apptest.Send(t, url, raw)
				if way == "tunnel" && got.Status >= 500 && !strings.Contains(got.Body, "the app") && !strings.Contains(got.Body, "Hookdrill") {
					return 0 // the edge's own page for a cut connection
				}
				return got.Status
			})
		})
	}
}

func TestEveryRequestFaultLiveAndOnReplay(t *testing.T) {
	for _, c := range []struct {
		spec       string
		sender     int // the status that the provider gets; 0 is none
		deliveries int
		check      func(apptest.Request, capture.Attempt) bool
	}{
		{"drop-response", 0, 1, func(_ apptest.Request, a capture.Attempt) bool { return a.Dropped && a.Reply.Status == 200 }},
		{"drop-request", 0, 0, nil},
		{"status=503", 503, 0, nil},
		{"delay=50ms", 200, 1, func(_ apptest.Request, a capture.Attempt) bool { return a.Acknowledged }},
		{"duplicate=3", 200, 3, func(r apptest.Request, a capture.Attempt) bool { return about(r, "evt_1") && a.Acknowledged }},
		{"bad-signature", 400, 1, func(_ apptest.Request, a capture.Attempt) bool {
			return strings.Contains(string(a.Reply.Body), "no valid signature")
		}},
		{"stale-timestamp", 400, 1, func(_ apptest.Request, a capture.Attempt) bool {
			return strings.Contains(string(a.Reply.Body), "tolerance")
		}},
		{"truncate", 502, 1, func(r apptest.Request, a capture.Attempt) bool {
			return r.Cut && len(r.Body) > 0 && a.Outcome.Unknown()
		}},
	} {
		var app *apptest.App
		start := func(t *testing.T) *rig {
			app = apptest.Start(t, stripeHandler)
			return startRig(t, config.Endpoint{SecretEnv: signingVariable, Forward: app.URL()})
		}
		eachWayIn(t, c.spec, start, func(t *testing.T, r *rig, send func(string) int) {
			r.arm(c.spec + ",next=1")
			if got := send(signedEvent("evt_1")); got != c.sender {
				t.Errorf("the sender got %d, want %d", got, c.sender)
			}
			req := replayOf(app.URL(), 1)
			req.Secret, req.Faults = signingSecret, []string{c.spec}
			r.replay(req)

			stored, got := r.record(1), app.Requests()
			fired := slices.DeleteFunc(stored.Marks, func(m capture.Mark) bool { return m.Text != c.spec+" fired" })
			if len(got) != 2*c.deliveries || len(fired) != 2 {
				t.Fatalf("%d deliveries, want %d; the timeline says it fired %d times, want 2", len(got), 2*c.deliveries, len(fired))
			}
			for i := range got {
				if !c.check(got[i], stored.Attempts[i]) {
					t.Errorf("delivery %d: %+v", i+1, stored.Attempts[i])
				}
			}
			if c.spec == "delay=50ms" && stored.Attempts[0].StartedAt.Sub(stored.ReceivedAt) < 50*time.Millisecond {
				t.Error("it was not delayed")
			}
			if got := send(signedEvent("evt_2")); got != 200 || len(r.status().Faults) != 0 {
				t.Errorf("after the fault was used up, the sender got %d", got)
			}
		})
	}
}

func TestReorderLetsTheNextRequestGoFirst(t *testing.T) {
	for _, mode := range []string{config.Relay, config.Queue} {
		var app *apptest.App
		start := func(t *testing.T) *rig {
			app = apptest.Start(t, nil)
			return startRig(t, config.Endpoint{Forward: app.URL(), Mode: mode})
		}
		eachWayIn(t, mode, start, func(t *testing.T, r *rig, send func(string) int) {
			r.arm("reorder,next=1")
			first := make(chan int)
			go func() { first <- send(signedEvent("evt_1")) }()
			apptest.Eventually(t, "the first is held", func() bool { return len(r.find("state:delivering")) == 1 })
			time.Sleep(50 * time.Millisecond) // from its commit to its place at the gate
			if second := send(signedEvent("evt_2")); second != 200 || <-first != 200 {
				t.Error("both senders should be acknowledged")
			}
			r.awaitMark(1, "reorder fired")
			req := replayOf(app.URL())
			req.Faults = []string{"reorder"}
			r.replay(req)
			for i, got := range app.Await(4) {
				if !about(got, fmt.Sprint("evt_", 2-i%2)) {
					t.Errorf("delivery %d was %s", i+1, got.Body)
				}
			}
		})
	}
}

func TestFaultConditions(t *testing.T) {
	outcomes := func(spec string, ids ...string) (got string) {
		r := startRig(t)
		r.arm(spec)
		for _, id := range ids {
			got += fmt.Sprint(apptest.Send(t, r.url, signedEvent(id)).Status / 100)
		}
		if r.restart().expect(200, signedEvent(ids[0])); t.Failed() {
			t.Log("the fault outlived its run")
		}
		return got
	}
	for spec, want := range map[string]string{
		"status=503,next=2": "55222", "status=503,attempt=2": "22525", "status=503,query=event:evt_b": "25225", "status=503,next=1,query=event:evt_a,evt_b in_evt_b": "25222",
	} {
		if got := outcomes(spec, "evt_a", "evt_b", "evt_a", "evt_a", "evt_b"); got != want {
			t.Errorf("%s gave %s, want %s", spec, got, want)
		}
	}
	many := slices.Repeat([]string{"evt_a"}, 40)
	first, again, other := outcomes("status=503,probability=0.5,seed=7", many...), outcomes("status=503,probability=0.5,seed=7", many...), outcomes("status=503,probability=0.5,seed=8", many...)
	if first != again || first == other || !strings.Contains(first, "2") || !strings.Contains(first, "5") {
		t.Errorf("seed 7 gave %s and %s; seed 8 gave %s", first, again, other)
	}
}

// rigWithWorker runs a real process tree that prints "charged" once the app has touched a file.
func rigWithWorker(t *testing.T, handle func(*rig, apptest.Request) string) *rig {
	if runtime.GOOS == "windows" {
		t.Skip("the worker is a shell script")
	}
	dir := t.TempDir()
	r := openRig(t, datadir.Dir(t.TempDir()))
	app := apptest.Start(t, func(req apptest.Request) string {
		_ = os.WriteFile(filepath.Join(dir, "job"), nil, 0o600)
		return handle(r, req)
	})
	file := filepath.Join(dir, config.DefaultName)
	text := fmt.Sprintf("[[endpoint]]\nforward = %q\n[[process]]\nname = \"worker\"\nrun = \"until [ -e job ]; do sleep 0.02; done; echo charged; sleep 600\"\n", app.URL())
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r.listen(engine.ListenRequest{File: file})
	must(r.Process(t.Context(), engine.ProcessRequest{Action: engine.Start}))(t)
	return r
}

func (r *rig) worker() process.Status { return r.status().Processes[0] }

func TestEveryKillPoint(t *testing.T) {
	for point, deadOnArrival := range map[string]bool{"before-send": true, "sent": false, "sent+20ms": false, "acked": false, "log:char.ed": false} {
		var whileHandling process.State
		start := func(t *testing.T) *rig {
			return rigWithWorker(t, func(r *rig, _ apptest.Request) string {
				whileHandling = r.worker().State
				if point != "acked" { // the kill needs no reply
					apptest.Eventually(t, "the worker is killed", func() bool { return r.worker().State == process.Killed })
				}
				return apptest.Reply(200, "")
			})
		}
		eachWayIn(t, point, start, func(t *testing.T, r *rig, send func(string) int) {
			r.arm("kill=worker@" + point)
			if got := send(signedEvent("evt_1")); got != 200 {
				t.Errorf("the sender got %d", got)
			}
			r.awaitMark(1, "kill=worker@"+point+" fired")
			if r.worker().State != process.Killed || deadOnArrival && whileHandling != process.Killed || point == "acked" && whileHandling != process.Running {
				t.Errorf("the worker was %s while the app handled the request, and is now %s", whileHandling, r.worker().State)
			}
		})
	}
}

func TestKillAtAcknowledgementNeedsOneAndCanBringTheProcessBack(t *testing.T) {
	r := rigWithWorker(t, func(_ *rig, req apptest.Request) string {
		return apptest.Reply([]int{500, 200}[min(req.Number-1, 1)], "")
	})
	r.arm("kill=worker@acked,for=10ms")
	r.expect(500, signedEvent("evt_1"))
	r.awaitMark(1, "did not fire: the app did not acknowledge")
	r.replay(replayOf("", 1))
	apptest.Eventually(t, "the worker is back", func() bool { w := r.worker(); return w.Starts == 2 && w.State == process.Running })
	if _, err := r.ArmFaults(t.Context(), []string{"kill=nobody@acked"}); err == nil || !strings.Contains(err.Error(), "worker") {
		t.Errorf("an unknown process gave %v", err)
	}
}

func TestPauseFreezesAProcessUntilFaultsAreCleared(t *testing.T) {
	start := func(t *testing.T) *rig {
		return rigWithWorker(t, func(*rig, apptest.Request) string { return apptest.Reply(200, "") })
	}
	eachWayIn(t, "pause", start, func(t *testing.T, r *rig, send func(string) int) {
		charged := func() bool {
			return slices.ContainsFunc(must(r.Logs(t.Context(), engine.LogsRequest{}))(t), func(l process.Line) bool { return l.Text == "charged" })
		}
		r.arm("pause=worker")
		if got := send(signedEvent("evt_1")); got != 200 || r.worker().State != process.Paused || charged() {
			t.Fatalf("the sender got %d and the worker is %s", got, r.worker().State)
		}
		must(r.ClearFaults(t.Context(), nil))(t)
		apptest.Eventually(t, "the worker does its job", charged)
	})
}

func TestClearingAUsedUpPauseResumesOnlyItsProcess(t *testing.T) {
	r := rigWithWorker(t, func(*rig, apptest.Request) string { return apptest.Reply(200, "") })
	armed := must(r.ArmFaults(t.Context(), []string{"delay=1ms", "pause=worker,next=1"}))(t)
	r.expect(200, signedEvent("evt_1"))
	for i, want := range []process.State{process.Paused, process.Running} {
		if must(r.ClearFaults(t.Context(), []int{armed[i].ID}))(t); r.worker().State != want {
			t.Errorf("with %s cleared, the worker is %s", armed[i].Spec, r.worker().State)
		}
	}
}

func TestAFilesCommandsRunOnlyOnceAgreedTo(t *testing.T) {
	r := startRig(t)
	file := filepath.Join(t.TempDir(), config.DefaultName)
	write := func(command string) engine.FileInfo {
		if err := os.WriteFile(file, []byte("[[process]]\nname = \"app\"\nrun = \""+command+"\"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return must(engine.InspectFile(file))(t)
	}
	start := func() error {
		_, err := r.Process(t.Context(), engine.ProcessRequest{Action: engine.Start})
		return err
	}
	info := write("sleep 600")
	must(r.OpenFile(t.Context(), engine.OpenFileRequest{Path: file}))(t)
	if start() == nil || !slices.Equal(info.Commands, []string{"sleep 600"}) {
		t.Fatalf("a command ran unasked, or was not shown: %v", info.Commands)
	}
	must(r.OpenFile(t.Context(), engine.OpenFileRequest{Path: file, Agreed: info.Digest}))(t)
	if r = r.restart(); start() != nil {
		t.Error("the agreement was not remembered")
	}
	write("sleep 601")
	if r = r.restart(); start() == nil {
		t.Error("a changed command ran under the old agreement")
	}
}
