package process_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

func logText(s *process.Supervisor) string {
	var b strings.Builder
	for _, line := range s.Logs("", time.Time{}, time.Time{}) {
		if line.Event {
			line.Text = "(" + line.Text + ")"
		}
		b.WriteString(line.Text + "\n")
	}
	return b.String()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v lacks %q", err, part)
		}
	}
}

func wantState(t *testing.T, s *process.Supervisor, want process.State) {
	t.Helper()
	if got := s.Status()[0]; got.State != want {
		t.Errorf("status %+v, want %s", got, want)
	}
}

func TestKillEndsTheTreeAndNothingElse(t *testing.T) {
	_, bystander := started(t)
	for _, detach := range []string{"", "yes"} {
		addr := apptest.FreeAddr(t)
		spec := app("launcher", addr)
		spec.Env["DETACH"] = detach
		s := supervisor(t, spec)
		for range 3 {
			must(t, s.Start(t.Context(), "app"))
			wantState(t, s, process.Running)
			must(t, get(addr, "/", time.Minute))
			must(t, s.Kill("app"))
			wantState(t, s, process.Killed)
			listener, err := net.Listen("tcp", addr)
			must(t, err)
			must(t, listener.Close())
		}
		if err := s.Kill("app"); !errors.Is(err, process.ErrNotRunning) {
			t.Errorf("a second kill gave %v", err)
		}
		if s.Status()[0].Starts != 3 || strings.Contains(logText(s), "finished cleanly") {
			t.Errorf("status %+v, log:\n%s", s.Status(), logText(s))
		}
	}
	must(t, get(bystander, "/", time.Minute))
}

func TestNoOrphanWhenHookdrillIsKilled(t *testing.T) {
	for _, env := range [][]string{nil, {"PAUSE=yes"}, {"DETACH=yes"}, {"PAUSE=yes", "DETACH=yes"}} {
		t.Run(fmt.Sprint(env), func(t *testing.T) {
			addr := apptest.FreeAddr(t)
			hookdrill := exec.Command(os.Args[0])
			hookdrill.Env = append(append(os.Environ(), "PART=hookdrill", "ADDR="+addr), env...)
			out, err := hookdrill.StdoutPipe()
			must(t, err)
			must(t, hookdrill.Start())
			said, _ := bufio.NewReader(out).ReadString('\n')
			listened := servertest.Listening(addr)
			must(t, hookdrill.Process.Kill())
			_ = hookdrill.Wait()
			if said != "<nil>\n" || !listened {
				t.Fatalf("it said %q; listening: %v", said, listened)
			}
			apptest.Eventually(t, "the grandchild has gone", func() bool { return !servertest.Listening(addr) })
		})
	}
}

func TestPauseAndResume(t *testing.T) {
	s, addr := started(t)
	must(t, s.Pause("app"))
	must(t, s.Pause("app"))
	wantState(t, s, process.Paused)
	if err := get(addr, "/", 100*time.Millisecond); !os.IsTimeout(err) {
		t.Errorf("a paused server gave %v", err)
	}
	must(t, s.Resume("app"))
	wantState(t, s, process.Running)
	must(t, get(addr, "/", time.Minute))

	must(t, s.Pause("app"))
	must(t, s.Start(t.Context(), "app"))
	must(t, get(addr, "/", time.Minute))
	must(t, s.Pause("app"))
	must(t, s.Kill("app"))
	if err := s.Pause("app"); !errors.Is(err, process.ErrNotRunning) {
		t.Errorf("pausing a dead process gave %v", err)
	}
}

func TestKillOnALogLine(t *testing.T) {
	s, addr := started(t)
	s.OnLog("app", regexp.MustCompile("served"), func() { t.Error("a cancelled watch fired") })()
	s.OnLog("", regexp.MustCompile("^killed$"), func() { t.Error("Hookdrill's own line matched") })
	killed := make(chan error, 1)
	defer s.OnLog("app", regexp.MustCompile("/charge$"), func() { killed <- s.Kill("app") })()
	must(t, get(addr, "/other", time.Minute))
	_ = get(addr, "/charge", time.Minute) // the reply races with the kill
	must(t, <-killed)
	if got := logText(s); !strings.HasSuffix(got, "served /other\nserved /charge\n(killed)\n") {
		t.Errorf("log:\n%s", got)
	}
	if later := s.Logs("app", time.Now().Add(time.Second), time.Time{}); len(later) != 0 {
		t.Errorf("lines from the future: %v", later)
	}
}

