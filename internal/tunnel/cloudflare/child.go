package cloudflare

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// A child is one run of cloudflared.
type child struct {
	cmd    *exec.Cmd
	log    *log
	exited chan struct{} // closed once its log is read to the end
}

func start(program, config, origin string) (*child, error) {
	// Ingress rules in the user's own configuration would override --url.
	if err := os.WriteFile(config, []byte("no-autoupdate: true\n"), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "tunnel", "--config", config, "--no-autoupdate",
		"--metrics", "127.0.0.1:0", "--protocol", "http2", "--url", origin)
	// These variables are flags too, and could turn it into another tunnel.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TUNNEL_") })
	cmd.SysProcAttr = attributes()
	cmd.WaitDelay = time.Second
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input

	c := &child{cmd: cmd, log: &log{statusAddr: make(chan string, 1)}, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties the signal on a parent's death to the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer input.Close()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ProcessState tells how it ended
		}
	}()
	go func() {
		defer close(c.exited)
		tunnel.EachLine(output, c.log.read)
	}()
	if err := <-started; err != nil {
		<-c.exited
		return nil, err
	}
	return c, nil
}

// stop kills cloudflared, which has nothing to save, and waits.
func (c *child) stop() {
	_ = c.cmd.Process.Kill() // it may have ended already
	<-c.exited
}

var (
	statusLine = regexp.MustCompile(`Starting metrics server on (127\.0\.0\.1:\d+)`)
	logLine    = regexp.MustCompile(`^\S+ (DBG|INF|WRN|ERR|FTL) (.*)`)
)

// A log keeps what matters of cloudflared's output.
type log struct {
	statusAddr chan string
	announced  bool
	lastError  string
}

func (l *log) read(line string) {
	if m := statusLine.FindStringSubmatch(line); m != nil && !l.announced {
		l.announced = true
		l.statusAddr <- m[1]
	}
	if m := logLine.FindStringSubmatch(line); m == nil {
		l.lastError = line // its dying words have no level
	} else if m[1] == "ERR" || m[1] == "FTL" {
		l.lastError = m[2]
	}
}

// complaint may be called once the output has ended.
func (l *log) complaint() string { return cmp.Or(l.lastError, "it gave no reason") }
