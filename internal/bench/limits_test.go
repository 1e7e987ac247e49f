//go:build linux

package bench

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

// The limits run as processes of their own, like the program that they are compared with.
const (
	roleVariable = "BENCH_ROLE"
	bare         = "bare"   // reads the body and answers 200
	appending    = "append" // also appends it to a file and waits for fsync
)

func startLimit(b *testing.B, role string) (url string) {
	addr := apptest.FreeAddr(b)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "BENCH_ADDR="+addr, "BENCH_FILE="+filepath.Join(b.TempDir(), "log"))
	check(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	apptest.Eventually(b, "the "+role+" server listens", func() bool { return servertest.Listening(addr) })
	return "http://" + addr
}

func serveLimit(role string) error {
	file, err := os.Create(os.Getenv("BENCH_FILE"))
	if err != nil {
		return err
	}
	var one sync.Mutex // it is measured on one connection only
	return http.ListenAndServe(os.Getenv("BENCH_ADDR"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if role == bare {
			_, _ = io.Copy(io.Discard, r.Body)
			return
		}
		body, _ := io.ReadAll(r.Body)
		one.Lock()
		defer one.Unlock()
		if _, err := file.Write(body); err != nil || file.Sync() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
}