func TestReadyByHTTPWaitsOutServerErrors(t *testing.T) {
	addr := apptest.FreeAddr(t)
	spec := app("server", addr)
	spec.Ready = "http://" + strings.Replace(addr, "127.0.0.1", "app.localhost", 1) + "/health"
	s := supervisor(t, spec)
	must(t, s.StartAll(t.Context()))
	must(t, s.Kill("app"))
	if n := strings.Count(logText(s), "served /health"); n != 3 {
		t.Errorf("ready after %d checks, want 3", n)
	}
}

func TestStartFailures(t *testing.T) {
	addr := apptest.FreeAddr(t)
	t.Run("exits early", func(t *testing.T) {
		s := supervisor(t, app("crash", addr))
		wantError(t, s.StartAll(t.Context()), "exit status 3", "| connecting\n  | no such table: orders\\x07")
		wantState(t, s, process.Exited)
	})
	t.Run("address taken", func(t *testing.T) {
		other, err := net.Listen("tcp", addr)
		must(t, err)
		defer other.Close()
		s := supervisor(t, app("server", addr))
		wantError(t, s.StartAll(t.Context()), "something else already listens on "+addr)
		if s.Status()[0].Starts != 0 {
			t.Error("it was started")
		}
	})
	t.Run("never ready", func(t *testing.T) {
		spec := app("server", addr)
		spec.Ready, spec.ReadyTimeout = "log:never", "100ms"
		s := supervisor(t, spec)
		wantError(t, s.StartAll(t.Context()), "not ready at log:never within 100ms")
		if servertest.Listening(addr) {
			t.Error("it was left running")
		}
	})
	t.Run("cancelled", func(t *testing.T) {
		spec := app("server", addr)
		spec.Ready = "log:never"
		s := supervisor(t, spec)
		ctx, cancel := context.WithCancel(t.Context())
		defer s.OnLog("app", regexp.MustCompile("listening"), cancel)()
		if err := s.StartAll(ctx); !errors.Is(err, context.Canceled) || servertest.Listening(addr) {
			t.Errorf("error %v, listening %v", err, servertest.Listening(addr))
		}
	})
	t.Run("closed or unknown", func(t *testing.T) {
		s := supervisor(t, app("server", addr))
		wantError(t, s.Start(t.Context(), "ap"), `"ap"`, "entries are: app")
		must(t, s.Close())
		wantError(t, s.StartAll(t.Context()), "shutting down")
	})
}

func TestCommandsInAnyOrderLeaveNothingBehind(t *testing.T) {
	s, addr := started(t)
	start := func(name string) error { return s.Start(t.Context(), name) }
	actions := []func(string) error{start, start, s.Stop, s.Kill, s.Pause, s.Resume}
	var users sync.WaitGroup
	for seed := range uint64(3) {
		users.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 10 {
				_ = actions[rng.IntN(len(actions))]("app") // many find the wrong state
				_ = s.Resume("app")                        // or another's Start would wait out its timeout
			}
		})
	}
	users.Wait()
	must(t, s.Restart(t.Context(), "app"))
	must(t, get(addr, "/", time.Minute))
	must(t, s.Close())
	if servertest.Listening(addr) {
		t.Error("a server is left")
	}
}

func TestValidate(t *testing.T) {
	for want, spec := range map[string]process.Spec{
		"needs a name":    {Run: "x"},
		"only letters":    {Name: "a@b", Run: "x"},
		`role is "web"`:   {Name: "a", Role: "web", Run: "x"},
		"run must":        {Name: "a", Run: " "},
		"tcp://HOST:PORT": {Name: "a", Run: "x", Ready: "localhost:80"},
		"missing closing": {Name: "a", Run: "x", Ready: "log:("},
		"ready_timeout":   {Name: "a", Run: "x", ReadyTimeout: "5"},
		"environment":     {Name: "a", Run: "x", Env: map[string]string{"A=B": ""}},
	} {
		wantError(t, spec.Validate(), want)
	}
	_, err := process.NewSupervisor([]process.Spec{{Name: "a", Run: "x"}, {Name: "a", Run: "y"}}, process.Options{})
	wantError(t, err, "two processes are named a")
}

func BenchmarkKillAndStart(b *testing.B) {
	s, _ := started(b)
	var killing time.Duration
	for b.Loop() {
		start := time.Now()
		must(b, s.Kill("app"))
		killing += time.Since(start)
		must(b, s.Start(b.Context(), "app"))
	}
	b.ReportMetric(float64(killing.Microseconds())/float64(b.N), "µs/kill")
}
