package process_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/process"
)

// The test binary doubles as the user's programs, chosen by PART.
func TestMain(m *testing.M) {
	switch os.Getenv("PART") {
	case "":
		os.Exit(m.Run())
	case "server":
		serve()
	case "launcher": // like npm run: the server is a child
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout = append(os.Environ(), "PART=server"), os.Stdout
		child.SysProcAttr = childAttributes(os.Getenv("DETACH") != "")
		_ = child.Run()
	case "crash":
		fmt.Println("connecting")
		fmt.Fprintln(os.Stderr, "\x1b[31mno such table: orders\x1b[0m\a")
		os.Exit(3)
	case "hookdrill":
		supervise()
	}
}

func serve() {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	signal.Ignore(syscall.SIGHUP)
	listener, err := net.Listen("tcp", os.Getenv("ADDR"))
	if err != nil {
		panic(err)
	}
	var checks atomic.Int32
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/health" && checks.Add(1) < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Println("served", r.URL.Path)
			fmt.Fprint(w, os.Getpid())
		}))
	}()
	fmt.Println("listening")
	<-terminated
	time.Sleep(20 * time.Millisecond) // outlasts the shell above it
	fmt.Println("finished cleanly")
}

func supervise() {
	s, err := process.NewSupervisor([]process.Spec{app("launcher", os.Getenv("ADDR"))}, process.Options{})
	if err == nil {
		err = s.StartAll(context.Background())
	}
	if err == nil && os.Getenv("PAUSE") != "" {
		err = s.Pause("app")
	}
	fmt.Println(err)
	time.Sleep(time.Minute)
}

func self() string {
	path, _ := os.Executable()
	return `"` + path + `"`
}

func app(part, addr string) process.Spec {
	return process.Spec{
		Name: "app", Run: self(), Ready: "tcp://" + addr,
		Env: map[string]string{"PART": part, "ADDR": addr, "GORACE": "atexit_sleep_ms=0"},
	}
}

func supervisor(tb testing.TB, specs ...process.Spec) *process.Supervisor {
	tb.Helper()
	s, err := process.NewSupervisor(specs, process.Options{Dir: tb.TempDir()})
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}

// started runs a server below a launcher.
func started(tb testing.TB) (*process.Supervisor, string) {
	tb.Helper()
	addr := apptest.FreeAddr(tb)
	s := supervisor(tb, app("launcher", addr))
	must(tb, s.StartAll(tb.Context()))
	return s, addr
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func get(addr, path string, timeout time.Duration) error {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + addr + path)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
