package apptest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// A CLI is the real hookdrill program with a data folder.
type CLI struct {
	t    testing.TB
	Path string
	Data string
	Dir  string   // the working folder
	Env  []string // added to the test's own
}

// BuildCLI builds the program into dir as users get it, with no cgo, and returns its path.
func BuildCLI(dir string) (string, error) {
	path := filepath.Join(dir, "hookdrill")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-o", path, "github.com/hookdrill/hookdrill/cmd/hookdrill")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	return path, nil
}

// NewCLI gives a built program a new data folder and working folder.
func NewCLI(t testing.TB, path string, env ...string) *CLI {
	return &CLI{t, path, filepath.Join(t.TempDir(), "data"), t.TempDir(), append(env, "HOOKDRILL_KEYRING=off")}
}

// Command returns a command line that is not started yet.
func (c *CLI) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Path, args...)
	cmd.Dir, cmd.Env = c.Dir, append(append(os.Environ(), c.Env...), "HOOKDRILL_DATA="+c.Data)
	return cmd
}

// Run runs a command line, fails the test unless it exits with this status, and returns what it wrote.
func (c *CLI) Run(status int, args ...string) (stdout, stderr string) {
	c.t.Helper()
	var out, messages strings.Builder
	cmd := c.Command(args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		c.t.Fatalf("hookdrill %s: %v, want status %d\n%.2000s%.2000s", strings.Join(args, " "), err, status, &out, &messages)
	}
	return out.String(), messages.String()
}

// A Listener is a running `hookdrill listen`.
type Listener struct {
	URL string
	cmd *exec.Cmd

	mu     sync.Mutex
	output bytes.Buffer
	ended  chan struct{}
}

var listeningOn = regexp.MustCompile(`Listening on (http://\S+)\s`)

// Listen starts `hookdrill listen`, on a free port unless args name an address,
// and returns once it listens. It is killed when the test ends.
func (c *CLI) Listen(args ...string) *Listener {
	c.t.Helper()
	l := &Listener{cmd: c.Command(append([]string{"listen", "--addr", "127.0.0.1:0"}, args...)...), ended: make(chan struct{})}
	l.cmd.Stdout, l.cmd.Stderr = l, l
	if err := l.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	go func() {
		defer close(l.ended)
		_ = l.cmd.Wait()
	}()
	c.t.Cleanup(l.Kill)
	Eventually(c.t, "it listens", func() bool {
		select {
		case <-l.ended:
			c.t.Fatalf("listen ended: %s", l.Output())
		default:
		}
		if m := listeningOn.FindStringSubmatch(l.Output()); m != nil {
			l.URL = m[1]
		}
		return l.URL != ""
	})
	return l
}

// Write keeps the first MiB of what the listener prints.
func (l *Listener) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.output.Len() < 1<<20 {
		l.output.Write(b)
	}
	return len(b), nil
}

// Output returns what it has printed, on both streams.
func (l *Listener) Output() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.output.String()
}

// PID returns its process id.
func (l *Listener) PID() int { return l.cmd.Process.Pid }

// Signal sends it a signal.
func (l *Listener) Signal(s os.Signal) { _ = l.cmd.Process.Signal(s) }

// Kill is kill -9. It returns once the process has gone.
func (l *Listener) Kill() { l.end(os.Kill) }

// Stop is Ctrl-C. It returns the exit status.
func (l *Listener) Stop() int { return l.end(os.Interrupt) }

func (l *Listener) end(s os.Signal) int {
	l.Signal(s)
	<-l.ended
	return l.cmd.ProcessState.ExitCode()
}
