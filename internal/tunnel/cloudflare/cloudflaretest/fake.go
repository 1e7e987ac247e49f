// Package cloudflaretest fakes cloudflared and Cloudflare's edge on loopback.
// The executable is a shell script; the test's own process serves for it.
package cloudflaretest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

const script = `#!/bin/sh
cd "$(dirname "$0")"
if [ -e refusal ]; then cat refusal >&2; exit 1; fi
env > env
printf '%%s\n' $$ "$@" > run.new && mv run.new run
echo '2026-01-01T00:00:00Z INF Requesting new quick Tunnel on trycloudflare.com...' >&2
echo '2026-01-01T00:00:00Z INF Starting metrics server on %s/metrics' >&2
exec sleep 600
`

// A Fake is a cloudflared whose tunnel is named after its process id.
type Fake struct {
	// Program is the executable, in a folder of its own.
	Program string
	// Unready makes it report that the edge is not connected.
	Unready atomic.Bool

	t testing.TB
}

// Start writes the executable and serves its status until the test ends. The
// test must not be parallel: a process forked meanwhile would keep the file busy.
func Start(t testing.TB) *Fake {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the fake cloudflared is a shell script")
	}
	f := &Fake{Program: filepath.Join(t.TempDir(), "cloudflared"), t: t}
	status := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/quicktunnel":
			fmt.Fprintf(w, `{"hostname":"quick-%d.trycloudflare.test"}`, f.PID())
		case f.Unready.Load():
			http.Error(w, `{"status":503,"readyConnections":0}`, http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, `{"status":200,"readyConnections":1}`)
		}
	}))
	t.Cleanup(status.Close)
	f.write("cloudflared", fmt.Sprintf(script, status.Listener.Addr()))
	return f
}

func (f *Fake) write(name, text string) {
	if err := os.WriteFile(filepath.Join(filepath.Dir(f.Program), name), []byte(text), 0o700); err != nil {
		f.t.Fatal(err)
	}
}

func (f *Fake) read(name string) []string {
	data, err := os.ReadFile(filepath.Join(filepath.Dir(f.Program), name))
	if err != nil {
		f.t.Error(err)
	}
	return strings.Split(string(data), "\n")
}

// Refuse makes later runs print this and fail.
func (f *Fake) Refuse(output string) { f.write("refusal", output) }

// PID returns the process id of the latest run.
func (f *Fake) PID() int {
	pid, _ := strconv.Atoi(f.read("run")[0])
	return pid
}

// Env returns the environment of the latest run.
func (f *Fake) Env() []string { return f.read("env") }

// Flag returns a flag's value in the latest run.
func (f *Fake) Flag(name string) string {
	args := f.read("run")
	if i := slices.Index(args, name); i > 0 {
		return args[i+1]
	}
	return ""
}

// Client returns a client whose requests arrive as the edge would pass them on from source.
func (f *Fake) Client(source string) *http.Client {
	return tunneltest.Via(strings.TrimPrefix(f.Flag("--url"), "http://"), func(h http.Header) {
		h.Set("Cf-Connecting-Ip", source)
		h.Add("X-Forwarded-For", source)
		h.Set("X-Forwarded-Proto", "https")
	})
}
