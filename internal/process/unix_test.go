//go:build linux || darwin

package process_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

func childAttributes(detach bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: detach} }

func TestStopLetsTheServerFinishEvenWhenPaused(t *testing.T) {
	s, addr := started(t)
	must(t, get(addr, "/", time.Minute))
	must(t, s.Pause("app"))
	must(t, s.Stop("app"))
	if got := logText(s); !strings.HasSuffix(got, "finished cleanly\n(stopped)\n") {
		t.Errorf("log:\n%s", got)
	}
}

func TestStopKillsWhatIgnoresIt(t *testing.T) {
	t.Parallel()
	s := supervisor(t, process.Spec{Name: "app", Run: "trap '' TERM; echo up; sleep 600", Ready: "log:^up$"})
	must(t, s.StartAll(t.Context()))
	must(t, s.Stop("app"))
	wantState(t, s, process.Stopped)
}

func TestChildrenGoWhenTheirParentExits(t *testing.T) {
	addr := apptest.FreeAddr(t)
	spec := app("server", addr)
	spec.Dir = t.TempDir()
	spec.Run += " & until [ -e quit ]; do sleep 0.02; done"
	s := supervisor(t, spec)
	must(t, s.StartAll(t.Context()))
	must(t, os.WriteFile(filepath.Join(spec.Dir, "quit"), nil, 0o600))
	apptest.Eventually(t, "it exits", func() bool { return s.Status()[0].State == process.Exited })
	if servertest.Listening(addr) {
		t.Error("the child is still there")
	}
}

func TestFolderEnvironmentAndLogBounds(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	s, err := process.NewSupervisor([]process.Spec{{
		Name: "app", Dir: "sub", Env: map[string]string{"B": "own"}, Ready: "log:^end",
		Run: `seq 6000; head -c 100000 /dev/zero | tr '\0' x; printf '\r\nend %s %s %s\r\n' "$A" "$B" "${PWD##*/}"; cat`,
	}}, process.Options{Dir: dir, Env: []string{"A=shared", "B=shared"}})
	must(t, err)
	defer s.Close()
	must(t, s.StartAll(t.Context()))
	lines := s.Logs("app", time.Time{}, time.Time{})
	if len(lines) != 5000 || lines[0].Text != "1004" {
		t.Fatalf("kept %d lines from %q", len(lines), lines[0].Text)
	}
	if long, last := lines[4997].Text, lines[4998].Text; long != strings.Repeat("x", 8192)+"…" || last != "end shared own sub" {
		t.Errorf("a line of %d bytes, then %q", len(long), last)
	}
}

func TestCommand(t *testing.T) {
	out, err := process.Command{Line: `echo noise >&2; printf %s "$ID"`, Env: []string{"ID=$(exit 1); 'x"}}.Run(t.Context())
	if err != nil || string(out) != "$(exit 1); 'x" {
		t.Errorf("got %q, %v", out, err)
	}
	_, err = process.Command{Line: "echo out; echo why >&2; exit 4"}.Run(t.Context())
	wantError(t, err, "exit status 4", "| why")
	_, err = process.Command{Line: "yes"}.Run(t.Context())
	wantError(t, err, "more than 8.0 MiB")
	_, err = process.Command{Line: "true", Dir: filepath.Join(t.TempDir(), "nowhere")}.Run(t.Context())
	wantError(t, err, "working folder", "nowhere")
}

func TestCommandLeavesItsServerRunning(t *testing.T) {
	addr := apptest.FreeAddr(t)
	out, err := process.Command{Line: self() + " >&2 & echo $!", Env: []string{"PART=server", "ADDR=" + addr}}.Run(t.Context())
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	must(t, err)
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
	apptest.Eventually(t, "the server listens", func() bool { return servertest.Listening(addr) })
	must(t, get(addr, "/", time.Minute))
}

func TestCancelledCommandIsKilledWithItsChildren(t *testing.T) {
	addr := apptest.FreeAddr(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := process.Command{Line: self(), Env: []string{"PART=launcher", "ADDR=" + addr}}.Run(ctx)
		result <- err
	}()
	apptest.Eventually(t, "the server listens", func() bool { return servertest.Listening(addr) })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || servertest.Listening(addr) {
		t.Errorf("error %v, listening %v", err, servertest.Listening(addr))
	}
}
