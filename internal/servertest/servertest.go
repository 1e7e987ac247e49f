// Package servertest starts real servers on loopback for tests: PostgreSQL,
// MariaDB and Redis from the system's packages. A test skips when its server is
// not installed.
package servertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/process"
)

// A Server runs until its test ends.
type Server struct {
	Addr string // host and port
	URL  string // a connection string that may create tables
}

// Listening reports whether anything accepts connections on the address.
func Listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Run starts a process and waits until it is ready. It is stopped when the test
// ends, and killed if the test binary dies.
func Run(tb testing.TB, spec process.Spec) {
	tb.Helper()
	spec.ReadyTimeout = "3m"
	s, err := process.NewSupervisor([]process.Spec{spec}, process.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	if err := s.StartAll(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

// Program finds a program on the PATH or else in the folders that fit a pattern, or skips the test.
func Program(tb testing.TB, name, elsewhere string) string {
	tb.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	found, _ := filepath.Glob(filepath.Join(elsewhere, name))
	if len(found) == 0 {
		tb.Skipf("%s is not installed", name)
	}
	return found[len(found)-1]
}

// start runs a script that finds its program, folder and port in BIN, DIR and PORT.
func start(tb testing.TB, bin, script, readyLine string) (addr string) {
	tb.Helper()
	// Unlike tb.TempDir, this is short enough for a socket and can be handed to another user.
	dir, err := os.MkdirTemp("", "server")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	addr = apptest.FreeAddr(tb)
	_, port, _ := net.SplitHostPort(addr)
	Run(tb, process.Spec{
		Name: filepath.Base(bin), Run: script, Dir: dir, Ready: "log:" + readyLine,
		Env: map[string]string{"BIN": bin, "DIR": dir, "PORT": port, "LC_ALL": "C"},
	})
	return addr
}

// Postgres starts an empty PostgreSQL server that asks for no password.
func Postgres(tb testing.TB) Server {
	tb.Helper()
	// PostgreSQL refuses to run as root.
	addr := start(tb, Program(tb, "postgres", "/usr/lib/postgresql/*/bin"), `set -e
		if [ "$(id -u)" = 0 ]; then chown nobody .; as="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"; fi
		$as "${BIN%/*}/initdb" -D data -U test -A trust -E UTF8 --no-sync
		exec $as "$BIN" -D data -h 127.0.0.1 -p "$PORT" -k "" -c fsync=off -c shared_buffers=16MB -c dynamic_shared_memory_type=mmap`,
		"ready to accept connections")
	return Server{Addr: addr, URL: "postgres://test@" + addr + "/postgres?sslmode=disable"}
}

// MariaDB starts a MariaDB server that has an empty database named test and asks for no password.
func MariaDB(tb testing.TB) Server {
	tb.Helper()
	addr := start(tb, Program(tb, "mariadbd", "/usr/sbin"), `mkdir -p data/test
		exec "$BIN" --no-defaults --user="$(id -un)" --datadir="$DIR/data" --socket="$DIR/socket" --skip-grant-tables \
			--bind-address=127.0.0.1 --port="$PORT" --character-set-server=utf8mb4 --innodb-log-file-size=4M --innodb-buffer-pool-size=16M`,
		"ready for connections")
	return Server{Addr: addr, URL: "mysql://test@" + addr + "/test"}
}

// Redis starts an empty Redis server that saves nothing.
func Redis(tb testing.TB) Server {
	tb.Helper()
	addr := start(tb, Program(tb, "redis-server", "/usr/bin"),
		`exec "$BIN" --bind 127.0.0.1 --port "$PORT" --save ""`, "Ready to accept connections")
	return Server{Addr: addr, URL: "redis://" + addr}
}
